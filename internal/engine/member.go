package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/control"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/mirror"
	"github.com/reprise/reprise/internal/shard"
	"github.com/reprise/reprise/internal/source"
)

// A member is one of the processes that run a pipeline with shards. While it has the head's seat, it is also the owner.
type member struct {
	program *Program
	options RunOptions
	config  Config
	health  *health
	node    *shard.Node
	// replaces is the version that its SQL is to be deployed over, or 0.
	replaces int
	// worked says that it has had a shard.
	worked atomic.Bool
	// terms yields a context for each time that it is given the head's seat, which ends when that is taken away.
	terms   chan context.Context
	endTerm context.CancelFunc // nil between terms
	// leading ends when the head is to stop, and deposed when it may no longer even finish.
	leading, deposed context.Context
	finished         chan *Summary
	// founding says that no pipeline had been defined when it joined.
	founding bool
}

// A completion is what the head announces when its run has ended by itself.
type completion struct {
	Until   source.Until
	Summary *Summary
}

// A relayed request is one that a member's socket was given.
type relayed struct {
	Verb      string
	Arguments json.RawMessage
}

// runAsMember returns when the pipeline is done, or this process is stopped.
func (p *Program) runAsMember(ctx context.Context, options RunOptions, lock io.Closer) (_ *Summary, err error) {
	defer func() { err = p.redact(errors.Join(err, lock.Close())) }()
	host, _ := os.Hostname() // it only helps people
	m := &member{program: p, options: options, config: p.config, health: newHealth(p.config), terms: make(chan context.Context, 1), finished: make(chan *Summary, 1)}
	m.node = &shard.Node{Name: fmt.Sprintf("%s/%d/%s", host, os.Getpid(), rand.Text()[:4]), Open: m.openShard, Announced: m.hear}
	m.config.member = m
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	group, err := m.join(running, fail)
	if ctx.Err() != nil && err != nil {
		return nil, diag.New(diag.Failed, "stopped before it had joined the pipeline: %w", err)
	} else if err != nil {
		return nil, err
	}
	defer group.Close()
	defer m.node.Close()
	defer m.config.listen(m.relay)()
	if m.founding {
		go m.awaitDefinition(running, p.config)
	} else {
		m.announce()
	}
	summary, err := m.serve(running)
	if ctx.Err() == nil && running.Err() != nil {
		return nil, context.Cause(running)
	}
	return summary, err
}

// announce is [runner.announce] for a member.
func (m *member) announce() {
	m.config.Logger.Info("run started", "state", m.config.State, "member", m.node.Name)
}

// awaitDefinition announces the run once the head has defined the pipeline.
func (m *member) awaitDefinition(ctx context.Context, config Config) {
	for ; ctx.Err() == nil; time.Sleep(5 * glance) {
		if _, err := inspect(config); err == nil && ctx.Err() == nil {
			m.announce()
			return
		}
	}
}

func (m *member) join(ctx context.Context, fail func(error)) (*kafka.Member, error) {
	p := m.program
	cluster := p.cluster()
	if cluster == nil {
		return nil, diag.New(diag.Invalid, "shards need Kafka to coordinate them, and no source or sink of %s is a topic", p.name).WithWay("go on", "leave --shards out")
	}
	if err := cmp.Or(p.lacks(), m.health.clear()); err != nil {
		return nil, err
	}
	config, link, err := m.config.viewed(mirror.Config{Health: m.health.of(p, remoteSubject), Stopping: ctx.Done()})
	if err != nil {
		return nil, err
	}
	defer config.mirror.Close()
	if err = config.mirror.Check(); err == nil {
		err = m.admit(config)
	}
	if err == nil {
		err = config.link(link)
	}
	if err != nil {
		return nil, err
	}
	name, err := config.mirror.Name()
	if err != nil {
		return nil, err
	}
	group, err := kafka.Join(ctx, kafka.MemberConfig{
		Cluster: *cluster, Group: groupName(name), Health: m.health.of(p, "the group of members"),
		Seat: m.seat, Receive: m.node.Receive, Doubt: m.node.Doubt, Fail: fail,
	}, m.options.Shards)
	if err != nil {
		return nil, err
	}
	m.node.Post = group
	if err := group.Start(); err != nil {
		group.Close()
		return nil, err
	}
	return group, nil
}

func groupName(name string) string { return "reprise." + name }

// seat is never called twice at once.
func (m *member) seat(seats []int) {
	m.node.Seat(seats)
	if heads := slices.Contains(seats, shard.Head); heads && m.endTerm == nil {
		var term context.Context
		term, m.endTerm = context.WithCancel(context.Background())
		select {
		case <-m.terms: // it has ended unserved
		default:
		}
		m.terms <- term
	} else if !heads && m.endTerm != nil {
		m.endTerm()
		m.endTerm = nil
	}
}

func (m *member) serve(ctx context.Context) (*Summary, error) {
	for {
		select {
		case term := <-m.terms:
			if summary, err := m.lead(ctx, term); summary != nil || err != nil {
				return summary, err
			}
		case summary := <-m.finished:
			return summary, nil
		case <-ctx.Done():
			// It holds nothing that must be stored, so its stop is clean even if no status can be had.
			status, _ := ReadStatus(m.program.config)
			return &Summary{Status: cmp.Or(status, &Status{})}, nil
		}
	}
}

// lead returns neither a summary nor an error if the seat is taken away.
func (m *member) lead(ctx, term context.Context) (*Summary, error) {
	leading, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(term, stop)()
	for m.leading, m.deposed = leading, term; ; time.Sleep(regroupPause) {
		if term.Err() != nil {
			return nil, nil
		}
		options := m.options
		if m.worked.Load() {
			options.Lookups = cmp.Or(options.Lookups, LookupsPinned) // the pipeline never stopped, so there is nothing to ask
		}
		summary, err := m.program.runAsOwner(leading, m.config, options, io.NopCloser(nil))
		switch {
		case term.Err() != nil:
			m.config.Logger.Info("no longer the head", "member", m.node.Name)
		// A member that had the seat earlier may have been slow to use it.
		case errors.Is(err, mirror.ErrFenced) && ctx.Err() == nil:
		case err == nil && summary.Finished:
			news, err := json.Marshal(completion{m.options.Until, summary})
			m.node.Announce(news)
			return summary, err
		default:
			return summary, err
		}
	}
}

func (m *member) hear(news []byte) {
	var c completion
	if json.Unmarshal(news, &c) == nil && m.options.Until != source.Forever && (c.Until == m.options.Until || c.Until == source.End) {
		select {
		case m.finished <- c.Summary:
		default:
		}
	}
}

// openShard has a view of its own, which is as of now.
func (m *member) openShard(ctx context.Context, link *shard.Link, opening []byte) (_ shard.Server, err error) {
	defer func() { err = m.program.redact(err) }()
	m.worked.Store(true)
	var c commission
	if err := json.Unmarshal(opening, &c); err != nil {
		return nil, err
	}
	config, _, err := m.config.viewed(mirror.Config{Health: m.health.of(m.program, remoteSubject), Stopping: ctx.Done()})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, config.mirror.Abandon)
	f, err := readState(config)
	if err != nil {
		return nil, err
	}
	p, err := f.programOf(c.Version, m.program)
	if err == nil {
		err = p.lacks()
	}
	if err != nil {
		return nil, fmt.Errorf("member %s: %w", m.node.Name, err)
	}
	return f.openShard(link, c, p, m.health)
}

// relay is a [control.Handler] that passes a request on to the head.
func (m *member) relay(ctx context.Context, verb string, arguments json.RawMessage) (_ any, err error) {
	switch verb {
	case askWay().name:
		return false, nil
	case askReprocess().name:
		if arguments, err = withoutSecrets(arguments, m.config); err != nil {
			return nil, m.program.redact(err)
		}
	}
	request, err := json.Marshal(relayed{verb, arguments})
	if err != nil {
		return nil, err
	}
	reply, err := m.node.Command(ctx, request)
	return json.RawMessage(reply), err
}

// takeCommands has the head carry out those of all members, until stop is called.
func (m *member) takeCommands(handle control.Handler) (stop func()) {
	return m.node.Lead(func(ctx context.Context, request []byte) ([]byte, error) {
		var r relayed
		if err := json.Unmarshal(request, &r); err != nil {
			return nil, err
		}
		reply, err := handle(ctx, r.Verb, r.Arguments)
		if err != nil && (errors.Is(err, control.ErrHungUp) || m.leading.Err() != nil || errors.Is(err, mirror.ErrFenced)) {
			<-ctx.Done() // which leaves it to the next head
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	})
}
