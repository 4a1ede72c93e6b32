package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/vector"
)

// Explain returns a sink's plan, one node a line, with each input indented
// under the node that reads it.
func Explain(sink *Sink) string {
	var out strings.Builder
	columns := make([]string, len(sink.Columns))
	for i, column := range sink.Columns {
		columns[i] = column.Name + " " + column.Type.String()
	}
	fmt.Fprintf(&out, "%s%s %s: %s\n", strings.ToUpper(sink.Kind()[:1]), sink.Kind()[1:], sink.Name, commas(columns))
	explain(&out, sink.Input, 1)
	return out.String()
}

func explain(out *strings.Builder, node Node, depth int) {
	fmt.Fprintf(out, "%*s%s\n", 2*depth, "", summary(node))
	for _, input := range Inputs(node) {
		explain(out, input, depth+1)
	}
}

func summary(node Node) string {
	switch n := node.(type) {
	case *Scan:
		return scanSummary(n)
	case changer:
		return n.summary()
	case *Entries:
		return "Entries: each row whose key enters the result"
	case *Filter:
		return "Filter " + n.Condition.Format(from(vector.NamesOf(n.Columns)))
	case *Project:
		input := from(vector.NamesOf(n.Input.Output().Columns))
		items := make([]string, len(n.Exprs))
		for i, e := range n.Exprs {
			items[i] = named(e.Format(input), n.Columns[i].Name)
		}
		return "Project " + commas(items)
	case *Process:
		return n.summary()
	case *Over:
		return n.summary()
	case *Union:
		return "UnionAll"
	case *Unnest:
		return n.summary()
	case *LookupJoin:
		return lookupSummary(n)
	case *WindowAggregate:
		return aggregateSummary(n, "every "+duration(n.Size))
	case windowNode:
		return n.summary()
	case *IntervalJoin:
		return intervalSummary(n)
	case *HistoryJoin:
		return n.summary()
	default:
		panic(fmt.Sprintf("plan: %T has no summary", node))
	}
}

func commas(items []string) string {
	if len(items) == 0 {
		return "no columns"
	}
	return strings.Join(items, ", ")
}

func named(value, name string) string {
	if name == value || name == "("+value+")" {
		return value
	}
	return value + " AS " + name
}

func scanSummary(n *Scan) string {
	s := n.Source
	names := vector.NamesOf(s.Columns())
	items := slices.Clone(names)
	for i, c := range s.Computed {
		items[len(s.Stored)+len(s.Metadata)+i] = named(c.Expr.Format(from(names)), c.Name)
	}
	text := fmt.Sprintf("Scan %s: %s", s.Name, commas(Pick(items, n.Picks)))
	if s.Time < 0 {
		return text + "; no watermark"
	}
	return fmt.Sprintf("%s; watermark %s", text, shifted(names[s.Time], -s.Delay))
}

func lookupSummary(n *LookupJoin) string {
	input, lookup := vector.NamesOf(n.Input.Output().Columns), prefixed(n.Lookup.Name, n.Lookup.Stored)
	var conditions []string
	for i, key := range n.Keys {
		conditions = append(conditions, key.Format(from(input))+" = "+n.LookupKeys[i].Format(from(lookup)))
	}
	text := fmt.Sprintf("LookupJoin %s %s%s; adds %s", n.Kind, n.Lookup.Name,
		on(conditions, n.Residual, slices.Concat(input, Pick(lookup, n.Picks))), commas(Pick(vector.NamesOf(n.Lookup.Stored), n.Picks)))
	if n.Unique {
		text += "; at most one match"
	}
	return text
}

func aggregateSummary(n *WindowAggregate, windows string) string {
	input := vector.NamesOf(n.Input.Output().Columns)
	text := "WindowAggregate " + windows
	if len(n.Keys) > 0 {
		text += " by " + commas(Pick(input, n.Keys))
	}
	calls := make([]string, len(n.Aggregates))
	for i, a := range n.Aggregates {
		calls[i] = a.Format(from(input))
	}
	if len(calls) > 0 {
		text += ": " + commas(calls)
	}
	return text + n.Clock.note("input")
}

func intervalSummary(n *IntervalJoin) string {
	l, r := n.Sides[0], n.Sides[1]
	left, right := prefixed("left", l.Input.Output().Columns), prefixed("right", r.Input.Output().Columns)
	var conditions []string
	for i, key := range l.Keys {
		conditions = append(conditions, left[key]+" = "+right[r.Keys[i]])
	}
	conditions = append(conditions, fmt.Sprintf("%s BETWEEN %s AND %s",
		right[r.Clock.Column], shifted(left[l.Clock.Column], n.Lower), shifted(left[l.Clock.Column], n.Upper)))
	kept := slices.Concat(Pick(left, l.Picks), Pick(right, r.Picks))
	return fmt.Sprintf("IntervalJoin %s%s; keeps %s%s%s", n.form(), on(conditions, n.Residual, kept), commas(kept),
		l.Clock.note("left"), r.Clock.note("right"))
}

// form names the kind of a join.
func (n *IntervalJoin) form() string {
	if n.Exists {
		return "exists"
	}
	return n.Kind.String()
}

func on(conditions []string, residual *expr.Expr, names []string) string {
	if residual != nil {
		conditions = append(conditions, residual.Format(from(names)))
	}
	if len(conditions) == 0 {
		return ""
	}
	return " on " + strings.Join(conditions, " AND ")
}

func (c Clock) note(input string) string {
	if c.Lag == 0 {
		return ""
	}
	return fmt.Sprintf("; %s lags %s", input, duration(c.Lag))
}

func prefixed(table string, columns []vector.Field) []string {
	names := vector.NamesOf(columns)
	for i, name := range names {
		names[i] = table + "." + name
	}
	return names
}

func shifted(time string, by int64) string {
	switch {
	case by < 0:
		return time + " - " + duration(-by)
	case by > 0:
		return time + " + " + duration(by)
	default:
		return time
	}
}

// duration writes microseconds in the largest unit that divides them.
func duration(micros int64) string {
	unit, name := int64(1), "microsecond"
	for _, larger := range []struct {
		micros int64
		name   string
	}{{vector.Millisecond, "millisecond"}, {vector.Second, "second"}, {vector.Minute, "minute"}, {vector.Hour, "hour"}, {vector.Day, "day"}} {
		if micros%larger.micros == 0 {
			unit, name = larger.micros, larger.name
		}
	}
	if micros != unit {
		name += "s"
	}
	return fmt.Sprintf("%d %s", micros/unit, name)
}

// Bound says in one sentence what limits a node's state. It returns "" for a
// node that keeps none.
func Bound(node Node) string {
	var holds, until string
	switch n := node.(type) {
	case *Union:
		if RowSources(n) != nil {
			return ""
		}
		holds, until = "the results of each branch", "the others have caught up with them"
	case *WindowAggregate:
		holds = "one entry for each group in each window of " + duration(n.Size)
		until = "the watermark reaches " + shifted("the window's end", n.Clock.Lag)
	case *Process:
		return n.bound()
	case *Over:
		if holds, until = n.bound(); until == "" {
			return holds
		}
	case windowMaker:
		holds, until = n.holds()
	case *HistoryJoin:
		return n.bound()
	case changer:
		return n.holds()
	case *IntervalJoin:
		holds = "the rows of both sides"
		until = fmt.Sprintf("the watermark passes %s on the left, and %s on the right",
			shifted("their time", max(n.Upper, 0)+n.Sides[1].Clock.Lag), shifted("their time", max(-n.Lower, 0)+n.Sides[0].Clock.Lag))
	default:
		return ""
	}
	if source := withoutWatermark(node); source != nil {
		return fmt.Sprintf("Unbounded: keeps %s until the end of input, because %s has no WATERMARK.", holds, source.Name)
	}
	return fmt.Sprintf("Keeps %s until %s.", holds, until)
}

// withoutWatermark returns the first source under node that has no WATERMARK.
func withoutWatermark(node Node) *Source {
	if scan, ok := node.(*Scan); ok && scan.Source.Time < 0 {
		return scan.Source
	}
	for _, input := range Inputs(node) {
		if source := withoutWatermark(input); source != nil {
			return source
		}
	}
	return nil
}
