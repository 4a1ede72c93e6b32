package plan

import (
	"fmt"

	"github.com/reprise/reprise/vector"
)

// Unnest gives a row for each position in a row's lists: the input's Picks, an
// element of each list, which is NULL past its end, and the position from 1.
type Unnest struct {
	Edge
	Input Node
	Picks []int
	Lists []int
	// Keeps says that a row with no elements is given once, with NULLs for them and the position.
	Keeps bool
}

// Links implements [Node].
func (n *Unnest) Links() []*Node { return []*Node{&n.Input} }

func (n *Unnest) columns() []vector.Field {
	input := n.Input.Output().Columns
	columns := Pick(input, n.Picks)
	for _, list := range Pick(input, n.Lists) {
		columns = append(columns, vector.Field{Name: "unnest(" + list.Name + ")", Type: list.Type.Element()})
	}
	return append(columns, vector.Field{Name: "ordinality", Type: vector.Of(vector.BigInt)})
}

func (n *Unnest) definition() string {
	return fmt.Sprintf("unnest %v %v %t", n.Picks, n.Lists, n.Keeps)
}

func (n *Unnest) summary() string {
	text := "Unnest " + commas(Pick(vector.NamesOf(n.Input.Output().Columns), n.Lists))
	if n.Keeps {
		text += "; keeps rows with no elements"
	}
	return text
}
