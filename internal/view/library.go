// Package view reads results that are made of several versions' output logs.
package view

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/exec"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// A Library knows the versions in a state folder. It is safe for concurrent use.
type Library struct {
	Store *store.Store
	// Plan plans a stored definition.
	Plan func(*store.Definition) (*plan.Pipeline, error)
	// Pruned returns what is gone of a version's log for a sink.
	Pruned func(version int, sink string) store.Pruned
	// Compacted returns what has taken the place of the start of a changelog.
	Compacted func(version int, sink string) store.Compacted

	mutex    sync.Mutex
	editions map[int]*Edition
}

// An Edition is what never changes about a version.
type Edition struct {
	*store.Version
	Definition *store.Definition
	Origin     *store.Origin
	Plan       *plan.Pipeline
	Shapes     []*Shape // by sink
}

// A Shape describes one version's rows for a sink.
type Shape struct {
	plan.Timing
	Version, Index int
	Node           plan.Node
	Columns        []vector.Field
	Order          []vector.Type
	Key            []int
	// Lineage is that of the sources of row-by-row results.
	Lineage string
	// Sources is those that its rows come from, and Sink its declaration.
	Sources []int
	Sink    *plan.Sink
	// Clocks says where the times of its rows come from.
	Clocks string
	// Sessions is its [plan.SessionRule].
	Sessions string
}

// Edition returns a version that has been defined.
func (l *Library) Edition(number int) (*Edition, error) {
	l.mutex.Lock()
	known := l.editions[number]
	l.mutex.Unlock()
	if known != nil {
		return known, nil
	}
	version := l.Store.Version(number)
	definition, err := version.Definition()
	if err != nil {
		return nil, err
	}
	origin, err := version.Origin()
	if err != nil {
		return nil, err
	}
	planned, err := l.Plan(definition)
	if err != nil {
		return nil, err
	}
	e := NewEdition(version, definition, origin, planned)
	l.Set(e)
	return e, nil
}

// Set makes an edition the one that is known for its version.
func (l *Library) Set(e *Edition) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.editions == nil {
		l.editions = map[int]*Edition{}
	}
	l.editions[e.Number] = e
}

// Forget frees an edition, which is read again if it is asked for.
func (l *Library) Forget(number int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.editions, number)
}

// Lineage returns the name of an input that a version is the first to read.
func Lineage(name string, version int) string { return fmt.Sprintf("%s@v%d", name, version) }

// NewEdition describes a version. The first has no origin, and is given one.
func NewEdition(version *store.Version, d *store.Definition, origin *store.Origin, p *plan.Pipeline) *Edition {
	if origin == nil {
		origin = &store.Origin{Start: store.Start(len(p.Sources), len(p.Sinks)), Sinks: make([]store.Beginning, len(p.Sinks))}
		for _, s := range p.Sources {
			origin.Sources = append(origin.Sources, Lineage(s.Name, version.Number))
		}
		for _, l := range p.Lookups {
			origin.Lookups = append(origin.Lookups, Lineage(l.Name, version.Number))
		}
	}
	e, graph := &Edition{Version: version, Definition: d, Origin: origin, Plan: p}, exec.Build(p, 1, 0)
	for i, sink := range p.Sinks {
		s := &Shape{
			Timing: plan.TimingOf(sink.Input), Version: version.Number, Index: i, Node: sink.Input, Sink: sink,
			Columns: sink.Columns, Order: graph.SinkOrder(i), Key: d.Keys[i], Sessions: plan.SessionRule(sink.Input),
		}
		read := map[*plan.Source]int64{}
		plan.Need(sink.Input, 0, read)
		for index, source := range p.Sources {
			if _, reads := read[source]; reads {
				s.Sources, s.Clocks = append(s.Sources, index), s.Clocks+plan.ClockRule(source)+"\n"
			}
		}
		if s.Source != nil {
			s.Lineage = strings.Join(plan.Pick(origin.Sources, s.Sources), "+")
		}
		e.Shapes = append(e.Shapes, s)
	}
	return e
}

// Replayed reports whether the version has reached where its parent stood when it was made.
func (e *Edition) Replayed(at *store.Step) bool {
	for i, reach := range e.Origin.Reach {
		if !store.Covers(at.Sources[i].Offsets(), reach) {
			return false
		}
	}
	return e.Origin.Parent == 0 || at.Number > 0
}

// Shape returns nil if the version has no such sink.
func (e *Edition) Shape(sink string) *Shape {
	if i := slices.IndexFunc(e.Plan.Sinks, func(s *plan.Sink) bool { return s.Name == sink }); i >= 0 {
		return e.Shapes[i]
	}
	return nil
}

// Shape returns the shape of a sink that a version has.
func (l *Library) Shape(version int, sink string) (*Shape, error) {
	e, err := l.Edition(version)
	if err != nil {
		return nil, err
	}
	if s := e.Shape(sink); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("the state folder is damaged: v%d has no sink %s", version, sink)
}

// Shapes returns the shape of a sink in each of the versions.
func (l *Library) Shapes(versions []int, sink string) (shapes []*Shape, err error) {
	shapes = make([]*Shape, len(versions))
	for i, version := range versions {
		if shapes[i], err = l.Shape(version, sink); err != nil {
			return nil, err
		}
	}
	return shapes, nil
}

// Closed returns the cut before which every result is final, after a step.
func (s *Shape) Closed(at *store.Step) *store.Cut {
	if s.Source != nil {
		return store.OffsetCut(s.Lineage, s.Sources, func(source int) []int64 { return at.Sources[source].Offsets() })
	}
	return &store.Cut{Time: s.Timing.Closed(at.Reached[s.Index])}
}

// Extent returns about how long before its final time a row's window begins, or 0.
func (s *Shape) Extent() int64 { return max(s.Size, s.Length) }

// Backfill returns the cut before which results are made of the input of the first start, as of a step.
func (s *Shape) Backfill(at *store.Step) *store.Cut {
	return store.BackfillCut(at, s.Sources, s.Lineage)
}

// DeclaredKey returns the names in the key option. An effect may go by its rows' identity in spite of them.
func (s *Shape) DeclaredKey() []string {
	names := strings.Split(s.Sink.Option("key"), ",")
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}

// KeyNames returns the names of the key's columns.
func (s *Shape) KeyNames() []string { return vector.NamesOf(vector.Pick(nil, s.Columns, s.Key)) }

// Find returns the place of each name among the columns, in any letter case, or
// nil if one is missing.
func Find(columns []vector.Field, names ...string) (indexes []int) {
	for _, name := range names {
		i := slices.IndexFunc(columns, func(f vector.Field) bool { return strings.EqualFold(f.Name, name) })
		if indexes = append(indexes, i); i < 0 {
			return nil
		}
	}
	return indexes
}

// Merge returns columns that can hold the rows of any of the shapes. The last one's come first.
func Merge(shapes []*Shape) (columns []vector.Field) {
	for _, s := range slices.Backward(shapes) {
		for _, column := range s.Columns {
			at := Find(columns, column.Name)
			if at == nil {
				columns = append(columns, column)
				continue
			}
			merged := &columns[at[0]].Type
			if both, err := expr.Unify(expr.Column(0, *merged), expr.Column(1, column.Type)); err == nil {
				*merged = both[0].Type
			} else {
				*merged = vector.Of(vector.Varchar)
			}
		}
	}
	return columns
}
