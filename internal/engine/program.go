package engine

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A Program is a SQL file, planned, with its options checked.
type Program struct {
	config     Config
	name       string // of the file, as the user gave it
	plan       *plan.Pipeline
	definition *store.Definition
	sources    []*sourceSpec
	lookups    []*lookupSpec
	sinks      []*sinkSpec
}

// Load reads and plans a SQL file. It touches nothing else.
func Load(path string, config Config) (*Program, error) {
	sql, err := readSQL(path)
	if err != nil {
		return nil, diag.New(diag.Invalid, "cannot read the SQL: %w", err)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return compile(path, &store.Definition{Path: absolute, SQL: sql}, config)
}

// portable returns a definition as it is stored. A state folder with the default
// name belongs to the folder that it is in, so SQL in that folder is named from
// there, and the whole can be moved or copied.
func portable(d store.Definition, state string) *store.Definition {
	if state, err := filepath.Abs(state); err == nil && filepath.Base(state) == DefaultState {
		if relative, err := filepath.Rel(filepath.Dir(state), d.Path); err == nil && filepath.IsLocal(relative) {
			d.Path = relative
		}
	}
	return &d
}

// locate undoes [portable].
func locate(d *store.Definition, state string) (err error) {
	if !filepath.IsAbs(d.Path) {
		d.Path, err = filepath.Abs(filepath.Join(state, "..", d.Path))
	}
	return err
}

// readSQL reads enough of a file for the parser to refuse one that is too long.
func readSQL(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sql, err := io.ReadAll(io.LimitReader(file, syntax.MaxFileSize+1))
	return string(sql), err
}

func planOf(name string, d *store.Definition) (*plan.Pipeline, error) {
	return bind.Compile(&diag.File{Name: name, Text: d.SQL})
}

// compile plans a definition's SQL, and works out its meaning anew.
func compile(name string, d *store.Definition, config Config) (*Program, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	p := &Program{config: config, name: name, definition: &store.Definition{Path: d.Path, SQL: d.SQL}}
	if p.plan, err = planOf(name, d); err != nil {
		return nil, err
	}
	meaning := p.plan.Meaning()
	if p.sources, err = configureAll(p, "source", meaning, p.plan.Sources, configureSource); err != nil {
		return nil, err
	}
	if p.lookups, err = configureAll(p, "lookup", meaning, p.plan.Lookups, configureLookup); err != nil {
		return nil, err
	}
	if p.sinks, err = configureAll(p, "sink", meaning, p.plan.Sinks, configureSink); err != nil {
		return nil, err
	}
	for _, subject := range slices.Sorted(maps.Keys(meaning)) {
		p.definition.Meaning = append(p.definition.Meaning, store.Meaning{Subject: subject, Text: meaning[subject]})
	}
	return p, p.checkPlaces()
}

// configureAll reads the options of each declaration, and adds to meaning the
// ones that results depend on.
func configureAll[D interface{ Declared() plan.Declaration }, S any](
	p *Program, kind string, meaning map[string]string, declared []D, configure func(D, *options, string) (S, error),
) ([]S, error) {
	var specs []S
	for _, d := range declared {
		o := &options{Declaration: d.Declared(), kind: kind, lookupEnv: p.config.LookupEnv}
		spec, err := configure(d, o, filepath.Dir(p.definition.Path))
		if err != nil {
			return nil, err
		}
		specs, meaning[fmt.Sprintf(optionsSubject, kind, o.Name)] = append(specs, spec), strings.Join(o.meaning, "\n")
	}
	return specs, nil
}

// checkPlaces refuses output that would be mixed with other files, and sources
// that would read what is not input.
func (p *Program) checkPlaces() error {
	state, err := filepath.Abs(p.config.State)
	if err != nil {
		return err
	}
	for i, sink := range p.sinks {
		if !sink.toStdout && sink.path.Resolved() == state {
			return diag.At(sink.Span, "sink %s would write to the state folder %s", sink.Name, p.config.State).WithHint("put the state elsewhere with --state")
		}
		for _, other := range p.sinks[:i] {
			if sink.toStdout == other.toStdout && sink.path.Resolved() == other.path.Resolved() {
				return diag.At(sink.Span, "sinks %s and %s write to the same place", other.Name, sink.Name).WithHint("give each a path of its own")
			}
		}
		for _, s := range p.sources {
			if !sink.toStdout && sink.path.Feeds(s.path, sink.output) {
				return diag.At(sink.Span, "source %s would read what sink %s writes", s.Name, sink.Name).
					WithHint("move the sink's path out of %s; to build on a sink's rows, name it in FROM", s.path.Written)
			}
		}
	}
	for _, s := range p.sources {
		if s.path.Covers(p.definition.Path) {
			return diag.At(s.Span, "source %s would read %s itself", s.Name, p.name).WithHint("narrow its path to the input, as in path = '*.jsonl'")
		}
		if s.path.Covers(filepath.Join(state, "identity")) {
			return diag.At(s.Span, "source %s would read the state folder %s", s.Name, p.config.State).WithHint("put the state elsewhere with --state")
		}
	}
	return nil
}

// pipelineConfig returns how to run the program as a version in a store.
func (p *Program) pipelineConfig(s *store.Store, version *store.Version, options RunOptions) pipeline.Config {
	c := p.config
	input := source.Config{
		Until: options.Until, AcceptGap: options.AcceptGap, Command: p.runCommand(options), Now: c.Now,
		Workers: c.Workers, ChunkBytes: c.ChunkBytes, StepBytes: c.StepBytes,
		CheckStart: func(source int, records iter.Seq[[]byte]) error {
			spec := p.sources[source]
			return spec.checkKeys("source "+spec.Name, spec.Stored, records)
		},
	}
	config := pipeline.Config{
		Plan: p.plan, PlanHash: p.definition.Hash(), Version: version, Input: input,
		BatchRows: c.BatchRows, Memory: c.Memory, CheckpointInterval: c.CheckpointInterval, StatusCommand: c.Command("status"),
		LoadLookup: func(lookup int, digest string) (*vector.Batch, error) {
			contents, err := s.Lookup(digest)
			if err != nil {
				return nil, err
			}
			return p.lookups[lookup].decode(contents)
		},
	}
	for _, spec := range p.sources {
		config.Input.Sources, config.Policies = append(config.Input.Sources, spec.open(c.Workers)), append(config.Policies, spec.policy)
		config.Horizon = max(config.Horizon, spec.horizon)
	}
	return config
}

func (p *Program) publisher(index int, running *pipeline.Pipeline) *publish.Publisher {
	spec := p.sinks[index]
	return &publish.Publisher{
		Name: spec.Name, Index: index, Sink: spec.open(p.config, running.Version, index), Version: running.Version,
		Columns: vector.TypesOf(spec.Columns), Order: running.SinkOrder(index), Marks: spec.marks, Blocks: p.config.Workers,
	}
}
