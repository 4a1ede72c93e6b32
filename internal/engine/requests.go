package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/reprise/reprise/internal/control"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/store"
)

// A verb is something that a command asks of a folder's owner.
type verb[Request, Reply any] struct {
	name string
	do   func(*owner, context.Context, Request) (Reply, error)
}

func (v verb[Request, Reply]) answer(ctx context.Context, o *owner, name string, arguments json.RawMessage) (_ any, known bool, _ error) {
	if name != v.name {
		return nil, false, nil
	}
	var request Request
	if err := json.Unmarshal(arguments, &request); err != nil {
		return nil, true, diag.New(diag.Invalid, "the running process cannot read the request; use its own release of reprise: %w", err)
	}
	reply, err := v.do(o, ctx, request)
	return reply, true, o.redact(err)
}

// The verbs. They are functions, because what they do refers back to them.
func askActivity() verb[struct{}, *activity] {
	return verb[struct{}, *activity]{"activity", (*owner).activity}
}
func askReprocess() verb[reprocessRequest, *Replay] {
	return verb[reprocessRequest, *Replay]{"reprocess", (*owner).reprocess}
}
func askProgress() verb[int, Progress] { return verb[int, Progress]{"progress", (*owner).progress} }
func askPromote() verb[promoteRequest, *Promotion] {
	return verb[promoteRequest, *Promotion]{"promote", (*owner).promote}
}
func askSettle() verb[struct{}, Progress] { return verb[struct{}, Progress]{"settle", (*owner).settle} }
func askDrop() verb[dropRequest, *Dropping] {
	return verb[dropRequest, *Dropping]{"drop", (*owner).drop}
}
func askThrottle() verb[int64, []string] { return verb[int64, []string]{"throttle", (*owner).throttle} }

// handle is a [control.Handler].
func (o *owner) handle(ctx context.Context, name string, arguments json.RawMessage) (any, error) {
	for _, answer := range []func(context.Context, *owner, string, json.RawMessage) (any, bool, error){
		askActivity().answer, askReprocess().answer, askProgress().answer, askPromote().answer,
		askSettle().answer, askDrop().answer, askThrottle().answer,
	} {
		if reply, known, err := answer(ctx, o, name, arguments); known {
			return reply, err
		}
	}
	return nil, diag.New(diag.Invalid, "the running process does not know the request %q; use its own release of reprise", name)
}

// A client is a command's way to a folder's owner: the running process, or else this one.
type client struct {
	config Config
	// online says that the live version is running.
	online bool
	// These are set if this process is the owner. Serving ends with its failure as the cause.
	owner   *owner
	serving context.Context
	stop    func() error
}

// connect waits a little for a process that holds the lock and is not listening yet.
func connect(ctx context.Context, config Config) (*client, error) {
	const patience, pause = 10 * time.Second, 20 * time.Millisecond
	f, err := inspect(config)
	if err != nil {
		return nil, err
	}
	c := &client{config: f.config}
	for began := time.Now(); ; time.Sleep(pause) {
		if c.config.Socket != "" {
			doing, err := ask(ctx, c, askActivity(), struct{}{})
			if err == nil {
				c.online = doing.Online
				return c, nil
			} else if ctx.Err() != nil || !errors.Is(err, control.ErrNobody) && !errors.Is(err, control.ErrHungUp) {
				return nil, err
			}
		}
		c.owner, err = own(c.config, func(_ *owner, s *store.Store, config Config) (*folder, error) { return readFolder(s, config) })
		if err == nil {
			c.host(ctx)
			return c, nil
		} else if !errors.Is(err, disk.ErrLocked) || time.Since(began) > patience {
			return nil, err
		}
	}
}

func (c *client) host(ctx context.Context) {
	running, halt := context.WithCancel(context.WithoutCancel(ctx))
	serving, ended := context.WithCancelCause(context.WithoutCancel(ctx))
	result := make(chan error, 1)
	go func() {
		err := c.owner.redact(c.owner.serve(running))
		result <- err
		ended(err)
	}()
	c.serving, c.stop = serving, func() error {
		halt()
		err := <-result
		return errors.Join(err, c.owner.close())
	}
}

// close returns the command's error, or else that of ending it.
func (c *client) close(err *error) {
	if c.stop == nil {
		return
	}
	if closing := c.stop(); *err == nil {
		*err = closing
	}
}

// ask has the owner carry out a request.
func ask[Request, Reply any](ctx context.Context, c *client, v verb[Request, Reply], request Request) (reply Reply, err error) {
	if c.owner != nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.serving, cancel)()
		if reply, err = v.do(c.owner, ctx, request); c.serving.Err() != nil {
			err = context.Cause(c.serving)
		}
		return reply, c.owner.redact(err)
	}
	arguments, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	result, err := control.Call(ctx, c.config.Socket, v.name, arguments)
	if err != nil {
		return reply, err
	}
	err = json.Unmarshal(result, &reply)
	return reply, err
}

// await asks until the answer is that it has caught up. Again is the command that waits once more.
func await[Request any](ctx context.Context, c *client, v verb[Request, Progress], request Request, again string) (Progress, error) {
	for {
		progress, err := ask(ctx, c, v, request)
		if ctx.Err() != nil {
			return progress, diag.New(diag.Failed, "stopped waiting: %w", ctx.Err()).
				WithHint("nothing is lost, and the work goes on whenever the pipeline runs").WithWay("go on now", again)
		} else if errors.Is(err, control.ErrNobody) || errors.Is(err, control.ErrHungUp) {
			return progress, diag.New(diag.Failed, "the running pipeline stopped before this was done").
				WithHint("nothing is lost, and the work goes on when it runs again").WithWay("go on now", again)
		}
		if err == nil && c.config.Progress != nil {
			c.config.Progress(progress)
		}
		if err != nil || progress.CaughtUp {
			return progress, err
		}
	}
}

// poll calls look until it reports an end, or for a short while.
func poll(ctx context.Context, look func() (Progress, error)) (Progress, error) {
	const longest, pause = 200 * time.Millisecond, 5 * time.Millisecond
	for began := time.Now(); ; time.Sleep(pause) {
		if progress, err := look(); err != nil || progress.CaughtUp || time.Since(began) > longest || ctx.Err() != nil {
			return progress, errors.Join(err, ctx.Err())
		}
	}
}

// activity is what only the owner knows.
type activity struct {
	Online bool
	// Sent has the rows that each sink's current outlet holds, if that has been opened.
	Sent map[string]int64
}

func (o *owner) activity(context.Context, struct{}) (*activity, error) {
	a := &activity{Online: o.online, Sent: map[string]int64{}}
	if s := o.currentShift(); s != nil {
		for _, outlet := range o.Catalog().Outlets {
			if c := s.courierOf(outlet); c != nil && o.Catalog().Current(outlet.Sink).Same(outlet) && c.Publisher.Opened.Load() {
				a.Sent[outlet.Sink] = c.Publisher.Sent.Load()
			}
		}
	}
	return a, nil
}

func (o *owner) currentShift() (s *shift) {
	o.locked(func() { s = o.shift })
	return s
}
