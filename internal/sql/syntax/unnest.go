package syntax

import "github.com/reprise/reprise/internal/diag"

// An Unnest is UNNEST(List) as a table, which reads the tables before it.
type Unnest struct {
	Place
	List       Expr
	Ordinality bool
}

func (p *parser) atUnnest() bool { return p.at("UNNEST", "(") || p.at("LATERAL", "UNNEST", "(") }

// unnestedList consumes what follows "UNNEST(".
func (p *parser) unnestedList() Expr {
	list := p.expression()
	if p.at(",") {
		Unsupported(p.peek().span, "a second argument to UNNEST", "write one UNNEST for each list, and for each level of a list of lists")
	}
	p.expect(")")
	return list
}

func (p *parser) unnestTable() Table {
	start := p.peek().span
	p.accept("LATERAL")
	p.expect("UNNEST", "(")
	u := &Unnest{List: p.unnestedList(), Ordinality: p.accept("WITH", "ORDINALITY")}
	u.Place = p.since(start)
	return u
}

// unnestCall consumes what follows "unnest(" in an expression.
func (p *parser) unnestCall(start diag.Span) Expr {
	call := &Call{Function: "unnest", Args: []Expr{p.unnestedList()}}
	call.Place, p.unnests = p.since(start), append(p.unnests, call)
	return call
}

// takeUnnests returns the calls of unnest after so many earlier ones.
func (p *parser) takeUnnests(earlier int) []*Call {
	calls := append([]*Call(nil), p.unnests[earlier:]...)
	p.unnests = p.unnests[:earlier]
	return calls
}

// checkUnnests refuses the clauses that SQL applies before an unnest in the select list.
func checkUnnests(q *Select, hasOver bool) {
	if len(q.Unnests) > 0 && (q.GroupBy != nil || q.Qualify != nil || hasOver) {
		Unsupported(q.Unnests[0].Span, "UNNEST in the select list of a query with GROUP BY, OVER or QUALIFY",
			"to unnest first, write FROM stream, UNNEST(list) AS u(element); to unnest last, put the rest in a subquery")
	}
}
