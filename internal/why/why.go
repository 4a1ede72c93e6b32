// Package why finds the input behind one result.
//
// It runs the result's stretch of the journal through the sink's own operators, several times.
// The first pass finds the result again. Each later one finds, among the input of the stateful
// operators that made the rows found last, those that went into them. Row-by-row operators need
// no pass, since their input is still at hand when their output is seen.
package why

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/exec"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/room"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
)

// tracedRows limits the rows that are kept for one question, at all operators together.
var tracedRows = room.Limit{Usual: 5_000_000, Cost: 512}

// ErrNotFound says that the input which is left does not give the result.
var ErrNotFound = errors.New("the input that is left does not give that row")

// ErrHorizon is the cause when some input that the result needs is no longer kept.
var ErrHorizon = errors.New("past the horizon")

// A Question is one result, and the version that computed it.
type Question struct {
	pipeline.Config
	Sink   int
	Target Result
	Latest *store.Step
	// Oldest is the checkpoint that stands in for the input before it, or nil if none has to.
	Oldest *store.Checkpoint
	// Limit is how many of each kind of record to return.
	Limit int
}

// A Place says which record of the input one is.
type Place struct {
	Source, Partition int
	Offset            int64
}

func (a Place) compare(b Place) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}

// A LookupRow is a row, from 0, of one pinned copy of a lookup.
type LookupRow struct {
	Lookup int
	Digest string
	Row    int
}

// An Aside is a record that was set aside. Certain says that it would otherwise
// have been behind the result, and not only that it came at the right time.
type Aside struct {
	store.Rejected
	Certain bool
}

// An Answer is what is behind a result. Each list is the first of so many as its count says.
type Answer struct {
	// Records have only their place, line and bytes.
	Records                                 []store.Rejected
	Lookups                                 []LookupRow
	Aside                                   []Aside
	RecordCount, LookupCount, SetAsideCount int
	// Restored is the checkpoint whose state stood in for earlier input, or nil.
	Restored *store.Checkpoint
	// Offsets and Rows were read, counting each time.
	Offsets, Rows int64
}

// Ask answers a question. It changes nothing.
func Ask(ctx context.Context, q Question) (*Answer, error) {
	route, err := newRoute(&q)
	if err != nil {
		return nil, err
	}
	input, err := newReel(ctx, &q)
	if err != nil {
		return nil, err
	}
	defer input.close()
	t := newTracer(&q, route)
	// The route is known only as far as the first pass has to go.
	if err := t.pass(ctx, input, route.extend); err != nil {
		return nil, err
	}
	if !t.reproduced {
		return nil, ErrNotFound
	}
	for len(t.rules) > 0 {
		if err := t.pass(ctx, input, route.repeat); err != nil {
			return nil, err
		}
	}
	return t.answer(ctx, input)
}

// pass applies the rules to some input, and leaves those for the next pass.
func (t *tracer) pass(ctx context.Context, input *reel, each func(show func(*excerpt) (done bool, err error)) error) (err error) {
	t.graph = exec.Watch(t.Plan, t.Sink, t.Input.Workers, t)
	p, err := pipeline.Watch(t.Config, t.graph, t.route.restored)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	err = each(func(e *excerpt) (bool, error) {
		step, answers, release, err := input.read(ctx, e)
		if err != nil {
			return false, err
		}
		defer release()
		t.excerpt = e
		rejections, err := p.Show(step, answers)
		t.noteBad(rejections)
		if err == nil && int64(t.kept) > tracedRows.Most() {
			err = diag.New(diag.Failed, "too many rows are behind that row to trace it: the limit is %s", tracedRows.Count("rows"))
		}
		return t.reproduced, err
	})
	if err != nil {
		return err
	}
	return t.conclude()
}

func (t *tracer) answer(ctx context.Context, input *reel) (*Answer, error) {
	first := func(places []Place) []Place {
		slices.SortFunc(places, Place.compare)
		return places[:min(len(places), t.Limit)]
	}
	// One branch of a query can take a record that another sets aside.
	maps.DeleteFunc(t.aside, func(p Place, a Aside) bool { return !a.Certain && t.records[p] })
	a := &Answer{RecordCount: len(t.records), LookupCount: len(t.lookups), SetAsideCount: len(t.aside), Restored: t.route.restored}
	a.Lookups = slices.SortedFunc(maps.Keys(t.lookups), func(a, b LookupRow) int {
		return cmp.Or(cmp.Compare(a.Lookup, b.Lookup), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.Row, b.Row))
	})[:min(len(t.lookups), t.Limit)]
	records, aside := first(slices.Collect(maps.Keys(t.records))), first(slices.Collect(maps.Keys(t.aside)))
	found, err := input.fetch(ctx, t.route.excerpts, slices.Concat(records, aside))
	for _, place := range records {
		a.Records = append(a.Records, found[place])
	}
	for _, place := range aside {
		row, verdict := found[place], t.aside[place]
		row.Late, row.Delay, row.Reason = verdict.Late, verdict.Delay, verdict.Reason
		a.Aside = append(a.Aside, Aside{row, verdict.Certain})
	}
	a.Offsets, a.Rows = input.offsets, input.rows
	return a, err
}

func (q *Question) node() plan.Node { return q.Plan.Sinks[q.Sink].Input }
