package pipeline

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/exec"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// setAside returns the step's bad and late rows in input order, and counts them
// in its record. A row that several operators refused is kept once as bad, and
// once as late.
func (p *Pipeline) setAside(step *source.Step, rejections []exec.Rejection, last *store.Step, isNew bool) ([]store.Rejected, error) {
	record := step.Record
	for i, before := range last.Sources {
		record.Sources[i].LateRows, record.Sources[i].BadRows = before.LateRows, before.BadRows
	}
	if p.crew != nil {
		rejections = sift(rejections)
	}
	quotes, err := p.quote(step, rejections)
	if err != nil {
		return nil, err
	}
	rows := slices.Grow([]store.Rejected(nil), len(rejections))
	for _, r := range rejections {
		row := store.Rejected{Source: r.Source, Partition: r.Partition, Offset: r.Offset, Late: r.Late, Reason: r.Reason, Raw: r.Values}
		var name string
		if r.Partition >= 0 {
			row.Raw, row.Line, name = quotes[0].raw, quotes[0].line, quotes[0].name
			quotes = quotes[1:]
		}
		if counts := &record.Sources[r.Source]; r.Late {
			counts.LateRows++
			row.Delay = vector.Shift(r.Shortfall, p.Plan.Sources[r.Source].Delay)
		} else {
			counts.BadRows++
		}
		if isNew && r.Stops {
			return nil, diag.New(diag.Failed, "%s: %s", diag.Place(name, row.Line, row.Offset), row.Reason).In(name, row.Line, row.Offset).
				WithHint("the option goes in the WITH list of source %s", p.Plan.Sources[row.Source].Name)
		}
		if policy := p.Policies[r.Source]; isNew && (r.Late && policy.StopOnLate || !r.Late && policy.StopOnBad) {
			return nil, p.stopAt(row, name)
		}
		rows = append(rows, row)
	}
	record.Rejected = last.Rejected.WithRejected(rows)
	return rows, nil
}

// quote returns the input's records among the rejections.
func (p *Pipeline) quote(step *source.Step, rejections []exec.Rejection) (quotes []quote, _ error) {
	quotes = slices.Grow(quotes, len(rejections))
	for _, r := range rejections {
		if r.Partition >= 0 {
			quotes = append(quotes, quote{source: r.Source, partition: r.Partition, offset: r.Offset})
		}
	}
	if p.crew != nil && len(quotes) > 0 {
		return quotes, p.crew.quote(quotes)
	}
	quoteFrom(step, quotes)
	return quotes, nil
}

func quoteFrom(step *source.Step, quotes []quote) {
	for i := range quotes {
		q := &quotes[i]
		q.raw, q.line, q.name = step.Raw(q.source, q.partition, q.offset)
	}
}

func (p *Pipeline) rejections(step *source.Step) []exec.Rejection {
	all := p.graph.Rejections()
	for i := range step.Pieces {
		piece := &step.Pieces[i]
		for bad := range piece.Bad {
			all = vector.Resized(all, len(all)+1)
			all[len(all)-1] = exec.Rejection{
				Fault: operator.Fault{Reason: bad.Reason}, Source: piece.Source, Partition: piece.Partition, Offset: bad.Offset, Watermark: bad.Watermark,
				Stops: bad.Stops,
			}
		}
	}
	return sift(all)
}

// sift sorts rejections, and keeps one for each row and verdict.
func sift(all []exec.Rejection) []exec.Rejection {
	slices.SortFunc(all, func(a, b exec.Rejection) int {
		if order := compareRows(&a, &b); order != 0 {
			return order
		}
		// Of one row's verdicts, keep the one that needs the longest delay.
		return cmp.Or(cmp.Compare(b.Shortfall, a.Shortfall), strings.Compare(a.Reason, b.Reason), bytes.Compare(a.Values, b.Values))
	})
	return slices.CompactFunc(all, func(a, b exec.Rejection) bool { return compareRows(&a, &b) == 0 })
}

func compareRows(a, b *exec.Rejection) int {
	order := cmp.Or(cmp.Compare(a.Watermark, b.Watermark), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	switch {
	case order != 0:
		return order
	case a.Late == b.Late:
		return strings.Compare(a.Identity, b.Identity)
	case a.Late:
		return 1
	default:
		return -1
	}
}

func (p *Pipeline) stopAt(row store.Rejected, partition string) error {
	place, kind, option := diag.Place(partition, row.Line, row.Offset), "bad", "on_error"
	if row.Partition < 0 {
		place = string(row.Raw)
	}
	if row.Late {
		kind, option = "late", "on_late"
	}
	err := diag.New(diag.Failed, "%s: %s row: %s", place, kind, row.Reason)
	if row.Partition >= 0 {
		err = err.In(partition, row.Line, row.Offset)
	}
	return err.WithHint("source %s has %s = 'stop'; to set such rows aside and go on, remove that option", p.Plan.Sources[row.Source].Name, option).
		WithWay("then resume", p.Input.Command)
}
