package rewrite

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// union prunes every branch to the same columns. Each is kept whole, because
// branches that narrowed a STRUCT in their own ways would no longer agree.
func (p *pruner) union(n *plan.Union, needed *usage) pruned {
	kept, read, union := needed.indexes(width(n)), &usage{}, &plan.Union{}
	for _, column := range kept {
		read.addField(column, whole())
	}
	for _, branch := range n.Branches {
		input := p.prune(branch, read)
		columns := plan.Pick(plan.References(input.node.Output().Columns), positions(input.kept, kept))
		union.Branches = append(union.Branches, plan.NewProject(input.node, plan.Pick(vector.NamesOf(n.Columns), kept), columns))
	}
	return pruned{plan.Describe(union), kept}
}

// filterBranches gives each branch of a union the conjuncts. They see the same rows there.
func filterBranches(union plan.Union, conjuncts []*expr.Expr) plan.Node {
	union.Branches = slices.Clone(union.Branches)
	plan.ReplaceInputs(&union, func(branch plan.Node) plan.Node { return Filter(branch, conjuncts) })
	return &union
}

// unnest keeps every list, since together they decide the number of rows.
func (p *pruner) unnest(n plan.Unnest, needed *usage) pruned {
	split := len(n.Picks)
	read := needed.slice(0, split)
	kept := read.indexes(split)
	for _, list := range n.Lists {
		read.addField(list, whole())
	}
	input := p.prune(n.Input, read)
	n.Input, n.Picks, n.Lists = input.node, positions(input.kept, kept), positions(input.kept, n.Lists)
	return pruned{plan.Describe(&n), append(kept, Sequence(split + len(n.Lists) + 1)[split:]...)}
}
