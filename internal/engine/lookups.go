package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

// Lookups says what to do about a lookup that has changed since it was pinned.
type Lookups string

// The choices. The zero value refuses to resume.
const (
	LookupsPinned  Lookups = "pinned"  // keep the copy
	LookupsCurrent Lookups = "current" // use the new one from here on
)

// pinLookups returns the digest of the copy of each lookup that new steps use,
// given those that the last step used, if there was one.
func (r *runner) pinLookups(pinned []string) ([]string, error) {
	ctx := r.ctx
	command := func(choice Lookups) string {
		retry := r.options
		retry.Lookups = choice
		return r.runCommand(retry)
	}
	if r.options.Lookups == LookupsPinned && pinned != nil {
		return pinned, nil
	}
	digests := make([]string, len(r.lookups))
	for i, l := range r.lookups {
		var contents []byte
		err := connector.Retry(ctx, r.owner.health.of(r.Program, "lookup "+l.Name), func() (err error) {
			contents, err = l.Read(ctx)
			return err
		})
		if err == nil {
			digests[i] = store.LookupDigest(contents)
		}
		switch {
		case err != nil && (ctx.Err() != nil || pinned == nil && (l.OnServer())):
			return nil, err
		case pinned == nil && err != nil:
			return nil, diag.New(diag.Failed, "%w", err).WithHint(relativePaths, r.name)
		case pinned == nil:
		case err != nil:
			return nil, diag.New(diag.Refused, "%w", err).WithWay("keep the pinned copy", command(LookupsPinned))
		case digests[i] == pinned[i]:
			continue
		case r.options.Lookups != LookupsCurrent && l.Refresh == 0:
			return nil, diag.New(diag.Refused, "%s has changed since lookup %s was pinned", l.Shown, l.Name).
				WithWay("keep the pinned copy", command(LookupsPinned)).
				WithWay("use the new one from now", command(LookupsCurrent)).
				WithWay("correct history with it", r.config.Command("reprocess", r.name, "--lookups", "current"))
		}
		if err := l.CheckStart(contents); err != nil {
			return nil, err
		}
		if err := r.owner.store.PinLookup(contents); err != nil {
			return nil, err
		}
	}
	return digests, nil
}

// pins is the digest of the copy of each lookup that new steps use.
type pins struct {
	mutex   sync.Mutex
	digests []string
}

func (p *pins) current() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.digests)
}

func (p *pins) set(digests []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.digests = digests
}

// refreshLookups reads each lookup that asks for it at its interval, until the
// function that it returns is called. The next step adopts a changed one, and
// journals that. A run that ends by itself keeps what it started with.
func (r *runner) refreshLookups() (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	var group sync.WaitGroup
	for i, l := range r.lookups {
		if l.Refresh == 0 || r.follows || r.options.Until != source.Forever {
			continue
		}
		group.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(l.Refresh):
				}
				// One that cannot be read or decoded leaves the last good copy in use.
				if err := r.refreshLookup(ctx, i); ctx.Err() == nil {
					r.owner.health.of(r.Program, "lookup "+l.Name)(err)
				}
			}
		})
	}
	return func() {
		cancel()
		group.Wait()
	}
}

func (r *runner) refreshLookup(ctx context.Context, index int) error {
	l := r.lookups[index]
	contents, err := l.Read(ctx)
	digest := store.LookupDigest(contents)
	if err != nil || digest == r.pins.current()[index] {
		return err
	}
	if err := l.CheckStart(contents); err != nil {
		return err
	}
	if _, err := l.Decode(contents); err != nil {
		return err
	}
	if err := r.owner.store.PinLookup(contents); err != nil {
		return err
	}
	r.pins.mutex.Lock()
	defer r.pins.mutex.Unlock()
	r.pins.digests[index] = digest
	return nil
}
