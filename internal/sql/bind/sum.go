package bind

import (
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// MaxDays limits a window, a delay or a join's reach to a century, so that
// adding one to a time does not overflow.
const MaxDays = 36525

// A sum is timestamp columns, added or subtracted, plus microseconds.
type sum struct {
	terms  []term
	offset int64
}

type term struct {
	column int
	sign   int64
}

// sumOf reads an expression as a sum, if it is one.
func sumOf(e *expr.Expr, span diag.Span) (sum, bool) {
	var s sum
	ok := s.add(e, 1, span)
	return s, ok
}

func (s *sum) add(e *expr.Expr, sign int64, span diag.Span) bool {
	if period, ok := constantPeriod(e); ok && period.Months == 0 {
		s.offset = length(vector.Period{Micros: s.offset + sign*length(period, span)}, span)
		return true
	}
	if !isTimestamp(e.Type) && e.Type.Kind != vector.Interval {
		return false
	}
	if index, ok := e.AsColumn(); ok && isTimestamp(e.Type) {
		s.terms = append(s.terms, term{index, sign})
		return true
	}
	switch name := e.Name(); {
	case name == "cast":
		// In UTC a cast between the two kinds of timestamp keeps the value.
		return isTimestamp(e.Type) && isTimestamp(e.Args[0].Type) && s.add(e.Args[0], sign, span)
	case name == "+" && len(e.Args) == 2:
		return s.add(e.Args[0], sign, span) && s.add(e.Args[1], sign, span)
	case name == "-" && len(e.Args) == 2:
		return s.add(e.Args[0], sign, span) && s.add(e.Args[1], -sign, span)
	default:
		return false
	}
}

func constantPeriod(e *expr.Expr) (vector.Period, bool) {
	value, ok := e.AsConstant()
	if !ok || e.Type.Kind != vector.Interval || value.IsNull(0) {
		return vector.Period{}, false
	}
	return value.Wides[0].Period(), true
}

// length returns the microseconds in a period that has no months.
func length(p vector.Period, span diag.Span) int64 {
	if days := int64(p.Days) + p.Micros/vector.Day; days > MaxDays || days < -MaxDays {
		syntax.Fail(diag.At(span, "this interval is longer than %d days", MaxDays).WithHint("use a shorter one"))
	}
	return int64(p.Days)*vector.Day + p.Micros
}
