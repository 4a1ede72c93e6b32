package correction

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/correct"
)

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A pipeline is what a SQL file means. Lengths of time are in seconds.
type pipeline struct {
	name  string // of the file, once it is written
	delay int
	// logged says that the input comes from a program's own source.
	logged bool
	sinks  []query
}

// The kinds of query, and of a sink's key.
const (
	windows, rowByRow, innerJoin, leftJoin, fullJoin = "windows", "rows", "INNER", "LEFT", "FULL"
	unmodelled                                       = "unmodelled" // the model has no rule for it, so a fresh run says what is right
	keyless, unique, recurring                       = "keyless", "unique", "recurring"
	toFile, toStore, toEffect                        = "", "store", "receiver"
)

// A query is one sink.
type query struct {
	name, kind, key, format string
	to                      string
	policy                  correct.Policy
	marks, lookup, slow     bool

	size         int    // of a window, or a join's band
	group, field string // the columns that are grouped by, and added up
	least        int    // the filter
	factor       int
	valueType    string
	extra        bool   // it has one more column
	family       string // of one that is unmodelled
}

func (q query) joins() bool { return q.kind == innerJoin || q.kind == leftJoin || q.kind == fullJoin }

func (p pipeline) isModelled() bool { return p.sinks[0].kind != unmodelled }

func (p pipeline) any(has func(query) bool) bool { return slices.ContainsFunc(p.sinks, has) }

func (p pipeline) readsIgnoredField() bool {
	return p.any(func(q query) bool { return q.field == "w" })
}

func randomPipeline(random *rand.Rand) pipeline {
	p := pipeline{delay: choose(random, 0, 3, 12)}
	for i := range choose(random, 1, 1, 2, 3) {
		q := query{
			name: fmt.Sprint("s", i), kind: choose(random, windows, windows, windows, rowByRow, rowByRow, innerJoin, leftJoin, fullJoin),
			key: choose(random, keyless, unique, recurring), format: choose(random, "csv", "json", "json"),
			policy: choose(random, "", "", "", "", correct.Swap, correct.Restate, correct.Forward),
			size:   choose(random, 5, 10, 20), group: "k", field: "v", least: choose(random, 0, 0, 3), factor: 1, valueType: "BIGINT", extra: random.IntN(2) == 0,
		}
		if q.joins() && q.key == recurring {
			q.key = unique
		}
		q.marks, q.lookup = q.key == keyless || random.IntN(2) == 0, !q.joins() && random.IntN(3) == 0
		q.slow = random.IntN(4) == 0
		p.sinks = append(p.sinks, q)
	}
	return p
}

// randomFamilies returns a pipeline of any of the families of operators.
func randomFamilies(random *rand.Rand) pipeline {
	p := randomPipeline(random)
	for i := range p.sinks {
		q := &p.sinks[i]
		q.kind, q.key, q.marks, q.lookup, q.policy = unmodelled, keyless, true, false, choose(random, correct.Swap, correct.Restate)
		q.family = choose(random, slices.Sorted(maps.Keys(families()))...)
	}
	return p
}

// reachOut may give the pipeline a program's own source, a store and, last, an effect.
func (p *pipeline) reachOut(random *rand.Rand) {
	p.logged = random.IntN(4) == 0
	for _, to := range []string{toStore, toEffect} {
		q := randomPipeline(random).sinks[0]
		if q.name, q.to, q.key, q.marks, q.slow, q.policy = fmt.Sprint("s", len(p.sinks)), to, unique, false, false, choose(random, correct.Restate, correct.Forward); q.joins() {
			q.kind = choose(random, windows, rowByRow)
		}
		if random.IntN(5) < 2 {
			p.sinks = append(p.sinks, q)
		}
	}
}

// fixed returns the pipeline with a few changes, which may come to nothing.
func (p pipeline) fixed(random *rand.Rand) pipeline {
	p.sinks = slices.Clone(p.sinks)
	for range 1 + random.IntN(3) {
		switch q := &p.sinks[random.IntN(len(p.sinks))]; random.IntN(11) {
		case 0, 1, 2:
			p.delay = choose(random, 0, 3, 12, 30)
		case 3, 4:
			q.size = choose(random, 5, 10, 15, 20)
		case 5:
			q.group = choose(random, "k", "g")
		case 6:
			q.least = choose(random, 0, 3, 6, 100)
		case 7:
			q.factor++
		case 8:
			if valueType := choose(random, "BIGINT", "DOUBLE", "DECIMAL(18,2)", "INTEGER"); q.to == toFile {
				q.valueType = valueType
			}
		case 9:
			q.extra = q.extra != (q.to == toFile)
		case 10:
			q.field = choose(random, "v", "w", "w")
		}
	}
	return p
}

func (q query) keyColumns() []string {
	switch {
	case q.key == keyless:
		return []string{"reprise_id"}
	case q.joins():
		return []string{"id", "partner"}
	case q.kind == windows && q.key == unique:
		return []string{"window_start", "label"}
	case q.kind == windows:
		return []string{"label"}
	case q.key == unique:
		return []string{"id"}
	default:
		// The order of rows from different files depends on when they arrive.
		return []string{"origin", "label"}
	}
}

func (p pipeline) sql() string {
	var sql strings.Builder
	declare := func(name, more string) {
		from := "connector = 'file', path = '" + name + "/*.jsonl'"
		if p.logged {
			from = "connector = 'log'"
		}
		fmt.Fprintf(&sql, `CREATE SOURCE %s (id BIGINT, origin BIGINT, ts TIMESTAMP, k VARCHAR, g VARCHAR, v BIGINT%s, WATERMARK FOR ts AS ts - INTERVAL '%d' SECOND)
WITH (%s, format = 'json', idle_timeout = '1000 days');
`, name, more, p.delay, from)
	}
	if p.readsIgnoredField() {
		declare("events", ", w BIGINT")
	} else {
		declare("events", "")
	}
	if p.any(query.joins) {
		declare("answers", "")
	}
	if p.any(func(q query) bool { return q.lookup }) {
		sql.WriteString("CREATE LOOKUP rates (name VARCHAR PRIMARY KEY, rate BIGINT) WITH (connector = 'file', path = 'rates.csv', format = 'csv');\n")
	}
	for _, q := range p.sinks {
		options := fmt.Sprintf("connector = 'file', path = 'out/%s', format = '%s', part_rows = '40', marks = '%t'", q.name, q.format, q.marks)
		if q.to != toFile {
			options = "connector = '" + q.to + "'"
		}
		if q.key != keyless {
			options += ", key = '" + strings.Join(q.keyColumns(), ", ") + "'"
		}
		if q.to == toEffect {
			fmt.Fprintf(&sql, "CREATE EFFECT %s WITH (%s, amendments = true) AS\n%s;\n", q.name, options, q.sql())
			continue
		}
		if q.slow {
			options += ", rate = '1000'"
		}
		if q.policy != "" {
			options += ", corrections = '" + string(q.policy) + "'"
		}
		fmt.Fprintf(&sql, "CREATE SINK %s WITH (%s) AS\n%s;\n", q.name, options, q.sql())
	}
	return sql.String()
}

func (q query) sql() string {
	value, lookup, extra := fmt.Sprintf("e.%s * %d", q.field, q.factor), "", ""
	if q.lookup {
		value, lookup = value+" * r.rate", " JOIN rates r ON e.k = r.name"
	}
	if q.extra {
		extra = ", 7 AS extra"
	}
	switch q.kind {
	case unmodelled:
		scaled := strings.NewReplacer("'1' DAY, timezone", "'1' MINUTE, timezone", "'1' DAY", "'24' SECOND", "' HOUR", "' SECOND").Replace(families()[q.family])
		return fmt.Sprintf("WITH e AS (SELECT id, %s AS k, ts, %s AS x FROM events e WHERE v >= %d) %s", q.group, value, q.least, scaled)
	case windows:
		return fmt.Sprintf(`SELECT window_start, e.%s AS label, count(*) AS n, sum(e.id) AS ids, CAST(sum(%s) AS %s) AS amount%s
FROM TUMBLE(events, ts, INTERVAL '%d' SECOND) e%s WHERE e.v >= %d GROUP BY window_start, e.%[1]s`, q.group, value, q.valueType, extra, q.size, lookup, q.least)
	case rowByRow:
		return fmt.Sprintf("SELECT e.id, e.origin, e.%s AS label, CAST(%s AS %s) AS amount%s FROM events e%s WHERE e.v >= %d", q.group, value, q.valueType, extra, lookup, q.least)
	default:
		return fmt.Sprintf(`SELECT e.id, a.id AS partner, CAST(%s AS %s) AS amount%s FROM (SELECT * FROM events WHERE v >= %d) e %s JOIN answers a
ON e.%s = a.%[6]s AND a.ts BETWEEN e.ts AND e.ts + INTERVAL '%d' SECOND`, value, q.valueType, extra, q.least, q.kind, q.group, q.size)
	}
}
