package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/mirror"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/store"
)

const (
	// A command waits so long for the remote copy: to read it, and to write to it. A run waits for good.
	readingPatience, writingPatience = 3 * time.Second, 30 * time.Second
	// An owner with nothing to write looks this often for a later one.
	fenceInterval = 5 * time.Second
	remoteSubject = "the remote state"
)

// buckets keeps the last that was opened. Views come and go, and each would otherwise leave its connections open, and ask anew for a role.
type buckets struct {
	mutex sync.Mutex
	url   string
	last  *blob.Bucket
}

func (b *buckets) open(url string, lookupEnv func(string) (string, bool)) (_ *blob.Bucket, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.last == nil || b.url != url {
		b.url = url
		b.last, err = blob.Open(url, lookupEnv)
	}
	return b.last, err
}

// local returns the config as it is without a view of the remote copy.
func (c Config) local() Config {
	if c.mirror != nil {
		c.Files, c.mirror = c.mirror.FS, nil
	}
	return c
}

func (c Config) remoteURL(link store.Link) string {
	return cmp.Or(strings.TrimRight(c.Remote, "/"), link.URL)
}

// viewed returns the config with a new view of the remote copy for its files, if it has one.
// The request gives the view's health and patience.
func (c Config) viewed(request mirror.Config) (_ Config, link store.Link, err error) {
	c = c.local()
	if link, err = store.ReadLink(c.Files, c.State); err != nil {
		return c, link, err
	}
	if request.URL = c.remoteURL(link); request.URL == "" {
		return c, link, nil
	}
	if request.Store = c.Objects; request.Store == nil {
		if request.Store, err = c.buckets.open(request.URL, c.LookupEnv); err != nil {
			return c, link, err
		}
	}
	if link.Filled && link.URL != request.URL {
		return c, link, diag.New(diag.Refused, "the state in %s is kept at %s, and not at %s", c.State, link.URL, request.URL).
			WithWay("go on", "give that, or leave --remote out").WithWay("use the other", "give it an empty folder with --state")
	}
	if request.Health == nil {
		request.Health = func(error) {}
	}
	request.FS, request.Path, request.Names, request.Home = c.Files, c.State, store.Copied(), cmp.Or(link.Home, rand.Text())
	view, err := mirror.Open(request)
	if err != nil {
		return c, link, err
	}
	if err := c.checkView(view, link); err != nil {
		view.Close()
		return c, link, err
	}
	c.Files, c.mirror = view, view
	return c, link, nil
}

// checkView refuses a copy that would replace state which it does not have.
func (c Config) checkView(view *mirror.Folder, link store.Link) error {
	if view.Empty() && link.Filled {
		return diag.New(diag.Refused, "%s is empty, but the state in %s has been kept there", view.URL, c.State).
			WithHint("the folder alone may lack files, or be out of date").WithWay("go on", "mend AWS_ENDPOINT_URL, or restore the bucket")
	}
	here, err := store.Inspect(c.Files, c.State)
	if view.Empty() || errors.Is(err, store.ErrEmpty) || err != nil && link.Filled {
		return nil
	} else if err != nil {
		return err
	}
	there, err := store.Inspect(view, c.State)
	if err == nil && (here.Owner != there.Owner || link.URL != view.URL) {
		return diag.New(diag.Refused, "%s has state of its own, and %s is in use too", c.State, view.URL).
			WithWay("go on from what is there", "move the folder away, or give an empty one with --state").
			WithWay("keep the folder's state there", "give --remote a prefix that is empty")
	}
	return err
}

// forReading returns the config with which the state can be read beside its owner, wherever that is.
// One that it has returned before is only brought up to date.
func (c Config) forReading() (Config, error) {
	if c.mirror != nil && c.mirror.Epoch() == 0 {
		return c, c.mirror.Refresh()
	}
	c, err := c.WithDefaults()
	if err == nil {
		c, _, err = c.viewed(mirror.Config{Patience: readingPatience})
	}
	if c.mirror != nil && c.mirror.Empty() {
		return c.local(), err
	}
	return c, err
}

// link records in the folder, whose lock is held, where its copy is.
func (c Config) link(was store.Link) error {
	if now := (store.Link{URL: c.mirror.URL, Home: c.mirror.Home, Filled: !c.mirror.Empty()}); now != was {
		return now.Save(c.mirror.FS, c.State)
	}
	return nil
}

// take opens the state for writing. If it has a remote copy, that shuts out whoever had it, and the folder is made to match.
func (c Config) take(ctx context.Context, lock io.Closer, h *health) (_ Config, s *store.Store, err error) {
	request := mirror.Config{Health: func(problem error) { h.set(remoteSubject, problem) }, Stopping: ctx.Done()}
	if c.idle {
		request.Patience = writingPatience
	}
	c, link, err := c.viewed(request)
	if err == nil && c.mirror != nil {
		err = c.takeCopy(ctx, link)
	}
	if err == nil {
		s, err = store.Take(c.Files, c.State, lock, c.Now().UnixMicro())
	}
	if err == nil && c.mirror != nil {
		err = c.link(link)
	}
	return c, s, err
}

func (c Config) takeCopy(ctx context.Context, was store.Link) (err error) {
	if c.member != nil {
		context.AfterFunc(c.member.deposed, c.mirror.Abandon)
	} else if err = c.checkAlone(ctx); err == nil {
		err = c.mirror.Check()
	}
	if err == nil {
		err = c.link(was)
	}
	if err != nil {
		return err
	}
	return c.mirror.Take(store.CopiedWhole())
}

func (c Config) closeCopy() {
	if c.mirror != nil {
		c.mirror.Close()
	}
}

// confirmer returns what tells an owner that it still is one, or nil if no other machine can take its place.
func (c Config) confirmer() func(time.Duration) error {
	if c.mirror == nil {
		return nil
	}
	return c.mirror.Confirm
}

// whileOwner returns a context that ends, with that as its cause, once a later owner has taken the remote copy.
func (c Config) whileOwner(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(ctx)
	if c.mirror != nil {
		go func() {
			for ticks := time.Tick(fenceInterval); ctx.Err() == nil; {
				select {
				case <-ticks:
					if err := c.mirror.Confirm(fenceInterval); errors.Is(err, mirror.ErrFenced) {
						end(err)
					}
				case <-ctx.Done():
				}
			}
		}()
	}
	return ctx, func() { end(nil) }
}

// A confirmedReceiver is sent nothing by a former owner.
type confirmedReceiver struct {
	connector.Receiver
	copy *mirror.Folder
}

func (r confirmedReceiver) Deliver(ctx context.Context, d connector.Delivery) error {
	if err := r.copy.Confirm(publish.Lease); err != nil {
		return err
	}
	return r.Receiver.Deliver(ctx, d)
}
