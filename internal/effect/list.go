package effect

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// A Kind is where an entry stands.
type Kind string

// The kinds.
const (
	Due       Kind = "due"       // queued for delivery
	Held      Kind = "held"      // not sent, and waiting for a decision
	Parked    Kind = "parked"    // rejected by the receiver
	Missed    Kind = "missed"    // should have been sent
	Changed   Kind = "changed"   // sent with other values
	Wrong     Kind = "wrong"     // should not have been sent
	Same      Kind = "same"      // due or delivered as it should be, and recorded before [Selection.Reviewed]
	Delivered Kind = "delivered" // accepted by the receiver
	Discarded Kind = "discarded" // given up by a decision
)

// An Entry is what the ledger knows of one idempotency key.
type Entry struct {
	Effect string `json:"effect"`
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	// Reason is why it is held, the response that parked it, or that what it corrects is still due.
	Reason string `json:"reason,omitempty"`
	// Action is what a release would do: "send", "amend", "retract" or "".
	Action string `json:"action,omitempty"`
	// Version and Time are those of the row that it was last given.
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Data is what it should be, and Previous what was sent, if that differs.
	Data     json.RawMessage `json:"data,omitempty"`
	Previous json.RawMessage `json:"previous,omitempty"`
	// Group is equal for related entries: a JSON object of the key's columns that
	// are not dates or times, or "" if there are none.
	Group string `json:"group"`
}

// A Selection picks entries of one effect.
type Selection struct {
	Effect string
	// Kinds is empty, and ID is "", for any.
	Kinds []Kind
	ID    string
	// Reviewed is a cursor's Rows. It parts [Same] from [Due] and [Delivered].
	Reviewed int64
	// Before, if not 0, leaves out entries that have changed since that cursor.
	Before int64
	// Where, if not nil, is given each entry's Data, or Previous if there is none.
	Where func(rows []json.RawMessage) ([]bool, error)
}

func (s *Selection) wants(kind Kind) bool { return len(s.Kinds) == 0 || slices.Contains(s.Kinds, kind) }

// List returns up to limit entries, related ones together: by the key's columns
// that are not dates or times, and then by the others. After is nil, or the next
// of an earlier call. Next is nil at the end.
func (l *Ledger) List(ctx context.Context, s Selection, after []byte, limit int) (entries []Entry, next []byte, err error) {
	limit = max(limit, 1)
	err = l.use(ctx, s.Effect, func(b *book) error {
		var last *entry
		_, err := l.scan(ctx, b, s, after, func(found []match) (bool, error) {
			for _, m := range found {
				if len(entries) == limit {
					next = append([]byte(last.place[1:]), last.id[:]...)
					return false, nil
				}
				entries, last = append(entries, m.public(b)), m.entry
			}
			return true, nil
		})
		return err
	})
	return entries, next, err
}

// Count counts entries. With the cursor as [Selection.Before], a decision leaves
// out those that later rows add or change.
func (l *Ledger) Count(ctx context.Context, s Selection) (counts map[Kind]int64, cursor int64, err error) {
	counts = map[Kind]int64{}
	err = l.use(ctx, s.Effect, func(b *book) (err error) {
		cursor, err = l.scan(ctx, b, s, nil, func(found []match) (bool, error) {
			for _, m := range found {
				counts[m.kind]++
			}
			return true, nil
		})
		return err
	})
	return counts, cursor, err
}

// A match is an entry that a scan found.
type match struct {
	*entry
	kind Kind
	due  bool
}

// previous returns the row that was sent, if it is not the one that should be.
func (e *entry) previous() string {
	switch {
	case e.should == "" && e.sent == "":
		return e.retracted
	case sameRows(e.should, e.sent):
		return ""
	}
	return e.sent
}

func (m match) public(b *book) Entry {
	e := Entry{
		Effect: b.name, ID: m.id.String(), Kind: m.kind, Reason: m.reason, Version: m.version, Time: time.UnixMicro(m.computed).UTC(),
		Data: rawRow(m.should), Previous: rawRow(m.previous()), Group: groupOf(m.row(), b.header.Load().group),
	}
	if m.due && (m.kind == Changed || m.kind == Wrong) {
		e.Reason = "its earlier row has yet to be delivered, and is still due"
	}
	if m.kind != Discarded {
		e.Action = m.action().String()
	}
	return e
}

// row returns a row to know the entry by.
func (e *entry) row() string { return cmp.Or(e.should, e.sent, e.retracted) }

// groupOf picks fields from a row, by names that are each followed by a zero.
func groupOf(row, names string) string {
	var fields map[string]json.RawMessage
	if names == "" || json.Unmarshal([]byte(row), &fields) != nil {
		return ""
	}
	var members []string
	for name := range strings.SplitSeq(names[:len(names)-1], "\x00") {
		quoted, _ := json.Marshal(name) // any string can be marshalled
		members = append(members, string(quoted)+":"+cmp.Or(string(fields[name]), "null"))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func rawRow(row string) json.RawMessage {
	if row == "" {
		return nil
	}
	return json.RawMessage(row)
}
