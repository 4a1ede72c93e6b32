package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/format"
	jsonformat "github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// An EffectSelection chooses among the effects that have been recorded.
type EffectSelection struct {
	// Effects is their names. It is all of them if it is empty.
	Effects []string
	// Kinds is those that need a decision if it is empty: held, parked, missed, changed and wrong.
	Kinds []effect.Kind
	// Where is a SQL condition on the effect's columns, and ID an idempotency key. Either may be empty.
	Where, ID string
}

// words returns the command that makes the same selection.
func (s EffectSelection) words(act string) []string {
	words := append([]string{"effects", act}, s.Effects...)
	for _, kind := range s.Kinds {
		words = append(words, "--kind", string(kind))
	}
	if s.Where != "" {
		words = append(words, "--where", s.Where)
	}
	if s.ID != "" {
		words = append(words, "--id", s.ID)
	}
	return words
}

// effectOutlets returns the outlet of each named effect, or of all.
func (f *folder) effectOutlets(names []string) (map[string]*store.Outlet, error) {
	all, chosen := map[string]*store.Outlet{}, map[string]*store.Outlet{}
	for _, o := range f.Catalog().Outlets {
		if o.Effect {
			all[o.Sink] = o
		}
	}
	for _, name := range names {
		if chosen[name] = all[name]; all[name] == nil {
			return nil, diag.New(diag.Invalid, "no version that has been live has an effect %s", name).Suggest(name, slices.Sorted(maps.Keys(all)))
		}
	}
	if len(all) == 0 {
		return nil, diag.New(diag.Invalid, "no version that has been live has an effect").WithHint("one is declared with CREATE EFFECT")
	} else if len(names) == 0 {
		return all, nil
	}
	return chosen, nil
}

func (o *owner) selection(name string, request effectsRequest) (s effect.Selection, err error) {
	outlet := o.Catalog().Outlet(name, func(*store.Outlet) bool { return true })
	undecided := []effect.Kind{effect.Held, effect.Parked, effect.Missed, effect.Changed, effect.Wrong}
	allowed := map[string][]effect.Kind{
		"list": append(undecided, effect.Due, effect.Same, effect.Delivered, effect.Discarded), "release": undecided, "discard": append(undecided, effect.Due),
	}[request.Act]
	s = effect.Selection{Effect: name, Kinds: request.Kinds, ID: request.ID, Reviewed: outlet.Reviewed, Before: request.Cursors[name]}
	if len(s.Kinds) == 0 {
		s.Kinds = undecided
	} else if slices.Contains(s.Kinds, "all") && request.Act == "list" {
		s.Kinds = allowed
	}
	for _, kind := range s.Kinds {
		if !slices.Contains(allowed, kind) {
			var names []string
			for _, other := range allowed {
				names = append(names, string(other))
			}
			return s, diag.New(diag.Invalid, "%q is not a kind of effect to %s", kind, request.Act).WithHint("the kinds are %s", strings.Join(names, ", "))
		}
	}
	if request.Where == "" {
		return s, nil
	}
	shape, err := o.Shape(outlet.Writer, name)
	if err == nil {
		s.Where, err = rowFilter(name, shape.Columns, request.Where)
	}
	return s, err
}

// rowFilter returns what tests rows in JSON against a SQL condition. A row that
// cannot be tested is an error, since leaving it out or in could both do harm.
func rowFilter(name string, columns []vector.Field, condition string) (func([]json.RawMessage) ([]bool, error), error) {
	bound, err := bind.Condition(&diag.File{Name: "--where", Text: condition, Masked: condition}, name, columns)
	if err != nil {
		return nil, err
	}
	read := slices.Clone(columns)
	for i := range read {
		if !bound.Reads(i) {
			read[i].Type = vector.Of(vector.Null)
		}
	}
	input, evaluator, rows := jsonformat.NewInput(read), expr.NewEvaluator(bound), format.NewRows(read)
	layout, err := input.Layout([]byte("{}\n"), true)
	decoder := input.NewDecoder()
	return func(objects []json.RawMessage) ([]bool, error) {
		var data []byte
		for _, object := range objects {
			data = append(append(data, object...), '\n')
		}
		decoder.Decode(layout, slices.Grow(data, format.Padding), rows)
		results, failures := evaluator.Eval(&vector.Batch{Len: len(objects), Columns: rows.Columns})
		if len(rows.Bad) > 0 {
			return nil, fmt.Errorf("--where cannot read the row %.200s: %s", objects[rows.Bad[0].Row], rows.Bad[0].Reason)
		} else if len(failures) > 0 {
			return nil, fmt.Errorf("--where fails on the row %.200s: %s", objects[failures[0].Row], failures[0].Reason)
		}
		passes := make([]bool, len(objects))
		for _, row := range operator.Passing(nil, results[0]) {
			passes[row] = true
		}
		return passes, nil
	}, err
}
