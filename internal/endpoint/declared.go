package endpoint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/sql/plan"
)

// CustomConnector returns "" unless a source has a program's connector. It does not read the environment.
func CustomConnector(s *plan.Source) string {
	if name := strings.ToLower(s.Option("connector")); !isBuiltIn(name) && connectorName.MatchString(name) {
		return name
	}
	return ""
}

// IsTopic tells the two kinds of source apart without reading the environment.
func IsTopic(s *plan.Source) bool { return s.Option("topic") != "" && CustomConnector(s) == "" }

// IsPacked reports whether a source's offsets count the records of files.
func IsPacked(s *plan.Source) bool {
	name := cmp.Or(strings.ToLower(s.Option("format")), FormatOf(s.Option("path")))
	return !IsTopic(s) && slices.ContainsFunc(formats(), func(f formatting) bool { return f.name == name && f.pack != nil })
}
