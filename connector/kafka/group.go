package kafka

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
)

const (
	copyInterval = time.Second
	// Unchanged offsets are sent again, because brokers expire them.
	renewInterval = time.Hour
	// lastCopyWait is the most that a broker can delay the end of a run.
	lastCopyWait = 3 * time.Second
)

// A groupCopy copies progress to a consumer group, for lag tools. It is never
// read back, so a failure harms nothing and the next copy makes up for it.
type groupCopy struct {
	client       *kgo.Client
	group, topic string
	latest       atomic.Pointer[[]int64]
	sent         []int64
	sentAt       time.Time
}

func (g *groupCopy) note(partitions []connector.Partition) {
	offsets := make([]int64, len(partitions))
	for i, p := range partitions {
		offsets[i] = p.Offset
	}
	g.latest.Store(&offsets)
}

// run copies until ctx ends, and then once more.
func (g *groupCopy) run(ctx context.Context) {
	defer g.client.Close()
	for ticks := time.Tick(copyInterval); ; {
		select {
		case <-ticks:
			g.send(ctx, firstAttempt)
		case <-ctx.Done():
			g.send(context.WithoutCancel(ctx), lastCopyWait)
			return
		}
	}
}

func (g *groupCopy) send(ctx context.Context, patience time.Duration) {
	latest := g.latest.Load()
	if latest == nil || slices.Equal(*latest, g.sent) && time.Since(g.sentAt) < renewInterval {
		return
	}
	var offsets kadm.Offsets
	for partition, offset := range *latest {
		offsets.AddOffset(g.topic, int32(partition), offset, -1)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if kadm.NewClient(g.client).CommitAllOffsets(ctx, g.group, offsets) == nil {
		g.sent, g.sentAt = *latest, time.Now()
	}
}
