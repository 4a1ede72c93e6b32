// Package endpoint turns the WITH list of a source, lookup, sink or effect into its connector and format,
// and works out such a list for input that has none.
package endpoint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
)

// A Scope is what the WITH lists of one piece of SQL are read in. Reading them connects to nothing.
type Scope struct {
	// SQLPath is the file at whose folder relative paths start.
	SQLPath    string
	LookupEnv  func(string) (string, bool)
	Connectors map[string]connector.Custom
	// Stored says that the SQL is a version's, and so was valid once. Idle says that
	// no version runs live, so a webhook is needed only by a release.
	Stored, Idle bool
	// Rehearsal sends no row anywhere, and tells no server how far its input has been read.
	Rehearsal bool
	// OneOff keeps nothing for a correction.
	OneOff bool

	// Reading adds to the rest. Files is the copies of schema files, which are used in place of the files.
	Files   []store.File
	Secrets *secret.List
	// Meaning, unless it is nil, gets the options that results depend on, under a subject for each list.
	Meaning map[string]string
	// Lacking gets what a stored version cannot connect to, by name.
	Lacking map[string]error
}

// Source reads a source's options.
func (s *Scope) Source(declared *plan.Source) (*Source, error) {
	o := s.options(declared.Declaration, declared.Kind())
	defer s.noteMeaning(o)
	if s.OneOff && declared.Option("horizon") == "" {
		o.Options = append(slices.Clip(o.Options), plan.Option{Key: "horizon", Value: "source"})
	}
	return configureSource(declared, o)
}

// Lookup reads a lookup's options.
func (s *Scope) Lookup(declared *plan.Lookup) (*Lookup, error) {
	o := s.options(declared.Declaration, declared.Kind())
	defer s.noteMeaning(o)
	return configureLookup(declared, o)
}

// Sink reads the options of a sink or an effect.
func (s *Scope) Sink(declared *plan.Sink) (*Sink, error) {
	configure := configureSink
	if s.Rehearsal {
		declared.Effect, declared.Options, configure = false, nil, configureNowhere
	}
	o := s.options(declared.Declaration, declared.Kind())
	defer s.noteMeaning(o)
	return configure(declared, o)
}

// Each reads the options of several declarations with a method of a [Scope], up to the first error.
func Each[Declared, Endpoint any](declared []Declared, read func(Declared) (Endpoint, error)) (all []Endpoint, _ error) {
	for _, d := range declared {
		endpoint, err := read(d)
		if err != nil {
			return nil, err
		}
		all = append(all, endpoint)
	}
	return all, nil
}

func (s *Scope) options(d plan.Declaration, kind string) *options {
	o := &options{Declaration: d, kind: kind, scope: s}
	s.noteSecrets(o)
	return o
}

func (s *Scope) noteMeaning(o *options) {
	if s.Meaning != nil {
		s.Meaning[fmt.Sprintf("the options of %s %s", o.kind, o.Name)] = strings.Join(o.meaning, "\n")
	}
}

// noteSecrets notes what errors must not show of one WITH list.
func (s *Scope) noteSecrets(o *options) {
	for _, option := range o.Options {
		if !slices.Contains([]string{"brokers", "url", "password", "token", "token_url", "secret", "headers", "registry", "registry_password", "registry_token"}, option.Key) {
			continue
		}
		for _, match := range secret.Variable.FindAllStringSubmatch(option.Value, -1) {
			value, _ := s.LookupEnv(match[1])
			s.Secrets.Add(value, match[0])
			s.Secrets.AddFrom(value)
			for broker := range strings.SplitSeq(value, ",") {
				if option.Key == "brokers" {
					s.Secrets.Add(strings.TrimSpace(broker), match[0])
				}
			}
		}
	}
}
