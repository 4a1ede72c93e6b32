package engine

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/store"
)

// A place is where a source, lookup or sink is.
type place struct {
	shown   string     // for messages
	address string     // equal for two that are the same; never shown
	remote  bool       // it is on a server
	path    *file.Path // if it is in files
	custom  string     // the name of its connector, if that is a program's
	cluster *kafka.Cluster
}

// surroundings is what a connector is given when a version runs or is verified.
type surroundings struct {
	Config
	// A sink is told the version that began its outlet, its index there, and whether it took over from another.
	version *store.Version
	index   int
	beside  bool
	ledger  *effect.Ledger
	schemas *registry.Pins
	// A source is told the number of its version, whether that follows another, whether it may write at all, and whether it has shards.
	reader                    int
	follows, readOnly, shared bool
	archive                   *kafka.Archive
	health                    connector.Health
	healthOf                  func(subject string) connector.Health
}

// connector reads the option that decides which others there are.
func (o *options) connector(choices ...string) (string, error) {
	if name := o.customName(); name != "" {
		o.means("connector", name)
		return name, o.err
	}
	if o.program != nil && o.kind != "lookup" {
		choices = append(choices, slices.Sorted(maps.Keys(o.program.config.Connectors))...)
	}
	name := o.choice("connector", choices...)
	aliases := map[string]string{"filesystem": "file", "print": "stdout", "upsert-kafka": "kafka", "jdbc": "postgres", "postgresql": "postgres", "http": "webhook"}
	if option, present := o.find("connector"); !present {
		o.lacks("connector", "'"+choices[0]+"'")
		return "", o.missing
	} else if ours := aliases[option.Value]; slices.Contains(choices, ours) {
		err := diag.At(option.ValueSpan, "the connector '%s' is called '%s' here", option.Value, ours).WithHint("write connector = '%s'", ours)
		if option.Value == "upsert-kafka" && o.kind == "source" {
			err.Hint += "; a PRIMARY KEY makes each record replace or delete the row of its key"
		}
		return "", err
	} else if unknown, ok := errors.AsType[*diag.Error](o.err); ok && o.kind != "lookup" && !isBuiltIn(strings.ToLower(option.Value)) {
		return "", unknown.WithWay("if a Go program supplies it", "do this from that program")
	}
	o.means("connector", name)
	return name, o.err
}

// required returns an option that must be there and not empty, and how it is written.
func (o *options) required(key, example string) (value, written string) {
	option, _ := o.find(key)
	value, present := o.get(key)
	if !present {
		o.lacks(key, example)
	} else if value == "" {
		_ = o.invalid(key, "is empty")
	}
	return value, option.Value
}

func (o *options) path() place {
	expanded, written := o.required("path", "'some/path'")
	path := &file.Path{Written: written, Expanded: expanded, Hide: o.hide(), Folder: filepath.Dir(o.sqlPath)}
	if path.InS3() {
		o.reachS3(path)
	} else if strings.Contains(expanded, "://") {
		_ = o.invalid("path", "is a URL").WithHint("give s3://BUCKET/PREFIX, or a path on this machine without a scheme")
	}
	return place{shown: written, address: path.Resolved(), path: path}
}

// checkPlaces refuses output that would be mixed with other output, and sources
// that would read what is not input.
func (p *Program) checkPlaces() error {
	state, err := filepath.Abs(p.config.State)
	if err != nil {
		return err
	}
	for i, sink := range p.sinks {
		if sink.address == state {
			return diag.At(sink.Span, "sink %s would write to the state folder %s", sink.Name, p.config.State).WithHint("put the state elsewhere with --state")
		}
		for _, other := range p.sinks[:i] {
			if sink.address == other.address {
				return diag.At(sink.Span, "sinks %s and %s write to the same place", other.Name, sink.Name).WithHint("give each a path, topic or table of its own")
			}
		}
		for _, s := range p.sources {
			if sink.remote && sink.address == s.address || sink.path != nil && s.path != nil && sink.path.Feeds(*s.path, sink.writing) {
				return diag.At(sink.Span, "source %s would read what sink %s writes", s.Name, sink.Name).
					WithHint("move the sink out of %s; to build on a sink's rows, name it in FROM", s.shown)
			}
		}
	}
	for _, s := range p.sources {
		switch {
		case s.path == nil:
		case s.path.Covers(p.definition.Path):
			return diag.At(s.Span, "source %s would read %s itself", s.Name, p.name).WithHint("narrow its path to the input, as in path = '*.jsonl'")
		case s.path.Covers(filepath.Join(state, "identity")):
			return diag.At(s.Span, "source %s would read the state folder %s", s.Name, p.config.State).WithHint("put the state elsewhere with --state")
		}
	}
	return nil
}
