package function

import (
	"time"

	"github.com/reprise/reprise/vector"
)

// A Ruler numbers months, days or microseconds from the origin of time_bucket,
// on one zone's calendar. Each goroutine needs a copy of its own.
type Ruler struct {
	zone         zone
	months, days bool
	origin       int64 // of microseconds
}

// NewRuler returns the ruler for the unit of a width that has only one of its
// parts set. The zone "" is UTC.
func NewRuler(width vector.Period, zoneName string) (Ruler, error) {
	if zoneName == "" {
		zoneName = "UTC"
	}
	z, err := loadZone(zoneName)
	if err != nil {
		return Ruler{}, err
	}
	origin, _ := z.toInstant(mondayOrigin)
	return Ruler{zone: z, months: width.Months != 0, days: width.Days != 0, origin: origin}, nil
}

// Zone returns the zone's name, as the database spells it.
func (r *Ruler) Zone() string { return r.zone.rules.String() }

// Spread returns the most that two of the zone's offsets from UTC differ by,
// which is how much longer than usual a run of its days can be.
func (r *Ruler) Spread() int64 {
	const firstYear, lastYear = 1800, 2100 // the rules only repeat outside these
	t := time.Date(firstYear, 1, 1, 0, 0, 0, 0, r.zone.rules)
	_, least := t.Zone()
	for greatest := least; ; {
		_, offset := t.Zone()
		least, greatest = min(least, offset), max(greatest, offset)
		_, next := t.ZoneBounds()
		if !next.After(t) || next.Year() > lastYear {
			return int64(greatest-least) * vector.Second
		}
		t = next
	}
}

// Instant returns when a unit begins.
func (r *Ruler) Instant(position int64) int64 {
	local := mondayOrigin + position*vector.Day
	switch {
	case r.months:
		local = monthStart(januaryOrigin+position) * vector.Day
	case !r.days:
		return r.origin + position
	}
	instant, _ := r.zone.toInstant(local)
	return instant
}

// Position returns the last unit that begins at or before a time, which must
// be some centuries inside the range of timestamps.
func (r *Ruler) Position(t int64) int64 {
	if !r.months && !r.days {
		return t - r.origin
	}
	local, _ := r.zone.toLocal(t)
	position := timestampToDate(local - mondayOrigin)
	if r.months {
		position, _ = monthOf(timestampToDate(local))
		position -= januaryOrigin
	}
	// Where clocks are set back over midnight, the day begins at the second one.
	if r.Instant(position) > t {
		position--
	}
	return position
}
