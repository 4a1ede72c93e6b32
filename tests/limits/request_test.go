package limits

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
)

// serve returns the URL of a server on loopback.
func (s site) serve(handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	s.Cleanup(server.Close)
	return server.URL
}

// flood writes until the other side hangs up.
func flood(w io.Writer) {
	for filler, err := []byte(strings.Repeat("x", 64*kib)), error(nil); err == nil; {
		_, err = w.Write(filler)
	}
}

const token = "a-token-that-is-long-enough"

// live starts a pipeline, and returns its console's address. When the trial ends, it must still stop cleanly with its row published.
func (s site) live() (address string, stop func()) {
	s.running()
	command := s.command("run", "p.sql", "--http", "127.0.0.1:0")
	command.Env = append(command.Env, "REPRISE_TOKEN="+token)
	stderr, err := command.StderrPipe()
	s.must(err)
	s.must(command.Start())
	said := bufio.NewReader(stderr)
	line, err := said.ReadString('\n')
	s.must(err)
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line), func() {
		s.must(command.Process.Signal(syscall.SIGTERM))
		if rest, _ := io.ReadAll(said); command.Wait() != nil {
			s.Fatalf("%v: %.1200s", command.ProcessState, rest)
		}
		s.holds("1")
	}
}

// answers sends the start of a request, and then goes on without end.
func (s site) answers(says string, conn net.Conn, start string) {
	s.Helper()
	defer conn.Close()
	go func() {
		if _, err := io.WriteString(conn, start); err == nil {
			flood(conn)
		}
	}()
	// Hanging up on bytes that are unread resets the connection, after the answer.
	if answer, err := io.ReadAll(conn); !strings.Contains(string(answer), says) {
		s.Fatalf("want %q, got %v and %.1200s", says, err, answer)
	}
}

func consoleAnswers(says, target, rest string) func(site) {
	return func(s site) {
		address, stop := s.live()
		conn, err := net.Dial("tcp", address)
		s.must(err)
		s.answers(says, conn, target+" HTTP/1.1\r\nHost: "+address+"\r\nAuthorization: Bearer "+token+"\r\n"+rest)
		stop()
	}
}

// dialSocket goes through a link, since the folder's own path may be too long for an address.
func (s site) dialSocket() net.Conn {
	short, err := os.MkdirTemp("", "limits") // that of a test has the test's name in it
	s.must(err)
	defer func() { s.must(os.RemoveAll(short)) }()
	s.must(os.Symlink(s.path(".reprise"), short+"/s"))
	for {
		if conn, err := net.Dial("unix", short+"/s/socket"); err == nil {
			return conn
		}
		s.exits(done, "", "status")
	}
}

func endlessAnswer(status int) func(site) {
	return func(s site) {
		receiver := s.serve(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			flood(w)
		})
		s.write("in", "id,ts\n")
		s.write("p.sql", timed, "CREATE EFFECT e WITH (connector = 'webhook', url = '"+receiver+"') AS SELECT * FROM t;")
		s.exits(done, "", "run", "p.sql", "--until", "caught-up")
		s.write("in", "id,ts\n1"+oneTime)
		s.run(done, "")
		listed := s.exits(done, "", "effects", "list", "--json")
		if parked := strings.Contains(listed, "the receiver answered 400"); parked != (status == http.StatusBadRequest) || len(listed) > maxMessage {
			s.Fatalf("%.1200s", listed)
		}
	}
}

var requestLimits = []limit{
	{"a request", "1 MiB", trials{
		"a body without end":   consoleAnswers("limit of 1 MiB", "POST /api/promote", "Content-Type: application/json\r\nContent-Length: 999999999999\r\n\r\n{\"reason\":\""),
		"a header without end": consoleAnswers("431 Request Header Fields Too Large", "GET /api/status", "Padding: "),
	}},
	{"rows of a list or a page", "1,000", trials{"just past": consoleAnswers("1000", "GET /api/rejected?limit=1001", "Connection: close\r\n\r\n")}},
	{"a command to the running process", "64 MiB", trials{"without end": func(s site) {
		_, stop := s.live()
		s.answers("limit of 64 MiB", s.dialSocket(), `{"Verb":"`)
		stop()
	}}},
	{"a receiver's answer", "64 KiB", trials{"a success without end": endlessAnswer(http.StatusOK), "a rejection without end": endlessAnswer(http.StatusBadRequest)}},
}
