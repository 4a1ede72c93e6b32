package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// stopGrace is how long a publisher that can be blocked may go on after a stop.
// What it has not sent by then is sent by the next run.
const stopGrace = 3 * time.Second

// execute runs new steps beside the publishers, which finish what is durable
// even after a stop or a failure.
func (r *run) execute(ctx context.Context) (err error) {
	writer, err := r.version.NewWriter(r.latest)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	unlimited := context.WithoutCancel(ctx)
	limited, giveUp := context.WithCancel(unlimited)
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, giveUp) })()

	publishers := make([]*publish.Publisher, len(r.sinks))
	for i, spec := range r.sinks {
		publishers[i] = r.publisher(i, r.pipeline, r.store.Owner, r.health)
		defer func() { err = cmp.Or(err, publishers[i].Close()) }()
		// A server may be down, which must stall only its own publisher.
		if !spec.remote {
			if err := publishers[i].Open(unlimited, r.latest.Outputs[i].Rows); err != nil {
				return errors.Join(err, writer.Close())
			}
		}
	}
	var group errgroup.Group
	for i, publisher := range publishers {
		publishing := unlimited
		if r.sinks[i].path == nil {
			publishing = limited
		}
		group.Go(func() error {
			err := work.Guard(func() error { return publisher.Run(publishing, writer) })()
			if err == nil || publishing.Err() != nil {
				return nil
			}
			stop()
			return err
		})
	}
	stopRefreshing := r.refreshLookups(ctx)
	if err = r.explainRefusal("go on", r.pipeline.Run(ctx, r.reader, writer, r.pins.current)); err != nil {
		stop()
	}
	stopRefreshing()
	return cmp.Or(err, writer.Close(), group.Wait())
}

func (r *run) committed(step *store.Step) {
	r.latest.Apply(step)
	r.config.report(r.latest, r.latest)
	for tracker, partitions := range r.trackers(r.latest) {
		tracker.Committed(partitions)
	}
}

func (r *run) checkpointed(step *store.Step) error {
	var keep []connector.Partition
	for _, partitions := range r.trackers(step) {
		if len(partitions) == 0 { // Its topic may have appeared since, and be in use.
			return nil
		}
		keep = append(keep, partitions...)
	}
	return r.archive.Prune(keep)
}

// trackers yields each source that follows the pipeline, and where a step left it.
func (r *run) trackers(step *store.Step) iter.Seq2[connector.Tracker, []connector.Partition] {
	return func(yield func(connector.Tracker, []connector.Partition) bool) {
		for i, s := range r.opened {
			tracker, tracks := s.Connector.(connector.Tracker)
			if !tracks {
				continue
			}
			var partitions []connector.Partition
			for _, p := range step.Sources[i].Partitions {
				partitions = append(partitions, p.Partition)
			}
			if !yield(tracker, partitions) {
				return
			}
		}
	}
}
