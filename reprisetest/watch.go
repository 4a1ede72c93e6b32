package reprisetest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/vector"
)

func spellArguments(args []reflect.Value) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		parts[i] = spell(arg.Interface())
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func errorAmong(results []reflect.Value) (err error) {
	if len(results) > 1 {
		err, _ = reflect.TypeAssert[error](results[1])
	}
	return err
}

func spellResults(results []reflect.Value) string {
	if err := errorAmong(results); err != nil {
		return spellRows(nil, 0, err)
	}
	return spell(results[0].Interface())
}

func (w *witness) pure(d *custom.Definition, body *custom.Scalar) *custom.Scalar {
	return body.Intercepted(func(code reflect.Value, args []reflect.Value) []reflect.Value {
		c, results := &call{function: d, question: spellArguments(args)}, code.Call(args)
		// A function may change its arguments, as by sorting a slice, and they are then another question.
		if c.answer = spellResults(results); spellArguments(args) == c.question {
			c.again = func() string { return spellResults(code.Call(args)) }
		}
		w.see(c)
		return results
	})
}

// maxFailures is how often one call of a recorded function may fail. The engine would wait for ever.
const maxFailures = 3

func (w *witness) recorded(d *custom.Definition, body *custom.Scalar) *custom.Scalar {
	type recording struct {
		sync.Mutex
		results  []reflect.Value
		failures int
	}
	var recordings sync.Map
	return body.Intercepted(func(code reflect.Value, args []reflect.Value) []reflect.Value {
		question := spellArguments(args[1:])
		found, _ := recordings.LoadOrStore(question, &recording{})
		r := found.(*recording)
		r.Lock()
		defer r.Unlock()
		if r.results != nil {
			return r.results
		}
		results := code.Call(args)
		if err := errorAmong(results); err == nil {
			r.results = results
		} else if r.failures++; r.failures == maxFailures {
			w.stop(fmt.Errorf("%s%s failed %d times: %w", d.Name, diag.Shorten(question, longestEvidence), maxFailures, err))
		}
		return results
	})
}

func (w *witness) keyed(d *custom.Definition, body custom.KeyedBody) custom.KeyedBody {
	// The end of a turn, given how many rows its output had before.
	outcome := func(turn *custom.Turn, from int, err error) string {
		return fmt.Sprintf("%s, with timers %v and state %x", spellRows(turn.Output, from, err), turn.Timers, turn.State)
	}
	return func() func(*custom.Turn) error {
		play := body()
		return func(turn *custom.Turn) error {
			high, low := turn.Seed()
			before, what := custom.Turn{Time: turn.Time, Seed: func() (uint64, uint64) { return high, low }}, "a timer"
			if before.State, before.Timers = slices.Clone(turn.State), slices.Clone(turn.Timers); turn.Input != nil {
				before.Input = copyRows(turn.Input, []int32{int32(turn.Row)})
				what = spellRows(before.Input, 0, nil)
			}
			from := turn.Output.Len()
			err := play(turn)
			w.see(&call{
				function: d, answer: outcome(turn, from, err),
				question: fmt.Sprintf("%s at %s, with timers %v, state %x and seed %x", what, spell(time.UnixMicro(turn.Time)), before.Timers, before.State, high),
				again: func() string {
					again := before
					again.State, again.Timers, again.Output = slices.Clone(before.State), slices.Clone(before.Timers), vector.New(d.Result)
					return outcome(&again, 0, body()(&again))
				},
			})
			return err
		}
	}
}
