package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/reprise/reprise"
)

type rejectedCommand struct {
	Kind  *string `enum:"late,bad" placeholder:"late|bad" help:"List only this kind."`
	Limit uint    `placeholder:"N" help:"List at most this many. The totals still cover all."`
}

// tally sums up one source's rows that were set aside.
type tally struct{ late, bad, delaySeconds int64 }

func (c *rejectedCommand) Run(in *invocation) error {
	out := bufio.NewWriter(in.stdout)
	encoder, tallies, listed := newEncoder(out), map[string]tally{}, uint(0)
	for row, err := range reprise.ReadRejected(in.options) {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		t := tallies[row.Source]
		if t.delaySeconds = max(t.delaySeconds, row.DelaySeconds); row.Kind == "late" {
			t.late++
		} else {
			t.bad++
		}
		if tallies[row.Source] = t; c.Kind != nil && *c.Kind != row.Kind || c.Limit > 0 && listed == c.Limit {
			continue
		}
		if listed++; !in.json {
			printRejected(out, row)
		} else if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	if !in.json {
		printTallies(out, tallies)
	}
	return out.Flush()
}

func printRejected(w io.Writer, row *reprise.Rejected) {
	place := fmt.Sprintf("%s:%d", row.File, row.Line)
	if row.Offset == nil {
		place = "a result from " + row.Source
	}
	reason := row.Reason
	if row.DelaySeconds > 0 {
		reason += "; a delay of " + count(row.DelaySeconds, "second") + " would have kept it"
	}
	say(w, "%s: %s: %s\n    %s", place, row.Kind, reason, strings.ReplaceAll(row.Raw, "\n", "\n    "))
}

func printTallies(w io.Writer, tallies map[string]tally) {
	if len(tallies) == 0 {
		say(w, "No rows were set aside.")
		return
	}
	say(w, "")
	for name, t := range byName(tallies) {
		say(w, "source %s: %s set aside%s", name, count(t.late+t.bad, "row"), describeSetAside(t.late, t.bad))
		if t.delaySeconds > 0 {
			say(w, "  a WATERMARK delay of INTERVAL '%d' SECOND would have kept the late ones", t.delaySeconds)
		}
	}
}
