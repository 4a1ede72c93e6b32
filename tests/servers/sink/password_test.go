//go:build servers

package sink

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/tests/servers"
)

// A login is a server that asks for a password.
type login struct {
	address, password string
	// options are a sink's, at an address, with what stands for the password.
	options func(address, password string) string
}

func kafkaLogin(mechanism string) func(*testing.T) login {
	return func(t *testing.T) login {
		secure, topic := servers.Secure(t), servers.Topic(t, 1, nil)
		return login{secure.SASL, secure.Password, func(address, password string) string {
			return fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s', format = 'json', sasl = '%s', username = '%s', password = '%s'",
				address, topic, mechanism, secure.Username, password)
		}}
	}
}

// postgresLogin takes a URL's layout, whose arguments are the user, the password, the address and the path.
func postgresLogin(layout string) func(*testing.T) login {
	return func(t *testing.T) login {
		database, err := url.Parse(servers.PostgresURL(t))
		must(t, err)
		password, _ := database.User.Password()
		return login{database.Host, password, func(address, password string) string {
			return "connector = 'postgres', table = 'result', url = '" + fmt.Sprintf(layout, database.User.Username(), password, address, database.Path) + "'"
		}}
	}
}

func TestNoPasswordIsStoredOrShown(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) login{
		"plain":              kafkaLogin("plain"),
		"scram":              kafkaLogin("scram-sha-512"),
		"postgres":           postgresLogin("postgres://%s:%s@%s%s"),
		"postgres parameter": postgresLogin("postgres://%[1]s@%[3]s%[4]s?password=%[2]s"),
	} {
		for _, given := range []string{"variable", "written"} {
			t.Run(name+" "+given, func(t *testing.T) {
				t.Parallel()
				p, server := newPipeline(t), connect(t)
				// Each wrong password holds the right one, so one search finds them all.
				use := func(address, password, more string) {
					if given == "variable" {
						p.environment, password = []string{"SECRET=" + password}, "${SECRET}"
					}
					p.declare(server.options(address, password) + more)
				}
				p.feed(3)
				use(server.address, server.password, "")
				p.start("check", "p.sql").exits(0)
				p.run(0)
				p.report()

				use(server.address, "wrong"+server.password, "")
				p.run(1)
				p.report()
				use(server.address, server.password+"%zz", "") // no longer a URL
				await(t, p.start("run", "p.sql", "--until", "caught-up").command.Exited())
				for _, mistake := range []string{", colour = 'red'", " oops", ", key = 'absent'", ", key = 'unended"} {
					use(server.address, server.password, mistake)
					mentions(t, p.run(2), "^")
					p.start("check", "p.sql").exits(2)
				}
				use(server.address, server.password, "")
				p.script(source + "CREATE SINK result WITH (" + p.options + ") AS SELECT name, n + 1 AS n FROM input;")
				p.run(4)
				await(t, p.start("check", "p.sql").command.Exited())

				outage := servers.NewProxy(t, server.address)
				outage.Down()
				use(outage.Addr(), server.password, "")
				p.feed(3)
				waiting := p.start("run", "p.sql")
				connectortest.Eventually(t, func() error {
					if status := p.start("status").exits(0); !strings.Contains(status, "cannot") {
						return fmt.Errorf("status tells of no outage:\n%s", status)
					}
					return nil
				})
				p.report()
				waiting.signal(syscall.SIGTERM)
				waiting.exits(0)
				p.lacks(server.password)
			})
		}
	}
}

// report runs the commands that describe the state folder.
func (p *pipeline) report() {
	for _, command := range []string{"status", "status --json", "status --sql", "check p.sql", "check p.sql --json", "rejected"} {
		p.start(strings.Fields(command)...).exits(0)
	}
}

// lacks searches the state folder and all that any command has printed.
func (p *pipeline) lacks(secret string) {
	must(p, filepath.WalkDir(p.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "p.sql" {
			return err
		}
		data, err := os.ReadFile(path)
		// An excerpt of the SQL may be cut short at either end.
		if bytes.Contains(data, []byte(secret[:8])) || bytes.Contains(data, []byte(secret[len(secret)-8:])) {
			p.Errorf("the password is in %s:\n%.1000q", path, bytes.ReplaceAll(data, []byte(secret), []byte("THE PASSWORD")))
		}
		return err
	}))
}
