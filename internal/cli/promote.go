package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/diag"
)

// asking is the flag of commands that ask first.
type asking struct {
	Yes bool `short:"y" help:"Do not ask."`
}

// confirm shows what will happen, and fails unless the user agrees.
func (a asking) confirm(in *invocation, question string, show func(io.Writer)) error {
	if !a.Yes || !in.json {
		show(in.prompts())
	}
	if a.Yes || agrees(in, question) {
		return nil
	}
	return diag.New(diag.Failed, "not confirmed, so nothing has been changed").WithWay("go on without being asked", "add --yes")
}

// prompts returns where questions go, which is never among JSON.
func (in *invocation) prompts() io.Writer {
	if in.json {
		return in.stderr
	}
	return in.stdout
}

// agrees asks a question. No answer is no.
func agrees(in *invocation, question string) bool {
	fmt.Fprintf(in.prompts(), "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := in.answers.ReadString('\n')
		answers <- answer
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-in.ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") || !isTerminal(os.Stdin) {
		fmt.Fprintln(in.prompts())
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// switching is the flags of promote and rollback.
type switching struct {
	Corrections     []string `placeholder:"[SINK=]POLICY" help:"swap, restate or forward: for one sink, or for all whose SQL does not say."`
	Detach          bool     `help:"Return once it is decided, and do not wait for the sinks."`
	HoldUndelivered bool     `help:"Hold back the live effects that have yet to be delivered. Otherwise they stay due."`
	Call            bool     `help:"While it catches up, call recorded functions where no answer was recorded."`
	asking
	resources
}

type promoteCommand struct {
	Version string `arg:"" help:"The version, such as v2."`
	switching
}

func (c *promoteCommand) Run(in *invocation) error {
	return c.run(in, func(promote reprise.PromoteOptions, options reprise.Options) (*reprise.Promotion, error) {
		return reprise.Attach(options).Promote(in.ctx, c.Version, promote)
	})
}

type rollbackCommand struct{ switching }

func (c *rollbackCommand) Run(in *invocation) error {
	return c.run(in, func(promote reprise.PromoteOptions, options reprise.Options) (*reprise.Promotion, error) {
		return reprise.Attach(options).Rollback(in.ctx, promote)
	})
}

func (c *switching) run(in *invocation, do func(reprise.PromoteOptions, reprise.Options) (*reprise.Promotion, error)) error {
	var progress meter
	options, err := c.options(in.options)
	if err != nil {
		return err
	}
	options.Progress = progress.update
	promote := reprise.PromoteOptions{Corrections: map[string]reprise.Policy{}, Detach: c.Detach, HoldUndelivered: c.HoldUndelivered, Call: c.Call}
	for _, choice := range c.Corrections {
		at := strings.LastIndexByte(choice, '=')
		promote.Corrections[choice[:max(at, 0)]] = reprise.Policy(strings.ToLower(choice[at+1:]))
	}
	promote.Confirm = func(p *reprise.Promotion) error {
		progress.finish()
		defer progress.start(in.stderr, true)
		err := c.confirm(in, "Make "+p.To+" live?", func(w io.Writer) {
			say(w, "%s takes over from %s.", p.To, p.From)
			printSwitches(w, p)
		})
		var undelivered int64
		for _, e := range p.Effects {
			undelivered += e.Undelivered
		}
		if err == nil && undelivered > 0 && !c.Yes && !p.HoldUndelivered {
			p.HoldUndelivered = agrees(in, "Hold back the "+count(undelivered, "undelivered effect")+" of "+p.From+"?")
		}
		return err
	}
	progress.start(in.stderr, true)
	promotion, err := do(promote, options)
	if progress.finish(); err != nil {
		return err
	}
	return in.report(promotion, func(w io.Writer) { printPromoted(w, promotion, options) })
}

func printSwitches(w io.Writer, p *reprise.Promotion) {
	for name, s := range byName(p.Sinks) {
		say(w, "sink %s: %s", name, strings.TrimPrefix(s.Policy+": "+s.Action, ": "))
		if s.Rate > 0 {
			say(w, "  corrected history goes at %s", rate(s.Rate))
		}
		if s.Diff != nil && s.Policy == "forward" {
			say(w, "  left as published: %s", describeCounts(s.Diff))
		} else if s.Diff != nil && s.Policy != "" {
			say(w, "  %s", describeCounts(s.Diff))
		}
		if s.Policy == "swap" && s.Diff != nil && s.Diff.Pending > s.Diff.Ahead {
			say(w, "  readers lose %s of %s until %s has made that span final", count(s.Diff.Pending-s.Diff.Ahead, "row"), p.From, p.To)
		}
	}
	for name, e := range byName(p.Effects) {
		if say(w, "effect %s: %s", name, e.Action); e.Diff != nil {
			say(w, "  %s", describeReview(e.Diff.SinkDiff))
		}
		if e.Diff != nil && e.Diff.Ahead > 0 && !e.Outruns {
			say(w, "  up to %s that only %s has made final will be sent as live", count(e.Diff.Ahead, "row"), p.To)
		}
		if e.Undelivered > 0 && p.HoldUndelivered {
			say(w, "  %s of %s will be held back", count(e.Undelivered, "undelivered row"), p.From)
		} else if e.Undelivered > 0 {
			say(w, "  %s of %s will stay due; --hold-undelivered holds them back", count(e.Undelivered, "undelivered row"), p.From)
		}
	}
}

func printPromoted(w io.Writer, p *reprise.Promotion, options reprise.Options) {
	if p.Already {
		say(w, "%s was already live.", p.To)
	} else {
		say(w, "%s is live.", p.To)
	}
	if p.Status == nil {
		say(w, "Its sinks follow while the pipeline runs. To watch: %s", options.Command("status"))
		return
	}
	for name, s := range byName(p.Status.Sinks) {
		printCorrection(w, "sink "+name+": ", s)
	}
	printEffects(w, p.Status, options)
	say(w, "From now on, start it with: %s", options.RunCommand(fromHere(p.Status.File), reprise.RunOptions{Shards: p.Status.Shards}))
}
