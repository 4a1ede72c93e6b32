package infer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// What nests deeper than maxDepth is text, and an object with more than maxFields keys is a MAP.
const (
	maxDepth  = 30
	maxFields = 2000
)

const maxNestedFields = 100_000

// An object is a MAP too if it has had manyKeys keys, and on average holds under one in rareKeys of them.
const (
	manyKeys = 20
	rareKeys = 10
)

// A node sums up the values at one place in the records.
type node struct {
	sorts
	digits
	element *node // of its arrays

	objects int64
	members []*member
	byName  map[string]*member // in lower case
	keys    map[string]*key    // as written
	first   *key               // how the last object began
	values  *node              // of all its keys together, once it is sure to be a MAP
}

// A member is a field of a node's objects, in any letter case.
type member struct {
	node
	name         string
	count        int64
	lastObject   int64
	lastSpelling *key
	clashes      bool // one object had it in two spellings
}

// A key is one spelling of a member.
type key struct {
	*member
	quoted string
	next   *key // the one that last followed it
}

func (n *node) named(name string) *member {
	if n.byName == nil {
		n.byName, n.keys = map[string]*member{}, map[string]*key{}
	}
	folded := strings.ToLower(name)
	if n.byName[folded] == nil {
		n.byName[folded] = &member{name: name}
		n.members = append(n.members, n.byName[folded])
	}
	return n.byName[folded]
}

// merge adds what another node has seen, and may take over its parts.
func (n *node) merge(other *node) {
	n.sorts, n.objects = n.sorts|other.sorts, n.objects+other.objects
	n.digits.merge(other.digits)
	if n.element == nil {
		n.element = other.element
	} else if other.element != nil {
		n.element.merge(other.element)
	}
	if n.values != nil || other.values != nil {
		n.becomeMap().merge(other.becomeMap())
		return
	}
	for _, m := range other.members {
		own := n.named(m.name)
		own.merge(&m.node)
		own.count, own.clashes = own.count+m.count, own.clashes || m.clashes
	}
	if len(n.members) > maxFields {
		n.becomeMap()
	}
}

// becomeMap forgets which key had which values, and returns them all.
func (n *node) becomeMap() *node {
	if n.values == nil {
		n.values = new(node)
	}
	for _, m := range n.members {
		n.values.merge(&m.node)
	}
	n.members, n.byName, n.keys, n.first = nil, nil, nil, nil
	return n.values
}

// unnameable reports whether no column could stand for the member alone.
func (m *member) unnameable() bool {
	return m.clashes || m.name == "" || strings.ContainsRune(m.name, unicode.ReplacementChar)
}

// hasDataKeys reports whether the keys are values themselves, such as ids or dates.
func (n *node) hasDataKeys() bool {
	var total int64
	var all sorts
	numbered := true
	for _, m := range n.members {
		total, all, numbered = total+m.count, all|m.sorts, numbered && isIdentifier(m.name)
	}
	distinct := int64(len(n.members))
	// A STRUCT keeps each value's type where the values differ.
	alike := all&(all-1) == 0 || all&^(texts|dates|timestamps) == 0
	return numbered || slices.ContainsFunc(n.members, (*member).unnameable) || alike && distinct >= manyKeys && total*rareKeys < n.objects*distinct
}

// isIdentifier recognises numbers, dates, addresses and UUIDs.
func isIdentifier(key string) bool {
	return strings.Trim(key, "0123456789-.:/ TZ") == "" && strings.ContainsAny(key, "0123456789") ||
		len(key) >= len("0123456789abcdef") && strings.Trim(key, "0123456789abcdefABCDEF-") == ""
}

func (n *node) inferredType(money bool) vector.Type {
	switch {
	case n.sorts == arrays:
		return vector.ListOf(n.element.inferredType(money))
	case n.sorts != objects:
		return n.scalarType(n.digits, money)
	case n.hasDataKeys():
		return vector.MapOf(vector.Of(vector.Varchar), n.becomeMap().inferredType(money))
	default:
		return vector.StructOf(fieldsOf(n.members, money)...)
	}
}

func fieldsOf(members []*member, money bool) []vector.Field {
	fields := make([]vector.Field, len(members))
	for i, m := range members {
		fields[i] = vector.Field{Name: m.name, Type: m.inferredType(money)}
	}
	return fields
}

func countFields(fields []vector.Field) int {
	count := len(fields)
	for _, field := range fields {
		count += countFields(field.Type.Fields)
	}
	return count
}

// jsonLearner infers columns from JSON objects.
type jsonLearner struct {
	root      node
	malformed string // why the first such record is
	event     []byte // see [Table]
}

// JSON returns a learner of JSON.
func JSON() Learner { return new(jsonLearner) }

func (*jsonLearner) input([]byte) (format.Input, []vector.Field, error) {
	return json.NewInput(NoColumns()), NoColumns(), nil
}

func (l *jsonLearner) learn(rows *format.Rows, record func(row int) []byte) {
	l.noteEvent(len(rows.Records), record)
	bad := rows.Bad
	if len(bad) > 0 && l.malformed == "" {
		l.malformed = bad[0].Reason
	}
	for row := range rows.Records {
		if len(bad) > 0 && bad[0].Row == row {
			bad = bad[1:]
			continue
		}
		s := vector.View(record(row))
		l.root.walk(s, skipSpace(s, 0), 0)
	}
}

func (l *jsonLearner) finish(t *Table) error {
	members := slices.DeleteFunc(slices.Clone(l.root.members), func(m *member) bool {
		if m.clashes {
			t.note("keys that differ from %s only in letter case are left out: SQL cannot tell them apart", text.Quote(m.name))
			return false
		}
		if m.unnameable() {
			t.note("the key %s is left out: no column can have that name", text.Quote(m.name))
			t.Default("undeclared", "ignore")
		}
		return m.unnameable()
	})
	switch {
	case l.root.values != nil:
		return diag.New(diag.Failed, "its records have more than %d different keys", maxFields).WithHint("declare the ones that you need in a CREATE SOURCE")
	case len(members) == 0 && l.malformed != "":
		return diag.New(diag.Failed, "it has no JSON object with a key: %s", l.malformed).WithHint("if it is not JSON, set format")
	}
	fields := fieldsOf(members, t.Money)
	if countFields(fields) > maxNestedFields {
		return diag.New(diag.Failed, "its records have more than the limit of %d fields, with those that are nested", maxNestedFields).
			WithHint("declare the ones that you need in a CREATE SOURCE")
	}
	t.setColumns(fields)
	t.event = l.event
	return nil
}
