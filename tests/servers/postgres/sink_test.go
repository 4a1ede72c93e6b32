//go:build servers

package postgres_test

import (
	"fmt"
	"net/url"
	"testing"
)

func sinkSQL(options string) string {
	return `CREATE SINK result WITH (connector = 'postgres', url = '${DATABASE}', table = 'result'` + options + `) AS SELECT * FROM events;
`
}

// A trigger holds the commit on the server, so that the process dies without learning its outcome.
func TestKilledDuringCommit(t *testing.T) {
	for _, c := range []struct{ name, options, want string }{
		{"key", ", key = 'n'", "(1,b) (2,c) (3,d)"},
		{"all key", ", key = 'n, k'", "(1,a) (1,b) (2,c) (3,d)"},
		{"no key", "", "(1,a) (1,b) (2,c) (2,c) (3,d)"},
	} {
		for _, lands := range []bool{true, false} {
			t.Run(fmt.Sprint(c.name, ", the commit lands: ", lands), func(t *testing.T) {
				p := newProject(t, sinkSQL(c.options))
				p.add("1 a")
				p.catchUp().exits(0)
				p.execute(`CREATE SEQUENCE holds;
					CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS
						$$ BEGIN IF nextval('holds') = 1 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN NULL; END $$;
					CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON result_v1 INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold();
					SELECT pg_advisory_lock(1)`)
				p.add("1 b", "2 c", "2 c")
				run := p.follow()
				run.await(p.waiting, "(t)")
				if run.kill(); lands {
					p.execute("SELECT pg_advisory_unlock(1)")
					p.expect(func() string { return p.query("SELECT rows FROM reprise_cursors FOR UPDATE") }, "(4)")
				}
				p.add("3 d")
				p.catchUp().exits(0)
				p.expect(func() string { return p.query("TABLE result ORDER BY n, k") }, c.want)
				p.start("verify").exits(0)
			})
		}
	}
}

func newCheckedProject(t *testing.T, options string) *project {
	p := newProject(t, sinkSQL(options))
	p.catchUp().exits(0)
	p.execute("ALTER TABLE result_v1 ADD CONSTRAINT small CHECK (n NOT IN (3, 4))")
	p.add("1 a", "2 b", "3 c", "4 d")
	return p
}

func TestRefusedRowStopsUntilMended(t *testing.T) {
	for name, options := range map[string]string{"key": ", key = 'n'", "no key": ""} {
		t.Run(name, func(t *testing.T) {
			p := newCheckedProject(t, options)
			for range 2 {
				p.catchUp().exits(1, "sink result cannot take its row 3", `"small"`, "on_error = 'set_aside'")
				p.expect(p.published, "(1,a) (2,b)")
			}
			p.execute("ALTER TABLE result_v1 DROP CONSTRAINT small")
			p.catchUp().exits(0)
			p.expect(p.published, "(1,a) (2,b) (3,c) (4,d)")
		})
	}
}

func TestRefusedRowsAreSetAside(t *testing.T) {
	p := newCheckedProject(t, ", on_error = 'set_aside'")
	p.add("5 e")
	p.catchUp().exits(3)
	p.catchUp().exits(0)
	p.expect(p.published, "(1,a) (2,b) (5,e)")
	p.start("rejected").exits(0, "row 3 of sink result", "row 4 of sink result", `"small"`, "2 rows set aside")
	p.start("verify").exits(0)
}

func TestNULInText(t *testing.T) {
	p := newProject(t, sinkSQL(""))
	p.add("1 a", `2 b\u0000`, "3 c")
	p.catchUp().exits(1, "cannot take its row 2", "in column k")
	p.expect(p.published, "(1,a)")
	p.replace("pipeline.sql", eventsSQL+sinkSQL(", on_error = 'set_aside'"))
	p.catchUp().exits(3)
	p.expect(p.published, "(1,a) (3,c)")
	p.start("rejected").exits(0, "row 2 of sink result")
}

func TestOutageStallsOnlyItsSink(t *testing.T) {
	p := newProject(t, sinkSQL("")+`CREATE SINK copy WITH (connector = 'file', path = 'copy', format = 'csv') AS SELECT n FROM events;`)
	p.add("1 a")
	run := p.follow()
	run.await(p.published, "(1,a)")
	p.proxy.Down()
	p.add("2 b")
	run.await(p.problems, "sink result")
	p.start("status").exits(0, "sink result is unavailable")
	p.add("3 c")
	run.await(p.copied, "1 2 3")
	p.proxy.Up()
	run.await(p.published, "(1,a) (2,b) (3,c)")
	run.await(p.problems, "")

	p.proxy.Down()
	p.add("4 d")
	run.await(p.problems, "sink result")
	run.stop()
	p.expect(p.problems, "")

	p.add("5 e")
	run = p.catchUp()
	run.await(p.problems, "sink result")
	run.await(p.copied, "1 2 3 4 5")
	p.proxy.Up()
	run.exits(0)
	p.expect(p.published, "(1,a) (2,b) (3,c) (4,d) (5,e)")
}

func TestResumeChecksTheTable(t *testing.T) {
	p := newProject(t, sinkSQL(", marks = true"))
	p.add("1 a", "2 b")
	p.catchUp().exits(0)
	before := p.published()
	p.catchUp("--state", "other").exits(4, "did not write")
	p.execute("TRUNCATE result_v1")
	p.catchUp().exits(4, "result_v1 has been emptied")
	p.execute("DROP VIEW result; DROP TABLE result_v1")
	p.catchUp().exits(0)
	p.expect(p.published, before)
}

func TestDroppedTableIsWrittenAgain(t *testing.T) {
	p := newProject(t, sinkSQL(""))
	p.add("1 a")
	run := p.follow()
	run.await(p.published, "(1,a)")
	p.execute("DROP TABLE result_v1 CASCADE")
	p.add("2 b")
	run.await(p.published, "(1,a) (2,b)")
	run.stop()
}

func TestWrongPasswordFails(t *testing.T) {
	p := newProject(t, sinkSQL(""))
	p.add("1 a")
	password, _ := p.address.User.Password()
	p.address.User = url.UserPassword(p.address.User.Username(), password+"x")
	p.follow().exits(1, "password authentication failed")
}
