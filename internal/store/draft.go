package store

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// A Draft is a checkpoint whose tables are written but not yet vouched for.
type Draft struct {
	*Checkpoint
	version *Version
	pack    disk.File
}

// Draft writes the tables that changed since the previous checkpoint, which
// may be nil. Operators can go on as soon as it returns.
func (v *Version) Draft(c Checkpoint, previous *Checkpoint, tables func(offer func(state.Table))) (*Draft, error) {
	if err := disk.MakeFolder(v.files, v.checkpointFolder(), folderMode); err != nil {
		return nil, err
	}
	pack, err := disk.Create(v.files, v.packPath(c.Step.Number))
	if err != nil {
		return nil, err
	}
	const flushBytes = 1 << 20
	var table, frames []byte
	var flushed int64
	flush := func() {
		if err == nil && len(frames) > 0 {
			_, err = pack.WriteAt(frames, flushed)
		}
		flushed, frames = flushed+int64(len(frames)), frames[:0]
	}
	reusable := previous.reusableTables()
	tables(func(t state.Table) {
		entry, held := reusable[t.Address]
		if t.Changed || !held {
			table = t.Append(table[:0])
			entry = tableEntry{Address: t.Address, pack: c.Step.Number, offset: flushed + int64(len(frames)), length: disk.HeaderSize + int64(len(table))}
			if frames = disk.AppendFrame(frames, 0, 1, table); len(frames) >= flushBytes {
				flush()
			}
		}
		c.tables = append(c.tables, entry)
	})
	draft := &Draft{&c, v, pack}
	if flush(); err != nil {
		return nil, cmp.Or(err, draft.Abandon())
	}
	for i := range c.tables {
		if c.tables[i].pack == c.Step.Number {
			c.tables[i].packSize = flushed
		}
	}
	return draft, nil
}

// reusableTables leaves out the tables in packs that are mostly dead, so that
// those are written again and the packs can go.
func (c *Checkpoint) reusableTables() map[state.Address]tableEntry {
	if c == nil {
		return nil
	}
	live := map[int64]int64{}
	for _, table := range c.tables {
		live[table.pack] += table.length
	}
	reusable := make(map[state.Address]tableEntry, len(c.tables))
	for _, table := range c.tables {
		if 2*live[table.pack] >= table.packSize {
			reusable[table.Address] = table
		}
	}
	return reusable
}

// Abandon gives up a draft, and frees its space.
func (d *Draft) Abandon() error {
	return errors.Join(d.pack.Close(), d.version.files.Remove(d.version.packPath(d.Step.Number)))
}

// Commit makes the draft the newest checkpoint. Its step must be durable.
func (d *Draft) Commit() error {
	if err := errors.Join(d.pack.Sync(), d.pack.Close()); err != nil {
		return err
	}
	return disk.Save(d.version.files, d.version.manifestPath(d.Step.Number), d.code)
}

// A Pruner removes the checkpoints that are neither the newest, nor a seed, nor
// the first of a day within the horizon.
type Pruner struct {
	Version *Version
	// Horizon is in microseconds.
	Horizon int64
	// ByEventTime also keeps the first of each day of event time, and the last before the horizon.
	ByEventTime bool
	known       map[int64]outline
}

// An outline is what pruning needs of a manifest.
type outline struct {
	time, clock int64
	packs       []int64
}

func (p *Pruner) outline(step int64) (outline, error) {
	if o, ok := p.known[step]; ok {
		return o, nil
	}
	c, err := p.Version.loadManifest(step)
	o := outline{time: c.Step.Time, clock: c.Step.Clock()}
	for _, table := range c.tables {
		o.packs = append(o.packs, table.pack)
	}
	slices.Sort(o.packs)
	o.packs = slices.Clone(slices.Compact(o.packs))
	return o, err
}

// removeUnfinishedManifests removes what crashes left of manifests being written.
func (v *Version) removeUnfinishedManifests() error {
	steps, err := listNumbered(v.files, v.checkpointFolder(), manifestSuffix+disk.TemporarySuffix)
	for _, step := range steps {
		if err == nil {
			err = v.files.Remove(v.manifestPath(step) + disk.TemporarySuffix)
		}
	}
	return err
}

// beginsDay reports whether the first of several checkpoints is to be kept, given the last that is.
func (p *Pruner) beginsDay(last outline, rest []outline, now int64) bool {
	o := rest[0]
	if o.time/vector.Day != last.time/vector.Day && now-o.time <= p.Horizon {
		return true
	}
	within := p.Horizon == vector.MaxTime || rest[1].clock >= vector.Shift(min(rest[len(rest)-1].clock, now), -p.Horizon)
	return p.ByEventTime && within && o.clock/vector.Day != last.clock/vector.Day
}

// Prune removes manifests, and only then the packs that none of the rest uses.
// History before prunedStep is gone. It must not overlap a [Draft.Commit].
func (p *Pruner) Prune(now, prunedStep int64) error {
	v := p.Version
	steps, err := listNumbered(v.files, v.checkpointFolder(), manifestSuffix)
	if err != nil {
		return err
	}
	outlines := make([]outline, len(steps))
	for i, step := range steps {
		if outlines[i], err = p.outline(step); err != nil {
			return err
		}
	}
	kept, used, last := map[int64]outline{}, map[int64]bool{}, outline{time: vector.MinTime, clock: vector.MinTime}
	for i, step := range steps {
		if o := outlines[i]; i == len(steps)-1 || step >= prunedStep && (step == 0 || p.beginsDay(last, outlines[i:], now)) {
			kept[step], last = o, o
			for _, pack := range o.packs {
				used[pack] = true
			}
		} else if err := v.files.Remove(v.manifestPath(step)); err != nil {
			return err
		}
	}
	p.known = kept
	if err := v.removeUnfinishedManifests(); err != nil {
		return err
	}
	if err := disk.SyncFolder(v.files, v.checkpointFolder()); err != nil {
		return err
	}
	packs, err := listNumbered(v.files, v.checkpointFolder(), packSuffix)
	for _, pack := range packs {
		// A pack past the newest manifest may belong to a draft.
		if err == nil && !used[pack] && pack <= steps[len(steps)-1] {
			err = v.files.Remove(v.packPath(pack))
		}
	}
	return err
}
