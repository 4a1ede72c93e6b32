package format

import (
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/room"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// listValues limits one column's lists in the records that are decoded together.
// An element may be stored in a byte, and take hundreds.
var listValues = room.Limit{Usual: 1 << 30, Cost: 256}

// AdmitElements aborts, as [work.Abort] does, if a column's lists cannot have so many elements of a type.
func AdmitElements(column string, count int, element vector.Type) {
	const few = 256
	if count > few && int64(count)*Width(element) > listValues.Most() {
		work.Abort(diag.New(diag.Failed, "column %s: the lists of a few records hold more than the limit of %s", column, listValues.Count("values")).
			WithHint("nothing is lost; leave the column unused, or give the process more memory"))
	}
}

// Width counts the values that a row of a type takes, even if it is NULL.
func Width(t vector.Type) int64 {
	values := int64(1)
	if t.Kind == vector.Struct {
		for _, field := range t.Fields {
			values += Width(field.Type)
		}
	}
	return values
}
