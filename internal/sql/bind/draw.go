package bind

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/sql/syntax"
)

// draws lists the calls of random() and uuid() that have been bound.
type draws []*syntax.Call

// draw binds random() or uuid(), and returns nil for other calls and where
// there can be none. The seed is the statement's name and the call's number
// in it, which most edits leave alone, so that versions agree.
func (c clause) draw(call *syntax.Call) *expr.Expr {
	if c.draws == nil || function.Draw(call.Function, "") == nil || len(call.Args) > 0 || call.Distinct || call.Filter != nil {
		return nil
	}
	var statement *entry
	for _, e := range c.open {
		if e.names.entries[e.Name.Key()] == e { // not a WITH query, which cannot see itself
			statement = e
		}
	}
	if !slices.Contains(statement.draws, call) {
		statement.draws = append(statement.draws, call)
	}
	*c.draws = append(*c.draws, call)
	return expr.Draw(call.Function, fmt.Sprintf("%s %d", statement.Name.Key(), slices.Index(statement.draws, call)+1))
}

// requireIdentity refuses the calls if rows can be updated, because taking a
// row back must give the value that adding it gave.
func (d draws) requireIdentity(rows *relation) {
	if len(d) > 0 {
		rows.requireAppendOnly(d[0].Function+"()", d[0].Span)
	}
}
