package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/vector"
)

// Remembers reports whether a node's rows can depend on input of any age, because of what some operator keeps.
func Remembers(node Node) bool {
	switch n := node.(type) {
	case changer, *HistoryJoin, *Sessions, *SessionAggregate, *Process:
		return true
	case *Over:
		if n.Memory() == vector.MaxTime {
			return true
		}
	}
	return slices.ContainsFunc(Inputs(node), Remembers)
}

// Remembers reports whether that is so for any sink.
func (p *Pipeline) Remembers() bool {
	return slices.ContainsFunc(p.Sinks, func(s *Sink) bool { return Remembers(s.Input) })
}

// Heirs gives, for the [ID] of each node that keeps state, that of the node of an older version whose tables it takes.
type Heirs map[uint64]uint64

// Inherit pairs the nodes that keep state below two nodes, or says which cannot be.
func (h Heirs) Inherit(next, old Node) error {
	if err := h.pair(next, old, false); err != nil {
		return err
	}
	if timeRule(next) != timeRule(old) {
		return fmt.Errorf("%s goes by other times", title(Maker(next)))
	}
	return nil
}

// pair is told whether the rows only feed [Entries], which remembers none of them.
func (h Heirs) pair(next, old Node, entering bool) error {
	a, b := Maker(next), Maker(old)
	switch {
	case widened(stateShape(a)) != widened(stateShape(b)) || len(Inputs(a)) != len(Inputs(b)):
		return fmt.Errorf("%s has other keys, functions or types than %s had", title(a), title(b))
	case repetition(next) != repetition(old):
		return fmt.Errorf("the rows of %s are repeated in another way, by a lookup, UNNEST or windows", title(a))
	case next.Output().Updating && !entering && afterwards(next) != afterwards(old):
		// A row would be taken back in another form than it was given in.
		return fmt.Errorf("what is computed from the rows of %s has changed", title(a))
	}
	if RowSources(a) == nil {
		if earlier, paired := h[ID(a)]; paired && earlier != ID(b) {
			return fmt.Errorf("%s takes the place of two operators", title(a))
		}
		h[ID(a)] = ID(b)
	}
	_, entering = a.(*Entries)
	for i, input := range Inputs(a) {
		if err := h.pair(input, Inputs(b)[i], entering); err != nil {
			return err
		}
	}
	return nil
}

func title(node Node) string {
	if entries, ok := node.(*Entries); ok {
		return title(Maker(entries.Input))
	}
	text, _, _ := strings.Cut(summary(node), ";")
	return "`" + text + "`"
}

// stateShape is equal for two makers of rows if one can go on from the other's tables.
func stateShape(node Node) string {
	if RowSources(node) != nil {
		return fmt.Sprintf("%T", node)
	}
	text := fmt.Sprintf("%T %q ", node, keyNames(node))
	if shaped, ok := node.(interface{ StateShape() string }); ok {
		return text + shaped.StateShape()
	}
	if _, stateless := node.(*Entries); stateless {
		return text
	}
	for _, input := range Inputs(node) {
		text += fmt.Sprintf("%q ", storedTypes(input.Output().Columns))
	}
	return text + definition(node)
}

// widened gives each DECIMAL in a shape the greatest precision that is kept in the
// same way, since subtracting a fee from an amount is enough to add a digit.
func widened(shape string) string {
	const prefix = "DECIMAL("
	parts := strings.Split(shape, prefix)
	for i, part := range parts[1:] {
		digits, rest, _ := strings.Cut(part, ",")
		if precision, err := strconv.Atoi(digits); err == nil {
			class, _ := slices.BinarySearch([]int{4, 9, vector.MaxNarrowPrecision}, precision)
			parts[i+1] = strconv.Itoa(class) + "," + rest
		}
	}
	return strings.Join(parts, prefix)
}

// keyNames tells apart keys of one type, such as an account and a region.
func keyNames(node Node) (names []string) {
	for side, input := range Inputs(node) {
		for _, column := range Pick(input.Output().Columns, keysOf(node, side)) {
			names = append(names, strings.ToLower(column.Name))
		}
	}
	return names
}

func keysOf(node Node, side int) []int {
	switch n := node.(type) {
	case changer:
		return n.changelog().Keys
	case *Process:
		return n.keys()
	case *Over:
		return n.Keys
	case *Sessions:
		return n.Keys
	case *SessionAggregate:
		return n.Keys
	case *ShapedAggregate:
		return n.Keys
	case *WindowAggregate:
		return n.Keys
	case *HistoryJoin:
		return n.Sides[side].Keys
	case *IntervalJoin:
		return n.Sides[side].Keys
	default:
		return nil
	}
}

// sinceMaker describes the nodes from one down to its [Maker], without that.
func sinceMaker(node Node, describe func(Node) string) (text string) {
	for maker := Maker(node); node != maker; node = Inputs(node)[0] {
		text += describe(node)
	}
	return text
}

func afterwards(node Node) string { return sinceMaker(node, definition) }

// repetition says what lengthens the identities of a maker's rows, or gives them windows.
func repetition(node Node) string {
	return sinceMaker(node, func(node Node) string {
		if windows, ok := node.(*Windows); ok {
			return windows.Window.String()
		} else if repeatsRows(node) {
			return fmt.Sprintf("%T", node)
		}
		return ""
	})
}

// SessionRule returns text that is equal for two nodes if the same input gives
// them sessions with the same bounds. It is empty if there are no sessions.
func SessionRule(node Node) (rule string) {
	switch node.(type) {
	case *Sessions, *SessionAggregate:
		input := Inputs(node)[0]
		rule = fmt.Sprintf("%q ", keyNames(node)) + sinceMaker(input, func(node Node) string {
			switch n := node.(type) {
			case *Project:
				return ""
			case *Filter:
				return n.Condition.Format(from(vector.NamesOf(n.Columns))) + "; "
			default:
				return definition(node)
			}
		})
		if _, direct := Maker(input).(*Scan); !direct {
			rule += fmt.Sprint(ID(Maker(input)))
		}
	}
	for _, input := range Inputs(node) {
		rule += SessionRule(input)
	}
	return rule
}
