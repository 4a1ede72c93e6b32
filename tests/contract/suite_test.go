package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// A place is somewhere empty that a sink can write to.
type place struct {
	// sink returns what a new process would have.
	sink func() connector.Sink
	// read returns the rows that a reader sees, in any order.
	read func() []Row
}

// An adapter is a kind of sink, and how much of the contract binds it.
type adapter struct {
	// place makes a place, whose key is the column "name" if keyed.
	place  func(t *testing.T, keyed bool) place
	marked bool
	owned  bool // it knows who wrote it
	swaps  bool // it is a Swapper and a Vetter
	// transactional sinks store proofs, fence, upsert, and refuse unacceptable.
	transactional bool
	unacceptable  Row
}

type trial struct {
	*testing.T
	adapter
	at place
}

// A writer is an open sink, and its cursor.
type writer struct {
	trial
	sink    connector.Sink
	cursor  connector.Cursor
	version int
}

func (a adapter) run(t *testing.T) {
	for _, c := range []struct {
		name           string
		applies, keyed bool
		test           func(trial)
	}{
		{"resume", true, false, resumes},
		{"no rows", true, false, takesNoRows},
		{"reopening", true, false, reopens},
		{"another owner", a.owned, false, refusesAnotherOwner},
		{"one writer", a.owned && !a.transactional, false, admitsOneWriter},
		{"crash", a.transactional, false, survivesACrash},
		{"set aside", a.transactional, false, passesARowSetAside},
		{"fencing", a.transactional, false, fences},
		{"replaced while closed", a.transactional, false, noticesASuccessor},
		{"upserts and deletes", a.transactional, true, upserts},
		{"swap and rollback", a.swaps, false, swapsAndRollsBack},
		{"inherit and drop", a.swaps, false, inheritsAndDrops},
		{"unacceptable", a.transactional, false, refusesARow},
	} {
		if c.applies {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.test(trial{t, a, a.place(t, c.keyed)})
			})
		}
	}
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) start(want connector.Cursor) *writer {
	t.Helper()
	return t.startVersion(1, want)
}

func (t trial) startVersion(version int, want connector.Cursor) *writer {
	t.Helper()
	w := &writer{t, t.at.sink(), want, version}
	w.open()
	return w
}

func (w *writer) open() {
	w.Helper()
	got, err := OpenVersion(w, w.sink, "owner", w.version)
	w.must(err)
	if !w.transactional && got.Proof == 0 {
		got.Proof = w.cursor.Proof
	}
	if got != w.cursor {
		w.Fatalf("the cursor is %+v, want %+v", got, w.cursor)
	}
}

// try writes one batch for each group of rows.
func (w *writer) try(groups ...[]Row) error {
	after := w.cursor
	var batches []*vector.Batch
	for _, rows := range groups {
		batches, after.Rows = append(batches, Batch(w.marked, rows...)), after.Rows+int64(len(rows))
	}
	after.Proof = math.MaxUint64 - uint64(after.Rows) // too large for a float or a signed integer
	if err := w.sink.Write(w.Context(), batches, after); err != nil {
		return err
	}
	w.cursor = after
	return w.sink.Commit(w.Context())
}

func (t trial) holds(want ...Row) {
	t.Helper()
	Eventually(t, func() error {
		got := t.at.read()
		slices.SortFunc(got, func(a, b Row) int { return cmp.Compare(a.N, b.N) })
		if !slices.Equal(got, want) {
			return fmt.Errorf("readers see %v, want %v", got, want)
		}
		return nil
	})
}

func (t trial) refuses(sink connector.Sink, owner string) {
	t.Helper()
	if _, err := Open(t, sink, owner); err == nil || diag.ClassOf(err) != diag.Refused {
		t.Fatalf("got %v, want a refusal", err)
	}
}

func resumes(t trial) {
	first := t.start(connector.Cursor{})
	t.must(first.try(Numbered(0, 3), Numbered(3, 700)))
	t.must(first.try(Numbered(700, 701)))
	t.holds(Numbered(0, 701)...)
	t.must(first.sink.Close())
	t.must(t.start(first.cursor).try(Numbered(701, 705)))
	t.holds(Numbered(0, 705)...)
}

func takesNoRows(t trial) {
	w := t.start(connector.Cursor{})
	t.must(w.sink.Write(t.Context(), nil, connector.Cursor{}))
	t.must(w.sink.Commit(t.Context()))
	t.must(w.sink.Close())
	t.start(connector.Cursor{})
	t.holds()
}

func reopens(t trial) {
	w := t.start(connector.Cursor{})
	for n := range int64(3) {
		t.must(w.sink.Close())
		w.open()
		t.must(w.try(Numbered(n, n+1)))
	}
	t.holds(Numbered(0, 3)...)
}

func refusesAnotherOwner(t trial) {
	w := t.start(connector.Cursor{})
	t.must(w.try(Numbered(0, 2)))
	t.refuses(t.at.sink(), "stranger")
	t.must(w.try(Numbered(2, 4))) // it was not fenced
	t.must(w.sink.Close())
	t.refuses(t.at.sink(), "stranger")
	t.start(w.cursor)
	t.holds(Numbered(0, 4)...)
}

func admitsOneWriter(t trial) {
	w := t.start(connector.Cursor{})
	t.refuses(t.at.sink(), "owner")
	t.must(w.try(Numbered(0, 2)))
	t.holds(Numbered(0, 2)...)
}

func survivesACrash(t trial) {
	w, after := t.start(connector.Cursor{}), connector.Cursor{Rows: 2, Proof: 7}
	t.must(w.sink.Write(t.Context(), []*vector.Batch{Batch(t.marked, Numbered(0, 2)...)}, after))
	t.must(t.start(after).try(Numbered(2, 3)))
	t.holds(Numbered(0, 3)...)
}

func passesARowSetAside(t trial) {
	w, after := t.start(connector.Cursor{}), connector.Cursor{Rows: 1, Proof: 7}
	t.must(w.sink.Write(t.Context(), nil, after))
	t.must(w.sink.Close())
	t.must(t.start(after).try(Numbered(1, 2)))
	t.holds(Numbered(1, 2)...)
}

func fences(t trial) {
	zombie := t.start(connector.Cursor{})
	t.must(zombie.try(Numbered(0, 2)))
	// The successor has written nothing yet, so the cursors are equal.
	successor := t.start(zombie.cursor)
	err := zombie.try(Numbered(100, 102))
	if _, passing := errors.AsType[*connector.Unavailable](err); err == nil || !passing && diag.ClassOf(err) != diag.Refused {
		t.Fatalf("the replaced writer got %v", err)
	}
	t.must(zombie.sink.Close())
	t.refuses(zombie.sink, "owner")
	t.must(successor.try(Numbered(2, 4)))
	t.holds(Numbered(0, 4)...)
}

func noticesASuccessor(t trial) {
	first := t.start(connector.Cursor{})
	t.must(first.sink.Close())
	successor := t.start(first.cursor)
	t.refuses(first.sink, "owner")
	t.refuses(first.sink, "owner")
	t.must(successor.try(Numbered(0, 2)))
	t.holds(Numbered(0, 2)...)
}

func upserts(t trial) {
	w := t.start(connector.Cursor{})
	t.must(w.try([]Row{{"a", 1, false}, {"b", 2, false}, {"a", 3, false}, {"", 4, false}, {"c", 5, false}}))
	t.holds(Row{"b", 2, false}, Row{"a", 3, false}, Row{"", 4, false}, Row{"c", 5, false})
	t.must(w.try(
		[]Row{{"b", 2, true}, {"d", 6, false}, {"a", 3, true}},
		[]Row{{"a", 7, false}, {"d", 6, true}, {"never there", 0, true}, {"", 4, true}}))
	t.holds(Row{"c", 5, false}, Row{"a", 7, false})
}

func refusesARow(t trial) {
	w := t.start(connector.Cursor{})
	t.must(w.try(Numbered(0, 2)))
	for _, groups := range [][][]Row{{Numbered(2, 20), {t.unacceptable}, Numbered(20, 30)}, {{t.unacceptable}}} {
		err := w.try(groups...)
		if _, refused := errors.AsType[*connector.Unacceptable](err); !refused {
			t.Fatalf("got %v, want an unacceptable row", err)
		}
	}
	t.must(w.try(Numbered(2, 30)))
	t.must(w.sink.Close())
	t.start(w.cursor)
	t.holds(Numbered(0, 30)...)
}
