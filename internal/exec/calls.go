package exec

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// calling is a graph's use of a program's functions.
type calling struct {
	// Answerer serves the recorded functions, and Lineages tells each source's input from any other. Set both before the first step.
	Answerer Answerer
	Lineages []string
	// sites has each call of a pure function, after those that it depends on.
	sites []*site
}

// A Tally is a digest of what one call in the SQL was given in a step, and one of
// what it gave. Neither depends on the order of the rows.
type Tally struct{ Arguments, Results uint64 }

// A site is a call of a pure function in one operator, or a source's column that is computed with some.
type site struct {
	operator  uint64
	call      string
	functions custom.Catalog
	counters  []*counter
}

// A counter keeps one goroutine's share of a site's tally.
type counter struct {
	Tally
	hashes []uint64
}

// Tallies returns one for each site, and starts them anew.
func (g *Graph) Tallies() []Tally {
	tallies := make([]Tally, len(g.sites))
	for i, s := range g.sites {
		for _, c := range s.counters {
			tallies[i], c.Tally = Tally{tallies[i].Arguments + c.Arguments, tallies[i].Results + c.Results}, Tally{}
		}
	}
	return tallies
}

// Blame compares two runs of a step. It returns the functions of the first site that
// was given the same and gave something else, or nil.
func (g *Graph) Blame(now, before []Tally) custom.Catalog {
	for i, tally := range before[:min(len(before), len(now))] {
		if tally.Arguments == now[i].Arguments && tally.Results != now[i].Results {
			return g.sites[i].functions
		}
	}
	return nil
}

// linker returns the one for a node's operator.
func (g *Graph) linker(node plan.Node, id uint64) expr.Linker {
	return func(call *expr.Expr, d *custom.Definition) custom.Caller {
		if d.Kind == custom.Recorded {
			return g.newAsker(d, call, plan.Inputs(node)[0])
		}
		text := strings.ToLower(call.Format(strconv.Itoa))
		i := slices.IndexFunc(g.sites, func(s *site) bool { return s.operator == id && s.call == text })
		if i < 0 {
			i, g.sites = len(g.sites), append(g.sites, &site{operator: id, call: text, functions: custom.Catalog{d}})
		}
		return &tallied{d.NewCaller(), g.sites[i].newCounter()}
	}
}

func (s *site) newCounter() *counter {
	s.counters = append(s.counters, &counter{})
	return s.counters[len(s.counters)-1]
}

type tallied struct {
	caller  custom.Caller
	counter *counter
}

func (t *tallied) Call(b *vector.Batch, skip []bool, args []*vector.Vector) (*vector.Vector, []function.Failure) {
	results, failures := t.caller.Call(b, skip, args)
	t.counter.add(skip, args, results)
	return results, failures
}

// tallyComputed watches a source's computed columns. They are computed while input is read
// ahead of the steps, so it is the rows that enter the graph that stand for their arguments.
func (g *Graph) tallyComputed(source *plan.Source, e *edge) {
	for i, column := range source.Computed {
		s := &site{}
		for use := range column.Expr.Uses() {
			s.functions = s.functions.With(use.Definition)
		}
		if s.functions == nil {
			continue
		}
		for range g.workers {
			s.newCounter()
		}
		g.sites, e.receivers = append(g.sites, s), append(e.receivers, func(worker int, b *vector.Batch) {
			s.counters[worker].add(nil, b.Order[1:], b.Columns[len(source.Stored)+len(source.Metadata)+i])
		})
	}
}

func (c *counter) add(skip []bool, args []*vector.Vector, results *vector.Vector) {
	c.hashes = vector.Resized(c.hashes, results.Len())
	clear(c.hashes)
	for _, arg := range args {
		stir(c.hashes, arg, skip)
	}
	c.Arguments += total(c.hashes, skip)
	stir(c.hashes, results, skip)
	c.Results += total(c.hashes, skip)
}

func total(hashes []uint64, skip []bool) (sum uint64) {
	for row, hash := range hashes {
		if len(skip) == 0 || !skip[row] {
			sum += mix(hash, 0)
		}
	}
	return sum
}

// stir adds a column to the hash of each row.
func stir(hashes []uint64, v *vector.Vector, skip []bool) {
	for row, hash := range hashes {
		if len(skip) == 0 || !skip[row] {
			hashes[row] = stirValue(hash, v, row)
		}
	}
}

func stirValue(hash uint64, v *vector.Vector, row int) uint64 {
	if v.IsNull(row) {
		return mix(mix(hash, 1), 1)
	}
	switch v.Layout() {
	case vector.Ints:
		return mix(hash, uint64(v.Ints[row]))
	case vector.Floats:
		return mix(hash, math.Float64bits(vector.OneNaN(v.Floats[row])))
	case vector.Wides:
		return mix(mix(hash, uint64(v.Wides[row].Hi)), v.Wides[row].Lo)
	case vector.Strings:
		return mix(hash, xxh3.HashString(v.Strings[row]))
	case vector.Spans:
		for element := v.Spans[row].Start; element < v.Spans[row].End; element++ {
			hash = stirValue(hash, v.Children[0], int(element))
		}
		return mix(hash, uint64(v.Spans[row].End-v.Spans[row].Start))
	default:
		for _, field := range v.Children {
			hash = stirValue(hash, field, row)
		}
		return hash
	}
}

// mix is part of the journal's format.
func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word^0x6a09e667f3bcc909, 0x9e3779b97f4a7c15)
	return high ^ low
}
