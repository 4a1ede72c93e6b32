package plan

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/vector"
)

// Describe sets the edge of a node from its other fields, and returns the node.
// A [Project] and a [WindowAggregate] keep the column names that they have.
func Describe[N Node](node N) N {
	edge := node.Output()
	switch n := Node(node).(type) {
	case *Scan:
		edge.Columns = Pick(n.Source.Columns(), n.Picks)
	case *TopN:
		edge.Columns = slices.Concat(n.Input.Output().Columns, n.Columns[len(n.Input.Output().Columns):])
	case *Retained, *Entries, *Sorted:
		edge.Columns = Inputs(n)[0].Output().Columns
	case *Filter:
		edge.Columns = n.Input.Output().Columns
	case *Project:
		edge.Columns = slices.Clone(edge.Columns)
		for i, e := range n.Exprs {
			edge.Columns[i].Type = e.Type
		}
	case *Process:
		edge.Columns = n.columns()
	case *Over:
		edge.Columns = n.columns()
	case *Union:
		edge.Columns = n.Branches[0].Output().Columns
	case *Unnest:
		edge.Columns = n.columns()
	case *LookupJoin:
		edge.Columns = slices.Concat(n.Input.Output().Columns, Pick(n.Lookup.Stored, n.Picks))
	case *Windows:
		edge.Columns = n.columns()
	case *Sessions:
		edge.Columns = n.columns()
	case *IntervalJoin:
		left, right := n.Sides[0], n.Sides[1]
		edge.Columns = slices.Concat(Pick(left.Input.Output().Columns, left.Picks), Pick(right.Input.Output().Columns, right.Picks))
		if n.Exists {
			edge.Columns = append(edge.Columns, vector.Field{Name: "matched", Type: vector.Of(vector.Boolean)})
		}
	case *HistoryJoin:
		Describe(&n.IntervalJoin)
	}
	edge.Updating = updates(node)
	return node
}

// NewProject returns a projection with one name for each expression.
func NewProject(input Node, names []string, exprs []*expr.Expr) *Project {
	columns := make([]vector.Field, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	return Describe(&Project{Edge: Edge{Columns: columns}, Input: input, Exprs: exprs})
}

// Pick returns the items at the given indexes.
func Pick[T any](items []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = items[index]
	}
	return picked
}

// References returns an expression for each column.
func References(columns []vector.Field) []*expr.Expr {
	exprs := make([]*expr.Expr, len(columns))
	for i, column := range columns {
		exprs[i] = expr.Column(i, column.Type)
	}
	return exprs
}

// Keeps reports whether a join keeps the unmatched rows of side 0 or 1. The
// other side's columns can then be padded with NULL.
func (k JoinKind) Keeps(side int) bool { return k&(Left<<side) != 0 }

// String returns the kind in lower case.
func (k JoinKind) String() string { return [...]string{"inner", "left", "right", "full"}[k] }
