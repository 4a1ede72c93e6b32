package cli

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"time"

	"github.com/reprise/reprise/internal/diag"
)

const (
	// supervisedFlag, as the first argument, says that a program drives the command, as the Python
	// package does. Standard input is then a [supervisor], and standard error gets JSON lines.
	supervisedFlag = "--supervised"

	parentInterval = 100 * time.Millisecond
	// orphanPatience is how long a clean stop may take once the supervisor has gone.
	orphanPatience = 10 * time.Second
)

// A supervisor is what the program that started this process asks of it.
type supervisor struct {
	// Parent is its process id. The command stops when that ends.
	Parent int `json:"parent"`
	// Arguments follow those of the command line, where other users could read them.
	Arguments  []string       `json:"arguments"`
	Parameters map[string]any `json:"parameters"`

	// events takes the log, and records that have a "report", a "bad_row" or a "failure".
	events *slog.Logger
}

// supervised runs a command for a supervisor, and returns its exit status.
func supervised(ctx context.Context, arguments []string) int {
	s := &supervisor{events: slog.New(slog.NewJSONHandler(os.Stderr, nil))}
	decoder := json.NewDecoder(os.Stdin)
	decoder.UseNumber()
	if err := decoder.Decode(s); err != nil {
		return statusOf(os.Stderr, diag.New(diag.Invalid, "%s needs a request on standard input: %w", supervisedFlag, err))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go s.watch(stop)
	guardHeap(s.statusOf)
	return s.statusOf(execute(ctx, append(arguments, s.Arguments...), os.Stderr, s))
}

func (s *supervisor) statusOf(err error) int {
	return exitStatusOf(err, func(err error) {
		report := diag.ReportOf(err)
		s.events.Error(printable(err.Error()), slog.Group("failure", "line", report.Line, "column", report.Column))
	})
}

// watch ends the process after its parent. A pipe would not tell, since the parent's forks keep it open.
func (s *supervisor) watch(stop func()) {
	for os.Getppid() == s.Parent {
		time.Sleep(parentInterval)
	}
	stop()
	time.Sleep(orphanPatience)
	os.Exit(int(diag.Failed))
}
