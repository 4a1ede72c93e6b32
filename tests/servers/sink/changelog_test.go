//go:build servers

package sink

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/tests/servers"
)

// Keys leave totals by its HAVING, and leaders by being overtaken. One name is NULL, and one is empty.
const changelogSQL = source + `
CREATE VIEW entries AS SELECT nullif(name, 'null') AS name, n > 0 AS credit, n %% %d AS amount FROM input;
CREATE SINK totals WITH (%s) AS
SELECT name, sum(amount) AS total FROM entries GROUP BY name HAVING sum(amount) > 0;
CREATE SINK leaders WITH (%s) AS
SELECT * FROM (SELECT name, credit, sum(amount) AS total FROM entries GROUP BY ALL)
QUALIFY rank() OVER (PARTITION BY credit ORDER BY total DESC) <= 3;`

// A destination is where one changelog goes.
type destination struct {
	options string
	// read returns the rows that a consumer is left with, as JSON. Swapped says that v2 has a place of its own.
	read func(swapped bool) ([]string, error)
}

func changelogTable(p *pipeline, url, name string) destination {
	p.environment = []string{"DATABASE=" + url}
	return destination{"connector = 'postgres', url = '${DATABASE}', table = '" + name + "'", func(bool) ([]string, error) {
		connection, err := pgx.Connect(p.Context(), url)
		must(p, err)
		defer connection.Close(p.Context()) //nolint:errcheck // it only read
		rows, _ := connection.Query(p.Context(), "SELECT row_to_json(found)::text FROM "+name+" found")
		return pgx.CollectRows(rows, pgx.RowTo[string])
	}}
}

// changelogTopic holds each record to the key that its row should have.
func changelogTopic(p *pipeline, keyOf func(row string) []byte) destination {
	name := servers.Topic(p, 3, nil)
	next := topicNamed(p, name+"_v2")
	p.Cleanup(func() { _, _ = next.admin.DeleteTopic(context.Background(), next.Topic.Name) }) // only a swap makes it
	options := fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s', format = 'json'", strings.Join(servers.Brokers(p), ","), name)
	return destination{options, func(swapped bool) ([]string, error) {
		rows, partitions := map[string]string{}, map[string]int32{}
		for _, record := range servers.ReadCommitted(p, map[bool]string{false: name, true: next.Topic.Name}[swapped]) {
			key, row := fmt.Sprintf("%#v", record.Key), string(record.Value)
			if partition, seen := partitions[key]; seen && partition != record.Partition {
				p.Fatalf("key %q is in two partitions", record.Key)
			}
			switch partitions[key] = record.Partition; {
			case row == rows[key]:
				p.Fatalf("key %q gets %q, which changes nothing", record.Key, row)
			case record.Value == nil:
				delete(rows, key)
			case key != fmt.Sprintf("%#v", keyOf(row)):
				p.Fatalf("%s has the key %q", row, record.Key)
			default:
				rows[key] = row
			}
		}
		return slices.Collect(maps.Values(rows)), nil
	}}
}

func bareName(row string) []byte {
	var values struct{ Name *string }
	if json.Unmarshal([]byte(row), &values) != nil || values.Name == nil {
		return nil
	}
	return []byte(*values.Name)
}

func allButTotal(row string) []byte {
	key, _, _ := strings.Cut(row, `,"total"`)
	return []byte(key + "}")
}

// changelogRows works out the two results, sorted.
func changelogRows(entries []connectortest.Row, modulus int64) [2][]string {
	var totals, leaders []string
	byName, byCredit := map[string]int64{}, map[bool]map[string]int64{false: {}, true: {}}
	for _, entry := range entries {
		name := strings.Replace(`"`+entry.Name+`"`, `"null"`, "null", 1)
		byName[name] += entry.N % modulus
		byCredit[entry.N > 0][name] += entry.N % modulus
	}
	for name, total := range byName {
		if total > 0 {
			totals = append(totals, fmt.Sprintf(`{"name":%s,"total":%d}`, name, total))
		}
	}
	for credit, sums := range byCredit {
		ascending := slices.Sorted(maps.Values(sums))
		for name, total := range sums {
			if total >= ascending[max(len(ascending)-3, 0)] {
				leaders = append(leaders, fmt.Sprintf(`{"name":%s,"credit":%t,"total":%d}`, name, credit, total))
			}
		}
	}
	slices.Sort(totals)
	slices.Sort(leaders)
	return [2][]string{totals, leaders}
}

func TestChangelogsThroughKillsAndCorrections(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"swap", "restate"} {
		t.Run("kafka "+policy, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			tellChangelogStory(p, policy, changelogTopic(p, bareName), changelogTopic(p, allButTotal))
		})
		t.Run("postgres "+policy, func(t *testing.T) {
			t.Parallel()
			p, url := newPipeline(t), servers.PostgresURL(t)
			tellChangelogStory(p, policy, changelogTable(p, url, "totals"), changelogTable(p, url, "leaders"))
		})
	}
}

func tellChangelogStory(p *pipeline, policy string, totals, leaders destination) {
	var entries []connectortest.Row
	random, modulus, swapped := rand.New(rand.NewPCG(17, 1)), int64(100), false
	names := append(strings.Fields("null a b c d e f g h i j é"), "")
	modulusd := func() {
		from := len(entries)
		for range 40 {
			entries = append(entries, connectortest.Row{Name: names[random.IntN(len(names))], N: random.Int64N(41) - 20})
		}
		p.append(entries[from:]...)
	}
	var before [2][]string
	settle := func(when string) {
		p.Helper()
		for i, want := range changelogRows(entries, modulus) {
			connectortest.Eventually(p, func() error {
				got, err := []destination{totals, leaders}[i].read(swapped)
				if slices.Sort(got); err != nil || !slices.Equal(got, want) {
					return fmt.Errorf("%s, readers have %s, want %s: %w", when, got, want, err)
				}
				return nil
			})
			if len(before[i]) > 0 && !slices.ContainsFunc(before[i], func(old string) bool {
				return !slices.ContainsFunc(want, func(row string) bool { return string(allButTotal(row)) == string(allButTotal(old)) })
			}) {
				p.Errorf("%s, result %d has lost no key, so no deletion is tested", when, i)
			}
			before[i] = want
		}
	}
	declare := func() { p.script(fmt.Sprintf(changelogSQL, modulus, totals.options, leaders.options)) }
	restart := func(running *process) *process {
		modulusd()
		running.kill()
		modulusd()
		return p.start("run", "p.sql")
	}

	declare()
	modulusd()
	running := p.start("run", "p.sql")
	settle("at first")
	modulusd()
	settle("after more rows")
	running = restart(running)
	settle("after a kill")

	modulus = 11
	declare()
	p.start("reprocess", "p.sql").exits(0)
	p.start("promote", "v2", "--corrections", policy, "--yes").exits(0)
	swapped = policy == "swap"
	settle("after the correction")
	restart(running)
	settle("after the correction and a kill")
	if proof := p.do(0, "verify", "--json"); strings.Contains(proof, `"compared_rows": 0`) {
		p.Errorf("a sink was not compared: %s", proof)
	}
}
