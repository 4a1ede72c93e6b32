package rewrite

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// A pruner copies plans without their unused columns, and notes what the
// copies read from each source and lookup.
type pruner struct {
	sources map[*plan.Source]*usage
	lookups map[*plan.Lookup]*usage
}

// A pruned is the copy of a node, and the columns of the original that it
// still gives, in order.
type pruned struct {
	node plan.Node
	kept []int
}

// renumber rewrites expressions for a row that has only the kept columns.
func renumber(kept []int, exprs ...*expr.Expr) []*expr.Expr {
	exprs = slices.Clone(exprs)
	for i, e := range exprs {
		if e != nil {
			exprs[i] = e.Substitute(func(index int, t vector.Type) *expr.Expr { return expr.Column(position(kept, index), t) })
		}
	}
	return exprs
}

func position(kept []int, column int) int {
	index, _ := slices.BinarySearch(kept, column)
	return index
}

func positions(kept, columns []int) []int {
	indexes := make([]int, len(columns))
	for i, column := range columns {
		indexes[i] = position(kept, column)
	}
	return indexes
}

// Sequence returns 0, 1, ... count-1.
func Sequence(count int) []int { return whole().indexes(count) }

func width(node plan.Node) int { return len(node.Output().Columns) }

// prune returns a copy of node that gives at least the needed columns.
func (p *pruner) prune(node plan.Node, needed *usage) pruned {
	needed = needed.slice(0, width(node))
	switch n := node.(type) {
	case *plan.Scan:
		kept := needed.indexes(width(n))
		note(p.sources, n.Source, needed)
		return pruned{plan.Describe(&plan.Scan{Source: n.Source, Picks: kept}), kept}
	case *plan.Filter:
		needed.addWhole(n.Condition)
		input := p.prune(n.Input, needed)
		return pruned{plan.Describe(&plan.Filter{Input: input.node, Condition: renumber(input.kept, n.Condition)[0]}), input.kept}
	case *plan.Project:
		kept, read := needed.indexes(width(n)), &usage{}
		for _, i := range kept {
			read.addExpr(n.Exprs[i], needed.field(i))
		}
		input := p.prune(n.Input, read)
		return pruned{plan.NewProject(input.node, vector.NamesOf(plan.Pick(n.Columns, kept)), renumber(input.kept, plan.Pick(n.Exprs, kept)...)), kept}
	case *plan.Process:
		// Its input is a projection of just what the function reads.
		process := *n
		process.Input = p.prune(n.Input, whole()).node
		return pruned{&process, Sequence(width(n))}
	case *plan.Over:
		return p.over(*n, needed)
	case *plan.GroupAggregate:
		return p.groupAggregate(*n)
	case *plan.TopN:
		return p.topN(*n, needed)
	case *plan.Sorted:
		return p.sorted(*n, needed)
	case *plan.Retained:
		return p.retained(*n, needed)
	case *plan.Entries:
		return p.entries(*n, needed)
	case *plan.Union:
		return p.union(n, needed)
	case *plan.Unnest:
		return p.unnest(*n, needed)
	case *plan.LookupJoin:
		return p.lookupJoin(*n, needed)
	case *plan.WindowAggregate:
		// Its input is a projection of just what it reads. It keeps every key and
		// aggregate, so that its state does not depend on what is selected from it.
		aggregate := *n
		aggregate.Input = p.prune(n.Input, whole()).node
		return pruned{&aggregate, Sequence(width(n))}
	case *plan.Windows, *plan.Sessions, *plan.ShapedAggregate, *plan.SessionAggregate:
		return p.window(n, needed)
	case *plan.HistoryJoin:
		join, sides := *n, p.intervalJoin(n.IntervalJoin, needed)
		join.IntervalJoin = *sides.node.(*plan.IntervalJoin)
		return pruned{&join, sides.kept}
	case *plan.IntervalJoin:
		return p.intervalJoin(*n, needed)
	default:
		panic(fmt.Sprintf("rewrite: %T cannot be pruned", node))
	}
}

// note adds to what is known to be read from a source or lookup.
func note[T comparable](usages map[T]*usage, table T, more *usage) {
	if usages[table] == nil {
		usages[table] = &usage{}
	}
	for i, field := range more.fields {
		usages[table].addField(i, field)
	}
}

func (p *pruner) lookupJoin(join plan.LookupJoin, needed *usage) pruned {
	needed.addWhole(join.Residual)
	split := width(join.Input)
	streamed, looked := needed.slice(0, split), needed.slice(split, len(join.Picks))
	join.Picks = looked.indexes(len(join.Picks))
	streamed.addWhole(join.Keys...)
	looked.addWhole(join.LookupKeys...)
	note(p.lookups, join.Lookup, looked)

	// The join copies all of its input, so drop what only a filter below needed.
	input, kept := p.prune(join.Input, streamed), streamed.indexes(split)
	columns, picks := input.node.Output().Columns, positions(input.kept, kept)
	join.Input = plan.NewProject(input.node, plan.Pick(vector.NamesOf(columns), picks), plan.Pick(plan.References(columns), picks))
	for _, pick := range join.Picks {
		kept = append(kept, split+pick)
	}
	join.Keys, join.Residual = renumber(kept, join.Keys...), renumber(kept, join.Residual)[0]
	return pruned{plan.Describe(&join), kept}
}

func (p *pruner) intervalJoin(join plan.IntervalJoin, needed *usage) pruned {
	needed.addWhole(join.Residual)
	first := 0
	for i, side := range join.Sides {
		read := needed.slice(first, len(side.Picks))
		picks := read.indexes(len(side.Picks))
		first += len(side.Picks)
		timed := side.Clock.Column != plan.FinalTime
		if timed {
			read.addField(side.Clock.Column, whole())
		}
		for _, key := range side.Keys {
			read.addField(key, whole())
		}
		input := p.prune(side.Input, read)
		if timed {
			side.Clock.Column = position(input.kept, side.Clock.Column)
		}
		side.Input, side.Keys, side.Picks = input.node, positions(input.kept, side.Keys), positions(input.kept, picks)
		join.Sides[i] = side
	}
	kept := needed.indexes(first)
	if join.Exists {
		kept = append(kept, first)
	}
	join.Residual = renumber(kept, join.Residual)[0]
	return pruned{plan.Describe(&join), kept}
}

// narrowSource removes from a source what is not used, and returns the
// original index of each column that remains.
func narrowSource(s *plan.Source, used *usage) []int {
	if s.Time >= 0 {
		used.addField(s.Time, whole())
	}
	for _, key := range s.Key {
		used.addField(key, whole())
		used.addField(len(s.Stored), whole()) // which rows are deletions
	}
	firstComputed := len(s.Stored) + len(s.Metadata)
	for i, c := range slices.Backward(s.Computed) {
		used.addExpr(c.Expr, used.field(firstComputed+i))
	}
	metadata := used.slice(len(s.Stored), len(s.Metadata)).indexes(len(s.Metadata))
	computed := used.slice(firstComputed, len(s.Computed)).indexes(len(s.Computed))
	kept := Sequence(len(s.Stored))
	for _, i := range metadata {
		kept = append(kept, len(s.Stored)+i)
	}
	for _, i := range computed {
		kept = append(kept, firstComputed+i)
	}
	s.Stored, s.Metadata, s.Computed = used.narrow(s.Stored), plan.Pick(s.Metadata, metadata), plan.Pick(s.Computed, computed)
	columns := plan.References(s.Columns())
	for i, c := range s.Computed {
		c.Expr = Inline(renumber(kept, c.Expr)[0], columns)
		at := len(s.Stored) + len(s.Metadata) + i
		s.Computed[i], columns[at] = c, expr.Column(at, c.Expr.Type)
	}
	if s.Time >= 0 {
		s.Time = position(kept, s.Time)
	}
	if s.Key != nil {
		s.Key = positions(kept, s.Key)
	}
	return kept
}

func narrowLookup(l *plan.Lookup, used *usage) {
	for _, key := range l.Key {
		used.addField(key, whole())
	}
	l.Stored = used.narrow(l.Stored)
}
