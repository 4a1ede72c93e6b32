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
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/cli/demo"
	"github.com/reprise/reprise/internal/diag"
)

type demoCommand struct {
	Folder string `arg:"" optional:"" help:"A new or empty folder for the files (reprise-demo)."`
	Orders int    `placeholder:"N" default:"600000" help:"How many orders to make (${default})."`
}

// A story is one telling of the demo.
type story struct {
	*invocation
	folder string
	orders int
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

func (c *demoCommand) Run(in *invocation) error {
	if c.Orders < minOrders || c.Orders > maxOrders {
		return diag.New(diag.Invalid, "--orders must be from %d to %d", minOrders, maxOrders)
	}
	folder, err := c.makeFolder()
	if err != nil {
		return err
	}
	s := story{in, folder, c.Orders}
	s.options = reprise.Options{State: filepath.Join(folder, ".reprise")}
	for _, chapter := range []func() error{s.openShop, s.runAndKill, s.resume, s.compare} {
		if err := chapter(); err != nil {
			return err
		}
	}
	say(s.stdout, "\nThe files are yours to play with. In %s, try:", folder)
	for _, words := range [][]string{{"status"}, {"verify"}, {"check", demo.SQLFile}} {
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
	say(s.stdout, "1. A shop logs a month of orders to %d files. %s sums them by hour and merchant.", demo.Regions, s.path(demo.SQLFile))
	if err := demo.Create(s.folder); err != nil {
		return err
	}
	return demo.AppendOrders(s.folder, 0, s.ordersBeforeKill(), s.orders)
}

func (s *story) runAndKill() error {
	say(s.stdout, "\n2. Reprise follows the files, and is killed in the middle of an hour.")
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var complaints bytes.Buffer
	child := exec.CommandContext(s.ctx, self, "run", "--state="+s.options.State, "--", s.path(demo.SQLFile))
	child.Stderr = &complaints
	if err := child.Start(); err != nil {
		return err
	}
	endedEarly := func(err error) error {
		return errors.Join(errors.New("the pipeline ended before it could be killed"), err, errors.New(complaints.String()))
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	for {
		select {
		case err := <-exited:
			return endedEarly(err)
		case <-time.After(5 * time.Millisecond):
		}
		// Until the first step there is no status, and a real failure ends the child.
		if status, err := reprise.ReadStatus(s.options); err == nil && status.Sources["orders"].Rows > int64(s.ordersBeforeKill()/2) {
			if err := child.Process.Kill(); err != nil {
				return err
			}
			if err := <-exited; child.ProcessState.Exited() {
				return endedEarly(err)
			}
			say(s.stdout, "   kill -9 %d", child.Process.Pid)
			return s.describeWreck()
		}
	}
}

func (s *story) describeWreck() error {
	status, err := reprise.ReadStatus(s.options)
	if err == nil {
		say(s.stdout, "   It had read %s and made %s final. The open windows died with it.",
			count(status.Sources["orders"].Rows, "order"), count(status.Sinks["revenue"].Rows, "result"))
	}
	return err
}

func (s *story) resume() error {
	say(s.stdout, "\n3. The rest of the month arrives while it is down. It resumes, and runs to the end.")
	if err := demo.AppendOrders(s.folder, s.ordersBeforeKill(), s.orders, s.orders); err != nil {
		return err
	}
	return s.runToEnd(s.options)
}

func (s *story) runToEnd(options reprise.Options) error {
	began := time.Now()
	pipeline, err := reprise.Open(s.path(demo.SQLFile), options)
	if err != nil {
		return err
	}
	summary, err := pipeline.Run(s.ctx, reprise.RunOptions{Until: reprise.End})
	if err := errors.Join(err, s.ctx.Err()); err != nil {
		return err
	}
	say(s.stdout, "   It read %s in %s, and the sink has %s.",
		count(summary.NewRows, "order"), time.Since(began).Round(time.Millisecond), count(summary.Sinks["revenue"].Rows, "result"))
	return nil
}

// compare runs the month again without a crash, while the first output is moved aside.
func (s *story) compare() error {
	say(s.stdout, "\n4. A second run, with one worker and no crash, computes the month from nothing.")
	output, aside, unbroken := s.path(demo.OutputFolder), s.path("out/aside"), s.path("unbroken")
	if err := os.Rename(output, aside); err != nil {
		return err
	}
	if err := s.runToEnd(reprise.Options{State: filepath.Join(unbroken, ".reprise"), Workers: 1}); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(output, filepath.Join(unbroken, "revenue")), os.Rename(aside, output)); err != nil {
		return err
	}
	say(s.stdout, "\n5. The SHA-256 of each result:")
	var digests [2][sha256.Size]byte
	for i, folder := range []string{output, filepath.Join(unbroken, "revenue")} {
		part := filepath.Join(folder, "current", "part-000000.csv")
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
	say(s.stdout, "   The same bytes: nothing lost, nothing doubled.")
	return nil
}
