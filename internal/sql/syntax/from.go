package syntax

import (
	"github.com/reprise/reprise/internal/diag"
)

// from consumes tables with commas between them, which bind less tightly than JOIN.
func (p *parser) from() Table {
	defer p.restore(p.depth)
	left := p.joins()
	for start := p.peek().span; p.accept(","); start = p.peek().span {
		p.descend()
		right := p.joins()
		left = &Join{Place: p.since(start), Sides: [2]Table{left, right}}
	}
	return left
}

func (p *parser) joins() Table {
	defer p.restore(p.depth)
	for left := p.table(); ; {
		start := p.peek().span
		cross := p.accept("CROSS", "JOIN")
		join := &Join{}
		if !cross && !p.joinWords(join) {
			return left
		}
		p.descend()
		join.Sides = [2]Table{left, p.table()}
		join.Place = p.since(start)
		switch {
		case cross:
		case p.accept("USING"):
			join.Using = p.identifiers()
		default:
			p.expect("ON")
			join.On = p.expression()
		}
		left = join
	}
}

// joinWords consumes the words up to JOIN, and reports whether there were any.
func (p *parser) joinWords(join *Join) bool {
	p.refuse("NATURAL", "name the columns with JOIN ... USING (a, b)")
	p.refuse("ASOF", "join with a time bound: b.ts BETWEEN a.ts - INTERVAL '1' MINUTE AND a.ts")
	p.refuse("POSITIONAL", "join on a key")
	p.refuse("SEMI", "use JOIN")
	p.refuse("ANTI", "use a LEFT JOIN, and keep the rows whose right side IS NULL")
	switch {
	case p.accept("LEFT"):
		join.Keeps[0] = true
	case p.accept("RIGHT"):
		join.Keeps[1] = true
	case p.accept("FULL"):
		join.Keeps = [2]bool{true, true}
	case p.accept("INNER"):
	default:
		return p.accept("JOIN")
	}
	p.accept("OUTER")
	p.expect("JOIN")
	return true
}

func (p *parser) table() Table {
	start := p.peek().span
	table := p.bareTable()
	p.refuseSystemTime()
	alias := p.alias()
	if alias.Name == "" {
		return table
	}
	aliased := &Aliased{Input: table, Alias: alias}
	if p.at("(") {
		aliased.Renames = p.identifiers()
	}
	aliased.Place = p.since(start)
	p.refuseSystemTime()
	return aliased
}

func (p *parser) refuseSystemTime() {
	p.refuse("FOR SYSTEM_TIME AS OF", "drop the clause: a plain JOIN to a lookup reads its pinned copy")
}

func (p *parser) bareTable() Table {
	defer p.restore(p.depth)
	p.descend()
	start := p.peek()
	p.refuse("LATERAL", "compute the value in the select list")
	switch {
	case start.kind == stringLiteral:
		Unsupported(start.span, "a file name in FROM", "declare the file first:\n"+sourceExample)
	case p.accept("TABLE", "("):
		table := p.bareTable()
		p.expect(")")
		return table
	case p.at("(", "SELECT") || p.at("(", "WITH") || p.at("(", "VALUES"):
		p.advance()
		query := p.query()
		p.expect(")")
		return &Derived{p.since(start.span), query}
	case p.accept("("):
		table := p.joins()
		p.expect(")")
		return table
	}
	name := p.identifier("a source, lookup or view")
	if p.at(".") {
		Unsupported(name.Span, "a schema or catalog", "write the name alone")
	}
	if !p.accept("(") {
		return &Named{name}
	}
	switch start.key {
	case "TUMBLE":
	case "HOP", "CUMULATE", "SESSION":
		Unsupported(start.span, start.key, "use "+tumbleExample)
	case "UNNEST":
		Unsupported(start.span, "UNNEST", unnestAlternative)
	default:
		Fail(diag.At(start.span, "there is no table function %s", name.Name).Suggest(name.Name, []string{"TUMBLE"}))
	}
	return p.tumble(start.span)
}

const unnestAlternative = "take elements by position, as in tags[1]"

// tumble consumes the arguments of TUMBLE, in our form or in Flink's.
func (p *parser) tumble(start diag.Span) Table {
	t := &Tumble{}
	comma := func() {
		if !p.accept(",") {
			Fail(p.unexpected("a comma").WithHint("write %s", tumbleExample))
		}
	}
	p.accept("DATA", "=>")
	p.accept("TABLE")
	t.Input = p.bareTable()
	comma()
	p.accept("TIMECOL", "=>")
	descriptor := p.accept("DESCRIPTOR", "(")
	t.Time = p.name()
	if descriptor {
		p.expect(")")
	}
	if p.at("(") {
		Fail(diag.At(t.Time.Span, "TUMBLE takes a column, not an expression").
			WithHint("make it a computed column of the source: name AS expression"))
	}
	comma()
	p.accept("SIZE", "=>")
	t.Size = p.expression()
	if p.accept(",") {
		p.refuse("TIMEZONE =>", "windows align to UTC: aggregate by the hour, and select window_start AT TIME ZONE 'UTC' AT TIME ZONE 'zone'")
		Unsupported(p.peek().span, "a fourth argument to TUMBLE", "write "+tumbleExample)
	}
	p.expect(")")
	t.Place = p.since(start)
	return t
}
