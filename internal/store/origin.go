package store

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
)

// An Origin is where a version came from. It does not change while that is kept. The first version has none.
type Origin struct {
	// Parent is the version that was live, and ParentStep and Reach say where
	// that stood: Reach has offsets for each source of this version.
	Parent     int
	ParentStep int64
	Reach      [][]int64
	// Since and CurrentLookups are as they were asked for.
	Since          string `json:",omitempty"`
	CurrentLookups bool   `json:",omitempty"`
	// Sources and Lookups have each one's lineage. Sources of one lineage are the
	// same input, with their partitions numbered alike.
	Sources, Lookups []string
	// Sinks has each one's beginning.
	Sinks []Beginning
	// Seed is set if it starts with state, which is then its checkpoint of step 0.
	Seed *Seed `json:",omitempty"`
	// Start is where it stands before its first step.
	Start *Step `json:"-"`
}

// A Seed is the parent's checkpoint that a version starts from, and the greatest event time in it.
type Seed struct{ Step, Clock int64 }

// A Beginning is the part of a version's result that it takes over, and does not compute.
type Beginning struct {
	Cut  *Cut   `json:",omitempty"` // nil if there is no such part, or if it is the first rows of a changelog
	Kept []Span `json:",omitempty"`
}

func (o *Origin) code(c *codec.Coder) {
	asJSON(o)(c)
	o.Start.Code(c)
}

func (v *Version) originPath() string { return filepath.Join(v.path, "origin") }

// Origin returns nil for the first version.
func (v *Version) Origin() (*Origin, error) {
	if v.Number == 1 {
		return nil, nil
	}
	o := &Origin{Start: &Step{}}
	err := load(v.files, v.originPath(), o.code)
	if errors.Is(err, fs.ErrNotExist) {
		err = withWays(disk.Unreadable(v.originPath(), errors.Join(err, errMissing)))
	}
	return o, err
}

// trimOrigin leaves out the results that a dropped version began with, whose list grows with each version.
func (v *Version) trimOrigin() error {
	o, err := v.Origin()
	if o == nil || err != nil || !slices.ContainsFunc(o.Sinks, func(b Beginning) bool { return len(b.Kept) > 0 }) {
		return err
	}
	clear(o.Sinks)
	return disk.Save(v.files, v.originPath(), o.code)
}

// Create durably makes a version that the catalog does not list yet, in place
// of whatever an earlier attempt left.
func (v *Version) Create(d *Definition, o *Origin, t *Timeline) error {
	if err := v.files.RemoveAll(v.path); err != nil {
		return err
	}
	if err := v.Define(d); err != nil {
		return err
	}
	return errors.Join(disk.Save(v.files, v.originPath(), o.code), v.SaveTimeline(t.Encode()))
}
