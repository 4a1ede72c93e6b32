//go:build servers

package correction_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reprise/reprise/tests/servers"
)

func TestEachRowOnceThroughKillsDuringACorrection(t *testing.T) {
	// At this rate the correction outlasts any test, until it is throttled up.
	const swap, restate = "rate = 20, corrections = 'swap'", "rate = 20, corrections = 'restate'"
	s := newShop(t, 35)
	pipeline := func(windows, equalRows string) []sink {
		return []sink{
			{"swapped_stream", "kafka", swap + ", " + hourlyKey, windows}, {"restated_stream", "kafka", restate + ", " + hourlyKey, windows},
			// With no key, no upsert can hide a row that was written twice.
			{"swapped", "postgres", swap, windows}, {"restated", "postgres", restate, equalRows},
		}
	}
	bug, fix := pipeline(hourly, repeated), pipeline(fixedHourly, fixedRepeated)
	s.write("bug.sql", "90 days", bug)
	s.write("fix.sql", "90 days", fix)
	s.start("bug.sql")
	s.awaitSent()
	s.flow()
	s.do("reprocess", "fix.sql")
	s.do("promote", "v2", "--yes", "--detach")

	random := rand.New(rand.NewPCG(3, 4))
	count := func(table string) string {
		if s.ask("SELECT (to_regclass('"+table+"') IS NULL)::text") == "true" {
			return "0"
		}
		return s.ask("SELECT count(*)::text FROM " + table)
	}
	for range 4 {
		swapped, restated := count("swapped_v2"), count("reprise_restated")
		s.await("corrected rows", func() bool { return count("swapped_v2") != swapped && count("reprise_restated") != restated })
		for _, k := range fix {
			s.await("status to say that "+k.name+" is being corrected", func() bool { return s.status().Sinks[k.name].Correction != "" })
		}
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		s.kill()
		s.requireText(s.ask("SELECT pg_get_viewdef('swapped')"), "swapped_v1")
		s.start("fix.sql")
	}
	s.do("throttle", "none")
	s.topics["swapped_stream"] += "_v2"
	s.finish(fix)
}

func TestLiteralPasswordsAreNotStoredAndACandidateResumes(t *testing.T) {
	s := newShop(t, 10)
	secure := servers.Secure(t)
	address, err := url.Parse(s.database)
	must(t, err)
	password, _ := address.User.Password()
	s.url = s.database
	s.brokers = fmt.Sprintf("brokers = '%s', sasl = 'plain', username = '%s', password = '%s'", secure.SASL, secure.Username, secure.Password)
	requireNone := func(where string, text []byte) {
		t.Helper()
		if bytes.Contains(text, []byte(password)) || bytes.Contains(text, []byte(secure.Password)) {
			t.Errorf("a password is in %s", where)
		}
	}
	searchState := func() {
		must(t, filepath.WalkDir(filepath.Join(s.folder, ".reprise"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text, err := os.ReadFile(path)
			requireNone(path, text)
			return err
		}))
	}
	fix := asking(fixedHourly, oneOfEach())
	s.write("bug.sql", "90 days", oneOfEach())
	s.write("fix.sql", "90 days", fix)
	s.start("bug.sql")
	s.awaitSent()
	s.flow()
	said := s.do("reprocess", "fix.sql", "--rate", "10", "--detach")
	s.await("the replay to begin", func() bool { return s.status().Versions[1].Rows > 0 })
	s.kill()
	searchState()
	said += s.said.String()

	stopped := s.status().Versions[1]
	s.start("bug.sql")
	s.await("the replay to go on", func() bool { return s.status().Versions[1].Rows > stopped.Rows })
	if resumed := s.status().Versions[1]; !resumed.Replaying || resumed.Rate != 10 {
		t.Errorf("the candidate was %+v, and is %+v", stopped, resumed)
	}
	said += s.do("throttle", "none") + s.do("promote", "v2", "--yes") + s.do("history") + s.do("history", "v2", "--sql") + s.do("status", "--sql")
	s.finish(fix)
	searchState()
	requireNone("what the commands say", []byte(said+s.said.String()))
}
