package cli

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cli/demo"
	"github.com/reprise/reprise/internal/diag"
)

type demoCommand struct {
	Folder  string `arg:"" optional:"" help:"A new or empty folder for the files (reprise-demo)."`
	Orders  int    `placeholder:"N" default:"600000" help:"How many orders to make (${default})."`
	Unfixed bool   `help:"Stop before the fix, and leave that to you."`
}

// A story is one telling of the demo.
type story struct {
	*invocation
	folder   string
	orders   int
	receiver *demo.Receiver
	pipeline *child // nil while it is not running
}

// How many orders a month can have. Each takes about 100 bytes on disk.
const (
	minOrders = 10_000
	maxOrders = 100_000_000
)

// ordersBeforeKill ends in the middle of an hour, so the kill finds windows open.
func (s *story) ordersBeforeKill() int {
	const halfHours = 30 * 48
	return s.orders*3/5 + s.orders/halfHours
}

func (c *demoCommand) Run(in *invocation) (err error) {
	if c.Orders < minOrders || c.Orders > maxOrders {
		return diag.New(diag.Invalid, "--orders must be from %d to %d", minOrders, maxOrders)
	}
	s := story{invocation: in, orders: c.Orders}
	if s.folder, err = c.makeFolder(); err != nil {
		return err
	}
	if s.receiver, err = demo.NewReceiver(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop(syscall.SIGTERM), s.receiver.Close()) }()
	s.options, s.json = reprise.Options{State: s.path(".reprise")}, false
	chapters := []func() error{s.openShop, s.runAndKill, s.resume, s.reprocess, s.promote, s.release, s.compare}
	next := [][]string{{"history"}, {"effects", "list", "--limit", "5"}, {"verify"}, {"rollback"}}
	if c.Unfixed {
		chapters, next = chapters[:3], [][]string{{"status"}, {"verify"}}
	}
	for _, chapter := range chapters {
		if err := chapter(); err != nil {
			return err
		}
	}
	say(s.stdout, "\nThe files are yours to play with. In %s, try:", s.folder)
	for _, words := range next {
		say(s.stdout, "   %s", reprise.Options{}.Command(words...))
	}
	if _, err := exec.LookPath("reprise"); err != nil {
		say(s.stdout, "reprise is not on your PATH. In its source folder, go install ./cmd/reprise puts it in Go's bin folder.")
	}
	return nil
}

// makeFolder never reuses a folder that holds anything.
func (c *demoCommand) makeFolder() (string, error) {
	if c.Folder != "" {
		if entries, _ := os.ReadDir(c.Folder); len(entries) > 0 {
			return "", diag.New(diag.Invalid, "%s is not empty", c.Folder).WithHint("name a new folder, or none")
		}
		return c.Folder, os.MkdirAll(c.Folder, os.ModePerm)
	}
	for n, folder := 2, "reprise-demo"; ; n, folder = n+1, fmt.Sprintf("reprise-demo-%d", n) {
		if err := os.Mkdir(folder, os.ModePerm); !errors.Is(err, fs.ErrExist) {
			return folder, err
		}
	}
}

func (s *story) path(name string) string { return filepath.Join(s.folder, name) }

func (s *story) openShop() error {
	say(s.stdout, "1. A shop logs orders to %d files. %s sums them by hour and merchant, and pays out for each good hour.", demo.Regions, s.path(demo.SQLFile))
	say(s.stdout, "   A stand-in for the payment service listens at %s.", s.receiver.URL)
	if err := demo.Create(s.folder, s.receiver.URL); err != nil {
		return err
	}
	// Orders that are there at the first start count as backfill, and pay nobody.
	return s.runUntil(func(status *reprise.Status) bool { return status.Steps > 0 })
}

func (s *story) runAndKill() error {
	say(s.stdout, "\n2. The month goes by, and Reprise is killed in the middle of an hour.")
	if err := demo.AppendOrders(s.folder, 0, s.ordersBeforeKill(), s.orders); err != nil {
		return err
	}
	if err := s.runUntil(func(status *reprise.Status) bool { return status.Sources["orders"].Rows == int64(s.ordersBeforeKill()) }); err != nil {
		return err
	}
	say(s.stdout, "   kill -9 %d, after %s. The open windows die with it.", s.pipeline.Process.Pid, count(int64(s.ordersBeforeKill()), "order"))
	return s.stop(syscall.SIGKILL)
}

func (s *story) resume() error {
	say(s.stdout, "\n3. The rest of the month arrives while it is down. It resumes.")
	if err := demo.AppendOrders(s.folder, s.ordersBeforeKill(), s.orders, s.orders); err != nil {
		return err
	}
	var results int64
	err := s.runUntil(func(status *reprise.Status) bool {
		payout := status.Effects["payout"]
		results = status.Sinks["revenue"].Rows
		return status.Sources["orders"].Rows == int64(s.orders) && payout.Unrecorded != nil && *payout.Unrecorded+payout.Due == 0
	})
	if _, keys := s.receiver.Totals(); err == nil {
		say(s.stdout, "   The sink has %s, and the service has made %s, each once.", count(results, "result"), count(keys, "payout"))
		say(s.stdout, "   But there is a bug: since the 4th, one server has written PAID for paid, and its orders have been left out.")
	}
	return err
}

// command shows a command line, and what that prints.
func (s *story) command(c interface{ Run(*invocation) error }, words ...string) error {
	say(s.stdout, "\n   $ %s", reprise.Options{}.Command(words...))
	var printed bytes.Buffer
	in := *s.invocation
	in.stdout = &printed
	err := c.Run(&in)
	for line := range strings.Lines(printed.String()) {
		// The next step is the story's to tell.
		if !strings.Contains(line, ": reprise ") {
			say(s.stdout, "%s", strings.TrimRight("   "+line, " \n"))
		}
	}
	return err
}

// quietly does something, and tells that the service heard nothing of it.
func (s *story) quietly(act func() error) error {
	before, _ := s.receiver.Totals()
	if err := act(); err != nil {
		return err
	}
	after, _ := s.receiver.Totals()
	say(s.stdout, "\n   The payment service got %s meanwhile.", count(after-before, "request"))
	return nil
}

func (s *story) reprocess() error {
	say(s.stdout, "\n4. The fix, %s, replays the month beside the live pipeline.", demo.Fix)
	if err := demo.WriteFixed(s.folder, demo.FixedFile, demo.OutputFolder); err != nil {
		return err
	}
	return s.quietly(func() error {
		const reason = "PAID is paid too"
		if err := s.command(&reprocessCommand{File: s.path(demo.FixedFile), Reason: reason}, "reprocess", demo.FixedFile, "--reason", reason); err != nil {
			return err
		}
		return s.command(&diffCommand{Versions: []string{"v1", "v2"}, Samples: 3}, "diff", "v1", "v2")
	})
}

func (s *story) promote() error {
	say(s.stdout, "\n5. The diff is as expected, so the shop switches over.")
	return s.quietly(func() error {
		return s.command(&promoteCommand{"v2", switching{asking: asking{Yes: true}}}, "promote", "v2", "--yes")
	})
}

func (s *story) release() error {
	say(s.stdout, "\n6. Nothing is sent for history until someone says so. The shop pays what it had missed.")
	requests, keys := s.receiver.Totals()
	release := &releaseCommand{deciding: deciding{selecting: selecting{Kind: []string{"missed"}}, asking: asking{Yes: true}}}
	if err := s.command(release, "effects", "release", "--kind", "missed", "--yes"); err != nil {
		return err
	}
	requestsNow, keysNow := s.receiver.Totals()
	say(s.stdout, "\n   The payment service got %s, and %s of them were new to it.", count(requestsNow-requests, "request"), share(keysNow-keys, requestsNow-requests))
	return nil
}

func (s *story) compare() error {
	const name, output = "fresh.sql", "fresh/revenue"
	say(s.stdout, "\n7. For proof, the fixed SQL computes the month from nothing, on one core, with no crash. The SHA-256 of each result:")
	if err := demo.WriteFixed(s.folder, name, output); err != nil {
		return err
	}
	pipeline, err := reprise.Open(s.path(name), reprise.Options{State: s.path("fresh/.reprise"), Workers: 1})
	if err == nil {
		_, err = pipeline.Run(s.ctx, reprise.RunOptions{Until: reprise.CaughtUp})
	}
	if err := errors.Join(err, s.ctx.Err(), os.Remove(s.path(name))); err != nil {
		return err
	}
	var digests [2][sha256.Size]byte
	for i, folder := range []string{demo.OutputFolder, output} {
		part := filepath.Join(s.path(folder), "current", "part-000000.csv")
		data, err := os.ReadFile(part)
		if err != nil {
			return err
		}
		digests[i] = sha256.Sum256(data)
		say(s.stdout, "   %x  %s", digests[i], part)
	}
	if digests[0] != digests[1] {
		return errors.New("the two results differ, which is a fault in Reprise; please report it")
	}
	say(s.stdout, "   The same bytes: nothing lost, nothing doubled, and nobody paid twice.")
	return nil
}
