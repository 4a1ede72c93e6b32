package plan

import (
	"fmt"

	"github.com/reprise/reprise/vector"
)

// A WindowKind is a way to put rows in windows.
type WindowKind uint8

// The kinds of window.
const (
	Tumble WindowKind = iota
	Hop
	Cumulate
	Session
)

// String returns the kind's name in SQL.
func (k WindowKind) String() string { return [...]string{"TUMBLE", "HOP", "CUMULATE", "SESSION"}[k] }

// A Window describes any windows but tumbling ones of a fixed length in UTC,
// for which it is the zero value. Equal values give equal windows.
type Window struct {
	Kind WindowKind
	// Step is the slide of a hop, the step of a cumulation, and otherwise equal
	// to Size, which for a session is its gap. Each has just one part set, and
	// that is Days only in a Zone.
	Step, Size vector.Period
	Zone       string // "" for UTC
	// Slack is the most that changes to the zone's clocks can add to a window's length.
	Slack int64
}

const longestMonth = 31 * vector.Day

// Longest returns the microseconds that no window is longer than, or a session's gap.
func (w Window) Longest() int64 { return Longest(w.Size) + w.Slack }

// Longest returns the most microseconds that a period can last in UTC.
func Longest(p vector.Period) int64 {
	return int64(p.Months)*longestMonth + int64(p.Days)*vector.Day + p.Micros
}

// Overlaps reports whether a time can be in more than one window.
func (w Window) Overlaps() bool { return w.Kind == Hop || w.Kind == Cumulate }

// String describes the windows. It is part of IDs.
func (w Window) String() string {
	text := fmt.Sprintf("%s of %s", w.Kind, periodText(w.Size))
	switch {
	case w.Kind == Session:
		return "SESSION with a gap of " + periodText(w.Size)
	case w.Overlaps():
		text += " by " + periodText(w.Step)
	}
	if w.Zone != "" {
		text += " in " + w.Zone
	}
	return text
}

func periodText(p vector.Period) string {
	count, unit := p.Months, "month"
	switch {
	case p.Micros != 0:
		return duration(p.Micros)
	case p.Days != 0:
		count, unit = p.Days, "calendar day"
	}
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", count, unit)
}
