package rewrite

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// RankLimit returns the greatest rank that a conjunct lets through, given the
// rank's column, or 0 if it sets no limit. Exact says that it lets all lesser ones through.
func RankLimit(conjunct *expr.Expr, column int) (limit int64, exact bool) {
	for side, names := range [2][3]string{{"<", "<=", "="}, {">", ">=", "="}} {
		comparison := slices.Index(names[:], conjunct.Name())
		if comparison < 0 {
			continue
		}
		index, isColumn := conjunct.Args[side].AsColumn()
		value, isConstant := conjunct.Args[1-side].AsConstant()
		if !isColumn || index != column || !isConstant || value.Layout() != vector.Ints || value.IsNull(0) {
			continue
		}
		if limit = max(value.Ints[0], 0); comparison == 0 {
			limit--
		}
		return max(limit, 1), limit == 1 || limit > 1 && conjunct.Name() != "="
	}
	return 0, false
}

// limitOver lets a node that only ranks drop the rows that the conjuncts will.
func limitOver(over plan.Over, conjuncts []*expr.Expr) plan.Node {
	if slices.ContainsFunc(over.Calls, plan.OverCall.Framed) {
		return &over
	}
	for i, call := range over.Calls {
		for _, c := range conjuncts {
			if limit, _ := RankLimit(c, width(over.Input)+i); limit > 0 && (over.Limit == 0 || limit < over.Limit) {
				over.Limit, over.Ranking = limit, call.Function
			}
		}
	}
	return &over
}

func (p *pruner) over(over plan.Over, needed *usage) pruned {
	split := width(over.Input)
	read, calls := needed.slice(0, split), needed.slice(split, len(over.Calls)).indexes(len(over.Calls))
	over.Calls, over.Order = plan.Pick(over.Calls, calls), slices.Clone(over.Order)
	columns := append(slices.Clone(over.Keys), over.Clock.Column, over.Arrival)
	for _, key := range over.Order {
		columns = append(columns, key.Column)
	}
	for _, call := range over.Calls {
		columns = append(columns, call.Columns()...)
	}
	for _, column := range columns {
		if column >= 0 {
			read.addField(column, whole())
		}
	}
	input := p.exactly(over.Input, read)
	kept := input.kept
	over.Input = input.node
	moved := func(column int) int {
		if column < 0 {
			return column
		}
		return position(kept, column)
	}
	over.Keys, over.Clock.Column, over.Arrival, over.Start = positions(kept, over.Keys), moved(over.Clock.Column), moved(over.Arrival), moved(over.Start)
	for i, key := range over.Order {
		over.Order[i].Column = moved(key.Column)
	}
	for i, call := range over.Calls {
		over.Calls[i].Aggregate = call.Renumbered(moved)
	}
	for _, call := range calls {
		kept = append(kept, split+call)
	}
	return pruned{plan.Describe(&over), kept}
}
