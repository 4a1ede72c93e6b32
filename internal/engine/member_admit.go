package engine

import (
	"errors"
	"strconv"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
)

// admit refuses a member whose SQL and number of shards are those of no version that is kept.
// Members outlast promotions, and are restarted as they were started, so it need not be the live one.
func (m *member) admit(config Config) error {
	if config.mirror.Empty() {
		config = config.local()
	}
	p := m.program
	f, err := readState(config)
	if m.founding = errors.Is(err, store.ErrEmpty); m.founding {
		return nil
	} else if err != nil {
		return err
	}
	live, at, err := f.open("")
	if err != nil {
		return err
	}
	kept, err := f.versionOf(p)
	if err != nil {
		return err
	}
	list := changes(live.Definition, p.definition)
	fits := live.Definition.Shards == p.definition.Shards
	switch {
	case fits && len(list) == 0:
		return nil
	case len(f.Catalog().Versions) == 1 && !hasBegun(at):
		return nil
	case fits && m.options.OnChange == OnChangeForward && f.mayDeploy(kept):
		m.replaces = live.Number
		config.Notify(p.name + " has changed, and takes over once a member that has it is the head; until then the members run " + correct.VersionName(live.Number))
		return nil
	case kept != 0:
		config.Notify(p.name + " is " + correct.VersionName(kept) + ", and the members run " + correct.VersionName(live.Number) + ", which is live")
		return nil
	case len(list) > 0:
		return p.explainRefusal("join", m.options, p.changedMeaning(f, list, m.options))
	}
	return p.otherShards(live.Definition, m.options)
}

// versionOf returns a version that is kept and is the program, or 0.
func (f *folder) versionOf(p *Program) (int, error) {
	for _, entry := range f.Catalog().Versions {
		if entry.Role == store.Dropped {
			continue
		}
		if e, err := f.Edition(entry.Number); err != nil || p.is(e.Definition) {
			return entry.Number, err
		}
	}
	return 0, nil
}

// mayDeploy reports whether SQL may take over, given its [folder.versionOf]. One that has been live may not, since a restart
// with --on-change must not undo a promotion or a rollback. Any other may have been left by a head that died as it deployed.
func (f *folder) mayDeploy(kept int) bool {
	return kept == 0 || f.Catalog().Entry(kept).Role != store.Retired
}

// is reports whether a definition means what the program does, over as many shards.
func (p *Program) is(d *store.Definition) bool {
	return d.Shards == p.definition.Shards && len(changes(d, p.definition)) == 0
}

func (p *Program) otherShards(live *store.Definition, options RunOptions) error {
	describe := func(shards int) string {
		if shards == 0 {
			return "no shards"
		}
		return "--shards " + strconv.Itoa(shards)
	}
	wanted := strconv.Itoa(options.Shards)
	options.Shards = live.Shards
	return diag.New(diag.Refused, "the live version was built with %s, and this run has %s", describe(live.Shards), describe(p.definition.Shards)).
		WithWay("go on", p.runCommand(options)).WithWay("change that", p.config.Command("reprocess", p.name, "--shards", wanted)+", then promote it")
}

// programOf returns a version's program, which is own if that is the same.
func (f *folder) programOf(version int, own *Program) (*Program, error) {
	e, err := f.Edition(version)
	if err != nil || own.is(e.Definition) {
		return own, err
	}
	return f.compileVersion(version, []*Program{own})
}

// headProgram returns what a member runs as the head: the live version, unless its own SQL is still to replace that.
func (m *member) headProgram(config Config) (*Program, error) {
	f, err := readState(config)
	if errors.Is(err, store.ErrEmpty) {
		return m.program, nil
	} else if err != nil {
		return nil, err
	}
	// It may have been admitted before there was a version to compare it with.
	if len(f.Catalog().Versions) == 1 {
		return m.program, nil
	}
	if f.Catalog().Live == m.replaces {
		if kept, err := f.versionOf(m.program); err != nil || f.mayDeploy(kept) {
			return m.program, err
		}
	}
	return f.programOf(f.Catalog().Live, m.program)
}
