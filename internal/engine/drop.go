package engine

import (
	"context"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// A Dropping is the deletion of a version.
type Dropping struct {
	Version string `json:"version"`
	// Rollback says that a rollback would have gone to it.
	Rollback bool  `json:"rollback"`
	Bytes    int64 `json:"bytes"`
	// Removes is the folders and tables that go with it, and Leaves the outputs that stay.
	Removes []string `json:"removes"`
	Leaves  []string `json:"leaves"`
}

type dropRequest struct {
	Version string
	Decided bool
}

// Drop deletes a version that is not live. Confirm, which may be nil, is shown
// what will happen, and calls it off with an error.
func Drop(ctx context.Context, config Config, version string, confirm func(*Dropping) error) (dropping *Dropping, err error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer c.close(&err)
	if dropping, err = ask(ctx, c, askDrop(), dropRequest{Version: version}); err == nil && confirm != nil {
		err = confirm(dropping)
	}
	if err != nil {
		return nil, err
	}
	return ask(ctx, c, askDrop(), dropRequest{Version: version, Decided: true})
}

func (o *owner) drop(ctx context.Context, request dropRequest) (*Dropping, error) {
	o.admin.Lock()
	defer o.admin.Unlock()
	version, err := o.find(request.Version)
	if err != nil {
		return nil, err
	}
	catalog, err := o.Catalog().Clone()
	if err != nil {
		return nil, err
	}
	outlets, err := o.Drop(catalog, version, "drop")
	if err != nil {
		return nil, err
	}
	usage, err := o.store.Usage()
	dropping := &Dropping{Version: correct.VersionName(version), Rollback: correct.Undone(catalog).From == version, Removes: []string{}, Leaves: []string{}}
	if dropping.Bytes = usage.Versions[dropping.Version]; err != nil {
		return nil, err
	}
	removals, err := o.removals(ctx, dropping, outlets)
	if err != nil || !request.Decided {
		return dropping, err
	}
	// These go first, so that a drop which is cut short can be repeated. A rollback would write them again.
	for _, remove := range removals {
		if err := remove(); err != nil {
			return nil, err
		}
	}
	err = o.Update(func(c *store.Catalog) error {
		_, err := o.Drop(c, version, "drop")
		return err
	})
	if err != nil {
		return nil, err
	}
	// From here on it is seen through, even if the command has gone.
	for o.runs(version) {
		time.Sleep(5 * time.Millisecond)
	}
	return dropping, o.Sweep(correct.Beginning, o.runs)
}

// removals lists what becomes of a dropped version's outlets. Only one that
// another has replaced is removed, and never a topic, which may have consumers.
func (o *owner) removals(ctx context.Context, dropping *Dropping, outlets []store.Outlet) (removals []func() error, err error) {
	for _, outlet := range outlets {
		p, err := o.program(outlet.Writer)
		if err != nil {
			return nil, err
		}
		target, err := o.target(p, &outlet, nil)
		if err != nil {
			return nil, err
		}
		spec, current := p.sink(outlet.Sink), o.Catalog().Current(outlet.Sink)
		swapper, removable := target.Sink.(connector.Swapper)
		if removable = removable && current != nil; removable {
			successor, err := o.destination(current.Writer, outlet.Sink)
			removable = err == nil && successor.Address == spec.Address
		}
		if !removable {
			dropping.Leaves = append(dropping.Leaves, spec.OutletName(&outlet))
			continue
		}
		dropping.Removes = append(dropping.Removes, spec.VersionedName(outlet.Number))
		removals = append(removals, func() error { return swapper.Drop(ctx, o.store.Writer(outlet.Sink).Owner, outlet.Number) })
	}
	return removals, nil
}

func (o *owner) runs(version int) (runs bool) {
	o.locked(func() {
		runs = o.shift != nil && o.shift.runners[version] != nil && !work.Closed(o.shift.runners[version].done)
	})
	return runs
}
