package oracle_test

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/oracle"
	"github.com/reprise/reprise/vector"
)

// A functionCase is a call, for every combination of its arguments'
// alternatives. Those are separated by " | ", and each is the name of a pool of
// values, a literal, or a constant such as '1 day'::interval.
type functionCase struct {
	names string // separated by ", "; "::pool" and "try::pool" are casts to that pool's type
	args  []string
}

func functionCall(names string, args ...string) functionCase { return functionCase{names, args} }

// Results are compared as text, with these two marks.
const (
	functionNull   = "<null>"
	functionFailed = "<failed>"
)

type functionChecker struct {
	t      *testing.T
	db     *sql.DB
	pools  map[string]functionPool
	known  []functionDifference
	called map[string]bool
	values int
}

func TestFunctionsAreDuckDBs(t *testing.T) {
	db, err := oracle.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	c := &functionChecker{t: t, db: db, pools: functionPools(), known: functionDifferences(), called: map[string]bool{}}
	c.exec("SET GLOBAL threads = 1")
	for name, pool := range c.pools {
		rows := []string{"(0, NULL)"}
		for i, value := range pool.values {
			rows = append(rows, fmt.Sprintf("(%d, '%s')", i+1, strings.ReplaceAll(value, "'", "''")))
		}
		c.exec(fmt.Sprintf("CREATE TABLE pool_%s AS SELECT i, v::%s AS v FROM (VALUES %s) t(i, v)", name, pool.kind, strings.Join(rows, ", ")))
	}
	calls := 0
	for _, call := range functionCases() {
		for name := range strings.SplitSeq(call.names, ", ") {
			for _, args := range functionCombinations(call.args) {
				c.check(name, args)
				calls++
			}
		}
	}
	t.Logf("compared %d values of %d calls", c.values, calls)
	for _, family := range function.Families() {
		for _, f := range family.Functions {
			for _, name := range f.Names {
				if !c.called[name] {
					t.Errorf("%s has no case that DuckDB and we both accept", name)
				}
			}
		}
	}
	for _, known := range c.known {
		if !known.seen {
			t.Errorf("no longer a difference: %s", known.pattern)
		}
	}
}

func (c *functionChecker) exec(statement string) {
	if _, err := c.db.Exec(statement); err != nil {
		c.t.Fatalf("%s: %v", statement, err)
	}
}

func functionCombinations(args []string) [][]string {
	combinations := [][]string{nil}
	for _, arg := range args {
		var longer [][]string
		for _, prefix := range combinations {
			for alternative := range strings.SplitSeq(arg, " | ") {
				longer = append(longer, append(slices.Clone(prefix), alternative))
			}
		}
		combinations = longer
	}
	return combinations
}

// check compares one call over the cross product of its pools.
func (c *functionChecker) check(name string, args []string) {
	var pools, operands []string
	var exprs []*expr.Expr
	for _, arg := range args {
		if pool, ok := c.pools[arg]; ok {
			exprs, operands = append(exprs, expr.Column(len(pools), pool.kind)), append(operands, fmt.Sprintf("t%d.v", len(pools)))
			pools = append(pools, arg)
		} else {
			e, spelled := c.constant(arg)
			exprs, operands = append(exprs, e), append(operands, spelled)
		}
	}
	label := function.Spell(name, args)
	e, spelled, ourErr := c.build(name, exprs, operands)
	theirType, theirs, theirErr := c.ask(spelled, pools)
	if theirErr != nil && strings.HasPrefix(theirErr.Error(), "INTERNAL") {
		c.t.Fatalf("%s: %v", label, theirErr)
	}
	if ourErr != nil || theirErr != nil {
		computes := slices.ContainsFunc(theirs, func(s string) bool { return s != functionNull && s != functionFailed })
		if ourErr == nil && !c.failsAlike(e, pools, theirErr) {
			c.differ(fmt.Sprintf("%s: we accept it, and DuckDB says %.150v", label, theirErr))
		} else if ourErr != nil && computes {
			c.differ(fmt.Sprintf("%s: DuckDB accepts it, and we say %.100v", label, ourErr))
		}
		return
	}
	c.called[name] = true
	// DuckDB leaves some calls on a bare NULL without a type.
	// We have no JSON type and no unsigned integers.
	if got := e.Type.String(); got != strings.NewReplacer(`"`, "", "JSON", "VARCHAR", "UBIGINT", "BIGINT").Replace(theirType) && theirType != `"NULL"` {
		c.differ(fmt.Sprintf("%s: type %s, want %s", label, got, theirType))
		return
	}
	c.compareValues(label, e, c.batch(pools), theirs)
}

// failsAlike allows for the errors in a row that DuckDB's TRY lets through.
func (c *functionChecker) failsAlike(e *expr.Expr, pools []string, theirs error) bool {
	_, failures := expr.NewEvaluator(e).Eval(c.batch(pools))
	return len(failures) != 0 && (strings.HasPrefix(theirs.Error(), "Conversion") || strings.HasPrefix(theirs.Error(), "Syntax"))
}

func (c *functionChecker) compareValues(label string, e *expr.Expr, batch *vector.Batch, theirs []string) {
	results, failures := expr.NewEvaluator(e).Eval(batch)
	if len(failures) != 0 && !e.CanFail() {
		c.t.Errorf("%s: fails though it cannot: %s", label, failures[0].Reason)
	}
	reported := 0
	for row, want := range theirs {
		got := functionText(results[0], row)
		if len(failures) != 0 && failures[0].Row == row {
			got, failures = functionFailed, failures[1:]
		}
		// The sign of a NaN depends on the processor.
		if c.values++; got == want || got == strings.ReplaceAll(want, "-nan", "nan") || functionNear(e, got, want) {
			continue
		}
		var inputs []string
		for _, column := range batch.Columns {
			inputs = append(inputs, functionText(column, row))
		}
		if c.differ(fmt.Sprintf("%s at %q: %.80q, want %.80q", label, inputs, got, want)) {
			if reported++; reported == 2 {
				return
			}
		}
	}
}

// functionNear lets a transcendental function be off in its last bits.
func functionNear(e *expr.Expr, got, want string) bool {
	x, _ := text.ParseFloat(got)
	y, _ := text.ParseFloat(want)
	return slices.Contains(strings.Fields("** exp ln log log10 log2 cbrt sin cos tan cot asin acos atan atan2 sinh cosh tanh"), e.Name()) && math.Abs(x/y-1) < 1e-15
}

func functionText(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return functionNull
	}
	return string(text.Append(nil, v, row))
}

// differ reports a difference unless it is known, and says whether it did.
func (c *functionChecker) differ(message string) bool {
	for i, known := range c.known {
		if known.pattern.MatchString(message) {
			c.known[i].seen = true
			return false
		}
	}
	c.t.Error(message)
	return true
}

func (c *functionChecker) constant(arg string) (e *expr.Expr, spelled string) {
	var err error
	switch literal, pool, typed := strings.Cut(arg, "'::"); {
	case typed:
		e, err = expr.Cast(expr.String(literal[1:]), c.pools[pool].kind, false)
		arg = literal + "'::" + c.pools[pool].kind.String()
	case arg == "NULL":
		e = expr.Null()
	case arg[0] == '\'':
		e = expr.String(arg[1 : len(arg)-1])
	default:
		e, err = expr.Number(arg)
	}
	if err != nil {
		c.t.Fatalf("%s: %v", arg, err)
	}
	return e, arg
}

// build returns a call as our expression and as DuckDB's SQL.
func (c *functionChecker) build(name string, args []*expr.Expr, operands []string) (*expr.Expr, string, error) {
	if try, pool, isCast := strings.Cut(name, "::"); isCast {
		e, err := expr.Cast(args[0], c.pools[pool].kind, try != "")
		return e, fmt.Sprintf("%scast(%s AS %s)", strings.Repeat("try_", min(len(try), 1)), operands[0], c.pools[pool].kind), err
	}
	e, err := expr.Call(name, args...)
	switch name {
	case "==", "!=":
		return e, strings.Join(operands, name), err
	case "list_distinct", "array_distinct": // DuckDB's order is that of a hash table
		if err == nil {
			e, err = expr.Call("list_sort", e)
		}
		return e, "list_sort(" + function.Spell(name, operands) + ")", err
	case "position":
		return e, fmt.Sprintf("position(%s IN %s)", operands[1], operands[0]), err
	default:
		return e, function.Spell(name, operands), err
	}
}

// ask returns DuckDB's type for an expression, and its value for each row.
func (c *functionChecker) ask(spelled string, pools []string) (kind string, values []string, err error) {
	from, order := "(SELECT 0 AS i) t", "t.i"
	for i, pool := range pools {
		from, order = from+fmt.Sprintf(", pool_%s t%d", pool, i), order+fmt.Sprintf(", t%d.i", i)
	}
	rows, err := c.db.Query(fmt.Sprintf("SELECT typeof(%s), coalesce(try(coalesce((%[1]s)::VARCHAR, '%s')), '%s') FROM %s ORDER BY %s",
		spelled, functionNull, functionFailed, from, order))
	if err != nil {
		return "", nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&kind, &value); err != nil {
			return "", nil, err
		}
		values = append(values, value)
	}
	return kind, values, rows.Err()
}

// batch returns the cross product in ask's order. Under each NULL lies one of
// the pool's extreme values, which must have no effect.
func (c *functionChecker) batch(pools []string) *vector.Batch {
	batch := &vector.Batch{Len: 1}
	for _, name := range pools {
		batch.Len *= len(c.pools[name].values) + 1
	}
	stride := batch.Len
	for _, name := range pools {
		pool := c.pools[name]
		size, column := len(pool.values)+1, vector.New(pool.kind)
		stride /= size
		column.Resize(batch.Len)
		for row := range batch.Len {
			index := row / stride % size
			if value := pool.values[(index+size-2)%(size-1)]; !text.Parse(column, row, value) {
				c.t.Fatal(text.Explain(value, pool.kind))
			}
			if index == 0 {
				column.SetNull(row)
			}
		}
		batch.Columns = append(batch.Columns, column)
	}
	return batch
}
