// Package bind resolves the names and types in a SQL file, and plans its sinks.
//
// Its functions report errors through [syntax.Fail], and [Compile] recovers them.
package bind

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/rewrite"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// MaxPlanSize limits a pipeline once every view and alias is written out where
// it is used. A column or a node of an expression counts as 1, and a table,
// join or query as operatorSize.
const (
	MaxPlanSize  = 250_000
	operatorSize = 100
)

// Compile plans the SQL in file, which may call a program's functions. Every error is a [*diag.Error] with a place.
func Compile(file *diag.File, functions ...*custom.Definition) (pipeline *plan.Pipeline, err error) {
	statements, err := syntax.Parse(file)
	if err != nil {
		return nil, err
	}
	defer syntax.Recover(&err)
	b, names := &binder{functions: functions}, declare(statements)
	var sinks []*plan.Sink
	for _, s := range statements {
		// What no sink reads is checked too, but adds nothing to the plan.
		e := names.entries[s.Name.Key()]
		b.resolve(e, s.Name.Span)
		if s.Kind == syntax.Sink || s.Kind == syntax.Effect {
			requireLimits(e.rows.node)
			b.grow(e.size, s.Name.Span)
			sinks = append(sinks, paced(&plan.Sink{Declaration: declaration(s), Columns: e.rows.node.Output().Columns, Input: e.rows.node, Effect: s.Kind == syntax.Effect}))
		}
	}
	if len(sinks) == 0 {
		place := diag.Span{File: file}
		if len(statements) > 0 {
			place = statements[len(statements)-1].Name.Span
		}
		return nil, diag.At(place, "the pipeline has no sink, so it would produce nothing").
			WithHint("add one: CREATE SINK name WITH (connector = 'stdout', format = 'csv') AS SELECT ...;")
	}
	pipeline = requireRecordable(rewrite.Finish(sinks))
	pipeline.Functions = b.used
	return pipeline, nil
}

// Condition binds the text of a condition on the columns of a table.
func Condition(file *diag.File, table string, columns []vector.Field) (_ *expr.Expr, err error) {
	written, err := syntax.ParseExpression(file)
	if err != nil {
		return nil, err
	}
	defer syntax.Recover(&err)
	return (&binder{}).in(newScope(table, columns), file.Name).condition(written), nil
}

// A binder holds what spans statements.
type binder struct {
	open  []*entry // the statements being bound, outermost first
	depth int
	size  int // of the statement being bound, with its views written out
	work  int // of all statements, each counted once

	oneOff *oneOff
	// functions is the program's own, and used those that the SQL names.
	functions, used custom.Catalog
}

// A catalog holds the statements of a file, or the WITH queries in force.
type catalog struct {
	entries map[string]*entry
	parent  *catalog
}

// An entry is a statement and, once it is bound, its result. Each is bound
// once, and its readers share its nodes until [rewrite.Finish] copies them.
type entry struct {
	*syntax.Statement
	names  *catalog // what the statement can read
	rows   *relation
	lookup *plan.Lookup // replaces rows
	size   int
	draws  draws
}

func declare(statements []*syntax.Statement) *catalog {
	names := &catalog{entries: map[string]*entry{}}
	for _, s := range statements {
		if first := names.entries[s.Name.Key()]; first != nil {
			line, _ := first.Span.Position()
			syntax.Fail(diag.At(s.Name.Span, "%s is already the name of the %s on line %d", s.Name.Name, first.Kind, line).
				WithHint("rename one of them: sources, lookups, views and sinks share one set of names"))
		}
		names.entries[s.Name.Key()] = &entry{Statement: s, names: names}
	}
	return names
}

func (c *catalog) find(name syntax.Identifier) *entry {
	for level := c; level != nil; level = level.parent {
		if e := level.entries[name.Key()]; e != nil {
			return e
		}
	}
	var known []string
	for level := c; level != nil; level = level.parent {
		known = append(known, slices.Sorted(maps.Keys(level.entries))...)
	}
	panic(syntax.Failure{Err: diag.At(name.Span, "there is no source, lookup, view or sink named %s", name.Name).
		WithHint("declare it with CREATE SOURCE").Suggest(name.Name, known)})
}

// resolve binds an entry, unless that has been done.
func (b *binder) resolve(e *entry, use diag.Span) {
	if e.rows != nil || e.lookup != nil {
		return
	}
	if first := slices.Index(b.open, e); first >= 0 {
		var path []string
		for _, step := range append(slices.Clone(b.open[first:]), e) {
			path = append(path, step.Name.Name)
		}
		syntax.Fail(diag.At(use, "%s is defined in terms of itself: %s", e.Name.Name, strings.Join(path, " reads ")).
			WithHint("make one of them read a source instead"))
	}
	outer := b.size
	b.open, b.size = append(b.open, e), 0
	switch e.Kind {
	case syntax.Source:
		e.rows = b.source(b.oneOff.timed(e.Statement))
	case syntax.Lookup:
		e.lookup = lookup(e.Statement)
	case syntax.View, syntax.Sink, syntax.Effect:
		e.rows = b.query(e.Query, e.names, e.Renames)
	}
	e.size = b.size
	b.open, b.size = b.open[:len(b.open)-1], outer
}

// spend accounts for something newly bound.
func (b *binder) spend(size int, span diag.Span) {
	b.work += size
	b.grow(size, span)
}

// grow accounts for something that the plan will hold a copy of.
func (b *binder) grow(size int, span diag.Span) {
	if b.size += size; max(b.size, b.work) > MaxPlanSize {
		syntax.Fail(diag.At(span, "the pipeline is too large once its views and aliases are written out: the limit is %d columns and expressions, of which a table or query counts as %d",
			MaxPlanSize, operatorSize).WithHint("read each view fewer times, move long lists into a lookup, or split the pipeline"))
	}
}

// descend counts one level of nesting, until ascend.
func (b *binder) descend(size int, span diag.Span) {
	b.spend(size, span)
	if b.depth++; b.depth > 2*syntax.MaxDepth {
		syntax.Fail(diag.At(span, "this is nested too deep once its views and aliases are written out").
			WithHint("use fewer levels, or split the pipeline"))
	}
}

func (b *binder) ascend() { b.depth-- }

// An outcome is a result from a package that does not know places.
type outcome[T any] struct {
	value T
	err   error
}

func try[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

// at returns the value, or fails with the error placed at span.
func (o outcome[T]) at(span diag.Span) T {
	if o.err != nil {
		placed := diag.At(span, "%v", o.err)
		if cause, ok := errors.AsType[*diag.Error](o.err); ok {
			placed.Message, placed.Hint = cause.Message, cause.Hint
		}
		syntax.Fail(placed)
	}
	return o.value
}
