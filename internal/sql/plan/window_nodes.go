package plan

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/vector"
)

// An Assignment gives its input's columns, and then window_start and window_end.
type Assignment struct {
	Edge
	Input  Node
	Clock  Clock
	Window Window
}

// Windows gives each row once for each window that holds its time.
type Windows struct {
	Assignment
	// Guards says that a node above waits for these windows to close. A row that is
	// late for one of them is then set aside here, so that it is in all or none.
	Guards bool
}

// Sessions gives each row with its session, once that has ended.
type Sessions struct {
	Assignment
	Keys []int // of PARTITION BY
	// KeepsOrder says that a node above holds the rows until a time in their columns.
	// They then keep their order keys, so that ties there go by input order.
	KeepsOrder bool
}

// ShapedAggregate is a [WindowAggregate] by a [Window]. Size is the greatest length of one.
type ShapedAggregate struct {
	WindowAggregate
	Window Window
	// Start is -1 if Clock.Column is the time that decides a row's windows. Otherwise
	// each row has one window already, with this column its start and Clock.Column its end.
	Start int
}

// SessionAggregate is a [WindowAggregate] by the sessions of each key. Size is
// the gap, and Clock.Column is the rows' time.
type SessionAggregate struct{ WindowAggregate }

// Links implements [Node].
func (n *Assignment) Links() []*Node { return []*Node{&n.Input} }

func (n *Assignment) columns() []vector.Field {
	input := n.Input.Output().Columns
	bound := input[n.Clock.Column].Type
	return append(slices.Clip(input), vector.Field{Name: "window_start", Type: bound}, vector.Field{Name: "window_end", Type: bound})
}

// Window describes the sessions.
func (n *SessionAggregate) Window() Window {
	gap := vector.Period{Micros: n.Size}
	return Window{Kind: Session, Step: gap, Size: gap}
}

// A windowNode is any node of this file.
type windowNode interface {
	Node
	windows() Window
	definition() string
	summary() string
}

// A windowMaker is one that makes rows of its own.
type windowMaker interface {
	windowNode
	// holds says what the node keeps, and until when.
	holds() (what, until string)
}

func (n *Assignment) windows() Window       { return n.Window }
func (n *ShapedAggregate) windows() Window  { return n.Window }
func (n *SessionAggregate) windows() Window { return n.Window() }

func (n *Windows) definition() string {
	return fmt.Sprintf("windows %s %s %t", n.Window, n.Clock.definition(), n.Guards)
}

func (n *Sessions) definition() string {
	return fmt.Sprintf("sessions %s %s %v %q %t", n.Window, n.Clock.definition(), n.Keys, storedTypes(n.Columns), n.KeepsOrder)
}

func (n *ShapedAggregate) definition() string {
	return fmt.Sprintf("%s %d %s", n.Window, n.Start, definition(&n.WindowAggregate))
}

func (n *SessionAggregate) definition() string { return "session " + definition(&n.WindowAggregate) }

// storedTypes includes the unused fields of a STRUCT, whose places count in state.
func storedTypes(columns []vector.Field) []string {
	types := make([]string, len(columns))
	for i, column := range columns {
		types[i] = lowerFields(column.Type).String()
	}
	return types
}

func (n *Windows) summary() string {
	return fmt.Sprintf("Windows %s on %s", n.Window, n.Columns[n.Clock.Column].Name)
}

func (n *Sessions) summary() string {
	text := fmt.Sprintf("Windows %s on %s", n.Window, n.Columns[n.Clock.Column].Name)
	if len(n.Keys) > 0 {
		text += ", for each " + commas(Pick(vector.NamesOf(n.Columns), n.Keys))
	}
	return text + n.Clock.note("input")
}

func (n *ShapedAggregate) summary() string {
	if n.Start < 0 && n.Window.Overlaps() {
		return aggregateSummary(&n.WindowAggregate, n.Window.String()+", in slices")
	}
	return aggregateSummary(&n.WindowAggregate, n.Window.String())
}

func (n *SessionAggregate) summary() string {
	return aggregateSummary(&n.WindowAggregate, n.Window().String())
}

func (n *Sessions) holds() (what, until string) {
	return "the rows of each session", "the watermark reaches " + shifted("its last row's time", n.Window.Longest()+n.Clock.Lag)
}

func (n *ShapedAggregate) holds() (what, until string) {
	if n.Start < 0 && n.Window.Kind == Hop {
		return "up to two entries for each group in each slice of a window", "the watermark reaches " + shifted("the end of the slice's last window", n.Clock.Lag)
	}
	return "one entry for each group in each window", "the watermark reaches " + shifted("the window's end", n.Clock.Lag)
}

func (n *SessionAggregate) holds() (what, until string) {
	return "one entry for each session", "the watermark reaches " + shifted("its last row's time", n.Size+n.Clock.Lag)
}

// timing says which other windows these can hand over to.
func (w Window) timing() Timing {
	t := Timing{Pairing: w.String(), Inclusive: true, Length: w.Longest() - w.Slack}
	switch w.Kind {
	case Hop:
		t.Pairing, t.Variant = Hop.String(), w.String()
	case Cumulate:
		w.Step = w.Size
		t.Pairing = w.String()
	}
	return t
}

// needWindows is [Need] for a node that makes rows of windows.
func needWindows(node windowMaker, final int64, need map[*Source]int64) {
	switch n, shaped := node.(*ShapedAggregate); {
	case shaped && n.Start < 0:
		needTimed(n.Input, n.Clock, vector.Shift(final, -n.Size), need)
	case shaped:
		needTimed(n.Input, n.Clock, final, need)
	case final == vector.MaxTime:
		Need(Inputs(node)[0], final, need)
	default:
		Need(Inputs(node)[0], vector.MinTime, need)
	}
}

// StateShape returns text that is equal for nodes whose state is interchangeable.
func (n *SessionAggregate) StateShape() string {
	input := n.Input.Output().Columns
	calls := make([]string, len(n.Aggregates))
	for i, a := range n.Aggregates {
		calls[i] = a.Shape(input)
	}
	return fmt.Sprintf("aggregate %s %q %q", n.Window(), storedTypes(Pick(input, n.Keys)), calls)
}

// StateShape returns text that is equal for nodes whose state is interchangeable.
// The rows are kept with their order keys, so what lengthens those counts too.
func (n *Sessions) StateShape() string {
	text := fmt.Sprintf("rows %s %v %q", n.Window, n.Keys, storedTypes(n.Columns))
	maker := Maker(n.Input)
	for node := n.Input; node != maker; node = Inputs(node)[0] {
		if repeatsRows(node) {
			text += fmt.Sprintf(" %T", node)
		}
	}
	if _, direct := maker.(*Scan); !direct {
		text += " of " + definition(maker)
	}
	return text
}

// repeatsRows reports whether a row-by-row node can give one row more than once.
func repeatsRows(node Node) bool {
	switch n := node.(type) {
	case *Filter, *Project:
		return false
	case *LookupJoin:
		return !n.Unique
	case *Windows:
		return n.Window.Overlaps()
	default:
		return true
	}
}

// windowColumnsOf returns the bounds that say which window a row of an aggregation
// is in, and the columns that then say which row it is. Other nodes have none.
func windowColumnsOf(node Node) (bounds, grouped []int) {
	const start, end, firstKey = 0, 1, 2
	var keys []int
	switch n := node.(type) {
	case *Over:
		return n.windowColumns()
	case *WindowAggregate:
		bounds, keys = []int{start, end}, n.Keys
	case *SessionAggregate:
		bounds, keys = []int{end}, n.Keys
	case *ShapedAggregate:
		bounds, keys = []int{start, end}, n.Keys
		if n.Window.Kind == Cumulate || n.Window.Kind == Session {
			bounds = []int{end}
		}
		if n.Window.Kind == Session {
			grouped = []int{start}
		}
	}
	for i := range keys {
		grouped = append(grouped, firstKey+i)
	}
	return bounds, grouped
}
