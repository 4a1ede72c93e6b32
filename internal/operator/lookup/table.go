package lookup

import (
	"fmt"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// none ends a chain of rows, and stands for the NULL side of an unmatched row.
const none = -1

// sparseSlots is up to how many slots a small table is spread over, for speed.
const sparseSlots = 1 << 15

// table is a lookup's rows, indexed by the join's keys.
type table struct {
	columns []*vector.Vector // the picked ones
	keys    state.Index
	first   []int32 // by key number
	next    []int32 // by row: the next one with the same key
}

// Load replaces the lookup's contents, between steps. It keeps rows.
func (j *Join) Load(rows *vector.Batch) error {
	keys, failures := expr.NewEvaluator(j.node.LookupKeys...).Eval(rows)
	if len(failures) > 0 {
		return fmt.Errorf("row %d of lookup %s cannot be joined: %s", failures[0].Row+1, j.node.Lookup.Name, failures[0].Reason)
	}
	t := &table{columns: vector.Pick(nil, rows.Columns, j.node.Picks), next: make([]int32, rows.Len)}
	var encoded state.List
	encoded.Encode(keys, rows.Len)
	t.keys.Spread(min(8*rows.Len, sparseSlots))
	for row := rows.Len - 1; row >= 0; row-- {
		if state.AnyNull(keys, row) {
			continue
		}
		key := encoded.Key(uint32(row))
		number := t.keys.Add(key, key.Hash())
		if int(number) == len(t.first) {
			t.first = append(t.first, none)
		}
		t.next[row], t.first[number] = t.first[number], int32(row)
	}
	j.table = t
	return nil
}

// find returns the first row with the given key, or none.
func (t *table) find(key state.Key, hash uint64) int32 {
	if number, found := t.keys.Find(key, hash); found {
		return t.first[number]
	}
	return none
}
