package cli

import (
	"io"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/diag"
)

type runCommand struct {
	File      string  `arg:"" name:"file.sql" help:"The pipeline."`
	Until     *string `enum:"caught-up,end" placeholder:"caught-up|end" help:"Stop after what is there now. caught-up leaves windows open; end declares the input complete and closes them all."`
	Lookups   *string `enum:"pinned,current" placeholder:"pinned|current" help:"If a lookup has changed, keep the pinned copy, or use the new one from now."`
	AcceptGap bool    `help:"Go on, on record, past files that vanished before they were read."`
	Adopt     bool    `help:"If the state is lost, continue the sinks that it wrote, and hold the effects of the input so far."`
	OnChange  *string `enum:"forward" placeholder:"forward" help:"If the SQL has been edited, deploy it from now on, and do not refuse."`
	Shards    *int    `placeholder:"N" help:"Spread the pipeline over N shards. Every process with the same --remote gets a share."`
	HTTP      *string `name:"http" placeholder:"ADDR" help:"Serve the console, probes and metrics. A bare port is on loopback."`
	serving
	resources
}

// resources is the flags of commands that may run a version themselves.
type resources struct {
	Workers            *int           `placeholder:"N" help:"How many cores to use (all)."`
	CheckpointInterval *time.Duration `placeholder:"D" help:"The longest time between checkpoints; less when busy (10s)."`
	Memory             *string        `placeholder:"SIZE" help:"What a version's state may hold in memory (4GiB, or a quarter of all there is)."`
}

func (c *runCommand) Run(in *invocation) error {
	var progress meter
	options, err := c.options(in.options)
	if err != nil {
		return err
	}
	if c.Shards != nil && *c.Shards < 1 {
		return diag.New(diag.Invalid, "--shards must be at least 1")
	}
	options.Stdout, options.Progress = in.stdout, progress.update
	pipeline, err := reprise.Open(c.File, options)
	if err != nil {
		return err
	}
	if c.HTTP != nil {
		server, err := c.serveConsole(in, *c.HTTP, options)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	began := time.Now()
	progress.start(in.stderr, !pipeline.UsesStdout() || !isTerminal(in.stdout))
	summary, err := pipeline.Run(in.ctx, c.runOptions())
	if progress.finish(); err != nil {
		return err
	}
	// Standard output is for rows, or for JSON if no sink needs it.
	if !in.json || pipeline.UsesStdout() {
		in.stdout = in.stderr
	}
	if _, logged := in.stdout.(jsonLog); logged {
		// Log collectors cut long lines, and these grow with the number of files.
		for _, source := range summary.Sources {
			source.Partitions, source.Notes = source.Partitions[:0], source.Notes[:min(len(source.Notes), maxNotes)]
		}
	}
	if err := in.report(summary, func(w io.Writer) { printSummary(w, summary, time.Since(began), options) }); err != nil {
		return err
	}
	if summary.SetAside() > 0 {
		return errSetAside
	}
	return nil
}

func (c *resources) options(options reprise.Options) (reprise.Options, error) {
	if c.Workers != nil {
		if options.Workers = *c.Workers; options.Workers < 1 {
			return options, diag.New(diag.Invalid, "--workers must be at least 1")
		}
	}
	if c.CheckpointInterval != nil {
		if options.CheckpointInterval = *c.CheckpointInterval; options.CheckpointInterval <= 0 {
			return options, diag.New(diag.Invalid, "--checkpoint-interval must be above zero, such as 500ms or 1m")
		}
	}
	if c.Memory != nil {
		bytes, err := humanize.ParseBytes(*c.Memory)
		if err != nil || bytes == 0 || bytes > math.MaxInt64 {
			return options, diag.New(diag.Invalid, "--memory %s is not a size, such as 512MiB or 8GiB", *c.Memory)
		}
		options.Memory = int64(bytes)
	}
	tuneHeap(options.Memory)
	return options, nil
}

func (c *runCommand) runOptions() reprise.RunOptions {
	options := reprise.RunOptions{AcceptGap: c.AcceptGap, Adopt: c.Adopt}
	if c.Until != nil {
		options.Until = map[string]reprise.Until{"caught-up": reprise.CaughtUp, "end": reprise.End}[*c.Until]
	}
	if c.OnChange != nil {
		options.OnChange = reprise.OnChange(*c.OnChange)
	}
	if c.Shards != nil {
		options.Shards = *c.Shards
	}
	if c.Lookups != nil {
		options.Lookups = reprise.Lookups(*c.Lookups)
	}
	return options
}

func printSummary(w io.Writer, summary *reprise.Summary, took time.Duration, options reprise.Options) {
	outcome := "Done"
	if !summary.Finished {
		outcome = "Stopped"
	}
	say(w, "%s: read %s in %s.", outcome, count(summary.NewRows, "new row"), took.Round(time.Millisecond))
	printTotals(w, summary.Status, options)
}
