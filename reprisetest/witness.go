package reprisetest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/function/custom"
)

// A witness sees every call of a program's functions, in all the runs. To a
// call with the same input, which is its question, a function must give the same answer.
type witness struct {
	stop context.CancelCauseFunc

	mutex    sync.Mutex
	calls    []*call
	asked    map[[2]string]*call // by function and question
	suspects map[string]Suspect  // by function
}

// A call is the first time that a function was asked something.
type call struct {
	function         *custom.Definition
	question, answer string
	// again asks once more, with input of its own. It is nil if that cannot be done.
	again func() (answer string)
}

func newWitness(stop context.CancelCauseFunc) *witness {
	return &witness{stop: stop, asked: map[[2]string]*call{}, suspects: map[string]Suspect{}}
}

// watch returns functions that do the same in the witness's sight.
func (w *witness) watch(functions []reprise.Function) (watched []reprise.Function) {
	for _, f := range functions {
		watched = append(watched, f.Wrapped(func(d custom.Definition) any {
			switch body := d.Body.(type) {
			case custom.KeyedBody:
				return w.keyed(&d, body)
			case custom.AggregateBody:
				return w.aggregate(&d, body)
			case *custom.Scalar:
				if d.Kind == custom.Recorded {
					return w.recorded(&d, body)
				}
				return w.pure(&d, body)
			default:
				return body
			}
		}))
	}
	return watched
}

const unsteady = "gave two answers for the same input; it may range over a map, keep state outside, or read the clock or a random source"

func (w *witness) see(c *call) {
	key := [2]string{c.function.Label(), c.question}
	w.mutex.Lock()
	first := w.asked[key]
	if first == nil {
		first, w.asked[key], w.calls = c, c, append(w.calls, c)
	}
	w.mutex.Unlock()
	w.compare(first, c.answer, unsteady)
}

// compare blames a function for another answer than a call got, unless it has been blamed already.
func (w *witness) compare(c *call, answer, reason string) {
	if answer == c.answer {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if _, known := w.suspects[c.function.Name]; !known {
		evidence := fmt.Sprintf(":\n   given: %s\n    gave: %s\n     and: %s", diag.Shorten(c.question, longestEvidence), diag.Shorten(c.answer, longestEvidence), diag.Shorten(answer, longestEvidence))
		w.suspects[c.function.Name] = Suspect{c.function.Name, c.function.Version, reason + evidence}
	}
}

// conclude asks every question again, and returns the functions that have been caught.
//
// A test is over too soon for a clock to show in whole seconds, let alone days. So the questions
// are also asked under a false clock, which starts with the year 2000 and can leap at no cost.
func (w *witness) conclude(t *testing.T) (suspects []Suspect) {
	const repeats, year = 2, 365 * 24 * time.Hour
	for range repeats {
		w.askAgain(unsteady)
	}
	if len(w.calls) > 0 {
		synctest.Test(t, func(*testing.T) {
			for _, leap := range []time.Duration{0, year/3 + 13*time.Hour + 31*time.Minute + 37*time.Second + 123456789, 200*year + year/2 + 7*time.Hour} {
				time.Sleep(leap)
				w.askAgain("reads the clock: with that set to " + time.Now().UTC().Format(time.RFC3339) + ", it gave another answer")
			}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(w.suspects)) {
		suspects = append(suspects, w.suspects[name])
	}
	return suspects
}

func (w *witness) askAgain(reason string) {
	for _, c := range w.calls {
		if _, known := w.suspects[c.function.Name]; !known && c.again != nil {
			w.compare(c, answerOf(c.again), reason)
		}
	}
}

func answerOf(ask func() string) (answer string) {
	defer func() {
		if fault := recover(); fault != nil {
			answer = fmt.Sprint("a panic: ", fault)
		}
	}()
	return ask()
}
