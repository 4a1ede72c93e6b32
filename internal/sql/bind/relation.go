package bind

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/rewrite"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// A relation is a planned stream and what is known about time in it. It is immutable.
type relation struct {
	node  plan.Node
	times []timing // one for each column
	// watermarked says that a source below has a WATERMARK. Without one nothing
	// is final before the input ends, so any timestamp can serve as the time.
	watermarked bool
	// judged says that a stateful node below has already set the late rows aside.
	judged bool
	// versions is read through [relation.history].
	versions *versions
}

func (r *relation) columns() []vector.Field { return r.node.Output().Columns }

func (r *relation) width() int { return len(r.times) }

// describe returns a name for e, for use in explanations.
func (r *relation) describe(e *expr.Expr) string {
	const longest = 200 // so that names built from names cannot snowball
	name := diag.Shorten(e.Format(func(i int) string { return r.columns()[i].Name }), longest)
	if e.Name() != "" && !strings.HasPrefix(strings.ToLower(name), e.Name()+"(") {
		return "(" + name + ")" // an operation, which may become an operand
	}
	return name
}

// timingOf returns the timing of a bare column. No other expression has one.
func (r *relation) timingOf(e *expr.Expr) timing {
	if index, ok := e.AsColumn(); ok {
		return r.times[index]
	}
	return timing{}
}

func (r *relation) filter(conjuncts []*expr.Expr) *relation {
	filtered := *r
	filtered.node = rewrite.Filter(r.node, conjuncts)
	filtered.versions = r.history().filter(filtered.node, conjuncts)
	return &filtered
}

func (r *relation) project(columns outputs) *relation {
	projected := *r
	projected.node, projected.times = plan.NewProject(r.node, columns.names, columns.exprs), make([]timing, len(columns.exprs))
	for i, e := range columns.exprs {
		projected.times[i] = r.selectedTiming(e)
	}
	projected.versions = r.history().project(projected.node, columns)
	return &projected
}

// identity returns the projection that changes nothing.
func (r *relation) identity() outputs {
	return outputs{vector.NamesOf(r.columns()), plan.References(r.columns())}
}

// keep returns the relation with just these columns, in this order.
func (r *relation) keep(indexes []int) *relation {
	all := r.identity()
	return r.project(outputs{plan.Pick(all.names, indexes), plan.Pick(all.exprs, indexes)})
}

// extend returns the relation with one more column.
func (r *relation) extend(name string, value *expr.Expr, t timing) *relation {
	columns := r.identity()
	columns.add(name, value)
	extended := r.project(columns)
	extended.times[r.width()] = t
	return extended
}

func (r *relation) requireAppendOnly(reader string, span diag.Span) {
	if r.node.Output().Updating {
		syntax.Unsupported(span, reader+" over rows that can be updated", "apply it before the step that updates them")
	}
}

// An origin identifies one time value of a row, through renames and copies.
type origin struct {
	_ byte // pointers to empty values need not differ
}

// The bounds of a window, numbered as a WindowAggregate's columns.
const (
	startBound = iota
	endBound
)

// A timing says how a column relates to the watermark. The zero value is that
// of an ordinary column.
type timing struct {
	origin *origin
	// lag is how far the column can be behind the watermark in a future row.
	lag int64
	// size is the greatest length of the window of which the column is a bound
	// (for a session, its gap), or 0 if the column is its origin.
	size      int64
	bound     int
	originLag int64 // of a window column: the lag of the time that it came from
	// lead is how far the column can be ahead of the row's own time.
	lead int64
	// window is zero unless the windows hop, cumulate, are sessions or follow a calendar.
	window plan.Window
}

// bounds returns the timings of the start and end of windows like t's, made from a time that lags so much.
func (t timing) bounds(o *origin, lag int64) (start, end timing) {
	end = timing{origin: o, lag: lag, size: t.size, bound: endBound, originLag: lag, window: t.window}
	start = end
	start.lag, start.bound = lag+t.size, startBound
	return start, end
}

// unbounded reports whether the column is the start of a session, which can be any time behind the watermark.
func (t timing) unbounded() bool { return t.window.Kind == plan.Session && t.bound == startBound }

func (t timing) sameWindow(u timing) bool {
	return t.size > 0 && t.origin == u.origin && t.size == u.size && t.window == u.window
}

// clock returns how a stateful node tells time from a column, or why it cannot.
func (r *relation) clock(index int, span diag.Span) (plan.Clock, *diag.Error) {
	t, name := r.times[index], r.columns()[index].Name
	switch {
	case !r.watermarked:
		return plan.Clock{Column: index, Judge: !r.judged}, nil
	case t.unbounded():
		return plan.Clock{}, diag.At(span, "%s of a session is not an event time, because a session can last any time", name).WithHint("use window_end")
	case t.origin == nil:
		return plan.Clock{}, diag.At(span, "%s is not an event time, so the watermark says nothing about it", name).WithHint("%s", r.otherTime(name))
	case !r.judged && t.lag > 0:
		// Judging by it would call rows late whose own time is not.
		return plan.Clock{}, diag.At(span, "%s of rows that are not aggregated is not supported as a time column", name).
			WithHint("use the time that the window came from, or window_end, or aggregate first")
	default:
		return plan.Clock{Column: index, Lag: t.lag, Lead: t.lead, Judge: !r.judged}, nil
	}
}

// otherTime says what to use in place of a column that is not an event time.
func (r *relation) otherTime(name string) string {
	i := slices.IndexFunc(r.times, func(t timing) bool { return t.origin != nil && !t.unbounded() })
	switch {
	case r.node.Output().Updating:
		return "rows that can be updated have none: read them from before the step that updates them;\nto drop repeats there, write SELECT DISTINCT ON (key) ... ORDER BY the event time"
	case i < 0:
		return "select the column that has the WATERMARK, unchanged, and use it; after an outer join, only the time of a side that is never NULL will do"
	case strings.EqualFold(r.columns()[i].Name, name):
		return "use another table's " + name + ": after a join, only a time in its bound will do, on a side that is never NULL"
	case r.judged:
		return "use " + r.columns()[i].Name + ", or do this before the window, OVER or join that the rows come from"
	default:
		return "use " + r.columns()[i].Name + ", or move the source's WATERMARK to this column"
	}
}

// timesAfterJoin returns the timings of the columns once an interval join has
// made the column at index lag by this much. Only what derives from the same
// time stays tied to the watermark. Origins are renewed, so that the two sides
// of a self-join are not taken for each other.
func (r *relation) timesAfterJoin(index int, lag int64) []timing {
	times, renewed, joined := make([]timing, r.width()), &origin{}, r.times[index]
	originLag := lag
	if joined.bound == endBound {
		originLag += joined.size
	}
	for i, t := range r.times {
		switch {
		case t.origin == nil || t.origin != joined.origin:
		case t.size == 0:
			times[i] = timing{origin: renewed, lag: originLag}
		case t.sameWindow(joined) && joined.bound == endBound:
			// All rows of a window have come once the watermark is just past its end.
			start, end := t.bounds(renewed, lag+1)
			times[i] = [2]timing{start, end}[t.bound]
		case t.bound == startBound:
			times[i], _ = t.bounds(renewed, originLag)
		default:
			_, times[i] = t.bounds(renewed, originLag)
		}
		if times[i].origin != nil {
			times[i].lead = t.lead + t.size + joined.size
		}
	}
	times[index].origin, times[index].lag = renewed, lag
	return times
}
