package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
)

var errMembers = errors.New("the pipeline has members running")

// checkAlone refuses to take the remote copy from processes that may be running elsewhere.
// Only a run of a pipeline with no shards may, since that is how one recovers from a lost machine.
func (c Config) checkAlone(ctx context.Context) error {
	f, err := readState(c)
	if errors.Is(err, store.ErrEmpty) || c.mirror.Empty() {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range slices.Backward(f.Catalog().Versions) {
		if entry.Role == store.Dropped {
			continue
		}
		if e, err := f.Edition(entry.Number); err != nil {
			return err
		} else if e.Definition.Shards > 0 {
			return f.checkNoMembers(ctx, entry.Number)
		}
	}
	if !c.idle || c.mirror.LastHome() == c.mirror.Home {
		return nil
	}
	return diag.New(diag.Refused, "the pipeline at %s was last run from another folder, and may be running still", c.mirror.URL).
		WithWay("go on", "do this there").WithWay("take it over here first", c.Command("run", "FILE.sql"))
}

func (f *folder) checkNoMembers(ctx context.Context, version int) error {
	p, err := f.compileVersion(version, nil)
	if err != nil || p.cluster() == nil {
		return err
	}
	name, err := f.config.mirror.Name()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writingPatience)
	defer cancel()
	if some, err := kafka.HasMembers(ctx, *p.cluster(), groupName(name)); err != nil {
		return p.redact(diag.New(diag.Failed, "cannot tell whether any member of the pipeline is running: %w", err))
	} else if some {
		return diag.New(diag.Refused, "%w in the group %s", errMembers, groupName(name)).
			WithWay("go on", "do this beside one of them, with its --state, or run with its --shards")
	}
	return nil
}
