package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/reprise/reprise/vector"
)

func (n *Changelog) by() string {
	if len(n.Keys) == 0 {
		return ""
	}
	return " by " + commas(Pick(vector.NamesOf(n.Input.Output().Columns), n.Keys))
}

func (n *Changelog) pace() string {
	if n.Every == 0 {
		return "; changes with each row"
	}
	return "; changes every " + duration(n.Every)
}

// shape says what decides the form of the rows that wait for their round.
func (n *Changelog) shape() string {
	types := make([]string, len(n.Input.Output().Columns))
	for i, column := range n.Input.Output().Columns {
		types[i] = lowerFields(column.Type).String()
	}
	return fmt.Sprintf("%q %v %t %t", types, n.Keys, n.Input.Output().Updating, n.Every == 0)
}

func formatAll[T interface{ Format(func(int) string) string }](items []T, name func(int) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.Format(name)
	}
	return texts
}

func (n *GroupAggregate) summary() string {
	text := "GroupAggregate" + n.by()
	if len(n.Aggregates) > 0 {
		text += ": " + commas(formatAll(n.Aggregates, from(vector.NamesOf(n.Input.Output().Columns))))
	}
	return text + n.pace()
}

func (n *GroupAggregate) definition() string {
	return fmt.Sprint(n.StateShape(), " every ", n.Every)
}

func (n *GroupAggregate) holds() string {
	what := "one entry for each group"
	switch grows := slices.ContainsFunc(n.Aggregates, func(a Aggregate) bool {
		return a.Distinct || !a.Retractable() || n.Input.Output().Updating && (a.Function == "min" || a.Function == "max")
	}); {
	case grows:
		what += ", with the values that its aggregates need,"
	case len(n.Keys) == 0:
		return "Keeps one entry."
	}
	return forEver(what)
}

func forEver(what string) string {
	return "Unbounded: keeps " + what + " for ever, and spills to disk past --memory."
}

// StateShape returns text that is equal for nodes whose checkpoint tables are interchangeable.
func (n *GroupAggregate) StateShape() string {
	calls := make([]string, len(n.Aggregates))
	for i, a := range n.Aggregates {
		calls[i] = a.Definition()
	}
	return fmt.Sprintf("group aggregate %s %q", n.shape(), calls)
}

func (n *TopN) summary() string {
	if n.Last {
		return "LastRow" + n.by() + n.pace()
	}
	return fmt.Sprintf("TopN%s: %s <= %d in order of %s%s", n.by(), n.Function, n.Limit,
		commas(formatAll(n.OrderBy, from(vector.NamesOf(n.Input.Output().Columns)))), n.pace())
}

func (n *TopN) definition() string { return fmt.Sprint(n.StateShape(), " every ", n.Every, n.Ranked) }

func (n *TopN) holds() string {
	if n.Last {
		return forEver("the last row of each key, and each key that was deleted,")
	}
	if n.Input.Output().Updating {
		return forEver("every row of its input")
	}
	if len(n.Keys) == 0 && n.Function == "row_number" {
		return "Keeps the rows that it gives."
	}
	return forEver("the leading rows of each partition")
}

// StateShape returns text that is equal for nodes whose checkpoint tables are interchangeable.
func (n *TopN) StateShape() string {
	if n.Last {
		return "last row " + n.shape()
	}
	return fmt.Sprintf("top %s %d %s %q", n.Function, n.Limit, n.shape(), formatAll(n.OrderBy, strconv.Itoa))
}

func (n *Retained) summary() string { return "Retained" + n.pace() }

func (n *Retained) definition() string { return fmt.Sprint(n.StateShape(), " every ", n.Every) }

func (*Retained) holds() string { return forEver("every row of its input") }

// StateShape returns text that is equal for nodes whose checkpoint tables are interchangeable.
func (n *Retained) StateShape() string { return "retained " + n.shape() }
