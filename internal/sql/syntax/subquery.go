package syntax

import "github.com/reprise/reprise/internal/diag"

// A Subquery is EXISTS (Query), or Value IN (Query).
type Subquery struct {
	Place
	Value Expr // nil for EXISTS
	Query *Select
}

func (p *parser) atSubquery() bool { return p.at("(", "SELECT") || p.at("(", "WITH") }

func (p *parser) subquery(start diag.Span, value Expr) Expr {
	p.expect("(")
	query := p.query()
	p.expect(")")
	return &Subquery{p.since(start), value, query}
}
