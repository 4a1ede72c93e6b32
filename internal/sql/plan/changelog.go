package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/reprise/reprise/vector"
)

// DefaultEvery is how often a changelog gives its changes, unless its sink says otherwise.
const DefaultEvery = vector.Second

// A Changelog is what the nodes share whose rows can be updated.
type Changelog struct {
	Edge
	Input Node
	// Keys are the columns of the input that say which group or partition a row is in.
	Keys []int
	// Every is how many microseconds of the input's watermarks make one round of
	// changes. With 0, each row of the append-only input below makes its own.
	Every int64
}

// GroupAggregate groups all of its input by a key. It gives the Keys and then
// the Aggregates. With no keys it has one row, even for no input.
type GroupAggregate struct {
	Changelog
	Aggregates []Aggregate
}

// TopN keeps the rows of each partition whose rank is at most Limit. It gives
// its input's columns and then, if it is Ranked, the rank.
type TopN struct {
	Changelog
	Function string // row_number, rank or dense_rank
	OrderBy  []SortKey
	Limit    int64
	Ranked   bool
}

// Entries gives a row of a changelog each time that its key enters the result.
// It is append-only, and the changelogs under it have an Every of 0.
type Entries struct {
	Edge
	Input Node
}

// Inputs implements [Node].
func (n *Changelog) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Entries) Inputs() []Node { return []Node{n.Input} }

// A changer is a node that embeds a [Changelog].
type changer interface {
	Node
	changelog() *Changelog
	summary() string
	definition() string
	holds() string
}

func (n *Changelog) changelog() *Changelog { return n }

// updates reports whether a node's rows can be taken back.
func updates(node Node) bool {
	switch node.(type) {
	case changer:
		return true
	case *Entries:
		return false
	default:
		return slices.ContainsFunc(node.Inputs(), func(input Node) bool { return input.Output().Updating })
	}
}

// Pace sets Every in each changelog of a tree that no other shares.
func Pace(node Node, every int64) {
	if n, ok := node.(changer); ok {
		n.changelog().Every = every
	}
	for _, input := range node.Inputs() {
		Pace(input, every)
	}
}

// Cause returns the append-only node whose rows change a changelog's.
func Cause(node Node) Node {
	for node.Output().Updating {
		node = node.Inputs()[0]
	}
	return node
}

// Retractable reports whether the aggregate can take rows back.
func (a Aggregate) Retractable() bool {
	return slices.Contains([]string{"count", "sum", "avg", "min", "max", "var_pop", "var_samp", "stddev_pop", "stddev_samp"}, a.Function)
}

// ByPlace reports whether a row is identified by its partition and its rank.
// Otherwise it has the identity of the input's row.
func (n *TopN) ByPlace() bool { return n.Function == "row_number" && (n.Ranked || n.Limit == 1) }

// makerKey returns the columns that identify a row of a changelog's [Maker], if it has them all.
func makerKey(node Node) (key []int, ok bool) {
	switch n := Maker(node).(type) {
	case *GroupAggregate:
		for column := range n.Keys {
			key = append(key, column)
		}
		return key, true
	case *TopN:
		if !n.ByPlace() {
			return RowKey(n.Input)
		}
		if key = slices.Clone(n.Keys); n.Limit > 1 {
			key = append(key, len(n.Columns)-1)
		}
		return key, true
	default:
		return nil, false
	}
}

// KeyAmong returns those of some columns that identify a row of a changelog, if they do.
func KeyAmong(node Node, columns []int) (key []int, ok bool) {
	parts, ok := makerKey(node)
	for _, part := range parts {
		at := slices.IndexFunc(columns, func(column int) bool { return Trace(node, column) == part })
		if at < 0 {
			return nil, false
		}
		key = append(key, columns[at])
	}
	return key, ok
}

// RowKey returns the columns that identify a row of a changelog, if it has them
// all. A result of at most one row needs none.
func RowKey(node Node) (key []int, ok bool) {
	columns := make([]int, len(node.Output().Columns))
	for i := range columns {
		columns[i] = i
	}
	return KeyAmong(node, columns)
}

func (n *Changelog) by() string {
	if len(n.Keys) == 0 {
		return ""
	}
	return " by " + commas(Pick(Names(n.Input.Output().Columns), n.Keys))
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
		text += ": " + commas(formatAll(n.Aggregates, from(Names(n.Input.Output().Columns))))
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
	return fmt.Sprintf("TopN%s: %s <= %d in order of %s%s", n.by(), n.Function, n.Limit,
		commas(formatAll(n.OrderBy, from(Names(n.Input.Output().Columns)))), n.pace())
}

func (n *TopN) definition() string { return fmt.Sprint(n.StateShape(), " every ", n.Every, n.Ranked) }

func (n *TopN) holds() string {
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
	return fmt.Sprintf("top %s %d %s %q", n.Function, n.Limit, n.shape(), formatAll(n.OrderBy, strconv.Itoa))
}
