package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/rewrite"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

const (
	windowStart   = "window_start"
	windowEnd     = "window_end"
	tumbleExample = "TUMBLE(stream, time_column, INTERVAL '1' HOUR)"
)

// tumble adds window_start and window_end, in place of any that the input has.
func (b *binder) tumble(t *syntax.Tumble, names *catalog) *table {
	input := b.table(t.Input, names)
	rows := input.plan(nil)
	time := b.in(input.scope, "TUMBLE").bind(t.Time)
	index, ok := time.AsColumn()
	if !ok {
		syntax.Fail(diag.At(t.Time.Span, "TUMBLE takes a column, not a field of one").
			WithHint("make it a computed column of the source: name AS %s", t.Time.Span.Text()))
	}
	requireTimestamp(time.Type, t.Time.Span.Text(), t.Time.Span)
	clock, err := rows.clock(index, t.Time.Span)
	if err != nil {
		syntax.Fail(err)
	}
	size := b.windowSize(t.Size, input.scope)
	from := rows.times[index]
	if from.origin == nil || from.size > 0 {
		// A window's bound is a time of its own, apart from the one it came from.
		from = timing{origin: &origin{}, lag: clock.Lag, lead: clock.Lead}
		rows = rows.project(rows.identity())
		rows.times[index] = from
	}
	start, end := windowTimings(from.origin, clock.Lag, size)
	start.lead, end.lead = clock.Lead, clock.Lead+size
	width := rows.width()
	rows = rows.extend(windowStart, apply(t.Span, "time_bucket", interval(size, t.Span), time), start)
	rows = rows.extend(windowEnd, apply(t.Span, "+", expr.Column(width, time.Type), interval(size, t.Span)), end)
	rows = rows.keep(slices.DeleteFunc(rewrite.Sequence(rows.width()), func(i int) bool {
		name := strings.ToLower(rows.columns()[i].Name)
		return i < width && (name == windowStart || name == windowEnd)
	}))
	return streamTable(input.scope.columns[0].table, rows)
}

func (b *binder) windowSize(e syntax.Expr, columns *scope) int64 {
	bound := b.in(columns, "TUMBLE").bind(e)
	if bound.Type.Kind == vector.Varchar {
		bound = try(expr.Cast(bound, vector.Of(vector.Interval), false)).at(e.At())
	}
	period, ok := constantPeriod(bound)
	if ok && period.Months != 0 {
		syntax.Unsupported(e.At(), "a window of months or years",
			"use INTERVAL '1' DAY, select date_trunc('month', window_start), and add up the days downstream")
	}
	size := length(period, e.At())
	if !ok || size <= 0 {
		syntax.Fail(diag.At(e.At(), "a window's size must be a constant INTERVAL above zero").WithHint("write it as in INTERVAL '1' HOUR"))
	}
	return size
}

// interval returns one spelling for each length, so that 1 day and 24 hours
// give one fingerprint.
func interval(micros int64, span diag.Span) *expr.Expr {
	text := fmt.Sprintf("%d days %d microseconds", micros/vector.Day, micros%vector.Day)
	return try(expr.Cast(expr.String(text), vector.Of(vector.Interval), false)).at(span)
}

// windowBounds returns the start and end of the window of which one column is
// given. A bound that was not selected on the way here is computed.
func (r *relation) windowBounds(given *expr.Expr, span diag.Span) (bounds [2]*expr.Expr) {
	window := r.timingOf(given)
	for bound, operator := range [2]string{startBound: "-", endBound: "+"} {
		if i := slices.IndexFunc(r.times, func(t timing) bool { return t.sameWindow(window) && t.bound == bound }); i >= 0 {
			bounds[bound] = expr.Column(i, given.Type)
		} else {
			bounds[bound] = apply(span, operator, given, interval(window.size, span))
		}
	}
	return bounds
}
