//go:build servers

package endurance

import (
	"slices"
	"testing"
)

const (
	window = 30 * minute
	band   = 5 * minute
)

// Every result has an id and these values. The zero row stands for none.
type row struct{ N, Amount int64 }

// An expectation is one id of a result: its event time, and its row in each edition of the SQL.
type expectation struct {
	time int64
	in   func(edition int64) row
}

// A model is the results that the first orders give, worked out without Reprise.
type model struct {
	revenue, paid, balances map[int64]expectation
	setAside                map[string]bool
}

func newModel(orders int64) model {
	m := model{map[int64]expectation{}, map[int64]expectation{}, map[int64]expectation{}, map[string]bool{}}
	windows, balances := map[int64]row{}, map[int64]row{}
	add := func(totals map[int64]row, id int64, o order) {
		totals[id] = row{totals[id].N + 1, totals[id].Amount + o.amount}
	}
	for id := range orders {
		o := orderOf(id)
		if !o.bad {
			add(balances, o.account, o) // no row is late for a changelog
		}
		if o.late || o.bad {
			m.setAside[o.record()] = true
			continue
		}
		if add(windows, o.time/window*merchants+o.merchant, o); id%7 != 0 {
			continue
		}
		var payments int64
		if id+paymentFollowBy < orders && o.paidAt >= o.time && o.paidAt <= o.time+band {
			payments = 1
		}
		m.paid[id] = expectation{o.time, func(edition int64) row {
			return unless(id%10 == edition%10, row{payments, o.amount + edition})
		}}
	}
	for id, total := range windows {
		m.revenue[id] = expectation{id / merchants * window, func(edition int64) row {
			return unless(id%merchants == edition%merchants, row{total.N, total.Amount + total.N*edition})
		}}
	}
	for id, total := range balances {
		m.balances[id] = expectation{0, func(edition int64) row { return row{total.N, total.Amount + edition} }}
	}
	return m
}

func unless(filtered bool, r row) row {
	if filtered {
		return row{}
	}
	return r
}

// A handover gives an edition the results after some event time between two. Only Reprise knows which.
type handover struct{ edition, earliest, latest int64 }

// handovers is all that have been made in a sink, in order. Before them it has edition 1.
type handovers []handover

func (h handovers) allow(e expectation, got row) bool {
	for _, last := range slices.Backward(h) {
		if e.time >= last.earliest && got == e.in(last.edition) {
			return true
		} else if e.time >= last.latest {
			return false
		}
	}
	return got == e.in(1)
}

// compare requires a sink to hold each expected row, from the right edition, and no other.
func compare(t *testing.T, sink string, got map[int64]row, want map[int64]expectation, editions handovers) {
	var wrong []int64
	for id, e := range want {
		if !editions.allow(e, got[id]) {
			wrong = append(wrong, id)
		}
	}
	for id := range got {
		if _, expected := want[id]; !expected {
			t.Errorf("%s has id %d, which no input gives", sink, id)
			return
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		first, last := want[wrong[0]], want[wrong[len(wrong)-1]]
		t.Errorf("%s has %d wrong or missing rows, at times %d to %d. Id %d is %v, and in edition 1 %v. The handovers were %v",
			sink, len(wrong), first.time, last.time, wrong[0], got[wrong[0]], first.in(1), editions)
	}
	t.Logf("%s: %d rows compared", sink, len(got))
}
