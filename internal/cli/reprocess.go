package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/reprise/reprise"
)

type reprocessCommand struct {
	File    string `arg:"" name:"fixed.sql" help:"The corrected pipeline."`
	Since   string `placeholder:"TIME" help:"Keep what was published up to a time, such as '2026-03-01', '3 days' or now, and replay only what follows."`
	Rate    rate   `placeholder:"ROWS_PER_S" help:"How many input rows to replay a second (no limit)."`
	Reason  string `placeholder:"TEXT" help:"Why, for the history."`
	Lookups string `enum:"pinned,current" default:"pinned" placeholder:"pinned|current" help:"Use lookups as they were (pinned), or as they are now."`
	InPlace bool   `help:"Promote it at the start, and restate the sinks as the replay goes."`
	Call    bool   `help:"Call recorded functions where no answer was recorded."`
	Shards  *int   `placeholder:"N" help:"How many shards it has, or 0 for none (as the live version)."`
	DryRun  bool   `help:"Only check, and say what would be done."`
	Detach  bool   `help:"Leave it to the pipeline, and do not wait."`
	resources
}

func (c *reprocessCommand) Run(in *invocation) error {
	var progress meter
	options, err := c.options(in.options)
	if err != nil {
		return err
	}
	options.Progress = progress.update
	began := time.Now()
	progress.start(in.stderr, true)
	replay, err := reprise.Attach(options).Reprocess(in.ctx, c.File, reprise.ReprocessOptions{
		Since: c.Since, Rate: int64(c.Rate), Reason: c.Reason, Lookups: reprise.Lookups(c.Lookups), InPlace: c.InPlace, Call: c.Call, DryRun: c.DryRun, Detach: c.Detach,
		Shards: c.Shards,
		Started: func(replay *reprise.Replay) {
			if !in.json {
				printReplay(in.stdout, replay, c.DryRun)
			}
		},
	})
	if progress.finish(); err != nil {
		return err
	}
	if err := in.report(replay, func(w io.Writer) { c.printOutcome(w, replay, time.Since(began), options) }); err != nil {
		return err
	}
	if replay.LateRows+replay.BadRows > 0 {
		return errSetAside
	}
	return nil
}

func printReplay(w io.Writer, replay *reprise.Replay, dryRun bool) {
	verb := "replays"
	if replay.Resumed {
		verb = "was begun earlier, and replays"
	} else if dryRun {
		verb = "would replay"
	}
	say(w, "%s %s %s of the input that %s has read.", replay.Version, verb, share(replay.InputOffsets, replay.ParentOffsets), replay.Parent)
	if len(replay.Changes) == 0 {
		say(w, "  its SQL means the same")
	}
	for _, line := range append(replay.Changes, replay.Notes...) {
		say(w, "  %s", line)
	}
	for name, kept := range byName(replay.Keeps) {
		say(w, "  sink %s keeps %s", name, kept)
	}
	if replay.Promotion != nil {
		printSwitches(w, replay.Promotion)
	}
}

// share returns "all", or a percentage that is not rounded to 0 or 100.
func share(part, whole int64) string {
	switch percent := 100 * float64(part) / float64(max(whole, 1)); {
	case part >= whole:
		return "all"
	case part == 0:
		return "none"
	case percent < 0.1:
		return "under 0.1%"
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", min(percent, 99.9)), ".0") + "%"
	}
}

func (c *reprocessCommand) printOutcome(w io.Writer, replay *reprise.Replay, took time.Duration, options reprise.Options) {
	switch {
	case c.DryRun:
		say(w, "All that it needs is there. Nothing has been changed.")
	case !replay.CaughtUp && replay.Running:
		say(w, "The running pipeline is building it. To watch: %s", options.Command("status"))
	case !replay.CaughtUp:
		say(w, "Nothing is running, so it is built by the next run, or by this command without --detach.")
	default:
		say(w, "%s has caught up: %s%s in %s.", replay.Version, count(replay.Rows, "row"), describeSetAside(replay.LateRows, replay.BadRows), took.Round(time.Millisecond))
		if replay.LateRows+replay.BadRows > 0 {
			say(w, "To list the rows set aside: %s", options.Command("rejected", replay.Version))
		}
		say(w, "To see what changes: %s", options.Command("diff", replay.Parent, replay.Version))
		if c.InPlace {
			say(w, "It is live. From now on: %s", options.RunCommand(c.File, reprise.RunOptions{Shards: replay.Shards}))
		} else {
			say(w, "To switch to it: %s", options.Command("promote", replay.Version))
		}
	}
}
