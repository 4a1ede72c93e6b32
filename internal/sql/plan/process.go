package plan

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/vector"
)

// Process gives each key's rows to a program's keyed function, in order of time. Its input is the
// keys, the time and then the function's columns. It gives the keys, a time and what the function emits.
type Process struct {
	Edge
	Input Node
	// Clock.Column is also the number of keys.
	Clock    Clock
	Function *custom.Definition
}

// Links implements [Node].
func (n *Process) Links() []*Node { return []*Node{&n.Input} }

// Ordering returns a node that holds the input back, and puts it in order, as this one must.
func (n *Process) Ordering() *Over {
	return Describe(&Over{Input: n.Input, Clock: n.Clock, Keys: n.keys(), Order: []SortKey{{Column: n.Clock.Column}}, Start: -1, Arrival: -1})
}

func (n *Process) keys() []int {
	keys := make([]int, n.Clock.Column)
	for i := range keys {
		keys[i] = i
	}
	return keys
}

func (n *Process) columns() []vector.Field {
	return slices.Concat(n.Input.Output().Columns[:n.Clock.Column+1], n.Function.Result.Fields)
}

func (n *Process) summary() string {
	names, text := vector.NamesOf(n.Input.Output().Columns), "KeyedFunction "+n.Function.Label()
	if n.Clock.Column > 0 {
		text += " by " + commas(names[:n.Clock.Column])
	}
	return fmt.Sprintf("%s in order of %s: %s%s", text, names[n.Clock.Column], commas(names[n.Clock.Column+1:]), n.Clock.note("input"))
}

// StateShape returns text that is equal for nodes whose state is interchangeable.
// The version is no part of it, so that corrected code can go on from old state.
func (n *Process) StateShape() string {
	return fmt.Sprintf("%s %d %q %q", n.Function.Name, n.Clock.Column, n.Function.State, storedTypes(n.Input.Output().Columns))
}

func (n *Process) definition() string {
	return fmt.Sprintf("process %q %s %s", n.Function, n.StateShape(), n.Clock.definition())
}

func (n *Process) bound() string {
	if source := withoutWatermark(n); source != nil {
		return fmt.Sprintf("Unbounded: keeps every row until the end of input, because %s has no WATERMARK.", source.Name)
	}
	return fmt.Sprintf("Unbounded: keeps each key's state unless %s clears it, and spills to disk past --memory.", n.Function.Name)
}
