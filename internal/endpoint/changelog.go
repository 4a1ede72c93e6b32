package endpoint

import (
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// configureChangelog settles the key of a sink whose rows can be updated. A
// listed one, which writes a line for each change, can do without.
func (s *Sink) configureChangelog(o *options, listed bool) {
	o.get("emit_every") // the binder has checked it, and it is part of the plan
	if !s.Input.Output().Updating {
		return
	}
	const advice = "select every column of the GROUP BY unchanged or, for a top-N, those of PARTITION BY and the row_number"
	derived, derivable := plan.RowKey(s.Input)
	_, identifies := plan.KeyAmong(s.Input, s.Key)
	switch {
	case len(s.Key) > 0 && !identifies && derivable:
		_ = o.invalid("key", "does not identify a row").WithHint("remove it, or write key = '%s'", keyText(s.Columns, derived))
	case len(s.Key) > 0 && !identifies:
		_ = o.invalid("key", "is not known to identify a row").WithHint(advice)
	case len(s.Key) > 0:
	case listed || len(derived) > 0:
		s.Key = derived
	case derivable:
		o.fail(diag.At(s.Span, "sink %s has one row, which is updated, and needs a key for it", s.Name).
			WithHint("select a constant, as in 'all' AS id, and add key = 'id'"))
	default:
		o.fail(diag.At(s.Span, "the rows of sink %s can be updated, but none of its columns say which row is which", s.Name).WithHint(advice))
	}
	if s.Changelog = (&publish.Changelog{Key: s.Key, Listed: listed}); !listed {
		return
	}
	if o.means("changelog", "true"); view.Find(s.Columns, publish.OpColumn().Name) != nil {
		o.fail(diag.At(s.Span, "the rows of sink %s can be updated, so each line starts with a column op, and the query already has one", s.Name).
			WithHint("rename yours with AS"))
	}
}

// listedColumns is markedColumns for a sink that writes lines.
func (s *Sink) listedColumns(o *options) []vector.Field {
	if s.Changelog == nil {
		return s.markedColumns(o)
	}
	return slices.Concat([]vector.Field{publish.OpColumn()}, s.markedColumns(o))
}
