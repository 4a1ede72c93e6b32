package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
)

// adopt makes this folder the writer of sinks that another began. It computes all the input that is there, with
// nothing published or delivered, checks the sinks against that, and holds the effects. Only its last write gives
// the folder any right to the sinks, so after a crash it is simply done again, from the last checkpoint.
func (o *owner) adopt(ctx context.Context, p *Program) error {
	if !o.options.Adopt {
		return nil
	}
	ctx, stop := o.config.whileOwner(ctx)
	defer stop()
	foreign, err := o.foreignSinks(ctx, p)
	if err != nil || len(foreign) == 0 {
		return err
	}
	if err := o.computeBacklog(ctx); err != nil {
		return err
	}
	var adopted []store.Adopted
	for _, sink := range foreign {
		if err := o.checkAdopted(ctx, p, sink); err != nil {
			return err
		}
		adopted = append(adopted, sink.Adopted)
	}
	if err := o.holdEffects(ctx, p); err != nil {
		return err
	}
	if err := o.store.Adopt(adopted); err != nil {
		return err
	}
	for _, sink := range foreign {
		o.config.Notify(fmt.Sprintf("sink %s is adopted, and goes on after the %d rows that it holds", sink.Sink, sink.Rows))
	}
	return nil
}

func cannotAdopt(sink, format string, arguments ...any) *diag.Error {
	return diag.New(diag.Refused, "cannot adopt sink %s: %s", sink, fmt.Sprintf(format, arguments...))
}

const writeAnew = "move the sink's output away, or point the sink elsewhere"

// A foreignSink holds another state folder's output.
type foreignSink struct {
	store.Adopted
	target *publish.Target
}

func (o *owner) foreignSinks(ctx context.Context, p *Program) (foreign []foreignSink, _ error) {
	catalog := o.Catalog()
	for _, spec := range p.sinks {
		outlet := catalog.Current(spec.Name)
		target, err := o.target(p, outlet, nil)
		if err != nil {
			return nil, err
		}
		sink, adoptable := target.Sink.(connector.Adoptable)
		if !adoptable {
			continue
		}
		var claim connector.Claim
		err = connector.Retry(ctx, o.health.of(p, "sink "+spec.Name), func() (err error) {
			claim, err = sink.Claim(ctx)
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case claim.Owner == "" || claim.Owner == o.store.Writer(spec.Name).Owner:
		case len(catalog.Versions) > 1:
			return nil, cannotAdopt(spec.Name, "%s has versions of its own", o.config.State).WithWay("go on", "give an empty folder with --state")
		case claim.Version != 1:
			return nil, cannotAdopt(spec.Name, "%s has output of %s, and only what v1 began can be adopted", spec.Shown, correct.VersionName(claim.Version)).
				WithWay("write anew", writeAnew)
		case claim.Corrected:
			return nil, cannotAdopt(spec.Name, "%s has been restated, or lacks rows that were pruned", spec.Shown).WithWay("write anew", writeAnew)
		default:
			foreign = append(foreign, foreignSink{store.Adopted{Sink: spec.Name, Owner: claim.Owner, Cursor: claim.Cursor}, target})
		}
	}
	return foreign, nil
}

// computeBacklog runs the first version over the input that is there now.
func (o *owner) computeBacklog(ctx context.Context) error {
	until := o.options.Until
	if until == source.Forever {
		o.options.Until = source.CaughtUp
	}
	r := o.newRunner(ctx, 1, false, func() bool { return false })
	defer r.stop()
	err := r.prepare()
	if o.options.Until = until; err != nil {
		return errors.Join(err, r.close())
	}
	if err := r.execute(); err != nil {
		return err
	}
	return ctx.Err()
}

// checkAdopted refuses a sink whose rows are not the first of those that have been computed.
func (o *owner) checkAdopted(ctx context.Context, p *Program, sink foreignSink) error {
	outlet, spec, target := o.Catalog().Current(sink.Sink), p.sink(sink.Sink), sink.target
	feed, _, err := o.Feed(outlet)
	if err != nil {
		return err
	}
	mismatch := func(refusal *diag.Error) error {
		cause := "the SQL, the input or a lookup is not what it was written from, or it has been corrected or written to by others"
		if spec.Changelog != nil {
			cause += "; a changelog also has other rows if its input came bit by bit"
		}
		return refusal.WithHint("%s\nno sink has been changed", cause).
			WithWay("try again", "restore those, and adopt with an empty state folder").WithWay("write anew", writeAnew)
	}
	if sink.Rows > feed.Rows() {
		refusal := cannotAdopt(sink.Sink, "%s holds %d rows, and this SQL and input give only %d", spec.Shown, sink.Rows, feed.Rows())
		if o.options.Until != source.End {
			ending := o.options
			ending.Until = source.End
			refusal = refusal.WithWay("if the input had been declared complete", p.runCommand(ending)).
				WithWay("if a quiet source had closed its last windows", "run this again once later rows have come")
		}
		return mismatch(refusal)
	}
	publisher, err := o.publisher(ctx, outlet, nil, nil)
	if err != nil || sink.Rows == 0 {
		return err
	}
	proved := sink.Proof != 0 && sink.Rows > feed.Lost
	if proved {
		if same, err := publisher.EndsAt(feed, target, sink.Cursor); err != nil {
			return err
		} else if !same {
			return mismatch(cannotAdopt(sink.Sink, "the last of the %d rows in %s is not what this SQL and input give", sink.Rows, spec.Shown))
		}
	}
	// The marks of rows that were live are those of backfill now, and the record of the rows that a server refused is lost.
	auditable, readable := target.Sink.(connector.Auditable)
	if !readable || spec.Marks == publish.PlainMarks || spec.Remote && target.SetAside || feed.Lost > 0 {
		checked := map[bool]string{false: "the number", true: "the number and the last"}[proved]
		o.config.Notify(fmt.Sprintf("of the rows in sink %s, only %s can be checked", sink.Sink, checked))
		return nil
	}
	publisher.Owner = sink.Owner
	err = connector.Retry(ctx, o.health.of(p, "sink "+sink.Sink), func() error {
		target.Sink = auditable.Auditor()
		_, err := publisher.Audit(ctx, feed, target, func() bool { return true })
		return err
	})
	if difference, worded := errors.AsType[*diag.Error](err); worded {
		return mismatch(cannotAdopt(sink.Sink, "%s", strings.Replace(difference.Message, "what was published", "what this SQL and input give", 1)))
	}
	return err
}

// holdEffects records and holds all that have been computed, since the lost folder may have delivered any of them.
// Most are backfill, but not those for input that came after an earlier start of this folder.
func (o *owner) holdEffects(ctx context.Context, p *Program) error {
	for _, outlet := range o.Catalog().Outlets {
		if !outlet.Effect {
			continue
		}
		ledger, err := o.openLedger()
		if err != nil {
			return err
		}
		feed, _, err := o.Feed(outlet)
		if err != nil {
			return err
		}
		publisher, err := o.publisher(ctx, outlet, o.program, ledger)
		if err != nil {
			return err
		}
		publisher.Health = o.health.of(p, "effect "+outlet.Sink)
		if err := errors.Join(publisher.Publish(ctx, feed), publisher.Close()); err != nil {
			return err
		}
		if _, err := ledger.HoldDue(ctx, outlet.Sink, effect.ReasonAdoption); err != nil {
			return err
		}
	}
	return nil
}
