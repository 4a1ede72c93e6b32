package source

import (
	"context"
	"fmt"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/vector"
)

// A Replayer reads journalled steps again, with the choices that they record.
type Replayer struct {
	Config
	streams []*stream
	loaders loaders
	now     [][]connector.Sighting // where each partition is today
}

// NewReplayer returns a replayer of the steps after from, up to latest. It
// refuses if the input that they read has changed.
func NewReplayer(ctx context.Context, config Config, from, latest *store.Step) (*Replayer, error) {
	r := &Replayer{Config: config, streams: newStreams(config.Sources, from), loaders: make(loaders, config.Workers)}
	for _, s := range newStreams(config.Sources, latest) {
		sightings, err := s.look(ctx)
		if err != nil {
			return nil, err
		}
		r.now = append(r.now, sightings)
	}
	return r, nil
}

// Replay returns the input of the next journalled step.
func (r *Replayer) Replay(record *store.Step) (*Step, error) {
	type load struct {
		*chunk
		*partition
	}
	var loads []load
	for i, s := range r.streams {
		for _, target := range record.Sources[i].Partitions {
			p, err := r.seek(s, target)
			if err != nil {
				return nil, err
			}
			for c := p.claim(r.ChunkBytes, target.Offset, true); c != nil; c = p.claim(r.ChunkBytes, target.Offset, true) {
				loads = append(loads, load{c, p})
			}
		}
	}
	err := work.Each(r.Workers, len(loads), func(worker, i int) error {
		l := loads[i]
		r.loaders.of(worker, l.source).load(l.chunk, l.Index, l.Name)
		l.loaded = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r.cut(record)
}

// seek prepares a partition to be read up to a journalled state.
func (r *Replayer) seek(s *stream, target store.Partition) (*partition, error) {
	if target.Index == len(s.partitions) {
		s.add(store.PartitionState{Index: target.Index, Clock: vector.MinTime})
	}
	p, today := s.partitions[target.Index], r.now[s.index][target.Index]
	if today.Gone && target.Offset > p.Offset {
		return nil, diag.New(diag.Refused, "%s is gone, and its bytes %d to %d must be read again", today.Name, p.Offset, target.Offset-1).
			WithWay("go on", "restore the file")
	}
	p.Name, p.Identity = today.Name, today.Identity
	p.rewind()
	// From here the name only fills METADATA FROM 'file', which must be as it was.
	p.reader, p.Name = s.Connector.Open(p.Partition, true), target.Name
	return p, nil
}

func (r *Replayer) cut(record *store.Step) (*Step, error) {
	step := &Step{Record: &store.Step{Backfill: record.Backfill, Edge: record.Edge}}
	for i, s := range r.streams {
		at := record.Sources[i]
		for _, target := range at.Partitions {
			p := s.partitions[target.Index]
			if err := p.place(); err != nil {
				return nil, err
			}
			p.judgeAsJournalled(target.Frozen)
			start := p.Offset
			step.Pieces, _ = p.take(lastPoint(), step.Pieces)
			if p.Position != target.Position {
				return nil, diag.New(diag.Refused, "step %d differs: %s has changed within its bytes %d to %d", record.Number, p.Name, start, target.Offset-1).
					WithWay("go on", "restore the file")
			}
			if p.Clock != target.Clock {
				return nil, fmt.Errorf("step %d differs: the rows of %s give other event times than they did", record.Number, p.Name)
			}
		}
		s.floor = at.Watermark
		step.Record.Sources = append(step.Record.Sources, store.Source{Watermark: at.Watermark, Rows: s.rows, Partitions: at.Partitions})
	}
	return step, nil
}
