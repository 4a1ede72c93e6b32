package correction

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/store"
)

// A ledger works out what each sink must hold. From the state folder it takes only
// which decisions were made, since a crash hides that, and where a replay was cut, which it checks.
type ledger struct {
	*site
	input
	outside  *outside            // nil if the pipeline can reach only files
	written  map[string]pipeline // by SQL
	versions []*version
	live     *version
	entered  int // events of the audit trail
	rates    int // changes of the lookup
	accounts map[string]*account
	// unfinished says that a switch may not have been carried out yet.
	unfinished bool
	// caughtUp is when it was last false. A version that had not reached its cut by then may still be handing over.
	caughtUp moment
}

// An account is what is known of one sink.
type account struct {
	// shares has each way in which its rows may be owned. There are several where
	// a cut depends on timing, or on what an earlier handover promised.
	shares []*share
	// sent is likewise for the rows of an effect that were live. Its shares are what it should have been sent.
	sent []*share
	// promises is the seconds up to which results may have been published or promised.
	promises []int
	restated bool
	// narrowed says that kept rows have been written without the extra column. Only rows that are computed anew get it back.
	narrowed bool
}

func (l *ledger) open(first pipeline) {
	l.live, l.accounts = l.install(first), map[string]*account{}
	for _, q := range first.sinks {
		l.accounts[q.name] = &account{shares: l.live.whole[q.name], sent: l.live.whole[q.name]}
	}
}

func (l *ledger) install(p pipeline) *version {
	v := &version{pipeline: p, number: len(l.versions) + 1, whole: map[string][]*share{}, left: map[string][]*share{}}
	for _, q := range p.sinks {
		v.whole[q.name] = []*share{{owner: v}}
	}
	l.versions = append(l.versions, v)
	return v
}

// enter takes in the decisions that are new. Each was made at one of the moments.
func (l *ledger) enter(moments []moment) {
	events := l.catalog().Events
	if len(events) < l.entered {
		l.Fatalf("%d decisions have been forgotten", l.entered-len(events))
	}
	for _, event := range events[l.entered:] {
		switch event.Act {
		case "reprocess":
			l.enterVersion(l.store().Version(event.Version), moments[0])
		case "promote", "rollback":
			next := l.versions[event.Version-1]
			for i, q := range next.sinks {
				l.enterSwitch(i, next, correct.Policy(event.Sinks[q.name].Policy), moments)
			}
			l.live, l.unfinished = next, true
		}
	}
	l.entered = len(events)
}

func (l *ledger) enterVersion(stored *store.Version, at moment) {
	definition, err := stored.Definition()
	l.check(err)
	from, err := stored.Origin()
	l.check(err)
	v := l.install(l.written[definition.SQL])
	if v.rates = l.live.rates; from.CurrentLookups {
		v.rates = l.rates
	}
	if v.partial = from.Since != ""; !v.partial {
		return
	}
	since := math.MaxInt
	if parsed, err := time.Parse(time.DateTime, from.Since); err == nil {
		since = int(parsed.Unix()) - origin
	}
	for i, q := range v.sinks {
		v.whole[q.name] = nil
		for _, earlier := range l.accounts[q.name].shares {
			s := &share{owner: v, earlier: earlier}
			if cut := from.Sinks[i].Cut; q.kind == rowByRow {
				s.rows = l.rowsBefore(cut, since, at)
			} else if s.second = int(cut.Time/1e6) - origin; s.second > since {
				l.Fatalf("sink %s is cut at %s, which is after --since", q.name, timestamp(s.second))
			} else if s.second%q.grid() != 0 || l.splitsWindow(i, earlier, s.second) {
				continue // no sink can be right with a cut through a window
			}
			v.whole[q.name] = append(v.whole[q.name], s)
		}
	}
}

// computer returns what gives any version's results for a sink, over the input so far.
func (l *ledger) computer(sink int) func(*version) []result {
	computed := map[*version][]result{}
	for _, v := range l.versions {
		computed[v] = v.compute(&l.input, v.sinks[sink])
	}
	return func(v *version) []result { return computed[v] }
}

func (l *ledger) splitsWindow(sink int, published *share, second int) bool {
	return slices.ContainsFunc(published.results(&l.input, l.computer(sink)), func(r result) bool {
		return r.final > second && r.final-r.owner.sinks[sink].grid() < second
	})
}

// rowsBefore turns a cut by offsets into counts, and checks that it leaves no row from a time on uncorrected.
func (l *ledger) rowsBefore(cut *store.Cut, since int, at moment) moment {
	rows := make(moment, len(l.input.files))
	for file, offset := range cut.Offsets {
		for _, e := range l.input.files[file] {
			if int64(e.offset) >= offset {
				break
			}
			if rows[file]++; e.second >= since && e.second < farFuture {
				l.Fatalf("row %d is at or after --since, and is not replayed", e.id)
			}
		}
		if since == math.MaxInt && rows[file] != at[file] {
			l.Fatalf("--since now cuts file %d after %d of the %d rows that were read", file, rows[file], at[file])
		}
	}
	return rows
}

func (l *ledger) enterSwitch(sink int, next *version, policy correct.Policy, moments []moment) {
	old, q := l.live.sinks[sink], next.sinks[sink]
	a, grid := l.accounts[q.name], q.grid()
	for grid%old.grid() != 0 {
		grid += q.grid()
	}
	forward := func(from []*share) (shares []*share) {
		for _, earlier := range from {
			shares = append(shares, l.handovers(sink, earlier, next, grid, moments)...)
		}
		return shares
	}
	if q.to == toEffect {
		a.sent, policy = forward(a.sent), correct.Restate
	}
	var shares []*share
	switch policy {
	case correct.Forward:
		shares = forward(a.shares)
	case correct.Restate:
		shares, a.restated = next.whole[q.name], true
	default:
		shares, l.live.left[q.name] = next.whole[q.name], a.shares
	}
	if policy != correct.Forward && !q.extra && slices.ContainsFunc(shares, func(s *share) bool { return s.earlier != nil }) {
		a.narrowed = true
	}
	// A swap back finds the output as it was left, and so does any policy that calls a swap off.
	if policy == correct.Swap || l.unfinished {
		shares = slices.Concat(shares, next.left[q.name])
	}
	for _, m := range moments {
		a.promises = append(a.promises, l.live.closed(&l.input, old, m))
	}
	for _, second := range a.promises {
		a.promises = append(a.promises, ceiling(second, q.grid()), ceiling(second, grid))
	}
	a.shares, a.promises = shares, slices.Compact(slices.Sorted(slices.Values(a.promises)))
}

// handovers returns the cuts at which a sink can go forward. At its first switch, and at a known moment, there is one.
func (l *ledger) handovers(sink int, earlier *share, next *version, grid int, moments []moment) (shares []*share) {
	old := l.live.sinks[sink]
	var seconds []int
	for _, m := range moments {
		if old.kind == rowByRow {
			shares = append(shares, &share{owner: next, earlier: earlier, rows: m})
			continue
		}
		least := earlier.second
		for _, whole := range next.whole[old.name] {
			least = max(least, whole.second)
		}
		// A version that was still waiting for its turn has published nothing.
		if before := earlier.earlier; before != nil && (l.unfinished || before.owner.closed(&l.input, before.owner.sinks[sink], l.caughtUp) < earlier.second) {
			seconds = append(seconds, ceiling(least, grid))
		}
		least = max(least, l.live.closed(&l.input, old, m))
		for _, promised := range append([]int{least}, l.accounts[old.name].promises...) {
			seconds = append(seconds, ceiling(max(least, promised), grid))
		}
	}
	for _, second := range slices.Compact(slices.Sorted(slices.Values(seconds))) {
		shares = append(shares, &share{owner: next, earlier: earlier, second: second})
	}
	return shares
}

// audit requires of a sink, once the input has ended, no lost, doubled or stale row.
func (l *ledger) audit(sink int) {
	q := l.live.sinks[sink]
	a, messages := l.accounts[q.name], l.received(q)
	got, err := fold(messages, q.keyColumns(), q.key == recurring)
	if err != nil {
		l.Fatalf("sink %s: %v", q.name, err)
	}
	if i := slices.IndexFunc(messages, isNeedless); i >= 0 {
		l.Fatalf("sink %s: message %d restates a row that has not changed: %v", q.name, i, messages[i])
	}
	columns := resultColumns()
	if !a.restated {
		if got = messages; q.marks {
			columns = append(columns, "reprise_version")
		}
	}
	computed := l.computer(sink)
	l.requireOneOf(q, a.shares, func(s *share) []string {
		want := s.results(&l.input, computed)
		if a.restated && q.key == recurring {
			last := map[string]result{}
			for _, r := range want {
				last[r.pick(q.keyColumns()...)] = r
			}
			want = slices.Collect(maps.Values(last))
		}
		return compare(got, want, columns, a.narrowed && s.earlier != nil)
	})
}

func resultColumns() []string {
	return []string{"window_start", "label", "n", "ids", "id", "origin", "partner", "amount"}
}

func (l *ledger) received(q query) []record {
	switch q.to {
	case toStore:
		return l.outside.stored
	case toEffect:
		messages, err := l.outside.acted()
		l.check(err)
		return messages
	default:
		return l.messages(q.name)
	}
}

// requireOneOf requires that there is a way to own a sink's rows in which it has no fault.
func (l *ledger) requireOneOf(q query, shares []*share, faultsOf func(*share) []string) {
	nearest := "no cut is a boundary in both versions"
	for i, s := range shares {
		faults := faultsOf(s)
		if len(faults) == 0 {
			return
		}
		if told := fmt.Sprintf("as %v:\n%s", s, strings.Join(faults, "\n")); i == 0 || len(told) < len(nearest) {
			nearest = told
		}
	}
	l.Fatalf("sink %s is wrong in each of %d ways to own its rows; nearest is %.1500s", q.name, len(shares), nearest)
}

func compare(got []record, want []result, columns []string, mayLack bool) (faults []string) {
	wanted := map[string]result{}
	for _, r := range want {
		r.record["reprise_version"] = fmt.Sprint(r.owner.number)
		wanted[r.pick(columns...)] = r
	}
	for _, r := range got {
		id := r.pick(columns...)
		switch match, present := wanted[id]; {
		case !present:
			faults = append(faults, "stale or doubled: "+id)
		case r["extra"] != match.record["extra"] && (r["extra"] != "" || !mayLack):
			faults = append(faults, "wrong columns: "+id)
		}
		delete(wanted, id)
	}
	for id := range wanted {
		faults = append(faults, "lost: "+id)
	}
	slices.Sort(faults)
	return faults
}
