package rewrite

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// assignment prunes the input of a node that adds window bounds, and returns the columns that it keeps.
func (p *pruner) assignment(a *plan.Assignment, keys []int, needed *usage) []int {
	split := width(a.Input)
	read := needed.slice(0, split)
	for _, column := range append(slices.Clip(keys), a.Clock.Column) {
		read.addField(column, whole())
	}
	// The node copies all of its input, so drop what only a filter below needed.
	input, kept := p.prune(a.Input, read), read.indexes(split)
	columns, picks := input.node.Output().Columns, positions(input.kept, kept)
	a.Input = plan.NewProject(input.node, plan.Pick(vector.NamesOf(columns), picks), plan.Pick(plan.References(columns), picks))
	a.Clock.Column = position(kept, a.Clock.Column)
	return append(kept, split, split+1)
}

// window is [pruner.prune] for the nodes of windows other than plain tumbling ones.
func (p *pruner) window(node plan.Node, needed *usage) pruned {
	switch n := node.(type) {
	case *plan.Windows:
		windows := *n
		kept := p.assignment(&windows.Assignment, nil, needed)
		return pruned{plan.Describe(&windows), kept}
	case *plan.Sessions:
		sessions := *n
		kept := p.assignment(&sessions.Assignment, n.Keys, needed)
		sessions.Keys = positions(kept, n.Keys)
		return pruned{plan.Describe(&sessions), kept}
	case *plan.ShapedAggregate:
		aggregate := *n
		aggregate.Input = p.prune(n.Input, whole()).node
		return pruned{&aggregate, Sequence(width(n))}
	default:
		aggregate := *node.(*plan.SessionAggregate)
		aggregate.Input = p.prune(aggregate.Input, whole()).node
		return pruned{&aggregate, Sequence(width(node))}
	}
}

// belowSessions moves down the conjuncts that keep or drop whole partitions.
// Any other would change where sessions end.
func belowSessions(sessions plan.Sessions, conjuncts []*expr.Expr) (plan.Node, []*expr.Expr) {
	var below, above []*expr.Expr
	for _, c := range conjuncts {
		if !c.CanFail() && yieldColumns(c, func(column int) bool { return slices.Contains(sessions.Keys, column) }) {
			below = append(below, c)
		} else {
			above = append(above, c)
		}
	}
	sessions.Input = Filter(sessions.Input, below)
	return &sessions, above
}

// guardWindows sets [plan.Windows].Guards throughout a sink's own tree.
func guardWindows(node plan.Node, awaited bool) {
	if windows, ok := node.(*plan.Windows); ok {
		windows.Guards = awaited && windows.Clock.Judge
	} else if plan.Bound(node) != "" {
		awaited = !node.Output().Updating
	}
	for _, input := range plan.Inputs(node) {
		guardWindows(input, awaited)
	}
}

// orderSessions sets [plan.Sessions].KeepsOrder throughout a sink's own tree.
func orderSessions(node plan.Node, held bool) {
	switch n := node.(type) {
	case *plan.Sessions:
		n.KeepsOrder, held = held, true
	case *plan.WindowAggregate, *plan.ShapedAggregate, *plan.SessionAggregate, *plan.Over, *plan.Process:
		held = true
	default:
		held = held && plan.Maker(node) != node
	}
	for _, input := range plan.Inputs(node) {
		orderSessions(input, held)
	}
}

// A Bypass is a plan whose windows are left for an aggregation to assign.
type Bypass struct {
	// Rows gives each row once, with its time in place of a bound of its window.
	Rows plan.Node
	// Assigner is the node that was taken out.
	Assigner plan.Node
	// Complete says that each of the assigner's rows reaches the top, once.
	Complete bool
}

// BypassWindows takes out of a plan, which must not be pruned yet, the node that
// made a column that is a window's bound. It fails if anything on the way, or any
// of the columns in reads, depends on the windows.
func BypassWindows(node plan.Node, bound int, reads []int) (b Bypass, ok bool) {
	reading := func(columns []int, exprs ...*expr.Expr) []int {
		columns = slices.Clone(columns)
		for _, e := range exprs {
			if e != nil {
				columns = slices.AppendSeq(columns, Columns(e))
			}
		}
		slices.Sort(columns)
		return slices.Compact(columns)
	}
	switch n := node.(type) {
	case *plan.Windows:
		return bypass(n, &n.Assignment, bound, reads)
	case *plan.Sessions:
		return bypass(n, &n.Assignment, bound, reads)
	case *plan.Project:
		if bound, ok = n.Exprs[bound].AsColumn(); ok {
			project := *n
			b, ok = BypassWindows(n.Input, bound, reading(nil, plan.Pick(n.Exprs, reads)...))
			project.Input, b.Rows = b.Rows, &project
		}
	case *plan.Filter:
		filter := *n
		b, ok = BypassWindows(n.Input, bound, reading(reads, n.Condition))
		filter.Input, b.Rows, b.Complete = b.Rows, &filter, false
	case *plan.LookupJoin:
		join := *n
		reads = slices.DeleteFunc(reading(reading(reads, n.Keys...), n.Residual), func(column int) bool { return column >= width(n.Input) })
		b, ok = BypassWindows(n.Input, bound, reads)
		join.Input, b.Rows, b.Complete = b.Rows, &join, b.Complete && n.Kind == plan.Left && n.Unique
	}
	return b, ok
}

func bypass(node plan.Node, a *plan.Assignment, bound int, reads []int) (Bypass, bool) {
	columns := plan.References(a.Input.Output().Columns)
	time := columns[a.Clock.Column]
	rows := plan.NewProject(a.Input, vector.NamesOf(a.Columns), append(columns, time, time))
	ok := bound >= width(a.Input) && !slices.ContainsFunc(reads, func(column int) bool { return column >= width(a.Input) })
	return Bypass{Rows: rows, Assigner: node, Complete: true}, ok
}
