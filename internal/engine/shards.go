package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/shard"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/state"
)

// MaxShards is how many a version can be spread over.
const MaxShards = state.MaxShards

const (
	// regroupPause keeps a head from calling crews in a tight loop.
	regroupPause = 100 * time.Millisecond
	// crewGrace is how long a process that is stopping waits for the last step and checkpoint of its shards.
	crewGrace = 5 * time.Second
)

// A commission is what the head tells each shard of a version.
type commission struct {
	Version int
	// Yields halves its cores, and StepBytes, unless it is 0, caps its share of a step.
	Yields    bool
	StepBytes int
	AcceptGap bool
	Command   string
}

// spread returns a copy of the program that has so many shards, or 0 for one process.
func (p *Program) spread(shards int, remote bool) (*Program, error) {
	switch {
	case shards < 0 || shards > MaxShards:
		return nil, diag.New(diag.Invalid, "the number of shards must be from 1 to %d", MaxShards)
	case shards > 0 && !remote:
		return nil, diag.New(diag.Invalid, "shards need remote state, from which any member can take over").WithWay("go on", "add --remote s3://BUCKET/PREFIX to run")
	case shards > 0 && p.records():
		return nil, diag.New(diag.Invalid, "a pipeline with recorded functions cannot have shards").WithWay("go on", "run it in one process")
	}
	spread, definition := *p, *p.definition
	spread.definition, definition.Shards = &definition, shards
	return &spread, nil
}

// cluster returns the Kafka cluster that coordinates the program's members, or nil if it uses none.
func (p *Program) cluster() *kafka.Cluster {
	for _, s := range p.sources {
		if s.Cluster != nil {
			return s.Cluster
		}
	}
	if i := slices.IndexFunc(p.sinks, func(s *endpoint.Sink) bool { return s.Cluster != nil }); i >= 0 {
		return p.sinks[i].Cluster
	}
	return nil
}

// callCrew spreads a version over its shards, if it has any. They are in the pipeline's members if this
// process is one of those, and otherwise all here. Their work is waited for until ctx ends. Dismiss ends them.
func (f *folder) callCrew(ctx context.Context, p *Program, config *pipeline.Config, c commission) (_ *shard.Crew, dismiss func(), err error) {
	if p.definition.Shards == 0 {
		return nil, func() {}, nil
	}
	node, epoch := &shard.Node{Name: "this process"}, int64(0)
	node.Open = func(_ context.Context, link *shard.Link, _ []byte) (shard.Server, error) {
		return f.openShard(link, c, p, &health{config: f.config})
	}
	closeNode := node.Close
	if f.config.member != nil {
		node, closeNode = f.config.member.node, func() {}
	}
	if f.config.mirror != nil {
		epoch = f.config.mirror.Epoch()
	}
	c.AcceptGap, c.Command = config.Input.AcceptGap, config.Input.Command
	opening, err := json.Marshal(c)
	if err != nil {
		return nil, nil, err
	}
	crew, err := node.Call(ctx, p.definition.Shards, epoch, opening)
	if err != nil {
		closeNode()
		return nil, nil, err
	}
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	config.Spread(&pipeline.Crew{Shards: crew, Context: working, Graft: f.config.mirror.Graft, Adopt: f.schemas.Adopt})
	stopWatching := func() bool { return false }
	if f.config.member != nil {
		stopWatching = context.AfterFunc(f.config.member.leading, func() { time.AfterFunc(crewGrace, abandon) })
	}
	return crew, func() {
		stopWatching()
		abandon()
		crew.Close()
		closeNode()
	}, nil
}

// A part is a [shard.Server].
type part struct {
	*pipeline.Part
	program *Program
	close   func() error
}

// openShard writes nothing but the pieces of checkpoints, which the head then adopts.
func (f *folder) openShard(link *shard.Link, c commission, p *Program, h *health) (shard.Server, error) {
	e, err := f.Edition(c.Version)
	if err != nil {
		return nil, err
	}
	with := endpoint.SourceSurroundings{
		ReadOnly: true, Follows: true, Shared: true,
		Archive: kafka.OpenArchive(f.config.Files, f.store.ArchivePath(), true), Schemas: registry.OpenPins(f.config.Files, f.store.SchemasPath(), true),
		HealthOf: func(subject string) connector.Health { return h.of(p, subject) },
	}
	share, sharing := f.config, link.Sharing
	if c.Yields {
		sharing *= 2
	}
	share.Workers, share.StepBytes = (share.Workers+sharing-1)/sharing, max(share.StepBytes/sharing, min(share.StepBytes, minStepBytes))
	share.Memory, share.SpillMemory = max(share.Memory/int64(link.Sharing), 1), max(share.SpillMemory/int64(link.Sharing), 1)
	if c.StepBytes > 0 {
		share.StepBytes = min(share.StepBytes, c.StepBytes)
	}
	config := p.pipelineConfig(f.store, e, RunOptions{AcceptGap: c.AcceptGap}, share, with)
	config.Input.Shard, config.Input.Command = link.Shard, c.Command
	refresh := func() error { return nil }
	if f.config.mirror != nil {
		refresh = f.config.mirror.Refresh
	}
	own := pipeline.NewPart(pipeline.PartConfig{
		Config: config, Peers: link, Refresh: refresh, Findings: with.Schemas.Findings,
		NewParcel: func() pipeline.Parcel { return f.config.mirror.NewParcel(link.Epoch) },
	})
	return &part{own, p, func() error {
		return errors.Join(own.Close(), source.CloseAll(config.Input.Sources), with.Archive.Close())
	}}, nil
}

func (p *part) Serve(ctx context.Context, request []byte) ([]byte, error) {
	reply, err := p.Part.Serve(ctx, request)
	return reply, p.program.redact(err)
}

func (p *part) Close() error { return p.close() }
