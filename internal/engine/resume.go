package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
)

// readFolder returns what a store holds, if this program can go on from it.
// Edited says that it can only by being deployed as a new version.
func (p *Program) readFolder(s *store.Store, config Config, options RunOptions) (f *folder, edited bool, err error) {
	catalog, err := s.Catalog()
	if err != nil {
		return nil, false, err
	}
	library, version := newLibrary(s, config), s.Version(1)
	var list []string
	if catalog == nil {
		if list, err = p.compareFirst(s); err == nil {
			err = forgetSchemas(s, config)
		}
	} else {
		var stored *store.Definition
		version = s.Version(catalog.Live)
		if stored, err = version.Definition(); err == nil {
			list = changes(stored, p.definition)
		}
	}
	if err != nil {
		return nil, false, err
	}
	if edited = len(list) > 0; !edited {
		origin, err := version.Origin()
		if err != nil {
			return nil, false, err
		}
		library.Set(view.NewEdition(version, p.definition, origin, p.plan))
	}
	if f, err = newFolder(config, library, catalog); err == nil && edited && options.OnChange != OnChangeForward {
		err = p.changedMeaning(f, list, options)
	}
	return f, edited, err
}

// compareFirst returns how the program differs from a folder's only version. One
// that has read no row is forgotten, so its SQL is free to change.
func (p *Program) compareFirst(s *store.Store) ([]string, error) {
	stored, readHistory, err := loadFirst(s)
	if errors.Is(err, store.ErrEmpty) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	list := changes(stored, p.definition)
	if len(list) == 0 && stored.Shards == p.definition.Shards {
		return nil, nil
	}
	if history, err := readHistory(); err != nil || hasBegun(history.Latest) {
		return list, err
	}
	version := s.Version(1)
	for i, spec := range p.sinks {
		if spec.Path == nil {
			continue
		}
		if sink, ok := spec.Target(p.config.sinkSurroundings(version, i)).Sink.(*file.Sink); ok {
			if err := sink.Discard(s.Writer(spec.Name).Owner, version.Number); err != nil {
				return nil, err
			}
		}
	}
	return nil, version.Clear()
}

// forgetSchemas removes the pins of a folder whose only version has read no row.
// Nothing depends on them, and they may be why it could not start.
func forgetSchemas(s *store.Store, config Config) error {
	if _, err := config.Files.Stat(s.SchemasPath()); err != nil {
		return nil
	}
	if history, err := s.Version(1).History(&store.Step{}); err != nil || hasBegun(history.Latest) {
		return err
	}
	if err := config.Files.RemoveAll(s.SchemasPath()); err != nil {
		return err
	}
	return disk.SyncFolder(config.Files, config.State)
}

// hasBegun reports whether starting over could give other input: a row was
// read, or a topic is being read from past its start.
func hasBegun(latest *store.Step) bool {
	return latest.Rows() > 0 || slices.ContainsFunc(latest.Sources, func(s store.Source) bool {
		return slices.ContainsFunc(s.Partitions, func(p store.Partition) bool { return p.Offset > 0 && p.Lines == 0 })
	})
}

func checkSemantics(step *store.Step) error {
	if step.Semantics == store.Semantics {
		return nil
	}
	return diag.New(diag.Refused, "these results were computed under revision %d of the SQL's semantics, and this release has revision %d", step.Semantics, store.Semantics).
		WithWay("go on", "run the release that started this pipeline")
}

// explainRefusal says what was refused, and adds the way forward that is always open.
func (p *Program) explainRefusal(act string, options RunOptions, err error) error {
	if refusal, ok := errors.AsType[*diag.Error](err); ok && refusal.Class == diag.Refused {
		refusal.Message = "cannot " + act + ": " + refusal.Message
		away := p.config.State
		if link, _ := store.ReadLink(p.config.Files, p.config.State); p.config.remoteURL(link) != "" {
			away += ", the remote state"
		}
		again := p.runCommand(RunOptions{Until: options.Until, Shards: options.Shards})
		return refusal.WithWay("compute everything anew", fmt.Sprintf("move %s and the sinks' output away, then %s", away, again))
	}
	return err
}
