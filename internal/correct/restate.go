package correct

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise/reprise/internal/diff"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A round takes an outlet from what it holds to a view that is nearer to a
// version's result. Rounds follow the version as it makes results final, until
// it has passed all that the outlet was ever sent.
type round struct {
	target *view.Shape
	// The view is to go from same + old + later to same + fresh + later.
	same, old, fresh, later view.View
	// through is set in the last round, which leaves the version's rows from next on.
	through *store.Cut
	next    int64
}

// planRound returns nil if there is nothing to do yet.
func (b *Book) planRound(o *store.Outlet) (*round, error) {
	result, closed, err := b.Result(o.Writer, o.Sink)
	if err != nil {
		return nil, err
	}
	r, err := b.wholeRound(o, result)
	if err != nil {
		return nil, err
	}
	old, err := b.newSide(o.Sink, r.old, o.Writer)
	if err != nil {
		return nil, err
	}
	r.target = old.last()
	gradual, size := o.Through != nil && o.Through.Source == r.target.Lineage, int64(0)
	for _, s := range old.shapes {
		// Part of one changelog and the rest of another add up to nothing that was ever true.
		gradual = gradual && !s.Changelog && sameKey(s, r.target) && s.Lineage == r.target.Lineage && (s.Source != nil || s.Clocks == r.target.Clocks)
		if size >= 0 {
			size = commonSize(size, s.Size)
		}
	}
	end := o.Through
	if until := o.Duties[0].Until; until != nil {
		gradual, end = true, until
	}
	switch {
	case !gradual && b.Catalog().Trailing != 0:
		return nil, nil
	case !gradual:
		r.through = closed
	case closed.Covers(rounded(end, r.target.Size, plan.Ceiling)):
		r.through = rounded(end, r.target.Size, plan.Ceiling)
	case size < 0:
		return nil, nil
	default:
		return b.planPart(o.Sink, r, rounded(closed, size, plan.Floor))
	}
	return r, b.planLast(o.Sink, r, result)
}

// wholeRound takes an outlet to its writer's result at once. Rows that the writer keeps are right
// both as they were published and in its own columns, which are those that any change is sent in.
func (b *Book) wholeRound(o *store.Outlet, result view.View) (*round, error) {
	shape, err := b.Shape(o.Writer, o.Sink)
	if err != nil {
		return nil, err
	}
	sent, err := b.As(o.Sink, result, shape)
	if err != nil {
		return nil, err
	}
	held, common := view.View(o.View), int64(0)
	for {
		rest := held.Drop(common)
		more := max(view.Common(rest, result.Drop(common)), view.Common(rest, sent.Drop(common)))
		if common += more; more == 0 {
			return &round{same: held.Take(common), old: rest, fresh: sent.Drop(common)}, nil
		}
	}
}

func (b *Book) planPart(sink string, r *round, cut *store.Cut) (_ *round, err error) {
	if r.old, r.later, err = b.Split(sink, r.old, cut); err == nil && !cut.ByOffset() {
		r.fresh, _, err = b.Split(sink, r.fresh, cut)
	}
	if err != nil || len(r.old)+len(r.fresh) == 0 {
		return nil, err
	}
	return r, nil
}

// planLast leaves the rows that are after everything old to be sent as live.
func (b *Book) planLast(sink string, r *round, result view.View) (err error) {
	last := len(result) - 1
	if last < 0 || result[last].Version != r.target.Version {
		return nil
	}
	// A changelog's last changes may be past the cut, and still replace values that were published.
	if r.next = result[last].To; len(r.fresh) == 0 || r.target.Changelog {
		return nil
	}
	own := r.fresh[len(r.fresh)-1]
	if r.next, err = b.search(sink, own, r.through); err != nil {
		return err
	}
	own.To = r.next
	r.fresh = r.fresh[:len(r.fresh)-1].With(own)
	return nil
}

// search is [view.Library.Search], which counts pruned rows as before the cut.
func (b *Book) search(sink string, span store.Span, cut *store.Cut) (int64, error) {
	span.From = max(span.From, b.Pruned(span.Version, sink).Rows)
	return b.Search(sink, span, cut)
}

// sides returns what has to be compared. Where a key can recur on both sides of
// a cut, only the whole of the views tells its last value.
func (b *Book) sides(sink string, r *round) (before, after side, apart bool, err error) {
	old, fresh := r.same.With(r.old...).With(r.later...), r.same.With(r.fresh...).With(r.later...)
	whole, err := b.newSide(sink, slices.Concat(old, fresh), r.target.Version)
	if err != nil {
		return before, after, false, err
	}
	mixed := slices.ContainsFunc(whole.shapes, func(s *view.Shape) bool { return !sameKey(s, r.target) })
	local, _ := alignment(whole.shapes, whole.key)
	if local || mixed {
		old, fresh = r.old, r.fresh
	}
	if old, fresh, _, _, err = b.trim(sink, old, fresh, local); err != nil {
		return before, after, false, err
	}
	previous := r.target.Version
	if len(old) > 0 {
		previous = old[len(old)-1].Version
	}
	if before, err = b.newSide(sink, old, previous); err == nil {
		after, err = b.newSide(sink, fresh, r.target.Version)
	}
	return before, after, err == nil && !sameKey(before.last(), r.target), err
}

// restate durably writes a round's changes to the outlet's log, and returns the leg that sends them.
func (b *Book) restate(ctx context.Context, o *store.Outlet, r *round) (leg store.Leg, err error) {
	before, after, apart, err := b.sides(o.Sink, r)
	leg = store.Leg{Span: store.Span{From: o.Restated, To: o.Restated}, Mode: store.Restate, Writer: r.target.Version}
	if err != nil || len(before.view)+len(after.view) == 0 {
		return leg, err
	}
	for _, s := range before.shapes {
		leg.Previous = append(leg.Previous, s.Version)
	}
	home, err := b.Shape(o.Number, o.Sink)
	if err != nil {
		return leg, err
	}
	conversion, err := view.NewConversion(view.Merge(after.shapes), r.target.Columns)
	if err != nil {
		return leg, err
	}
	log, err := b.Store.Version(o.Number).NewChangeWriter(home.Index, o.Restated)
	if err != nil {
		return leg, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	at, err := b.Standing(r.target.Version)
	if err != nil {
		return leg, err
	}
	var backfill func(identity string, time int64) bool
	if o.Effect {
		backfill = backfillTest(r.target, at)
	}
	convert, labels := conversion.NewConverter(), vector.NewBatch(publish.ChangeTypes(nil, nil), nil)
	_, err = b.run(ctx, o.Sink, before, after, diff.Options{Apart: apart, Each: func(d *diff.Differences) error {
		values, err := convert(d.After)
		if err != nil {
			return err
		}
		label(labels, o.Sink, d, backfill)
		changes := &vector.Batch{Len: labels.Len, Columns: slices.Concat(labels.Columns, values.Columns, d.Before.Columns)}
		return log.Append(changes, o.Rate, b.Now().UnixMicro())
	}})
	if leg.To = log.End; err != nil {
		return leg, err
	}
	return leg, log.Flush()
}

// label fills the columns that say what each change is, and to which row. Backfill may be nil.
func label(labels *vector.Batch, sink string, d *diff.Differences, backfill func(identity string, time int64) bool) {
	labels.Reset()
	labels.Resize(len(d.Kinds))
	kinds, ids := labels.Columns[0], labels.Columns[1]
	var id []byte
	for row, kind := range d.Kinds {
		id = publish.AppendID(id[:0], sink, d.Identities[row])
		kinds.Ints[row], ids.Strings[row] = int64(kind), ids.Arena.Keep(vector.View(id))
		if backfill != nil && backfill(d.Identities[row], d.Times[row]) {
			kinds.Ints[row] |= publish.OfBackfill
		}
	}
}

// record notes in an outlet that a round's changes are durable.
func (r *round) record(o *store.Outlet, leg store.Leg) {
	addLeg(o, leg)
	o.Restated, o.View = leg.To, r.same.With(r.fresh...).With(r.later...)
	if o.Reviewed = (publish.Feed{Legs: o.Legs}).Rows(); r.through != nil {
		o.Through, o.Duties = r.through, []store.Duty{{Version: r.target.Version, Next: r.next}}
	}
}
