package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/pipeline"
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
	sources    []*sourceSpec
	lookups    []*lookupSpec
	sinks      []*sinkSpec
	lender     lender
	lacking    map[string]error // what cannot be connected to, for want of a secret or a connector
	stored     bool             // it is a version from a state folder
	hidden     []string         // pairs of what errors must not show, and what stands for it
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
	sql, err := readAtMost(path, syntax.MaxFileSize+1)
	if err != nil {
		return "", diag.New(diag.Invalid, "cannot read the SQL: %w", err)
	}
	return sql, nil
}

// compile plans a definition's SQL, and works out its meaning anew. Lenders
// supply the secrets that were masked when it was stored.
func compile(name string, d *store.Definition, config Config, lenders []lender) (_ *Program, err error) {
	config, err = config.withDefaults()
	if err != nil {
		return nil, err
	}
	p := &Program{config: config, name: name, definition: &store.Definition{Path: d.Path, Files: slices.Clone(d.Files), Shards: d.Shards}, lacking: map[string]error{}}
	p.stored = len(d.Meaning) > 0
	p.hideSecrets(d.SQL)
	defer func() { err = p.redact(err) }()
	if p.plan, err = planOf(name, d.SQL, config.functions.Pinned(d.Functions)...); err != nil {
		return nil, err
	}
	p.lender = lender{d.SQL, p.plan}
	p.borrowSecrets(lenders)
	meaning := p.plan.Meaning()
	p.definition.SQL, p.definition.Functions = conceal(d.SQL, meaning, p.plan.Functions...), p.plan.Functions.Signatures()
	if p.sources, err = configureAll(p, meaning, p.plan.Sources, configureSource); err != nil {
		return nil, err
	}
	if p.lookups, err = configureAll(p, meaning, p.plan.Lookups, configureLookup); err != nil {
		return nil, err
	}
	configure := configureSink
	if config.Rehearsal {
		configure = p.rehearse()
	}
	if p.sinks, err = configureAll(p, meaning, p.plan.Sinks, configure); err != nil {
		return nil, err
	}
	for _, subject := range slices.Sorted(maps.Keys(meaning)) {
		p.definition.Meaning = append(p.definition.Meaning, store.Meaning{Subject: subject, Text: meaning[subject]})
	}
	for _, sink := range p.sinks {
		p.definition.Keys = append(p.definition.Keys, sink.key)
	}
	return p, p.checkPlaces()
}

type declared interface {
	Declared() plan.Declaration
	Kind() string
}

// configureAll reads the options of each declaration, and adds to meaning the
// ones that results depend on.
func configureAll[D declared, S any](
	p *Program, meaning map[string]string, declared []D, configure func(D, *options) (S, error),
) ([]S, error) {
	var specs []S
	for _, d := range declared {
		o := &options{Declaration: d.Declared(), kind: d.Kind(), sqlPath: p.definition.Path, lookupEnv: p.config.LookupEnv, files: &p.definition.Files, program: p}
		p.noteSecrets(o)
		spec, err := configure(d, o)
		if err != nil {
			return nil, err
		}
		specs, meaning[fmt.Sprintf(optionsSubject, o.kind, o.Name)] = append(specs, spec), strings.Join(o.meaning, "\n")
	}
	return specs, nil
}

// pipelineConfig returns how to run the program as a version in a store. Its
// sources must be closed.
func (p *Program) pipelineConfig(s *store.Store, e *view.Edition, options RunOptions, with surroundings) pipeline.Config {
	c := with.Config
	with.reader = e.Number
	input := source.Config{
		Until: options.Until, AcceptGap: options.AcceptGap, Command: p.runCommand(options), Now: c.Now, Notify: c.Notify,
		Workers: c.Workers, ChunkBytes: c.ChunkBytes, StepBytes: c.StepBytes, ByDay: p.plan.Remembers(),
		CheckStart: func(ctx context.Context, index int, start source.Start) error {
			return p.sources[index].checkStart(ctx, with, start)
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
			return p.lookups[lookup].decode(contents)
		},
	}
	groups := groupSources(p.plan)
	for i, spec := range p.sources {
		config.Input.Sources, config.Policies = append(config.Input.Sources, spec.open(with)), append(config.Policies, spec.policy)
		config.Input.Sources[i].Group = groups[spec.Source]
		config.Horizon = max(config.Horizon, cmp.Or(spec.horizon, correct.NoHorizon))
	}
	for _, beginning := range e.Origin.Sinks {
		config.Since = append(config.Since, beginning.Cut)
	}
	return config
}

// checkStart stops a source whose records lack a column that is used.
func (s *sourceSpec) checkStart(ctx context.Context, with surroundings, start source.Start) error {
	if s.registered != nil {
		return s.checkSchemas(ctx, with, start.First)
	}
	search := s.searchKeys(s.neededInValues(), start.All, s.rowIn, searchBytes)
	return search.judge("source "+s.Name, start.Complete, with.Notify)
}

func closeSources(sources []*source.Source) (err error) {
	for _, s := range sources {
		err = errors.Join(err, s.Connector.Close())
	}
	return err
}
