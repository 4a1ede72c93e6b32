package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
)

// RunOptions is what to do in one run.
type RunOptions struct {
	Until   source.Until
	Lookups Lookups
	// AcceptGap goes on, on record, past files that vanished before they were read.
	AcceptGap bool
	// Adopt continues sinks that a lost state folder wrote, and holds the effects of all the input that is there.
	// It does nothing if no sink is another folder's.
	Adopt bool
	// OnChange says what to do if the meaning of the SQL has changed. The zero value refuses to resume.
	OnChange OnChange
	// Shards, unless it is 0, is how many the pipeline is spread over. Every process that
	// runs it with the same remote state is then a member, and gets a share of them.
	Shards int
}

// OnChange is what a run does about edited SQL.
type OnChange string

// OnChangeForward makes it a new version, which takes over from now on.
const OnChangeForward OnChange = "forward"

// runCommand returns the command line of a run, so that a way forward from one
// refusal keeps the answers to earlier ones, and ends when the user's run would.
func (p *Program) runCommand(options RunOptions) string {
	words := []string{"run", p.name}
	switch options.Until {
	case source.CaughtUp:
		words = append(words, "--until", "caught-up")
	case source.End:
		words = append(words, "--until", "end")
	}
	if options.Lookups != "" {
		words = append(words, "--lookups", string(options.Lookups))
	}
	if options.AcceptGap {
		words = append(words, "--accept-gap")
	}
	if options.Adopt {
		words = append(words, "--adopt")
	}
	if options.OnChange != "" {
		words = append(words, "--on-change", string(options.OnChange))
	}
	if options.Shards > 0 {
		words = append(words, "--shards", strconv.Itoa(options.Shards))
	}
	return p.config.Command(words...)
}

const relativePaths = "a relative path starts at the folder of %s"

// A Summary is what a run did.
type Summary struct {
	// Finished is false if the run was stopped before it was done.
	Finished bool `json:"finished"`
	// NewRows is how many rows this run read.
	NewRows int64 `json:"new_rows"`
	// NewLateRows and NewBadRows count the rows set aside since the last run that
	// finished, so a crash cannot hide them. They are 0 unless this one finished.
	NewLateRows int64 `json:"new_late_rows"`
	NewBadRows  int64 `json:"new_bad_rows"`
	// NewRefusedRows counts likewise the results that sinks could not take.
	NewRefusedRows int64 `json:"new_refused_rows"`
	*Status
}

// SetAside returns how many new rows are late, bad or refused. With any, the command's exit status is 3.
func (s *Summary) SetAside() int64 { return s.NewLateRows + s.NewBadRows + s.NewRefusedRows }

// UsesStdout reports whether a sink writes to standard output.
func (p *Program) UsesStdout() bool {
	return slices.ContainsFunc(p.sinks, (*endpoint.Sink).IsStdout)
}

// Run runs the program, or resumes it. Cancelling ctx is a clean stop, and no error.
func (p *Program) Run(ctx context.Context, options RunOptions) (*Summary, error) {
	if err := store.CheckFormat(p.config.local().Files, p.config.State); err != nil {
		return nil, err
	}
	link, err := store.ReadLink(p.config.Files, p.config.State)
	if err != nil && options.Shards > 0 {
		return nil, err
	}
	if p, err = p.spread(options.Shards, p.config.remoteURL(link) != ""); err != nil {
		return nil, err
	}
	lock, err := lockToRun(ctx, p.config)
	switch {
	case err != nil:
		return nil, err
	// No other process can reach a stand-in for the bucket.
	case options.Shards > 0 && p.config.Objects == nil:
		return p.runAsMember(ctx, options, lock)
	}
	return p.runAsOwner(ctx, p.config, options, lock)
}

func (p *Program) runAsOwner(ctx context.Context, config Config, options RunOptions, lock io.Closer) (summary *Summary, err error) {
	var edited bool
	o, err := own(ctx, config, lock, func(o *owner, s *store.Store, config Config) (f *folder, err error) {
		o.online, o.publishing, o.options = true, true, options
		if m := config.member; m != nil {
			o.programs[0] = p // for its secrets
			live, err := m.headProgram(config)
			if err != nil {
				return nil, err
			}
			p = live
		}
		p = p.withLiveFunctions(s, options)
		if f, edited, err = p.readFolder(s, config, options); err != nil {
			return nil, p.explainRefusal("resume", options, err)
		}
		if stored, err := s.Version(f.Catalog().Live).Definition(); err == nil && stored.Shards != p.definition.Shards {
			return nil, p.otherShards(stored, options)
		}
		return f, nil
	})
	if err != nil {
		return nil, p.redact(err)
	}
	defer func() { err = p.redact(o.redact(errors.Join(err, o.close()))) }()
	if edited {
		if err := o.deploy(ctx, p); ctx.Err() != nil {
			return o.summarise(false)
		} else if err != nil {
			return nil, err
		}
	}
	o.programs[o.Catalog().Live] = p
	// The Python package waits for this message.
	p.config.Logger.Info("run started", "state", p.config.State, "version", correct.VersionName(o.Catalog().Live))
	if err := o.adopt(ctx, p); ctx.Err() != nil {
		return o.summarise(false)
	} else if err != nil {
		return nil, err
	}
	if err := o.serve(ctx); err != nil {
		return nil, err
	}
	p.config.Logger.Info("run ended", "state", p.config.State, "rows", o.newRows)
	return o.summarise(ctx.Err() == nil)
}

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

func (o *owner) summarise(finished bool) (*Summary, error) {
	doing, _ := o.activity(context.Background(), struct{}{}) // it never fails
	status, err := o.status(&activity{Effects: doing.Effects})
	summary := &Summary{Finished: finished, NewRows: o.newRows, Status: status}
	if err != nil || !finished {
		return summary, err
	}
	var totals store.Reported
	for _, source := range status.Sources {
		totals.Late, totals.Bad = totals.Late+source.LateRows, totals.Bad+source.BadRows
	}
	for _, sink := range status.Sinks {
		totals.Refused += sink.RefusedRows
	}
	previous, err := o.store.Version(o.Catalog().Live).Report(totals)
	summary.NewLateRows, summary.NewBadRows, summary.NewRefusedRows = totals.Late-previous.Late, totals.Bad-previous.Bad, max(totals.Refused-previous.Refused, 0)
	return summary, err
}

// markReported keeps a run from telling again of the rows that a replay set aside.
func (o *owner) markReported(version int) error {
	at, err := o.Standing(version)
	if err != nil {
		return err
	}
	progress := progressOf(at, at)
	totals := store.Reported{Late: progress.LateRows, Bad: progress.BadRows}
	for _, outlet := range o.Catalog().Outlets {
		if outlet.Stage == store.Shown {
			refused, err := o.refused(outlet)
			if totals.Refused += refused; err != nil {
				return err
			}
		}
	}
	_, err = o.store.Version(version).Report(totals)
	return err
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
