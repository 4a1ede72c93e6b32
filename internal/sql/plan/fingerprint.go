package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/vector"
)

// ID returns a hash of what a node computes, inputs included. Comments, letter
// case, aliases, view names, statement order, unused columns and options are no
// part of it. Nodes with one ID give the same columns in the same order, so one
// operator can serve them all.
//
// IDs are stored. Changing the text that is hashed stops pipelines from resuming.
func ID(node Node) uint64 {
	if id := node.Output().id; id != 0 {
		return id
	}
	var text strings.Builder
	text.WriteString(definition(node))
	for _, input := range Inputs(node) {
		fmt.Fprintf(&text, "\n%016x", ID(input))
	}
	return xxh3.HashString(text.String())
}

// Seal makes [ID] take constant time. No node may change afterwards.
func (p *Pipeline) Seal() {
	for _, sink := range p.Sinks {
		seal(sink.Input)
	}
}

func seal(node Node) {
	for _, input := range Inputs(node) {
		seal(input)
	}
	node.Output().id = ID(node)
}

// definition says what a node does to its inputs, whose columns it numbers.
func definition(node Node) string {
	switch n := node.(type) {
	case *Scan:
		columns := sourceDefinitions(n.Source)
		return fmt.Sprintf("scan %q %q %s", n.Source.Name, Pick(columns, n.Picks), watermark(n.Source, columns)) + primaryKey(n.Source, columns)
	case changer:
		return n.definition()
	case *Sorted:
		return n.definition()
	case *Entries:
		return "entries"
	case *Filter:
		return fmt.Sprintf("filter %q", canonical(strconv.Itoa, n.Condition))
	case *Project:
		return fmt.Sprintf("project %q", canonical(strconv.Itoa, n.Exprs...))
	case *Process:
		return n.definition()
	case *Over:
		return n.definition()
	case *Union:
		return n.definition()
	case *Unnest:
		return n.definition()
	case *LookupJoin:
		columns := declarations(n.Lookup.Stored)
		return fmt.Sprintf("lookup join %s %q %q %q %q %t %q", n.Kind, n.Lookup.Name, Pick(columns, n.Picks),
			canonical(strconv.Itoa, n.Keys...), canonical(from(columns), n.LookupKeys...), n.Unique, canonical(strconv.Itoa, n.Residual))
	case *WindowAggregate:
		calls := make([]string, len(n.Aggregates))
		for i, a := range n.Aggregates {
			calls[i] = a.Definition()
		}
		return fmt.Sprintf("window aggregate %d %s %v %q", n.Size, n.Clock.definition(), n.Keys, calls)
	case windowNode:
		return n.definition()
	case *HistoryJoin:
		return n.definition()
	case *IntervalJoin:
		// The state holds a STRUCT's unused fields too, so their places count here.
		shapes := storedTypes(n.Columns)
		return fmt.Sprintf("interval join %s %d %d %s %s %q %q", n.form(), n.Lower, n.Upper,
			n.Sides[0].definition(), n.Sides[1].definition(), canonical(strconv.Itoa, n.Residual), shapes)
	default:
		panic(fmt.Sprintf("plan: %T has no definition", node))
	}
}

func (c Clock) definition() string { return fmt.Sprintf("clock(%d %d %t)", c.Column, c.Lag, c.Judge) }

func (s JoinSide) definition() string {
	text := fmt.Sprintf("side(%s %v %v)", s.Clock.definition(), s.Keys, s.Picks)
	if s.Windowed {
		text += " windowed"
	}
	return text
}

// sourceDefinitions says where each column of a source comes from, without the
// names that are only aliases. A computed column is a hash, so that a chain of
// them does not grow.
func sourceDefinitions(s *Source) []string {
	columns := declarations(s.Stored)
	for _, m := range s.Metadata {
		columns = append(columns, metadataText(m))
	}
	for _, c := range s.Computed {
		columns = append(columns, fmt.Sprintf("%016x", xxh3.HashString(canonical(from(columns), c.Expr)[0])))
	}
	return columns
}

// Meaning returns canonical text for each source, lookup and sink, under keys
// such as "source orders". Two pipelines that agree on it compute the same.
// Options are no part of it.
func (p *Pipeline) Meaning() map[string]string {
	meaning := map[string]string{}
	for _, s := range p.Sources {
		names := quotedNames(s.Columns())
		parts := usedDeclarations(s.Stored)
		for i, m := range s.Metadata {
			parts = append(parts, names[len(s.Stored)+i]+" "+metadataText(m))
		}
		for _, c := range s.Computed {
			parts = append(parts, quotedName(c.Name)+" AS "+canonical(from(names), c.Expr)[0])
		}
		meaning["source "+s.Name] = strings.Join(append(parts, watermark(s, names)), ", ") + primaryKey(s, names)
	}
	for _, l := range p.Lookups {
		parts := usedDeclarations(l.Stored)
		if len(l.Key) > 0 {
			parts = append(parts, "PRIMARY KEY ("+strings.Join(Pick(quotedNames(l.Stored), l.Key), ", ")+")")
		}
		meaning["lookup "+l.Name] = strings.Join(parts, ", ")
	}
	for _, s := range p.Sinks {
		// These names are published, so their letter case counts.
		meaning[s.Kind()+" "+s.Name] = fmt.Sprintf("%q FROM %016x", vector.NamesOf(s.Columns), ID(s.Input))
	}
	return meaning
}

func watermark(s *Source, columns []string) string {
	if s.Time < 0 {
		return "no WATERMARK"
	}
	return fmt.Sprintf("WATERMARK %s - %d microseconds", columns[s.Time], s.Delay)
}

func metadataText(m Metadata) string {
	return fmt.Sprintf("%s METADATA FROM %q", typeText(m.Type), m.Key)
}

func quotedName(name string) string { return strconv.Quote(strings.ToLower(name)) }

func quotedNames(columns []vector.Field) []string {
	names := vector.NamesOf(columns)
	for i, name := range names {
		names[i] = quotedName(name)
	}
	return names
}

func declarations(columns []vector.Field) []string {
	texts := quotedNames(columns)
	for i, column := range columns {
		texts[i] += " " + typeText(column.Type)
	}
	return texts
}

func usedDeclarations(columns []vector.Field) []string {
	return declarations(slices.DeleteFunc(slices.Clone(columns), func(f vector.Field) bool { return f.Type.Kind == vector.Null }))
}

// typeText leaves out the unused fields of a STRUCT.
func typeText(t vector.Type) string {
	if t.Kind.IsNested() {
		return t.Kind.String() + "(" + strings.Join(usedDeclarations(t.Fields), ", ") + ")"
	}
	return t.String()
}

func lowerFields(t vector.Type) vector.Type {
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i] = vector.Field{Name: strings.ToLower(f.Name), Type: lowerFields(f.Type)}
	}
	return t
}

func from(names []string) func(int) string { return func(i int) string { return names[i] } }

// canonical formats the expressions that are not nil, with field names in
// lower case and each column marked so that it cannot pass for a constant.
func canonical(name func(int) string, exprs ...*expr.Expr) []string {
	var texts []string
	for _, e := range exprs {
		if e != nil {
			e = e.Substitute(func(i int, t vector.Type) *expr.Expr { return expr.Column(i, lowerFields(t)) })
			texts = append(texts, e.Format(func(i int) string { return "$" + name(i) }))
		}
	}
	return texts
}
