package rewrite

import (
	"slices"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// groupAggregate keeps every key and aggregate, so that its state does not
// depend on what is selected from it. Its input has just what it reads.
func (p *pruner) groupAggregate(n plan.GroupAggregate) pruned {
	n.Input = p.prune(n.Input, whole()).node
	return pruned{&n, Sequence(width(&n))}
}

// stored returns a plan for just some columns of a node, for one that stores all that it reads.
func (p *pruner) stored(node plan.Node, wanted []int) pruned {
	needed := &usage{}
	for _, column := range wanted {
		needed.addField(column, whole())
	}
	return p.exactly(node, needed)
}

// exactly is prune that also drops the columns that only a filter below needed.
func (p *pruner) exactly(node plan.Node, needed *usage) pruned {
	input, kept := p.prune(node, needed), needed.indexes(width(node))
	columns, picks := input.node.Output().Columns, positions(input.kept, kept)
	return pruned{plan.NewProject(input.node, plan.Pick(vector.NamesOf(columns), picks), plan.Pick(plan.References(columns), picks)), kept}
}

func (p *pruner) retained(n plan.Retained, needed *usage) pruned {
	input := p.stored(n.Input, needed.indexes(width(&n)))
	n.Input = input.node
	return pruned{plan.Describe(&n), input.kept}
}

func (p *pruner) topN(n plan.TopN, needed *usage) pruned {
	rank := width(n.Input)
	wanted := slices.Concat(needed.indexes(rank), n.Keys)
	for _, key := range n.OrderBy {
		wanted = append(wanted, key.Column)
	}
	input := p.stored(n.Input, wanted)
	kept := input.kept
	n.Input = input.node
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
