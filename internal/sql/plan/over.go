package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/vector"
)

// Over gives its input's columns and then the Calls, each computed over the
// rows that have equal Keys, taken in Order. Ties go by input order.
type Over struct {
	Edge
	Input Node
	// Clock.Column is a row's final time: the end of its window if Size is set,
	// and otherwise the first column of Order.
	Clock Clock
	// Size is set if each partition lies within one window, and is the greatest length of those.
	Size   int64
	Window Window
	// Start is the column of the window's start, if Keys has it, or else -1.
	Start int
	Keys  []int
	Order []SortKey
	// Arrival is the column in which an earlier node left its [ArrivalCall], or -1.
	Arrival int
	Calls   []OverCall
	// Limit, unless it is 0, drops the rows to which the function Ranking gives more.
	Limit   int64
	Ranking string
}

// An OverCall is a ranking, first_value, last_value or an aggregate. Rankings have no Argument and no Frame.
type OverCall struct {
	Aggregate
	Frame Frame
}

// ArrivalCall is the function that gives the watermark in the input's order
// key. With it, the next OVER of a query breaks ties as the first did.
const ArrivalCall = "arrival"

// A FrameUnit is what a frame's bounds count.
type FrameUnit uint8

// The units of a frame. A group is rows that tie in ORDER BY.
const (
	InRows FrameUnit = iota
	InGroups
	InTime
)

// A Frame is the rows that are From to To units after the current one. An end
// with no bound is vector.MinTime or vector.MaxTime.
type Frame struct {
	Unit     FrameUnit
	From, To int64
}

// Whole reports whether the frame is all of the partition.
func (f Frame) Whole() bool { return f.From == vector.MinTime && f.To == vector.MaxTime }

// String returns the frame as SQL.
func (f Frame) String() string {
	bound := func(offset int64) string {
		amount := strconv.FormatInt(max(offset, -offset), 10)
		switch {
		case offset == 0:
			return "CURRENT ROW"
		case offset == vector.MinTime || offset == vector.MaxTime:
			amount = "UNBOUNDED"
		case f.Unit == InTime:
			amount = duration(max(offset, -offset))
		}
		if offset < 0 {
			return amount + " PRECEDING"
		}
		return amount + " FOLLOWING"
	}
	return fmt.Sprintf("%s BETWEEN %s AND %s", [...]string{"ROWS", "GROUPS", "RANGE"}[f.Unit], bound(f.From), bound(f.To))
}

// Ranks reports whether the call is row_number, rank or dense_rank.
func (c OverCall) Ranks() bool {
	return c.Function == "row_number" || c.Function == "rank" || c.Function == "dense_rank"
}

// Framed reports whether the call reads a frame.
func (c OverCall) Framed() bool { return !c.Ranks() && c.Function != ArrivalCall }

// Picks reports whether the call is first_value or last_value.
func (c OverCall) Picks() bool { return c.Function == "first_value" || c.Function == "last_value" }

// Format returns the call and its frame, given the name of each column.
func (c OverCall) Format(name func(int) string) string {
	if !c.Framed() {
		return c.Function + "()"
	}
	return c.Aggregate.Format(name) + " " + c.Frame.String()
}

// Links implements [Node].
func (n *Over) Links() []*Node { return []*Node{&n.Input} }

// Memory returns how far back in time a row's results can look, or vector.MaxTime if that has no bound.
func (n *Over) Memory() (longest int64) {
	for _, c := range n.Calls {
		switch {
		case n.Size > 0 || c.Function == ArrivalCall:
		case c.Frame.Unit != InTime || c.Frame.From == vector.MinTime:
			return vector.MaxTime
		default:
			longest = max(longest, -c.Frame.From)
		}
	}
	return longest
}

// KeepsFirst reports whether a key that has been seen can give no more rows.
func (n *Over) KeepsFirst() bool { return n.Size == 0 && n.Limit == 1 }

func (n *Over) columns() []vector.Field {
	columns := slices.Clone(n.Input.Output().Columns)
	names := from(vector.NamesOf(columns))
	for _, c := range n.Calls {
		name := c.Function + "()"
		if c.Framed() {
			name = c.Aggregate.Format(names)
		}
		columns = append(columns, vector.Field{Name: name, Type: c.Type})
	}
	return columns
}

// text describes what the node computes, given the name of each column.
func (n *Over) text(name func(int) string) string {
	text := "Over"
	if n.Size > 0 {
		text += " each window"
	}
	for i, key := range n.Keys {
		text += [...]string{" by ", ", "}[min(i, 1)] + name(key)
	}
	for i, key := range n.Order {
		text += [...]string{" in order of ", ", "}[min(i, 1)] + key.Format(name)
	}
	for i, c := range n.Calls {
		text += [...]string{": ", ", "}[min(i, 1)] + c.Format(name)
	}
	if n.Limit > 0 {
		text += fmt.Sprintf("; keeps %s() <= %d", n.Ranking, n.Limit)
	}
	return text
}

func (n *Over) summary() string {
	return n.text(from(vector.NamesOf(n.Input.Output().Columns))) + n.Clock.note("input")
}

// StateShape returns text that is equal for nodes whose checkpoint tables are interchangeable.
// The rows that wait for the watermark are held whole, so every column counts.
func (n *Over) StateShape() string {
	var types []string
	for _, column := range n.Input.Output().Columns {
		types = append(types, lowerFields(column.Type).String())
	}
	return fmt.Sprintf("%q %d %d %s %q", n.text(strconv.Itoa), n.Arrival, n.Size, n.Window, strings.Join(types, ", "))
}

func (n *Over) definition() string { return n.StateShape() + " " + n.Clock.definition() }

// bound returns what the node holds and until when, or with no such time, the whole sentence.
func (n *Over) bound() (holds, until string) {
	switch memory := n.Memory(); {
	case n.Size > 0 && n.Limit > 0:
		return fmt.Sprintf("the rows that can be in the top %d of each window", n.Limit), "the watermark reaches " + shifted("the window's end", n.Clock.Lag)
	case n.Size > 0:
		return "the rows of each window", "the watermark reaches " + shifted("the window's end", n.Clock.Lag)
	case memory != vector.MaxTime:
		return "the rows", "the watermark passes " + shifted("their time", memory+n.Clock.Lag)
	case n.KeepsFirst():
		return "Unbounded: keeps every key that it has seen.", ""
	case len(n.Keys) == 0:
		return "what its frames need, and each row", "the watermark passes " + shifted("its time", n.Clock.Lag)
	default:
		return "Unbounded: keeps what its frames need for every key that it has seen.", ""
	}
}

func (n *Over) timing() Timing {
	switch {
	case n.Size == 0:
		return Timing{Pairing: timeRule(n), Reach: [2]int64{-1, -1}}
	case n.Window == Window{}:
		return Timing{Size: n.Size}
	default:
		return Timing{Pairing: timeRule(n), Inclusive: true, Length: n.Size, Reach: [2]int64{-1, -1}}
	}
}

// timeRule says how the node changes its input's final times, if it does.
func (n *Over) timeRule() []string {
	if n.Size == 0 && n.Clock.Lag == 0 {
		return nil
	}
	return []string{fmt.Sprint("over ", n.Size, n.Window, n.Clock.Lag)}
}

func (n *Over) need(final int64, need map[*Source]int64) {
	earliest := Ceiling(final, n.timing().Size)
	if memory := n.Memory(); memory != vector.MaxTime {
		earliest = vector.Shift(earliest, -memory)
	} else if final != vector.MaxTime {
		earliest = vector.MinTime
	}
	needTimed(n.Input, n.Clock, earliest, need)
}

// windowColumns is [windowColumnsOf] for the node. Only its number says which row of a partition a row is.
func (n *Over) windowColumns() (bounds, grouped []int) {
	if n.Size == 0 {
		return nil, nil
	}
	if bounds = []int{n.Clock.Column}; n.Start >= 0 && n.Window.Kind != Cumulate && n.Window.Kind != Session {
		bounds = append(bounds, n.Start)
	}
	grouped = slices.DeleteFunc(slices.Clone(n.Keys), func(key int) bool { return slices.Contains(bounds, key) })
	if n.Limit == 1 && n.Ranking == "row_number" {
		return bounds, grouped
	}
	number := len(n.Columns) // which no key has
	if i := slices.IndexFunc(n.Calls, func(c OverCall) bool { return c.Function == "row_number" }); i >= 0 {
		number += i - len(n.Calls)
	}
	return bounds, append(grouped, number)
}

// boundAt returns which bound of its window one of those columns is.
func boundAt(node Node, column int) int {
	switch n, ranked := node.(*Over); {
	case !ranked:
		return column
	case column == n.Start:
		return 0
	default:
		return 1
	}
}
