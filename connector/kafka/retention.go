package kafka

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise/reprise/connector"
)

const (
	// freshAge is how old a record may be when it is read, and count as new. Without
	// it, a topic whose retention equals the horizon would be copied in full.
	freshAge = time.Hour
	// rescuePause is the wait before another try at copying what the archive lacks.
	rescuePause = time.Second
	forever     = time.Duration(math.MaxInt64)
)

// A policy is what a topic's settings say about how long it keeps records.
type policy struct {
	readAt time.Time
	// Neither holds if the settings may not be read.
	compacted, uncompacted bool
	retention              time.Duration // 0 if it is limited by size, or unknown
}

// readPolicy needs a permission that a reader may lack.
func (s *source) readPolicy(ctx context.Context) (policy, error) {
	const cleanup, byTime, bySize = "cleanup.policy", "retention.ms", "retention.bytes"
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.Topic.Name, ConfigNames: []string{cleanup, byTime, bySize}},
	}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return policy{}, err
	}
	settings := map[string]string{}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if config.Value != nil {
				settings[config.Name] = *config.Value
			}
		}
	}
	p := policy{readAt: time.Now()}
	if setting, known := settings[cleanup]; known {
		p.compacted = strings.Contains(setting, "compact")
		p.uncompacted = !p.compacted
	}
	if milliseconds, err := strconv.ParseInt(settings[byTime], 10, 64); err == nil && strings.HasPrefix(settings[bySize], "-") {
		if p.retention = forever; 0 <= milliseconds && milliseconds < forever.Milliseconds() {
			p.retention = time.Duration(milliseconds) * time.Millisecond
		}
	}
	return p, nil
}

func (s *source) archives() bool { return s.Archive != nil && !s.ReadOnly && !s.Archive.readOnly }

// losesAny reports whether even a new record may go before the horizon passes it.
func (s *source) losesAny(v *view) bool { return !v.uncompacted || v.retention < s.Horizon }

// mayLose reports whether the topic may lose a run sooner than a horizon from now.
// Retention counts from a record's own time, so an old one has less of it left.
func (s *source) mayLose(v *view, partition int32, r run) bool {
	switch {
	case s.losesAny(v):
		return true
	case s.Horizon <= 0 || v.retention == forever:
		return false
	case len(r.batches) == 0: // Markers must not leave a hole between old records.
		return s.Archive.holds(v.identityOf(partition), r.from-1)
	}
	oldest := time.Now().Add(-max(v.retention-s.Horizon, freshAge)).UnixMilli()
	return slices.ContainsFunc(r.batches, func(b batch) bool { return 0 <= b.MaxTimestamp && b.MaxTimestamp < oldest })
}

// keep archives a fetch if it is to be. It returns the offset up to which the
// fetch may be used: that of the first record in it which was stored already.
func (s *source) keep(topic uint64, f *fetch) (end int64, err error) {
	var packed parcel
	if f.pack != nil {
		if packed, err = f.pack(); err != nil {
			return 0, err
		}
	}
	return s.Archive.store(topic, f.partition, f.offset, f.run.to, packed)
}

// rescue starts to copy the records that were read while the topic was trusted to
// keep them, if it no longer is. It follows a poll, which has checked the logs.
func (s *source) rescue(v *view, known []connector.Partition) {
	if !s.archives() || !s.losesAny(v) {
		return
	}
	for i, p := range known {
		if _, lacks := s.Archive.lacks(p.Identity, v.starts[i], p.Offset); !lacks {
			continue
		}
		if s.rescuing.CompareAndSwap(false, true) {
			known := slices.Clone(known)
			s.background.Go(func() {
				defer s.rescuing.Store(false)
				s.copyLacking(v, known)
				select {
				case <-time.After(rescuePause):
				case <-s.lifetime.Done():
				}
			})
		}
		return
	}
}

// copyLacking takes the partitions in turn, since each loses its oldest records
// first. A failure is left for a later poll to try again, or for a reader to meet.
func (s *source) copyLacking(v *view, known []connector.Partition) {
	for copied := true; copied && s.Archive.Sync() == nil; {
		copied = false
		for i, p := range known {
			offset, lacks := s.Archive.lacks(p.Identity, s.view.Load().start(v, i), p.Offset)
			if !lacks {
				continue
			}
			f := v.newFetch(int32(i), offset)
			if s.fetchPatiently(v, f); f.err == nil {
				_, err := s.keep(v.identity, f)
				copied = copied || err == nil
			}
		}
	}
}

// start returns where a partition of an earlier view starts now.
func (v *view) start(earlier *view, partition int) int64 {
	if v.identity != earlier.identity || partition >= len(v.starts) {
		v = earlier
	}
	return v.starts[partition]
}
