package publish

import (
	"context"
	"slices"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A reading is one leg, being read.
type reading struct {
	*view.SpanReader
	number int
	leg    store.Leg
	// previous and previousKey describe the rows that a restatement corrects.
	previous    []vector.Field
	previousKey []int
}

// ChangeColumns is how many columns a log of changes has before the row's new
// values, which its old ones follow: the [connector.Change], and its reprise-id.
const ChangeColumns = 2

// OfBackfill is added to a change of an effect's row that the input of the first start made.
const OfBackfill = 1 << 4

// ChangeTypes returns the types in a log of changes.
func ChangeTypes(after, before []vector.Field) []vector.Type {
	return slices.Concat([]vector.Type{vector.Of(vector.Integer), vector.Of(vector.Varchar)}, vector.TypesOf(after), vector.TypesOf(before))
}

// read starts on the leg that holds a row. With no target, any columns will do.
func (p *Publisher) read(feed Feed, row int64, target *Target) (_ *reading, err error) {
	number, into := feed.Find(row)
	r := &reading{number: number, leg: feed.Legs[number]}
	switch {
	case r.leg.Mode == store.Restate:
		shapes, err := p.Library.Shapes(append(slices.Clone(r.leg.Previous), r.leg.Writer), p.Name)
		if err != nil {
			return nil, err
		}
		old, writer := shapes[:len(shapes)-1], shapes[len(shapes)-1]
		if r.previous = view.Merge(old); len(old) > 0 {
			r.previousKey = old[len(old)-1].Key
		}
		r.SpanReader = view.NewSpanReader(p.Home.Changes(p.Index), r.leg.Span, ChangeTypes(writer.Columns, r.previous))
	case target == nil:
		r.SpanReader, err = p.Library.OpenSpan(p.Name, r.leg.Span, nil, false)
	default:
		r.SpanReader, err = p.Library.OpenSpan(p.Name, r.leg.Span, target.Columns, target.Marks != NoMarks || target.Changelog != nil)
	}
	if err != nil {
		return nil, err
	}
	r.Skip(into)
	return r, nil
}

// turnTo makes the leg with the sink's next row the one that is read, and has
// the sink opened as that leg's writer would.
func (p *Publisher) turnTo(ctx context.Context, feed Feed) error {
	for {
		number, _ := feed.Find(p.Sent.Load())
		if p.reading != nil && p.reading.number == number {
			p.reading.Span.To = feed.Legs[number].To
			return nil
		}
		target, err := p.Connect(feed.Legs[number].Writer)
		if err != nil {
			return err
		}
		if target.Form == p.target.Form {
			if err := p.stopReading(); err != nil {
				return err
			}
			p.reading, err = p.read(feed, p.Sent.Load(), p.target)
			return err
		}
		if err := p.Close(); err != nil {
			return err
		}
		if err := p.open(ctx, feed, target); err != nil || p.Sent.Load() == feed.Rows() {
			return err
		}
	}
}

func (p *Publisher) stopReading() error {
	r := p.reading
	if p.reading = nil; r == nil {
		return nil
	}
	return r.Close()
}

// next returns the next rows of the leg as the sink takes them, or a piece with none.
func (p *Publisher) next(slot int) (piece, error) {
	b, provenance, err := p.reading.Next(slot)
	if b == nil {
		return piece{}, err
	}
	if slot == len(p.marks) {
		p.marks = append(p.marks, vector.NewBatch(append(vector.TypesOf(MarkColumns()), vector.Of(vector.Timestamp)), nil).Columns)
	}
	marks := p.marks[slot][:p.target.Marks]
	if len(marks) > 0 {
		p.mark(p.marks[slot], b, provenance)
	}
	return piece{&vector.Batch{Len: b.Len, Columns: slices.Concat(b.Columns, marks), Weights: p.target.Changelog.weigh(b)}, provenance.Proof}, nil
}

// changes joins pieces of a restatement.
func (p *Publisher) changes(pieces []piece) connector.Changes {
	b := pieces[0].Batch
	if len(pieces) > 1 {
		b = b.Like()
		for _, piece := range pieces {
			b.AppendRange(piece.Batch, 0, piece.Len)
		}
	}
	r, before := p.reading, ChangeColumns+len(p.target.Columns)
	marks := before + len(r.previous)
	changes := connector.Changes{
		Version: r.leg.Writer, IDs: b.Columns[1].Strings, Previous: r.previous, PreviousKey: r.previousKey,
		After:  &vector.Batch{Len: b.Len, Columns: slices.Concat(b.Columns[ChangeColumns:before], b.Columns[marks:])},
		Before: &vector.Batch{Len: b.Len, Columns: b.Columns[before:marks]},
	}
	for _, kind := range b.Columns[0].Ints {
		changes.Kinds = append(changes.Kinds, connector.Change(kind&^OfBackfill))
	}
	return changes
}
