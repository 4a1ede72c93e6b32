package oracle_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/diff"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A diffCase takes each side's key and value from a pool.
type diffCase struct {
	before, after string
	// as is how DuckDB is to compare a value, %s, where it cannot by itself.
	as string
}

func diffCases() (cases []diffCase) {
	for name := range strings.FieldsSeq("boolean tinyint smallint integer bigint hugeint float double fraction money narrow wide " +
		"text blob date time timestamp timestamptz interval integers texts lists record map") {
		cases = append(cases, diffCase{name, name, "%s"})
	}
	const asText, asDigits = "%s::VARCHAR", `regexp_replace(%s::VARCHAR, '^(-?)0?(\d*)$|^(-?)0?(\d*)\.(\d*?)0*$', '\1\2\3\4.\5')`
	return append(cases, []diffCase{
		{"tinyint", "bigint", "%s"}, {"hugeint", "integer", "%s"}, {"boolean", "integer", "%s"}, {"integer", "money", "%s"},
		{"money", "fraction", "%s"}, {"narrow", "wide", "%s"}, {"float", "double", "%s"}, {"double", "money", "%s"},
		{"date", "timestamp", "%s"}, {"timestamptz", "timestamp", "%s"},
		{"hugeint", "wide", asDigits}, {"wide", "whole", asDigits}, {"whole", "fraction", asDigits},
		{"integer", "textual", asText}, {"textual", "date", asText}, {"time", "integer", asText}, {"integers", "texts", asText},
	}...)
}

// diffSide makes a table of (number, k, v, weight) and the same rows as a side, whose key is (number, k).
func diffSide(t *testing.T, db *sql.DB, random *rand.Rand, table string, pool functionPool, unique bool) diff.Side {
	const rows, numbers = 200, 8
	bigint := vector.Of(vector.BigInt)
	fields := []vector.Field{{Name: "number", Type: bigint}, {Name: "k", Type: pool.kind}, {Name: "v", Type: pool.kind}}
	all := vector.NewBatch(vector.TypesOf(fields), nil)
	all.Resize(rows)
	var literals []string
	for row := range rows {
		all.Columns[0].Ints[row] = random.Int64N(numbers)
		literal := fmt.Sprintf("(%d, %d", row, all.Columns[0].Ints[row])
		for _, v := range all.Columns[1:] {
			if pick := random.IntN(len(pool.values) + 1); pick < len(pool.values) && text.Parse(v, row, pool.values[pick]) {
				literal += ", '" + strings.ReplaceAll(pool.values[pick], "'", "''") + "'"
			} else {
				v.SetNull(row)
				literal += ", NULL"
			}
		}
		all.Weights = append(all.Weights, [...]int8{1, 1, 1, -1}[random.IntN(4)])
		literals = append(literals, fmt.Sprintf("%s, %d)", literal, all.Weights[row]))
	}
	_, err := db.Exec(fmt.Sprintf(`CREATE OR REPLACE TABLE %s AS
		FROM (SELECT i, number, k::%[2]s AS k, v::%[2]s AS v, weight FROM (VALUES %s) t(i, number, k, v, weight))
		QUALIFY i = max(i) OVER (PARTITION BY number, k) AND weight > 0`, table, pool.kind, strings.Join(literals, ", ")))
	if err != nil {
		t.Fatal(err)
	}
	if unique {
		var last []any
		if err := db.QueryRow("SELECT list(i ORDER BY i) FROM " + table).Scan(&last); err != nil {
			t.Fatal(err)
		}
		kept := all.Like()
		for _, row := range last {
			kept.AppendRows(all, []int32{row.(int32)})
		}
		all = kept
	}
	lent, next := all.Like(), 0
	return diff.Side{Columns: fields, Key: []int{0, 1}, Unique: unique, Time: -1, Read: func() (*vector.Batch, error) {
		if next == all.Len {
			return nil, nil
		}
		lent.Reset()
		lent.AppendRange(all, next, min(all.Len, next+1+next%70))
		next += lent.Len
		return lent, nil
	}}
}

func TestDiffIsAFullOuterJoin(t *testing.T) {
	db, pools := textDatabase(t), functionPools()
	pools["whole"] = functionPool{vector.DecimalOf(38, 0), []string{"0", "-1", strings.Repeat("9", 38), "-" + strings.Repeat("9", 38)}}
	for i, c := range diffCases() {
		for variant, unique := range []bool{false, true} {
			random := rand.New(rand.NewPCG(uint64(i), uint64(variant)))
			before, after := diffSide(t, db, random, "a", pools[c.before], unique), diffSide(t, db, random, "b", pools[c.after], unique)
			memory := [...]int64{0, 4 << 10, 200 << 10}[(i+variant)%3]
			s, err := diff.Compare(t.Context(), before, after, diff.Options{
				Files: disk.System(), Scratch: filepath.Join(t.TempDir(), "scratch"), Workers: 2, Memory: memory, Samples: 2,
			})
			if err != nil {
				t.Fatal(err)
			}
			same := func(column string) string {
				return fmt.Sprintf("(%s IS NOT DISTINCT FROM %s)", fmt.Sprintf(c.as, "a."+column), fmt.Sprintf(c.as, "b."+column))
			}
			got, sums := fmt.Sprint(s.Added, s.Removed, s.Changed, s.Unchanged, s.Columns[2].Changed), ""
			if exact := " tinyint smallint integer bigint fraction money narrow "; strings.Contains(exact, " "+c.before+" ") &&
				strings.Contains(exact, " "+c.after+" ") {
				got += " " + s.Columns[2].Difference + " " + s.Columns[2].Total
				sums = ", sum(b.v) FILTER (a.i >= 0) - sum(a.v) FILTER (b.i >= 0), sum(b.v) - sum(a.v)"
			}
			var want string
			err = db.QueryRow(fmt.Sprintf(`SELECT concat_ws(' ', count(*) FILTER (a.i IS NULL), count(*) FILTER (b.i IS NULL),
				count(a.i + b.i) FILTER (NOT %[1]s), count(a.i + b.i) FILTER (%[1]s), count(a.i + b.i) FILTER (NOT %[1]s) %s)
				FROM a FULL OUTER JOIN b ON a.number = b.number AND %s`, same("v"), sums, same("k"))).Scan(&want)
			if err != nil || got != want {
				t.Errorf("%s with %s, unique %t, memory %d: got %s, want %s (%v)", c.before, c.after, unique, memory, got, want, err)
			}
		}
	}
}
