package effect

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// sameRows compares JSON objects, or "" for none. Numbers compare by value, and
// an absent field equals null.
func sameRows(a, b string) bool {
	if a == b || a == "" || b == "" {
		return a == b
	}
	var values [2]any
	for i, row := range [...]string{a, b} {
		decoder := json.NewDecoder(strings.NewReader(row))
		decoder.UseNumber()
		if decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return sameValues(values[0], values[1])
}

func sameValues(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		for name, value := range a {
			ok = ok && sameValues(value, b[name])
		}
		for name, value := range b {
			ok = ok && (value == nil || a[name] != nil)
		}
		return ok
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValues)
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		x, xOK := new(big.Rat).SetString(string(a))
		y, yOK := new(big.Rat).SetString(string(b))
		return xOK && yOK && x.Cmp(y) == 0
	}
	return a == b
}

// finite reports whether a row has no NaN and no infinity, at any depth.
func finite(columns []*vector.Vector, row int) bool {
	for _, v := range columns {
		if v.IsNull(row) {
			continue
		}
		switch v.Layout() {
		case vector.Floats:
			if x := v.Floats[row]; math.IsNaN(x) || math.IsInf(x, 0) {
				return false
			}
		case vector.Children:
			if !finite(v.Children, row) {
				return false
			}
		case vector.Spans:
			for element := v.Spans[row].Start; element < v.Spans[row].End; element++ {
				if !finite(v.Children, int(element)) {
					return false
				}
			}
		}
	}
	return true
}
