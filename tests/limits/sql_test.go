package limits

import (
	"fmt"
	"strings"
)

var timed = source("id BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts", "format = 'csv'")

const everything = "SELECT * FROM t"

func rejected(says, query string) func(site) {
	return func(s site) { s.rejects(says, timed, sink(query)) }
}

func windows(of string) string { return "SELECT count(*) FROM " + of + " GROUP BY window_start" }

func views(step string, count int) string {
	return timed + "CREATE VIEW v0 AS SELECT * FROM t;" + series("CREATE VIEW v%[1]d AS "+step+";", count) + sink(fmt.Sprint("SELECT * FROM v", count))
}

const tooDeep, tooLarge = "nested more than 1000 deep", "the limit is 250000"

var sqlLimits = []limit{
	{"a SQL file", "4 MiB", trials{
		"just past":   func(s site) { s.rejects("larger than 4 MiB", strings.Repeat(" ", 4*mib+1)) },
		"a terabyte":  func(s site) { s.rejects("larger than 4 MiB", timed, hole(1024*gib)) },
		"without end": func(s site) { s.exits(invalid, "larger than 4 MiB", "query", "--file", "/dev/zero") },
	}},
	{"words, values and symbols", "1,000,000", trials{
		"one in each byte": func(s site) { s.rejects("more than 1000000 words", strings.Repeat("(", 4*mib)) },
	}},
	{"nesting of expressions", "1,000", trials{
		"just past":   rejected(tooDeep, "SELECT id"+strings.Repeat(" + id", 1001)+" FROM t"),
		"parentheses": func(s site) { rejected(tooDeep, "SELECT "+nest("(", "id", ")", 100_000)+" FROM t")(s) },
		"a chain":     func(s site) { rejected(tooDeep, "SELECT id"+strings.Repeat("+1", 100_000)+" FROM t")(s) },
		"casts":       func(s site) { rejected(tooDeep, "SELECT id"+strings.Repeat("::INT", 100_000)+" FROM t")(s) },
		"subqueries":  func(s site) { rejected(tooDeep, nest("SELECT * FROM (", everything, ")", 20_000))(s) },
	}},
	{"nesting of a type", "64", trials{
		"just past": rejected("more than 64 deep", "SELECT NULL::INT"+strings.Repeat("[]", 65)+" FROM t"),
		"far past": func(s site) {
			s.rejects("more than 64 deep", source("v "+nest("STRUCT(a ", "INT", ")", 50_000), "format = 'json'"))
		},
	}},
	{"a plan with its views", "250,000", trials{
		"columns": func(s site) { rejected(tooLarge, "SELECT 1"+strings.Repeat(",1", 251_000)+" FROM t")(s) },
		"declared columns": func(s site) {
			s.rejects(tooLarge, source("id INT"+series(",c%[1]d INT", 251_000), "format = 'csv'"), sink(everything))
		},
		"a list":   func(s site) { rejected(tooLarge, "SELECT [id"+strings.Repeat(",1", 251_000)+"] AS v FROM t")(s) },
		"branches": func(s site) { rejected(tooLarge, everything+strings.Repeat(" UNION ALL "+everything, 20_000))(s) },
		"sinks": func(s site) {
			s.rejects(tooLarge, timed, series("CREATE SINK s%[1]d WITH (connector = 'stdout') AS SELECT * FROM t;", 10_000))
		},
		"views that double":   func(s site) { s.rejects(tooLarge, views("SELECT * FROM v%[2]d UNION ALL SELECT * FROM v%[2]d", 60)) },
		"aliases that double": rejected(tooLarge, "SELECT id AS a0"+series(", a%[2]d + a%[2]d AS a%[1]d", 60)+" FROM t"),
	}},
	{"digits of a DECIMAL", "38", trials{"just past": rejected("38", "SELECT id::DECIMAL(39, 0) FROM t")}},
	{"a window, delay or time bound", "36,525 days, or 1,200 months", trials{
		"days":   rejected("longer than 36525 days", windows("TUMBLE(t, ts, INTERVAL '36526' DAY)")),
		"months": rejected("longer than 1200 months", windows("TUMBLE(t, ts, INTERVAL '1201' MONTH)")),
	}},
	{"windows that hold one row", "100,000", trials{
		"just past": rejected("more than 100000 windows", windows("HOP(t, ts, INTERVAL '1' SECOND, INTERVAL '100001' SECOND)")),
		"far past":  rejected("more than 100000 windows", windows("CUMULATE(t, ts, INTERVAL '1' SECOND, INTERVAL '36000' DAY)")),
	}},
	{"the N of a top-N", "10,000", trials{"just past": rejected("from 1 to 10000", "SELECT * FROM t ORDER BY id LIMIT 10001")}},
	{"the frame of an aggregate", "100 rows", trials{
		"just past": rejected("at most 100 ROWS", "SELECT median(id) OVER (ORDER BY ts ROWS 101 PRECEDING) AS m FROM t"),
	}},
	{"`concurrency`", "1,024", trials{"just past": func(s site) {
		s.rejects("limit of 1024", timed, "CREATE EFFECT e WITH (connector = 'webhook', url = '"+s.serve(nil)+"', concurrency = 1025) AS SELECT * FROM t;")
	}}},
	{"distinct values after `NOT IN`", "100,000", trials{"just past": func(s site) {
		s.write("t.csv", "id\n", series("%[1]d\n", 100_001))
		s.query(invalid, "more than 100000 different values", "SELECT 1 WHERE 0 NOT IN (FROM 't.csv')")
	}}},
}

// failsRow gives n to an expression, between two rows that give it 1.
func failsRow(says, expression string, n int) func(site) {
	return func(s site) {
		s.write("in", fmt.Sprintf("id,n\n1,1\n2,%d\n3,1\n", n))
		s.setsAside(says, source("id BIGINT, n INTEGER", "format = 'csv'")+sink("SELECT id FROM t WHERE "+expression+" IS NOT NULL"))
	}
}

const tooLong, longList, many = "over 1 MiB longer", "over 10,000 elements", 2_000_000_000

var functionLimits = []limit{
	{"what `repeat`", "1 MiB", trials{
		"just past":        failsRow(tooLong, "repeat('x', n)", mib+2),
		"repeat":           failsRow(tooLong, "repeat('xyz', n)", many),
		"lpad":             failsRow(tooLong, "lpad('x', n, 'y')", many),
		"rpad":             failsRow(tooLong, "rpad('x', n, 'y')", many),
		"replace":          failsRow(tooLong, "replace(repeat('x', n), 'x', repeat('y', n))", mib),
		"regexp_replace":   failsRow(tooLong, "regexp_replace(repeat('x', n), '.', repeat('y', n), 'g')", mib),
		"a repeated group": failsRow(tooLong, `regexp_replace(repeat('x', n), '(.*)', repeat('\1', n))`, mib/4),
		"array_to_string":  failsRow(tooLong, "array_to_string(string_split(repeat(',', n), ','), repeat('y', n))", mib),
		"printf":           failsRow(tooLong, "printf(repeat('%1$s', n), repeat('y', n))", mib/4),
		"format":           failsRow(tooLong, "format(repeat('{0}', n), repeat('y', n))", mib/4),
	}},
	{"a width or precision", "1,000", trials{
		"just past": failsRow("1000", "printf('%' || n || 'd', id)", 1001),
		"far past":  failsRow("1000", "format('{:.' || n || 'f}', 0.5::DOUBLE)", many),
	}},
	{"elements or rows of `range`", "10,000", trials{
		"just past": failsRow(longList, "range(n)", 10_001),
		"far past":  failsRow(longList, "generate_series(1, n)", many),
		"rows":      func(s site) { s.query(invalid, "10,000", "SELECT count(*) FROM range(1000000000000)") },
	}},
	{"the product of the lengths", "4096 × 4096", trials{
		"just past": failsRow("over 4096 * 4096", "levenshtein(repeat('x', n), repeat('y', n))", 4097),
		"far past":  failsRow("over 4096 * 4096", "levenshtein(repeat('x', n), repeat('y', n))", mib),
	}},
}
