package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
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

// runCommand keeps, in a way forward from one refusal, the answers to earlier ones, and ends when the user's run would.
func (p *Program) runCommand(options RunOptions) string { return p.config.RunCommand(p.name, options) }

// RunCommand is [Options.Command] for a run of a SQL file.
func (o Options) RunCommand(file string, options RunOptions) string {
	words := []string{"run", file}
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
	return o.Command(words...)
}

const relativePaths = "a relative path starts at the folder of %s"

// UsesStdout reports whether a sink writes to standard output.
func (p *Program) UsesStdout() bool {
	return slices.ContainsFunc(p.sinks, (*endpoint.Sink).IsStdout)
}

// Run runs the program, or resumes it. Cancelling ctx is a clean stop, and no error.
func (p *Program) Run(ctx context.Context, options RunOptions) (*Summary, error) {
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
