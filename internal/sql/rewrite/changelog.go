package rewrite

import (
	"slices"

	"github.com/reprise/reprise/internal/sql/plan"
)

// groupAggregate keeps every key and aggregate, so that its state does not
// depend on what is selected from it. Its input has just what it reads.
func (p *pruner) groupAggregate(n plan.GroupAggregate) pruned {
	n.Input = p.prune(n.Input, whole()).node
	return pruned{&n, Sequence(width(&n))}
}

// topN has only the columns in use reach the node, since it stores all that do.
func (p *pruner) topN(n plan.TopN, needed *usage) pruned {
	rank, stored := width(n.Input), &usage{}
	for _, column := range slices.Concat(needed.indexes(rank), n.Keys) {
		stored.addField(column, whole())
	}
	for _, key := range n.OrderBy {
		stored.addField(key.Column, whole())
	}
	input, kept := p.prune(n.Input, stored), stored.indexes(rank)
	columns, picks := input.node.Output().Columns, positions(input.kept, kept)
	n.Input = plan.NewProject(input.node, plan.Pick(plan.Names(columns), picks), plan.Pick(plan.References(columns), picks))
	n.Keys, n.OrderBy = positions(kept, n.Keys), slices.Clone(n.OrderBy)
	for i, key := range n.OrderBy {
		n.OrderBy[i].Column = position(kept, key.Column)
	}
	if n.Ranked = needed.field(rank) != nil; n.Ranked {
		kept = append(kept, rank)
	}
	n.Columns = plan.Pick(n.Columns, kept)
	return pruned{&n, kept}
}

func (p *pruner) entries(n plan.Entries, needed *usage) pruned {
	input := p.prune(n.Input, needed)
	n.Input, n.Columns = input.node, input.node.Output().Columns
	return pruned{&n, input.kept}
}
