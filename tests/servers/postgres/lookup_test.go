//go:build servers

package postgres_test

import (
	"fmt"
	"strings"
	"testing"
)

const fromTable = "connector = 'postgres', url = '${DATABASE}', table = 'fees'"

// newLookupProject joins so that an event with no fee would show.
func newLookupProject(t *testing.T, options string) *project {
	p := newProject(t, `CREATE LOOKUP fees (k VARCHAR PRIMARY KEY, fee INTEGER, note VARCHAR) WITH (`+options+`);
		CREATE SINK copy WITH (connector = 'file', path = 'copy', format = 'csv') AS
		SELECT n, fee FROM events e LEFT JOIN fees f ON e.k = f.k;`)
	p.execute("CREATE TABLE fees (k text, fee integer, note text); INSERT INTO fees VALUES ('a', 10, ''), ('b', 0, '')")
	p.add("1 a")
	return p
}

func TestChangedLookup(t *testing.T) {
	p := newLookupProject(t, fromTable)
	p.catchUp().exits(0)
	p.execute("UPDATE fees SET note = 'moves the row, in a column that is not used' WHERE k = 'a'")
	p.catchUp().exits(0)
	p.execute("UPDATE fees SET fee = 20")
	p.add("2 a")
	p.catchUp().exits(4, "table fees has changed", "--lookups pinned", "--lookups current")
	p.proxy.Down()
	p.catchUp("--lookups", "pinned").exits(0)
	p.proxy.Up()
	p.add("3 a")
	p.catchUp("--lookups", "current").exits(0)
	p.catchUp().exits(0)
	p.expect(p.copied, "1,10 2,10 3,20")
	p.proxy.Down()
	p.start("verify").exits(0)
}

func TestBadLookup(t *testing.T) {
	p := newLookupProject(t, fromTable)
	p.execute("INSERT INTO fees VALUES ('a', 11, '')")
	p.catchUp().exits(1, "the same PRIMARY KEY")
	p.execute("ALTER TABLE fees RENAME fee TO fees")
	p.catchUp().exits(1, "fees has no column fee")
	p.expect(p.copied, "")
}

func TestSlowLookup(t *testing.T) {
	p := newLookupProject(t, fromTable)
	p.execute(`ALTER TABLE fees RENAME TO stored;
		CREATE VIEW fees AS SELECT * FROM stored WHERE pg_advisory_xact_lock(1) IS NOT NULL; SELECT pg_advisory_lock(1)`)
	run := p.catchUp()
	run.await(p.waiting, "(t)")
	p.expect(p.copied, "")
	p.execute("SELECT pg_advisory_unlock(1)")
	run.exits(0)
	p.expect(p.copied, "1,10")
}

func TestLookupDownAtTheStart(t *testing.T) {
	p := newLookupProject(t, fromTable)
	p.proxy.Down()
	run := p.follow()
	run.await(p.problems, "lookup fees")
	run.stop()
	run = p.follow()
	run.await(p.problems, "lookup fees")
	p.expect(p.copied, "")
	p.proxy.Up()
	run.await(p.copied, "1,10")
	run.await(p.problems, "")
	run.stop()
}

func TestRefresh(t *testing.T) {
	for _, c := range []struct {
		name, options string
		set           func(p *project, fee int)
		spoil         func(p *project)
	}{
		{"table", fromTable, func(p *project, fee int) {
			p.execute(fmt.Sprint("UPDATE fees SET fee = ", fee))
			p.proxy.Up()
		}, func(p *project) { p.proxy.Down() }},
		{"file", "connector = 'file', path = 'fees.csv', format = 'csv'", func(p *project, fee int) {
			p.replace("fees.csv", fmt.Sprintf("k,fee,note\na,%d,\n", fee))
		}, func(p *project) { p.replace("fees.csv", "k,fee,note\na,free,\n") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newLookupProject(t, c.options+", refresh = '100 milliseconds'")
			c.set(p, 10)
			run, events := p.start("run", "pipeline.sql", "--checkpoint-interval", "1h"), 1
			run.await(p.copied, "1,10")
			// nextFee sends an event, and returns the fee that it is joined to.
			nextFee := func() string {
				events++
				p.add(fmt.Sprint(events, " a"))
				run.await(func() string { return fmt.Sprint(len(strings.Fields(p.copied()))) }, fmt.Sprint(events))
				rows := p.copied()
				return rows[strings.LastIndex(rows, ",")+1:]
			}
			c.set(p, 20)
			run.await(nextFee, "20")
			c.spoil(p)
			run.await(p.problems, "lookup fees")
			p.expect(nextFee, "20")
			c.set(p, 30)
			run.await(nextFee, "30")
			run.await(p.problems, "")

			// Recovery must use each step's own copy, and new steps the latest.
			run.kill()
			before := p.copied()
			c.set(p, 40)
			p.add("0 a")
			p.catchUp().exits(0)
			p.expect(p.copied, before+" 0,40")
			p.start("verify").exits(0)
		})
	}
}
