package effect

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/vector"
)

// Receivers store these ids. If this fails, change the code and not the test.
func TestIDsAreFrozen(t *testing.T) {
	r := row{merchant: "a", day: 20000, amount: 1, identity: "0123456789abcdef0123456789abcdef"}
	keyed, identified, got := newFixture(t, payouts()), newFixture(t, byMerchant()), &receiver{}
	identified.write(r)
	identified.drain(Dispatching{Receiver: got})
	keyed.write(r)
	r.amount++
	for _, change := range []connector.Change{connector.Changed, connector.Removed, connector.Added} {
		keyed.restate(change, r)
		keyed.release(true)
	}
	keyed.drain(Dispatching{Receiver: got})
	var ids []string
	for _, d := range got.accepted {
		ids = append(ids, d.Action+" "+d.Mode+" "+d.ID)
	}
	expect(t, "ids", strings.Join(ids, "\n"), `send live msg_437d9392ee1eeab51bf20e52ac56c391
send live msg_e46f06c10add117edfe60fff542b0f82
amend restate msg_ba613feaa70daea61a84a185416dbc87
retract restate msg_dc5a72f334efa002e83d03d03232b985
send replay msg_16a79eac3a229c66c0983f6450476429`)
}

func TestRowsCompareByValue(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a":1.50,"b":[1e2]}`, `{"b":[100],"a":1.5000}`, true},
		{`{"a":null,"s":{"x":1}}`, `{"s":{"x":1,"y":null},"c":null}`, true},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
		{`{"a":1}`, `{"a":"1"}`, false},
		{`{"a":null}`, `{"a":{}}`, false},
		{`{"a":[]}`, `{"a":[null]}`, false},
		{`{"a":1}`, `{"a":1,"b":false}`, false},
		{`{}`, ``, false},
	} {
		if sameRows(c.a, c.b) != c.same || sameRows(c.b, c.a) != c.same {
			t.Errorf("%s and %s: want %v", c.a, c.b, c.same)
		}
	}
}

func TestNonFiniteRowsAreHeld(t *testing.T) {
	f := newFixture(t, byMerchant())
	f.spec.Columns[2].Type = vector.ListOf(vector.StructOf(vector.Field{Name: "x", Type: vector.Of(vector.Double)}))
	b := batchOf(time.Now(), numbered(0, 4, 4))
	lists := vector.New(f.spec.Columns[2].Type)
	lists.Resize(4)
	lists.Children[0].Resize(4)
	copy(lists.Spans, []vector.Span{{End: 1}, {End: 2}, {Start: 2, End: 3}, {Start: 3, End: 4}})
	copy(lists.Children[0].Children[0].Floats, []float64{1, math.Inf(-1), math.NaN(), math.NaN()})
	lists.Children[0].Children[0].SetNull(3)
	b.Columns[2] = lists
	must(t, f.Sink(f.spec).Write(t.Context(), []*vector.Batch{b}, f.advance(4)))
	var got []string
	for _, e := range f.list(Selection{}) {
		got = append(got, string(e.Kind)+e.Reason)
	}
	expect(t, "entries", got, []string{"due", "held" + reasonNotFinite, "held" + reasonNotFinite, "due"})
}

func TestALaterVersionHasOtherColumns(t *testing.T) {
	f := newFixture(t, payouts())
	rows := []row{{merchant: "a", amount: 1.5}, {merchant: "b", amount: 2}}
	f.write(rows...)
	before := batchOf(time.Now(), rows)
	later := Spec{Name: name, Key: []int{1, 2}, Columns: append([]vector.Field{{Name: "note", Type: vector.Of(vector.Varchar)}}, payouts().Columns...)}
	later.Columns[3].Type = vector.DecimalOf(10, 4)
	after := batchOf(time.Now(), rows)
	after.Columns = append([]*vector.Vector{vector.New(later.Columns[0].Type)}, after.Columns...)
	after.Columns[3] = vector.New(later.Columns[3].Type)
	after.Resize(2)
	after.Columns[0].SetNull(0)
	after.Columns[0].Strings[1] = "new"
	copy(after.Columns[3].Ints, []int64{15000, 20000})
	must(t, f.Sink(later).(connector.Restater).Restate(t.Context(), connector.Changes{
		Version: 2, Kinds: []connector.Change{connector.Changed, connector.Changed}, IDs: []string{"", ""},
		After: after, Before: before, Previous: f.spec.Columns, PreviousKey: f.spec.Key,
	}, f.advance(2)))
	entries := f.list(Selection{Reviewed: 2})
	expect(t, "kinds", []Kind{entries[0].Kind, entries[1].Kind}, []Kind{Same, Changed})
	expect(t, "previous", string(entries[1].Previous), rows[1].json())
	expect(t, "group", entries[1].Group, `{"merchant":"b"}`)
}

func TestADecisionCoversOnlyWhatWasShown(t *testing.T) {
	f := newFixture(t, byMerchant())
	rows := numbered(0, 3*chunkEntries, 3)
	f.restate(connector.Added, rows...)
	s := Selection{Effect: name, Where: func(rows []json.RawMessage) (keep []bool, _ error) {
		for _, row := range rows {
			keep = append(keep, strings.Contains(string(row), `"m1"`))
		}
		return keep, nil
	}}
	shown, cursor, err := f.Count(t.Context(), s)
	must(t, err)
	expect(t, "shown", shown, map[Kind]int64{Missed: chunkEntries})
	f.restate(connector.Changed, row{merchant: "m1", identity: "1", amount: -1})
	f.restate(connector.Added, row{merchant: "m1", identity: "later"})
	s.Before = cursor
	for _, want := range []map[Kind]int64{{Missed: chunkEntries - 1}, {}} {
		released, err := f.Release(t.Context(), s, false)
		must(t, err)
		expect(t, "released", released, want)
	}
	got := &receiver{}
	f.drain(Dispatching{Receiver: got, Concurrency: 4})
	for i, d := range got.accepted {
		expect(t, "delivery", string(d.Data), rows[4+3*i].json())
	}
	expect(t, "counts", f.counts(), Counts{Delivered: chunkEntries - 1, Missed: 2*chunkEntries + 2})
}

func TestPruneKeepsWhatMatters(t *testing.T) {
	f := newFixture(t, payouts())
	f.write(row{merchant: "delivered"}, row{merchant: "wrong"}, row{merchant: "restated"})
	f.drain(Dispatching{Receiver: &receiver{}})
	f.restate(connector.Added, row{merchant: "discarded"})
	_, err := f.Discard(t.Context(), Selection{Effect: name})
	must(t, err)
	f.write(row{merchant: "due"}, row{merchant: "held", mode: "backfill"})
	f.restate(connector.Removed, row{merchant: "wrong"})
	cursor := f.rows
	f.restate(connector.Changed, row{merchant: "restated", amount: 1}, row{merchant: "restated"})
	counts := f.counts()
	must(t, f.Prune(t.Context(), name, cursor))
	var left []string
	for _, e := range f.list(Selection{}) {
		left = append(left, strings.Split(e.Group, `"`)[3])
	}
	expect(t, "left", left, []string{"due", "held", "restated", "wrong"})
	counts.Discarded = 0
	expect(t, "counts", f.counts(), counts)
}

func TestCountsAreSavedForOtherProcesses(t *testing.T) {
	files := disktest.New()
	read := func() map[string]Counts {
		counts, err := ReadCounts(files, "/effects")
		must(t, err)
		return counts
	}
	expect(t, "before", read(), map[string]Counts{})
	f := openFixture(t, files, "/effects", payouts())
	f.write(row{merchant: "a"})
	harness.Await(t, "the counts to be saved", func() bool { return read()[name].Due == 1 })
	must(t, f.SetPaused(name, true))
	must(t, f.Close())
	want := map[string]Counts{name: {Due: 1, Paused: true}}
	expect(t, "closed", read(), want)
	if f.tryWrite(row{}) == nil {
		t.Error("a closed ledger took a row")
	}
	must(t, files.WriteFile("/effects/counts", []byte("damage")))
	must(t, openFixture(t, files, "/effects", payouts()).Close())
	expect(t, "mended", read(), want)
}

func TestASmallLedgerFreesWhatItForgets(t *testing.T) {
	const days, merchants = 16, 2000
	files, rows := disktest.New(), make([]row, merchants)
	f := openFixture(t, files, "/effects", payouts())
	var peaks [2]int64
	for day := range days {
		for i := range rows {
			rows[i] = row{merchant: fmt.Sprint("m", i), day: int64(day), mode: "backfill"}
		}
		cursor := f.rows
		f.write(rows...)
		_, err := f.Discard(t.Context(), Selection{Effect: name})
		must(t, errors.Join(err, f.Prune(t.Context(), name, cursor)))
		m := f.db.Metrics()
		peaks[2*day/days] = max(peaks[2*day/days], int64(m.WAL.Size)+m.Total().TablesSize)
	}
	if peaks[1] > peaks[0]*5/4 {
		t.Errorf("the ledger has grown from %d bytes to %d", peaks[0], peaks[1])
	}
}
