package bind

import (
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// union plans UNION ALL. Its columns have the names of the first branch's.
func (b *binder) union(u *syntax.Union, names *catalog) *relation {
	branches := make([]*relation, len(u.Branches))
	var columns []vector.Field
	branch := b.oneOff.alike(u, func(q *syntax.Select) *relation { return b.query(q, names, nil) })
	for i, q := range u.Branches {
		rows := branch(i)
		rows.requireAppendOnly("UNION ALL", q.Span)
		if branches[i] = rows; i == 0 {
			columns = slices.Clone(rows.columns())
			continue
		}
		checkBranch(branches[0], rows, q.Span)
		for j, column := range rows.columns() {
			columns[j].Type = unionType(columns[j], column.Type, q.Span)
		}
	}
	node, result := &plan.Union{}, &relation{}
	for i, rows := range branches {
		cast := outputs{vector.NamesOf(columns), plan.References(rows.columns())}
		for j, e := range cast.exprs {
			if !e.Type.Equal(columns[j].Type) {
				cast.exprs[j] = try(expr.Cast(e, columns[j].Type, false)).at(u.Branches[i].Span)
			}
		}
		node.Branches = append(node.Branches, rows.project(cast).node)
		result.watermarked, result.judged = result.watermarked || rows.watermarked, result.judged || rows.judged
	}
	result.node = plan.Describe(node)
	result.times = result.unionTimes(branches)
	return result
}

func checkBranch(first, rows *relation, span diag.Span) {
	if rows.width() != first.width() {
		syntax.Fail(diag.At(span, "the queries of UNION ALL need the same number of columns: the first has %d, and this one %d", first.width(), rows.width()).
			WithHint("columns are matched by position: select NULL for one that a query lacks"))
	}
	// The one kind is ordered and cut by offset, and the other by final time.
	if (plan.RowSources(first.node) == nil) != (plan.RowSources(rows.node) == nil) {
		syntax.Unsupported(span, "UNION ALL of row-by-row results with those of a window, OVER or a join of streams",
			"give each query a sink of its own, or apply UNION ALL first and aggregate or join its rows")
	}
}

// unionType is the type that CASE would give, except that anything can become text.
func unionType(column vector.Field, other vector.Type, span diag.Span) vector.Type {
	a, b := column.Type, other
	common, err := function.CommonType("UNION ALL", []function.Argument{{Type: a}, {Type: b}})
	switch {
	case err == nil:
		return common
	case a.Kind == vector.Varchar || b.Kind == vector.Varchar:
		return vector.Of(vector.Varchar)
	case a.Kind == vector.List && b.Kind == vector.List:
		return vector.ListOf(unionType(vector.Field{Name: column.Name, Type: a.Element()}, b.Element(), span))
	}
	panic(syntax.Failure{Err: diag.At(span, "UNION ALL cannot mix %s and %s in %s", a, b, column.Name).
		WithHint("columns are matched by position: check their order, or cast one to the type of the other")})
}

// unionTimes returns the timing of each column of a union. Columns that come
// from one time in every branch still do.
func (r *relation) unionTimes(branches []*relation) []timing {
	// A branch with no watermark holds the union's back until it ends, so any of its times will do.
	timed := slices.DeleteFunc(slices.Clone(branches), func(b *relation) bool { return r.watermarked && !b.watermarked })
	times, origins := make([]timing, len(r.columns())), make([][]*origin, len(r.columns()))
	early := r.judged && !plan.EndsInclusively(r.node)
	for column, field := range r.columns() {
		if !isTimestamp(field.Type) || slices.ContainsFunc(timed, func(b *relation) bool {
			return b.times[column].origin == nil || b.judged != r.judged
		}) {
			continue
		}
		t, bounded := timed[0].times[column], true
		t.origin = &origin{}
		for _, b := range branches {
			u := b.times[column]
			if u.size != t.size || u.bound != t.bound || u.window != t.window {
				t.size, t.bound, t.window = 0, 0, plan.Window{}
			}
			if early && plan.EndsInclusively(b.node) {
				u.originLag++ // the union holds a window's rows until the watermark is past its end
			}
			t.lag, t.originLag, t.lead = max(t.lag, u.lag), max(t.originLag, u.originLag), max(t.lead, u.lead)
			origins[column], bounded = append(origins[column], u.origin), bounded && !u.unbounded()
		}
		switch mixed := slices.ContainsFunc(branches, func(b *relation) bool { return b.times[column].size != t.size }); {
		case mixed && !bounded:
			t, origins[column] = timing{}, nil
		case mixed:
			origins[column] = nil // bounds of different windows are a time of their own
		default:
			if same := slices.IndexFunc(origins[:column], func(o []*origin) bool { return slices.Equal(o, origins[column]) }); same >= 0 {
				t.origin = times[same].origin
			}
		}
		times[column] = t
	}
	return times
}
