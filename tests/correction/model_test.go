package correction

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Event times count seconds from an origin that is a boundary of every window.
const (
	origin    = 1577836800
	farFuture = 200 * 365 * 24 * 3600
)

func timestamp(second int) string {
	return time.Unix(int64(origin+second), 0).UTC().Format(time.DateTime)
}

// An event is one input row.
type event struct {
	id, file, second int
	k, g             string
	v, w             int // w is no number if it is negative
	// clock is its file's, with this row. Offset is where its line starts.
	clock, offset int
	blanks        int // the empty lines before it
	// rates counts the changes of the lookup before it was first read.
	rates int
}

func (e *event) line() string {
	w := fmt.Sprint(e.w)
	if e.w < 0 {
		w = `"none"`
	}
	return fmt.Sprintf(`{"id":%d,"origin":%d,"ts":%q,"k":%q,"g":%q,"v":%d,"w":%s}`+"\n", e.id, e.file, timestamp(e.second), e.k, e.g, e.v, w)
}

func (e *event) text() string { return strings.Repeat("\n", e.blanks) + e.line() }

// An input is the rows of each file. If there is a join, the last file is its other side.
type input struct {
	files    [][]*event
	answered bool
	count    int
}

func (in *input) isAnswers(file int) bool { return in.answered && file == len(in.files)-1 }

func (in *input) name(file int) string {
	if in.isAnswers(file) {
		return "answers/0.jsonl"
	}
	return fmt.Sprintf("events/%d.jsonl", file)
}

// add makes a file's next row. A stray is from the future, and moves no clock.
func (in *input) add(random *rand.Rand, file int, stray bool) *event {
	in.count++
	e := &event{id: in.count, file: file, k: choose(random, "a", "b", "c"), g: choose(random, "a", "x"), v: random.IntN(10), w: random.IntN(20) - 1, clock: 100}
	if rows := in.files[file]; len(rows) > 0 {
		last := rows[len(rows)-1]
		e.clock, e.offset = last.clock, last.offset+len(last.line())
	}
	if random.IntN(6) == 0 {
		e.blanks = 1 + random.IntN(2)
		e.offset += e.blanks
	}
	if e.second = e.clock + choose(random, 0, 1, 1, 2, 3, 5, 9, -1, -2, -4, -11, -25); stray {
		e.second = farFuture + file
	} else if len(in.files[file]) == 0 || e.second > e.clock {
		e.clock = e.second
	}
	in.files[file] = append(in.files[file], e)
	return e
}

// A moment is how many rows of each file have been read.
type moment []int

func (in *input) now() (m moment) {
	for _, rows := range in.files {
		m = append(m, len(rows))
	}
	return m
}

// rate is the lookup after so many changes. It lacks one name now and then.
func rate(name string, changes int) (value int, present bool) {
	return int(name[0]-'a') + 1 + 10*changes, name != "c" || changes%2 == 1
}

// A version is a pipeline that was installed.
type version struct {
	pipeline
	number int
	// rates is the earliest lookup that it uses.
	rates int
	// partial says that it was made with --since.
	partial bool
	// whole is each sink's result, and left what a sink held when it was swapped away from this version.
	whole, left map[string][]*share
}

// A result is one output row. It is final at a second, or comes from one event.
type result struct {
	record
	final int
	from  *event
	owner *version
}

func floor(second, size int) int   { return second - (second%size+size)%size }
func ceiling(second, size int) int { return floor(second+size-1, size) }

// grid is the distance between the times at which the query can be cut.
func (q query) grid() int {
	if q.kind == windows {
		return q.size
	}
	return 1
}

// closed returns the last second whose results are final at a moment.
func (v *version) closed(in *input, q query, m moment) int {
	clock := math.MaxInt
	for file, rows := range in.files {
		if q.joins() || !in.isAnswers(file) {
			clock = min(clock, rows[m[file]-1].clock)
		}
	}
	if q.joins() {
		return clock - v.delay - 1
	}
	return floor(clock-v.delay, q.size)
}

func (v *version) isLate(q query, e *event) bool {
	watermark := e.clock - v.delay
	return q.joins() && e.second < watermark || q.kind == windows && floor(e.second, q.size)+q.size <= watermark
}

// takes reports whether an event is readable, and passes a query's filter and lookup.
func (v *version) takes(q query, e *event) bool {
	_, listed := rate(e.k, max(e.rates, v.rates))
	return e.v >= q.least && (listed || !q.lookup) && (e.w >= 0 || !v.readsIgnoredField())
}

// setsAside says whether a row must be listed as late or bad, and whether it may: one that a filter drops need not be judged.
func (v *version) setsAside(e *event, isAnswer bool) (must, may bool) {
	if !isAnswer && e.w < 0 && v.readsIgnoredField() {
		return true, true
	}
	for _, q := range v.sinks {
		if q.kind == unmodelled {
			may = may || e.second < e.clock-v.delay
		} else if v.isLate(q, e) && (!isAnswer || q.joins()) {
			must, may = must || isAnswer || v.takes(q, e), true
		}
	}
	return must, may
}

// compute returns a sink's rows over all of the input, in order.
func (v *version) compute(in *input, q query) (results []result) {
	var events, answers []*event
	for file, rows := range in.files {
		for _, e := range rows {
			switch {
			case v.isLate(q, e):
			case in.isAnswers(file):
				answers = append(answers, e)
			case v.takes(q, e):
				events = append(events, e)
			}
		}
	}
	emit := func(final int, from *event, pairs ...any) {
		r := record{}
		for pair := range slices.Chunk(pairs, 2) {
			r[fmt.Sprint(pair[0])] = fmt.Sprint(pair[1])
		}
		if q.extra {
			r["extra"] = "7"
		}
		results = append(results, result{r, final, from, v})
	}
	switch q.kind {
	case rowByRow:
		for _, e := range events {
			emit(0, e, "id", e.id, "origin", e.file, "label", q.label(e), "amount", v.amount(q, e))
		}
	case windows:
		v.aggregate(q, events, emit)
	default:
		v.join(q, events, answers, emit)
	}
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(a.final, b.final) })
	return results
}

type emitter func(final int, from *event, pairs ...any)

func (q query) label(e *event) string {
	if q.group == "g" {
		return e.g
	}
	return e.k
}

func (v *version) amount(q query, e *event) int {
	amount := e.v
	if q.field == "w" {
		amount = e.w
	}
	if q.lookup {
		factor, _ := rate(e.k, max(e.rates, v.rates))
		amount *= factor
	}
	return amount * q.factor
}

func (v *version) aggregate(q query, events []*event, emit emitter) {
	type group struct {
		start int
		label string
	}
	totals := map[group][3]int{}
	for _, e := range events {
		g := group{floor(e.second, q.size), q.label(e)}
		totals[g] = [3]int{totals[g][0] + 1, totals[g][1] + e.id, totals[g][2] + v.amount(q, e)}
	}
	for g, total := range totals {
		emit(g.start+q.size, nil, "window_start", timestamp(g.start), "label", g.label, "n", total[0], "ids", total[1], "amount", total[2])
	}
}

func (v *version) join(q query, events, answers []*event, emit emitter) {
	matched := map[*event]bool{}
	for _, e := range events {
		for _, a := range answers {
			if q.label(e) == q.label(a) && a.second >= e.second && a.second <= e.second+q.size {
				matched[e], matched[a] = true, true
				emit(a.second, nil, "id", e.id, "partner", a.id, "amount", v.amount(q, e))
			}
		}
		if !matched[e] && q.kind != innerJoin {
			emit(e.second+q.size, nil, "id", e.id, "amount", v.amount(q, e))
		}
	}
	for _, a := range answers {
		if !matched[a] && q.kind == fullJoin {
			emit(a.second, nil, "partner", a.id)
		}
	}
}

// A share says who owns a sink's rows: one version has those after a cut, and
// the rest are as an earlier share says. With no earlier one, it has them all.
type share struct {
	owner   *version
	earlier *share
	// The cut is after a second or, for row-by-row results, after so many rows of each file.
	second int
	rows   moment
}

func (s *share) isAfter(in *input, r result) bool {
	if r.from == nil {
		return r.final > s.second
	}
	return slices.Index(in.files[r.from.file], r.from) >= s.rows[r.from.file]
}

func (s *share) results(in *input, computed func(*version) []result) []result {
	own := slices.Clone(computed(s.owner))
	if s.earlier == nil {
		return own
	}
	return append(slices.DeleteFunc(s.earlier.results(in, computed), func(r result) bool { return s.isAfter(in, r) }),
		slices.DeleteFunc(own, func(r result) bool { return !s.isAfter(in, r) })...)
}

func (s *share) String() string {
	switch {
	case s.earlier == nil:
		return fmt.Sprint("v", s.owner.number)
	case s.rows != nil:
		return fmt.Sprintf("%v to rows %v, v%d", s.earlier, s.rows, s.owner.number)
	default:
		return fmt.Sprintf("%v to %s, v%d", s.earlier, timestamp(s.second), s.owner.number)
	}
}
