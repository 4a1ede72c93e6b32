package engine

import (
	"context"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
)

// Throttle sets the rate, in rows a second or 0 for no limit, of every replay and
// of all corrected history that has yet to reach a sink. It returns what it changed.
func Throttle(ctx context.Context, config Config, rate int64) (changed []string, err error) {
	if rate < 0 {
		return nil, diag.New(diag.Invalid, "a rate cannot be negative")
	}
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer c.close(&err)
	return ask(ctx, c, askThrottle(), rate)
}

func (o *owner) throttle(_ context.Context, rate int64) (changed []string, err error) {
	catalog, s := o.Catalog(), o.currentShift()
	versions, outlets := map[int]bool{}, map[outletKey]bool{}
	for _, entry := range catalog.Versions {
		r := s.runner(entry.Number)
		switch replays := entry.Role == store.Candidate || entry.Role == store.Live && catalog.Trailing != 0; {
		case r != nil && (!r.follows || r.caughtUp.Load()), r == nil && !replays:
			continue
		case r == nil:
			if done, total, err := o.Lag(entry.Number); err == nil && done == total {
				continue
			}
		}
		versions[entry.Number], changed = true, append(changed, "the replay of "+correct.VersionName(entry.Number))
	}
	for _, outlet := range catalog.Outlets {
		if catalog.Current(outlet.Sink) == outlet && !outlet.Effect && correcting(outlet) {
			outlets[outletKey{outlet.Sink, outlet.Number}], changed = true, append(changed, "the correction of sink "+outlet.Sink)
		}
	}
	if len(changed) == 0 {
		return nil, diag.New(diag.Failed, "no replay or restatement is under way").WithWay("see the versions", o.Command("status"))
	}
	return changed, o.setRate(rate, func(version int) bool { return versions[version] }, outlets)
}

// correcting reports whether an outlet has corrected history to come.
func correcting(o *store.Outlet) bool {
	return o.Stage == store.Filling || len(o.Duties) > 0 && o.Duties[0].Mode == store.Restate || o.Correcting()
}

// setRate stores a rate for some versions and outlets, and applies it to those that are running.
func (o *owner) setRate(rate int64, version func(int) bool, outlets map[outletKey]bool) error {
	var catalog *store.Catalog
	err := o.Update(func(c *store.Catalog) error {
		for _, entry := range c.Versions {
			if version(entry.Number) {
				entry.Rate = rate
			}
		}
		for _, outlet := range c.Outlets {
			if outlets[outletKey{outlet.Sink, outlet.Number}] {
				outlet.Rate = rate
			}
		}
		catalog = c
		return nil
	})
	s := o.currentShift()
	if err != nil || s == nil {
		return err
	}
	for _, entry := range catalog.Versions {
		if r := s.runner(entry.Number); r != nil && version(entry.Number) && !r.caughtUp.Load() {
			r.throttle.Set(rate)
		}
	}
	for _, outlet := range catalog.Outlets {
		if c := s.courierOf(outlet); c != nil {
			c.Publisher.Throttle.Set(outlet.Rate)
		}
	}
	return nil
}

// runner returns nil if a version is not running, or there is no shift.
func (s *shift) runner(version int) (r *runner) {
	if s != nil && s.runs(version) {
		s.locked(func() { r = s.runners[version] })
	}
	return r
}
