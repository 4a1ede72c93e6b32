package syntax

import (
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// A level is how tightly an operator binds. The order is DuckDB's.
type level int

const (
	levelOr level = iota + 1
	levelAnd
	levelNot
	levelIs
	levelComparison
	levelPattern
	levelOther
	levelSum
	levelProduct
	levelPower
	levelZone
	levelSign
)

var levels = map[string]level{
	"OR": levelOr, "AND": levelAnd, "IS": levelIs, "ISNULL": levelIs, "NOTNULL": levelIs,
	"=": levelComparison, "==": levelComparison, "<>": levelComparison, "!=": levelComparison,
	"<": levelComparison, "<=": levelComparison, ">": levelComparison, ">=": levelComparison,
	"BETWEEN": levelPattern, "IN": levelPattern, "LIKE": levelPattern, "ILIKE": levelPattern, "SIMILAR": levelPattern,
	"||": levelOther, "^@": levelOther, "->": levelOther, "->>": levelOther,
	"&": levelOther, "|": levelOther, "<<": levelOther, ">>": levelOther,
	"~": levelOther, "!~": levelOther, "~~": levelOther, "!~~": levelOther, "~~*": levelOther, "!~~*": levelOther,
	"+": levelSum, "-": levelSum, "*": levelProduct, "/": levelProduct, "//": levelProduct, "%": levelProduct,
	"**": levelPower, "^": levelPower,
}

func (p *parser) expression() Expr { return p.operand(levelOr) }

// operand consumes an expression whose operators bind at least as tightly as least.
func (p *parser) operand(least level) Expr {
	defer p.restore(p.depth)
	p.descend()
	start := p.peek().span
	left := p.prefixed()
	for l := p.level(); l >= least; l = p.level() {
		p.descend()
		left = p.infix(start, left, l)
	}
	return left
}

// level returns that of the operator that comes next, or 0.
func (p *parser) level() level {
	switch p.peek().key {
	case "NOT":
		if levels[p.ahead(1).key] == levelPattern {
			return levelPattern
		}
		if p.at("NOT", "NULL") {
			return levelIs
		}
	case "AT":
		if p.at("AT", "TIME", "ZONE") {
			return levelZone
		}
	case "COLLATE":
		Unsupported(p.peek().span, "COLLATE", "compare lower(x), or use ILIKE")
	}
	return levels[p.peek().key]
}

func (p *parser) operation(start diag.Span, operator string, args ...Expr) Expr {
	return &Operation{p.since(start), operator, args}
}

func (p *parser) call(start diag.Span, function string, args ...Expr) Expr {
	return &Call{Place: p.since(start), Function: function, Args: args}
}

func castTo(value Expr, kind vector.Kind) Expr {
	place := Place{value.At()}
	return &Cast{Place: place, Value: value, Type: Type{place, vector.Of(kind), kind.String()}}
}

func (p *parser) prefixed() Expr {
	t := p.peek()
	switch t.key {
	case "NOT":
		p.advance()
		return p.operation(t.span, "not", p.operand(levelNot))
	case "~":
		p.advance()
		return p.operation(t.span, "~", p.operand(levelOther+1))
	case "-", "+":
		p.advance()
		value := p.operand(levelSign)
		if number, ok := value.(*Literal); ok && t.key == "-" && number.Kind == Number && number.Text[0] != '-' {
			return &Literal{p.since(t.span), Number, "-" + number.Text}
		}
		return p.operation(t.span, t.key, value)
	default:
		return p.suffixed()
	}
}

func (p *parser) infix(start diag.Span, left Expr, l level) Expr {
	key := p.peek().key
	switch l {
	case levelOr, levelAnd:
		args := []Expr{left}
		for p.accept(key) {
			args = append(args, p.operand(l+1))
		}
		return p.operation(start, strings.ToLower(key), args...)
	case levelIs:
		return p.is(start, left)
	case levelPattern:
		return p.pattern(start, left)
	case levelZone:
		p.expect("AT", "TIME", "ZONE")
		return p.call(start, "timezone", p.operand(l+1), left)
	default:
	}
	p.advance()
	right := p.operand(l + 1)
	if l == levelComparison && p.level() == levelComparison {
		Fail(diag.At(p.peek().span, "comparisons cannot be chained").WithHint("join them with AND, or use BETWEEN"))
	}
	switch key {
	case "==":
		key = "="
	case "<>":
		key = "!="
	case "~":
		return p.call(start, "regexp_matches", left, right)
	case "!~":
		return p.operation(start, "not", p.call(start, "regexp_matches", left, right))
	}
	return p.operation(start, key, left, right)
}

func (p *parser) is(start diag.Span, left Expr) Expr {
	if p.accept("ISNULL") || p.accept("IS", "NULL") || p.accept("IS", "UNKNOWN") {
		return p.operation(start, "is null", left)
	}
	if p.accept("NOTNULL") || p.accept("NOT", "NULL") || p.accept("IS", "NOT", "NULL") || p.accept("IS", "NOT", "UNKNOWN") {
		return p.operation(start, "is not null", left)
	}
	p.expect("IS")
	same, differs := "is not distinct from", "is distinct from"
	if p.accept("NOT") {
		same, differs = differs, same
	}
	if p.at("TRUE") || p.at("FALSE") {
		return p.operation(start, same, castTo(left, vector.Boolean), p.primary())
	}
	if !p.accept("DISTINCT") {
		p.tried = append(p.tried, "NULL", "TRUE", "FALSE")
		Fail(p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM"))
	}
	p.expect("FROM")
	return p.operation(start, differs, left, p.operand(levelIs+1))
}

// pattern consumes [NOT] BETWEEN, IN, LIKE, ILIKE or SIMILAR TO.
func (p *parser) pattern(start diag.Span, left Expr) Expr {
	negated := p.accept("NOT")
	var test Expr
	switch key := p.advance().key; key {
	case "BETWEEN":
		low := p.operand(levelOther)
		p.expect("AND")
		test = p.operation(start, "between", left, low, p.operand(levelOther))
	case "IN":
		test = p.in(start, left)
	case "SIMILAR":
		p.expect("TO")
		test = p.call(start, "regexp_full_match", left, p.operand(levelOther))
	default:
		pattern, operator := p.operand(levelOther), "~~"
		if p.accept("ESCAPE") {
			test = p.call(start, strings.ToLower(key)+"_escape", left, pattern, p.operand(levelOther))
			break
		}
		if key == "ILIKE" {
			operator += "*"
		}
		if negated {
			operator = "!" + operator
		}
		return p.operation(start, operator, left, pattern)
	}
	if negated {
		return p.operation(start, "not", test)
	}
	return test
}

func (p *parser) in(start diag.Span, left Expr) Expr {
	if p.atSubquery() {
		return p.subquery(start, left)
	}
	if !p.accept("(") {
		return p.call(start, "contains", p.operand(levelOther), left)
	}
	args := []Expr{left}
	p.list(")", func() { args = append(args, p.expression()) })
	return p.operation(start, "in", args...)
}

// suffixed consumes a primary expression and its casts, subscripts and fields.
func (p *parser) suffixed() Expr {
	defer p.restore(p.depth)
	start := p.peek().span
	for value := p.primary(); ; p.descend() {
		switch {
		case p.accept("::"):
			t := p.typeName(0)
			value = &Cast{Place: p.since(start), Value: value, Type: t}
		case p.accept("["):
			value = p.subscript(start, value)
		case p.accept("."):
			name := p.label("a field name")
			if p.accept("(") {
				value = p.arguments(start, name, value)
			} else {
				value = &Field{p.since(start), value, name}
			}
		default:
			return value
		}
	}
}

func (p *parser) subscript(start diag.Span, value Expr) Expr {
	// A bound that is left out has no place.
	index, end := Expr(&Literal{Kind: Number, Text: "1"}), Expr(&Literal{Kind: Number, Text: "-1"})
	if !p.at(":") {
		index = p.expression()
	}
	if p.accept(":") {
		if !p.at("]") && !p.at(":") {
			end = p.expression()
		}
		if p.at(":") {
			Unsupported(p.peek().span, "a slice with a step", "slice without one, and turn a list round with list_reverse")
		}
		p.expect("]")
		return p.operation(start, "list_slice", value, index, end)
	}
	p.expect("]")
	return p.operation(start, "[]", value, index)
}
