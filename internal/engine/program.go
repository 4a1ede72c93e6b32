package engine

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A Program is a SQL file, planned, with its options checked.
type Program struct {
	config     Config
	name       string // of the file, as the user gave it
	plan       *plan.Pipeline
	definition *store.Definition
	sources    []*endpoint.Source
	lookups    []*endpoint.Lookup
	sinks      []*endpoint.Sink
	lender     lender
	lacking    map[string]error // what cannot be connected to, for want of a secret or a connector
	secrets    secret.List
}

// Load reads and plans a SQL file. It touches nothing else.
func Load(path string, config Config) (*Program, error) {
	sql, err := readSQL(path)
	if err != nil {
		return nil, err
	}
	return LoadSQL(path, sql, config)
}

// LoadSQL plans SQL as if a file held it.
func LoadSQL(path, sql string, config Config) (*Program, error) {
	definition, err := definitionOf(path, sql)
	if err != nil {
		return nil, err
	}
	return compileNew(path, definition, config)
}

// LoadLive plans the SQL of a state folder's live version.
func LoadLive(config Config) (*Program, error) {
	f, err := inspect(config)
	if err != nil {
		return nil, err
	}
	return f.compileVersion(f.Catalog().Live, nil)
}

func definitionOf(path, sql string) (*store.Definition, error) {
	if path == "" {
		return nil, diag.New(diag.Invalid, "the SQL needs a name, such as pipeline.sql")
	}
	absolute, err := filepath.Abs(path)
	return &store.Definition{Path: absolute, SQL: sql}, err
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
	sql, err := endpoint.ReadAtMost(path, syntax.MaxFileSize+1)
	if err != nil {
		return "", diag.New(diag.Invalid, "cannot read the SQL: %w", err)
	}
	return sql, nil
}

// compile plans a definition's SQL, and works out its meaning anew. Lenders
// supply the secrets that were masked when it was stored.
func compile(name string, d *store.Definition, config Config, lenders []lender) (_ *Program, err error) {
	config, err = config.WithDefaults()
	if err != nil {
		return nil, err
	}
	p := &Program{config: config, name: name, definition: &store.Definition{Path: d.Path, Shards: d.Shards}, lacking: map[string]error{}}
	p.secrets.AddFrom(d.SQL)
	defer func() { err = p.redact(err) }()
	if p.plan, err = planOf(name, d.SQL, config.functions.Pinned(d.Functions)...); err != nil {
		return nil, err
	}
	p.lender = lender{d.SQL, p.plan}
	p.borrowSecrets(lenders)
	meaning := p.plan.Meaning()
	p.definition.SQL, p.definition.Functions = conceal(d.SQL, meaning, p.plan.Functions...), p.plan.Functions.Signatures()
	scope := &endpoint.Scope{
		SQLPath: d.Path, LookupEnv: config.LookupEnv, Connectors: config.Connectors, Stored: len(d.Meaning) > 0, Idle: config.idle, Rehearsal: config.Rehearsal,
		Files: slices.Clone(d.Files), Secrets: &p.secrets, Meaning: meaning, Lacking: p.lacking,
	}
	if p.sources, err = endpoint.Each(p.plan.Sources, scope.Source); err != nil {
		return nil, err
	}
	if p.lookups, err = endpoint.Each(p.plan.Lookups, scope.Lookup); err != nil {
		return nil, err
	}
	if p.sinks, err = endpoint.Each(p.plan.Sinks, scope.Sink); err != nil {
		return nil, err
	}
	p.definition.Files = scope.Files
	for _, subject := range slices.Sorted(maps.Keys(meaning)) {
		p.definition.Meaning = append(p.definition.Meaning, store.Meaning{Subject: subject, Text: meaning[subject]})
	}
	for _, sink := range p.sinks {
		p.definition.Keys = append(p.definition.Keys, sink.Key)
	}
	return p, p.checkPlaces()
}

// pipelineConfig returns how to run the program as a version in a store. Its
// sources must be closed.
func (p *Program) pipelineConfig(s *store.Store, e *view.Edition, options RunOptions, c Config, with endpoint.SourceSurroundings) pipeline.Config {
	with.Version, with.Workers, with.Notify = e.Number, c.Workers, c.Notify
	input := source.Config{
		Until: options.Until, AcceptGap: options.AcceptGap, Command: p.runCommand(options), Now: c.Now, Notify: c.Notify,
		Workers: c.Workers, ChunkBytes: c.ChunkBytes, StepBytes: c.StepBytes, ByDay: p.plan.Remembers(),
		CheckStart: func(ctx context.Context, index int, start source.Start) error {
			return p.sources[index].CheckStart(ctx, with, start)
		},
	}
	config := pipeline.Config{
		Plan: p.plan, PlanHash: p.definition.Hash(), Version: e.Version, Start: e.Origin.Start, Seeded: e.Origin.Seed != nil, Shapes: e.Shapes, Input: input,
		Lineages: e.Origin.Sources, BatchRows: c.BatchRows, Memory: c.Memory, SpillMemory: c.SpillMemory, ResultBytes: c.ResultBytes,
		CheckpointInterval: c.CheckpointInterval, SharingRows: cmp.Or(c.SharingRows, defaultSharingRows), StatusCommand: c.Command("status"),
		LoadLookup: func(lookup int, digest string) (*vector.Batch, error) {
			contents, err := s.Lookup(digest)
			if err != nil {
				return nil, err
			}
			return p.lookups[lookup].Decode(contents)
		},
	}
	groups := p.plan.GroupSources()
	for i, spec := range p.sources {
		config.Input.Sources, config.Policies = append(config.Input.Sources, spec.Open(with)), append(config.Policies, spec.Policy)
		config.Input.Sources[i].Group = groups[spec.Source]
		config.Horizon = max(config.Horizon, cmp.Or(spec.Horizon, correct.NoHorizon))
	}
	for _, beginning := range e.Origin.Sinks {
		config.Since = append(config.Since, beginning.Cut)
	}
	return config
}

// checkPlaces refuses output that would be mixed with other output, and sources
// that would read what is not input.
func (p *Program) checkPlaces() error {
	state, err := filepath.Abs(p.config.State)
	if err != nil {
		return err
	}
	for i, sink := range p.sinks {
		if sink.Address == state {
			return diag.At(sink.Span, "sink %s would write to the state folder %s", sink.Name, p.config.State).WithHint("put the state elsewhere with --state")
		}
		for _, other := range p.sinks[:i] {
			if sink.Address == other.Address {
				return diag.At(sink.Span, "sinks %s and %s write to the same place", other.Name, sink.Name).WithHint("give each a path, topic or table of its own")
			}
		}
		for _, s := range p.sources {
			if sink.Feeds(s) {
				return diag.At(sink.Span, "source %s would read what sink %s writes", s.Name, sink.Name).
					WithHint("move the sink out of %s; to build on a sink's rows, name it in FROM", s.Shown)
			}
		}
	}
	for _, s := range p.sources {
		switch {
		case s.Path == nil:
		case s.Path.Covers(p.definition.Path):
			return diag.At(s.Span, "source %s would read %s itself", s.Name, p.name).WithHint("narrow its path to the input, as in path = '*.jsonl'")
		case s.Path.Covers(filepath.Join(state, "identity")):
			return diag.At(s.Span, "source %s would read the state folder %s", s.Name, p.config.State).WithHint("put the state elsewhere with --state")
		}
	}
	return nil
}

func (p *Program) sink(name string) *endpoint.Sink {
	return p.sinks[slices.IndexFunc(p.sinks, func(s *endpoint.Sink) bool { return s.Name == name })]
}

// registers reports whether the program has a sink of this name whose schemas go to a registry.
func (p *Program) registers(sink string) bool {
	return slices.ContainsFunc(p.sinks, func(s *endpoint.Sink) bool { return s.Name == sink && s.Registers() })
}

func (p *Program) redact(err error) error { return p.secrets.Redact(err) }
