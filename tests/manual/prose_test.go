package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	span = regexp.MustCompile("`([^`]+)`")
	// placeholder finds what a reader is to fill in.
	placeholder = regexp.MustCompile(`\.\.\.|\[[A-Z]|\b(NAME|COMMAND)\b`)
	query       = regexp.MustCompile(`^(SELECT|FROM) .*[^A-Z*]$`)
)

// spans returns what a page's prose has in backquotes.
func (p page) spans() (spans []string) {
	for _, found := range span.FindAllStringSubmatch(strings.Join(p.prose, " "), -1) {
		spans = append(spans, strings.ReplaceAll(found[1], `\|`, "|"))
	}
	return spans
}

// TestWhatProseMentionsIsRun requires of a command in prose that a block runs it with the same flags, and of a query that one runs it.
func TestWhatProseMentionsIsRun(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	var run []string
	for _, path := range exampleFiles["go"] {
		run = append(run, strings.Split(read(t, path), "\n")...)
	}
	for _, p := range pages {
		for _, b := range p.blocks {
			if b.language != "text" && b.language != "json" {
				run = append(run, strings.Split(b.text, "\n")...)
			}
		}
	}
	for _, p := range pages {
		for _, span := range p.spans() {
			var parts []string
			switch words := strings.Fields(span); {
			case placeOf(span, "") != itsPage && !placeholder.MatchString(span):
				if err := checkNames(t, span); err != nil {
					t.Errorf("%s: %s: %v", p.path, span, err)
				}
			case strings.HasPrefix(span, "reprise ") && span != "reprise --supervised": // every Python test runs that one
				parts = slices.DeleteFunc(words[1:], func(word string) bool { return !strings.HasPrefix(word, "--") })
				if command := strings.Fields(span)[1]; command != "COMMAND" {
					parts = append(parts, "reprise "+command)
				}
			case query.MatchString(span) && !placeholder.MatchString(span):
				parts = []string{span}
			}
			if !slices.ContainsFunc(run, func(line string) bool {
				return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
			}) {
				t.Errorf("%s: no block runs %s", p.path, span)
			}
		}
	}
}
