//go:build servers

package endurance

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/tests/servers"
)

// query returns rows of BIGINTs, on a connection of its own, since the server may have been killed.
func (s *shop) query(sql string) [][]int64 {
	connection, err := pgx.Connect(s.Context(), os.Getenv("POSTGRES_URL"))
	s.Check(err)
	defer connection.Close(s.Context()) //nolint:errcheck // it only read
	rows, _ := connection.Query(s.Context(), "SELECT ARRAY"+sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[[]int64])
	s.Check(err)
	return values
}

func (s *shop) table(name string) map[int64]row {
	rows, stored := map[int64]row{}, s.query("[id, n, amount] FROM "+name)
	for _, values := range stored {
		rows[values[0]] = row{values[1], values[2]}
	}
	if len(rows) != len(stored) {
		s.Errorf("table %s has %d rows twice", name, len(stored)-len(rows))
	}
	return rows
}

// topic returns what a consumer is left with. Each record must start from the row that the consumer has.
func (s *shop) topic(name string) map[int64]row {
	rows, faults := map[int64]row{}, 0
	for _, record := range servers.ReadCommitted(s, name) {
		var before, after struct {
			ID int64
			row
		}
		for _, header := range record.Headers {
			if header.Key == "reprise-previous" {
				s.Check(json.Unmarshal(header.Value, &before))
			}
		}
		if after.ID = before.ID; record.Value != nil {
			s.Check(json.Unmarshal(record.Value, &after))
		}
		if rows[after.ID] != before.row {
			if faults++; faults <= 3 {
				s.Errorf("topic %s has %v for id %d, and then goes from %v to %v", name, rows[after.ID], after.ID, before.row, after.row)
			}
		}
		if rows[after.ID] = after.row; record.Value == nil {
			delete(rows, after.ID)
		}
	}
	return rows
}

// swappedTopics is topic for a consumer that moves to each new one. That lacks only results past the horizon.
func (s *shop) swappedTopics(names []string) map[int64]row {
	rows := map[int64]row{}
	for _, name := range names {
		newer := s.topic(name)
		first := slices.Min(slices.Collect(maps.Keys(newer)))
		maps.DeleteFunc(rows, func(id int64, _ row) bool { return id >= first })
		maps.Copy(rows, newer)
	}
	return rows
}

// payouts returns what the receiver has acted on. A repeat must have the key and the values of the first request.
func (s *shop) payouts() map[int64]row {
	rows, keys, faults := map[int64]row{}, map[int64]string{}, 0
	for _, request := range s.Requests() {
		id, values := int64(request.Data.ID), row{int64(request.Data.N), int64(request.Data.Amount)}
		if key, repeated := keys[id]; request.Mode != "live" || repeated && (key != request.Key || rows[id] != values) {
			if faults++; faults <= 3 {
				s.Errorf("after %v under the key %q, the receiver got %+v", rows[id], key, request)
			}
		}
		rows[id], keys[id] = values, request.Key
	}
	if acted := len(s.Acted()); acted != len(rows) {
		s.Errorf("%d payouts have %d keys", len(rows), acted)
	}
	s.Logf("payout: %d requests were repeats", len(s.Requests())-len(rows))
	return rows
}

func (s *shop) compareWithModel() {
	m := newModel(s.producer.orders.Load())
	compare(s.T, "revenue_table", s.table("revenue"), m.revenue, s.results)
	compare(s.T, "paid_table", s.table("paid"), m.paid, s.results)
	compare(s.T, "balances_table", s.table("balances"), m.balances, handovers{{edition: s.live}})
	compare(s.T, "revenue_topic", s.swappedTopics(s.revenueTopics), m.revenue, s.results)
	compare(s.T, "paid_topic", s.topic(s.Variables["PAID"]), m.paid, s.results)
	compare(s.T, "payout", s.payouts(), m.revenue, s.effects)
	if !maps.Equal(s.setAside, m.setAside) {
		s.Errorf("rejected has listed %d rows, which are not the %d late and bad ones", len(s.setAside), len(m.setAside))
	}
	s.Logf("rejected: %d rows compared", len(s.setAside))
}
