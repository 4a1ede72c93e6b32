package bind

import (
	"fmt"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// MaxOverlap limits how many windows of a HOP or CUMULATE hold one row. A day by the second is 86,400.
const MaxOverlap = 100_000

// maxMonths is [MaxDays] in months.
const maxMonths = 1200

var windowKinds = map[string]plan.WindowKind{"TUMBLE": plan.Tumble, "HOP": plan.Hop, "CUMULATE": plan.Cumulate, "SESSION": plan.Session}

// windowShape returns a timing that has just the size and window of a call.
func (c clause) windowShape(call *syntax.Windowed) timing {
	w := plan.Window{Kind: windowKinds[call.Function]}
	if call.Zone != nil {
		w.Zone = c.windowZone(call.Zone)
	}
	w.Size = c.windowPeriod(call.Size, w.Zone != "")
	if w.Step = w.Size; call.Step != nil {
		w.Step = c.windowPeriod(call.Step, w.Zone != "")
		checkStep(w, call.Step.At())
	}
	if w.Kind == plan.Session && (call.Zone != nil || w.Size.Months != 0) {
		syntax.Fail(diag.At(call.Span, "a session's gap is elapsed time, so it takes no months and no time zone").WithHint("write it as in INTERVAL '30' MINUTE"))
	}
	if w.Zone != "" {
		ruler, aligned := try(function.NewRuler(w.Size, w.Zone)).at(call.Span), w.Size.Micros
		if w.Kind == plan.Hop {
			aligned = w.Step.Micros
		}
		if aligned == 0 {
			w.Slack = ruler.Spread()
		} else if origin := ruler.Instant(0); plan.Floor(origin, aligned) == origin {
			w.Zone = "" // they are UTC's windows
		}
	}
	if w.Kind == plan.Tumble && w.Zone == "" && w.Size.Months == 0 {
		return timing{size: w.Size.Micros}
	}
	return timing{size: w.Longest(), window: w}
}

// windowZone returns a zone's name as the database spells it, or "" for UTC.
func (c clause) windowZone(e syntax.Expr) string {
	value, ok := c.bind(e).AsConstant()
	if !ok || value.Type.Kind != vector.Varchar || value.IsNull(0) || value.Strings[0] == "" {
		syntax.Fail(diag.At(e.At(), "a window's time zone must be a constant name").WithHint("write it as in timezone => 'America/New_York'"))
	}
	ruler := try(function.NewRuler(vector.Period{}, value.Strings[0])).at(e.At())
	if ruler.Zone() == "UTC" {
		return ""
	}
	return ruler.Zone()
}

// windowPeriod returns a size or step in months, in a zone's days or in microseconds.
func (c clause) windowPeriod(e syntax.Expr, zoned bool) vector.Period {
	bound := c.bind(e)
	if bound.Type.Kind == vector.Varchar {
		bound = try(expr.Cast(bound, vector.Of(vector.Interval), false)).at(e.At())
	}
	period, ok := constantPeriod(bound)
	micros := length(period, e.At())
	switch {
	case period.Months != 0 && (period.Days != 0 || period.Micros != 0):
		syntax.Fail(diag.At(e.At(), "a window cannot mix months with days or time").WithHint("use whole months, or none"))
	case period.Months > maxMonths:
		syntax.Fail(diag.At(e.At(), "this interval is longer than %d months", maxMonths).WithHint("use a shorter one"))
	case !ok || period.Months <= 0 && micros <= 0:
		syntax.Fail(diag.At(e.At(), "a window's size must be a constant INTERVAL above zero").WithHint("write it as in INTERVAL '1' HOUR"))
	case period.Months > 0 || zoned && period.Micros == 0:
		return period
	}
	return vector.Period{Micros: micros}
}

// coarseness ranks the unit of a period from windowPeriod.
func coarseness(p vector.Period) int32 { return 2*min(p.Months, 1) + min(p.Days, 1) }

func checkStep(w plan.Window, span diag.Span) {
	step, size := plan.Longest(w.Step), plan.Longest(w.Size)
	switch {
	case w.Kind == plan.Hop && coarseness(w.Step) != coarseness(w.Size):
		syntax.Fail(diag.At(span, "a HOP's slide and size must both be months, or a time zone's days, or fixed lengths").
			WithHint("write a month as 30 DAYS, or a day as 24 HOURS"))
	case w.Kind == plan.Cumulate && step > size:
		syntax.Fail(diag.At(span, "a CUMULATE's step is longer than its size").WithHint("give the step first, and then the size"))
	case w.Kind == plan.Cumulate && coarseness(w.Step) > coarseness(w.Size):
		syntax.Fail(diag.At(span, "a CUMULATE's step is in a larger unit than its size").WithHint("write both in the same unit"))
	case size/step > MaxOverlap:
		syntax.Fail(diag.At(span, "each row would be in more than %d windows", MaxOverlap).WithHint("use a longer interval here"))
	}
}

// interval returns one spelling for each length, so that 1 day and 24 hours
// give one fingerprint.
func interval(micros int64, span diag.Span) *expr.Expr {
	return periodConstant(vector.Period{Days: int32(micros / vector.Day), Micros: micros % vector.Day}, span)
}

func periodConstant(p vector.Period, span diag.Span) *expr.Expr {
	text := fmt.Sprintf("%d months %d days %d microseconds", p.Months, p.Days, p.Micros)
	return try(expr.Cast(expr.String(text), vector.Of(vector.Interval), false)).at(span)
}
