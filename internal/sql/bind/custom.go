package bind

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/function/govalue"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
)

// ownNames are the functions that the binder knows, and package function does not.
var ownNames = strings.Fields("row row_number rank dense_rank lag lead first_value last_value cumulate descriptor")

// CheckNames refuses a program's function whose name already means something in SQL.
func CheckNames(functions custom.Catalog) error {
	for _, d := range functions {
		parsed, _ := syntax.ParseExpression(&diag.File{Text: d.Name + "(x)"})
		call, plain := parsed.(*syntax.Call)
		window, part, _ := strings.Cut(d.Name, "_")
		if !plain || call.Function != d.Name || function.IsBuiltIn(d.Name) || d.Name == "unnest" || slices.Contains(ownNames, d.Name) ||
			groupWindowForms[window] != nil && slices.Contains(groupWindowParts, part) {
			return diag.New(diag.Invalid, "a function cannot be named %s, which is built into SQL", d.Name).WithHint("give it another name, such as my_%s", d.Name)
		}
	}
	return nil
}

// custom returns the program's function that has a name, and notes that the SQL needs it. It returns nil if there is none.
func (b *binder) custom(name string) *custom.Definition {
	d := b.functions.Find(name)
	if d != nil {
		b.used = b.used.With(d)
	}
	return d
}

// arguments casts a call's arguments to the types that a program's function reads.
func (b *binder) arguments(d *custom.Definition, span diag.Span, args []*expr.Expr) []*expr.Expr {
	mismatch := func() {
		types := make([]string, len(args))
		for i, arg := range args {
			types[i] = arg.Type.String()
		}
		syntax.Fail(diag.At(span, "%s does not take (%s)", d.Name, strings.Join(types, ", ")).WithHint("cast the arguments to fit %s", d))
	}
	if len(args) != len(d.Parameters) {
		mismatch()
	}
	cast := make([]*expr.Expr, len(args))
	for i, arg := range args {
		to, fits := govalue.Fit(d.Parameters[i].Type, arg.Type)
		if !fits && !arg.IsStringLiteral() {
			mismatch()
		} else if !fits {
			to = d.Parameters[i].Type
		}
		cast[i] = try(expr.Cast(arg.Plain(), to, false)).at(span)
	}
	return cast
}

// scalar applies a function that works on one row, be it the program's or built in.
func (c clause) scalar(call *syntax.Call) *expr.Expr {
	d := c.custom(call.Function)
	if d == nil {
		return apply(call.Span, call.Function, c.bindAll(call.Args)...)
	}
	if d.Kind != custom.Pure && d.Kind != custom.Recorded {
		syntax.Fail(diag.At(call.Span, "%s cannot be used here, since it works on many rows", d.Name).WithHint("docs/sql/go-functions.md shows where it goes"))
	}
	return expr.Custom(expr.Use{Definition: d, Span: call.Span}, c.arguments(d, call.Span, c.bindAll(call.Args)))
}

// requireRecordable refuses a recorded function wherever its row has no lasting identity.
func requireRecordable(p *plan.Pipeline) *plan.Pipeline {
	for _, source := range p.Sources {
		for _, column := range source.Computed {
			refuseRecorded("in a source's computed column", "call it in a view over the source", column.Expr)
		}
	}
	for _, sink := range p.Sinks {
		requireRecordableNode(sink.Input)
	}
	return p
}

func requireRecordableNode(node plan.Node) {
	const inJoin, beforeJoin = "in the condition of a join", "select it in a view and join on that column, or test it in WHERE"
	var ofRows []*expr.Expr
	switch n := node.(type) {
	case *plan.Filter:
		ofRows = []*expr.Expr{n.Condition}
	case *plan.Project:
		ofRows = n.Exprs
	case *plan.LookupJoin:
		refuseRecorded(inJoin, beforeJoin, slices.Concat(n.Keys, n.LookupKeys, []*expr.Expr{n.Residual})...)
	case *plan.IntervalJoin:
		refuseRecorded(inJoin, beforeJoin, n.Residual)
	case *plan.HistoryJoin:
		refuseRecorded(inJoin, beforeJoin, n.Residual)
	}
	for _, input := range plan.Inputs(node) {
		if input.Output().Updating {
			refuseRecorded("over rows that can be updated", "call it before the step that updates them, or group by a window", ofRows...)
		}
		requireRecordableNode(input)
	}
}

func refuseRecorded(where, instead string, exprs ...*expr.Expr) {
	for _, e := range exprs {
		if use := e.Recorded(); use != nil {
			syntax.Fail(diag.At(use.Span, "the recorded function %s cannot be called %s", use.Name, where).WithHint("%s", instead))
		}
	}
}
