package expr

import (
	"slices"

	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/vector"
)

// begin readies a conditional form, with the skipped rows already settled.
func (n *node) begin(rows int, skip []bool) {
	n.out.Reset()
	n.out.Resize(rows)
	n.settled = slices.Grow(n.settled[:0], rows)[:rows]
	n.others = slices.Grow(n.others[:0], rows)[:rows]
	clear(n.settled[copy(n.settled, skip):])
	if n.Type.Kind.IsNested() {
		// An arbitrary span would not be safe to copy.
		for row, skipped := range skip {
			if skipped {
				n.out.SetNull(row)
			}
		}
	}
}

func (ev *Evaluator) evalCase(n *node, skip []bool) {
	n.begin(ev.batch.Len, skip)
	inputs := n.inputs
	for ; len(inputs) > 1; inputs = inputs[2:] {
		condition := ev.eval(inputs[0], n.settled)
		for row, x := range condition.Ints {
			settled := function.Flag(n.settled[row])
			chosen := x & 1 &^ settled &^ function.Flag(condition.IsNull(row))
			n.others[row], n.settled[row] = chosen == 0, settled|chosen != 0
		}
		scatter(n.out, ev.eval(inputs[1], n.others), n.others)
	}
	scatter(n.out, ev.eval(inputs[0], n.settled), n.settled)
}

func (ev *Evaluator) evalCoalesce(n *node, skip []bool) {
	n.begin(ev.batch.Len, skip)
	last := len(n.inputs) - 1
	for _, input := range n.inputs[:last] {
		values := ev.eval(input, n.settled)
		if len(values.Nulls) == 0 {
			scatter(n.out, values, n.settled)
			return
		}
		for row, null := range values.Nulls {
			n.others[row], n.settled[row] = n.settled[row] || null, n.settled[row] || !null
		}
		scatter(n.out, values, n.others)
	}
	scatter(n.out, ev.eval(n.inputs[last], n.settled), n.settled)
}

// scatter copies the rows of src that are not marked in skip.
func scatter(dst, src *vector.Vector, skip []bool) {
	switch dst.Layout() {
	case vector.Ints:
		for row, skipped := range skip {
			dst.Ints[row] ^= (dst.Ints[row] ^ src.Ints[row]) & (function.Flag(skipped) - 1)
		}
	case vector.Floats:
		scatterValues(dst.Floats, src.Floats, skip)
	case vector.Wides:
		scatterValues(dst.Wides, src.Wides, skip)
	case vector.Strings:
		scatterValues(dst.Strings, src.Strings, skip)
	default:
		for row, skipped := range skip {
			if !skipped {
				dst.Set(row, src, row)
			}
		}
		return
	}
	for row, null := range src.Nulls {
		if null && !skip[row] {
			dst.SetNull(row)
		}
	}
}

func scatterValues[T any](dst, src []T, skip []bool) {
	for row, skipped := range skip {
		if !skipped {
			dst[row] = src[row]
		}
	}
}

// evalLogic computes AND or OR. A row is settled by the first operand that is
// false for AND, or true for OR; others marks the rows that have met a NULL.
func (ev *Evaluator) evalLogic(n *node, skip []bool) {
	n.begin(ev.batch.Len, skip)
	clear(n.others)
	flip, anyNull := function.Flag(n.form == andForm), false
	for _, input := range n.inputs {
		operand := ev.eval(input, n.settled)
		settled := n.settled[:len(operand.Ints)]
		for row, x := range operand.Ints {
			decides := (x ^ flip) & 1 &^ function.Flag(operand.IsNull(row))
			settled[row] = function.Flag(settled[row])|decides != 0
		}
		for row, null := range operand.Nulls {
			n.others[row], anyNull = function.Flag(n.others[row])|function.Flag(null) != 0, true
		}
	}
	for row, settled := range n.settled {
		n.out.Ints[row] = function.Flag(settled) ^ flip
		if anyNull && n.others[row] && !settled {
			n.out.SetNull(row)
		}
	}
}
