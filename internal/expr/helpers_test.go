package expr

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

var (
	bigint    = vector.Of(vector.BigInt)
	varchar   = vector.Of(vector.Varchar)
	timestamp = vector.Of(vector.Timestamp)
	money     = vector.DecimalOf(12, 2)
)

func must(e *Expr, err error) *Expr {
	if err != nil {
		panic(err)
	}
	return e
}

// operands takes expressions, and Go strings and numbers as literals.
func operands(args []any) []*Expr {
	exprs := make([]*Expr, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case *Expr:
			exprs[i] = arg
		case string:
			exprs[i] = String(arg)
		default:
			exprs[i] = must(Number(fmt.Sprint(arg)))
		}
	}
	return exprs
}

func call(name string, args ...any) *Expr { return must(Call(name, operands(args)...)) }

func cast(arg any, to vector.Type) *Expr { return must(Cast(operands([]any{arg})[0], to, false)) }

func column(t vector.Type, values ...string) *vector.Vector {
	v := vector.New(t)
	v.Resize(len(values))
	for row, value := range values {
		if value == "NULL" {
			v.SetNull(row)
		} else if !text.Parse(v, row, value) {
			panic(text.Explain(value, t))
		}
	}
	return v
}

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Len: columns[0].Len(), Columns: columns}
}

// outcomes gives each row's value as text, or "!" and the reason that it failed.
func outcomes(t *testing.T, ev *Evaluator, b *vector.Batch) []string {
	t.Helper()
	results, failures := ev.Eval(b)
	rows := make([]string, results[0].Len())
	for row := range rows {
		if rows[row] = "NULL"; !results[0].IsNull(row) {
			rows[row] = string(text.Append(nil, results[0], row))
		}
	}
	for _, failure := range failures {
		if rows[failure.Row] != "NULL" {
			t.Errorf("row %d failed, and is %s", failure.Row, rows[failure.Row])
		}
		rows[failure.Row] = "!" + failure.Reason
	}
	return rows
}

func columnName(index int) string { return string(rune('a' + index)) }
