package endpoint

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/custom"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/vector"
)

var connectorName = regexp.MustCompile(`^[a-z][a-z0-9_.-]*$`)

func isBuiltIn(name string) bool {
	return slices.Contains([]string{"file", "kafka", "postgres", "stdout", "webhook"}, name)
}

// CheckConnectors refuses names that SQL could not give to a program's connectors.
func CheckConnectors(connectors map[string]connector.Custom) error {
	for _, name := range slices.Sorted(maps.Keys(connectors)) {
		if isBuiltIn(name) || !connectorName.MatchString(name) {
			return diag.New(diag.Invalid, "a program's connector cannot be called %q", name).
				WithHint("use a name that is not built in: a lower-case letter, and then those, digits, dots, dashes and underscores")
		}
	}
	return nil
}

// customName returns the name of the program's connector that the options ask for, or "". In a
// stored version, which was valid once, that is any name that is not built in.
func (o *options) customName() string {
	name, _ := o.get("connector")
	if name = strings.ToLower(name); o.kind == "lookup" || isBuiltIn(name) {
		return ""
	}
	if _, supplied := o.scope.Connectors[name]; supplied || o.scope.Stored {
		return name
	}
	return ""
}

// custom has a program's connector read its own options. The meaning of the SQL does not depend on
// them, so that a process which lacks the connector finds the same one, and can do all that needs no connection.
func (o *options) custom(name string, columns []vector.Field, key []int) (connector.Custom, custom.Guard, Place) {
	shown := fmt.Sprintf("connector '%s'", name)
	c, supplied := o.scope.Connectors[name]
	for _, option := range o.Options {
		if !supplied {
			o.find(option.Key)
		} else if option.Key != "connector" {
			for _, match := range secret.Variable.FindAllStringSubmatch(option.Value, -1) {
				value, _ := o.scope.LookupEnv(match[1])
				o.scope.Secrets.Add(value, match[0])
			}
		}
	}
	guard := custom.Guard{Name: name, Hide: o.scope.Secrets.Replacer()}
	if !supplied {
		c.Place, o.scope.Lacking[o.Name] = o.Name, &Absence{diag.New(diag.Refused, "%s %s uses the %s, which a program supplies and this one lacks", o.kind, o.Name, shown).
			WithWay("go on", "do this from that program, or by command while it runs; only it can verify")}
	} else if c.Configure != nil {
		c = o.configure(c, guard, columns, key)
	}
	if has := map[string]bool{"source": c.Source != nil, "sink": c.Sink != nil, "effect": c.Effect != nil}; supplied && !has[o.kind] && o.missing == nil {
		_ = o.invalid("connector", "has no "+o.kind).WithHint("the program must set its %s", strings.ToUpper(o.kind[:1])+o.kind[1:])
	}
	return c, guard, Place{Shown: shown, Address: fmt.Sprintf("%s %s %q", o.kind, shown, c.Place), Remote: true, Custom: name}
}

func (o *options) configure(c connector.Custom, guard custom.Guard, columns []vector.Field, key []int) (configured connector.Custom) {
	settings := connector.Settings{
		Kind: o.kind, Name: o.Name, Columns: slices.Clone(columns), Key: slices.Clone(key),
		Get: func(option string) string {
			value, _ := o.get(option)
			return value
		},
		Require: func(option string) string {
			value, _ := o.required(option, "'...'")
			return value
		},
	}
	err := guard.Call(func() (err error) {
		configured, err = c.Configure(settings)
		return err
	})
	if err != nil && o.missing == nil {
		o.fail(diag.At(o.Span, "%w", err))
	}
	configured.Place = cmp.Or(configured.Place, o.Name)
	return configured
}

// An Absence is why something cannot be done without a program's connector.
type Absence struct{ error }

func (a *Absence) Unwrap() error { return a.error }

func (s *Source) configureCustom(o *options, name string) {
	var values kafka.SourceConfig
	if s.configureValues(o, &values); s.registered != nil {
		_ = o.invalid("registry", "works only with Kafka").WithHint("name a schema file in its place")
	}
	if s.metadata = map[string][]vector.Type{}; s.eventFormat == "" {
		s.decoded = 0 // a log has no tombstones
	}
	c, guard, where := o.custom(name, nil, nil)
	s.Place = where
	s.connect = func(with SourceSurroundings) connector.Source {
		return custom.NewSource(custom.SourceConfig{Guard: guard, Log: c.Source, JSON: s.input, Messages: values.Messages, Health: with.health})
	}
}

func (s *Sink) configureCustom(o *options, name string) {
	columns := s.markedColumns(o)
	c, guard, where := o.custom(name, columns, s.Key)
	s.Place = where
	s.connect = func(SinkSurroundings) connector.Sink {
		return custom.NewSink(custom.SinkConfig{Guard: guard, Store: c.Sink, Columns: columns, Marks: int(s.Marks)})
	}
}
