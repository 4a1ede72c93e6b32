package exec

import (
	"cmp"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/work"
)

// spilling is a graph's room for state.
type spilling struct {
	spill  state.Spill
	memory int64 // 0 for no limit
	// settled is the least that the state has held since it last spilled.
	settled int64
}

// SpillTo lets state move to a disk, so as to stay well within so many bytes of
// memory. Call it before any state is restored.
func (g *Graph) SpillTo(disk state.Disk, memory int64) {
	g.spill.Use(disk)
	g.memory = memory
}

// SpillErr returns the first error of that disk, after which no result or table can be trusted.
func (g *Graph) SpillErr() error { return g.spill.Err() }

// relieve spills all that can be once the state takes a quarter of the memory: tables
// double in a step, and the collector doubles that. If windows and joins take
// most of it, it waits until there is enough to be worth a run.
func (g *Graph) relieve() error {
	const share, leastShare = 4, 8
	held := g.Bytes()
	g.settled = min(g.settled, held)
	if g.memory == 0 || held <= g.memory/share || held <= g.memory && held-g.settled < g.memory/leastShare {
		return g.spill.Err()
	}
	err := work.Each(g.workers, state.Buckets, func(_, bucket int) error {
		for _, s := range g.stages {
			if spiller, ok := s.Stateful.(operator.Spiller); ok {
				spiller.Spill(bucket)
			}
		}
		return nil
	})
	g.settled = g.Bytes()
	return cmp.Or(g.spill.Err(), err)
}
