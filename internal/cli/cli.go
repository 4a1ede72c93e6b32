// Package cli is the reprise command. Each subcommand has a file of its own.
package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/diag"
)

type commands struct {
	State  string `placeholder:"DIR" default:".reprise" help:"The state folder (${default})."`
	Remote string `placeholder:"s3://BUCKET/PREFIX" help:"Keep the state in S3 too, and restore an empty folder from there. The folder remembers it."`
	JSON   bool   `name:"json" help:"Report in JSON."`
	// LogFormat is here to be checked and listed. [logTo] reads it.
	LogFormat string `enum:"text,json" default:"text" placeholder:"text|json" help:"With json, every line on standard error is a JSON object ($$REPRISE_LOG_FORMAT)."`

	Demo     demoCommand     `cmd:"" help:"Tell the story of a month-old bug: kill -9, the fix, the diff, the switch, and the effects held back."`
	Init     initCommand     `cmd:"" help:"Sample a file or a topic, and write a starting pipeline for it."`
	Run      runCommand      `cmd:"" help:"Run a pipeline, or resume it, and follow its input."`
	Check    checkCommand    `cmd:"" help:"Show a pipeline's plan and what bounds its state. Changes nothing."`
	Query    queryCommand    `cmd:"" help:"Run one-off SQL over files, topics or standard input, with no state folder."`
	Shell    shellCommand    `cmd:"" help:"Type SQL, with history, completion and live results."`
	Status   statusCommand   `cmd:"" help:"Show lag, watermarks, what results are waiting for, and rows set aside."`
	Console  consoleCommand  `cmd:"" help:"Serve the web console, whether or not the pipeline is running."`
	Rejected rejectedCommand `cmd:"" help:"List the late and bad rows."`
	Why      whyCommand      `cmd:"" help:"List the input records and lookup rows behind one row of a sink."`
	Verify   verifyCommand   `cmd:"" help:"Replay history, and prove that it gives what was published."`

	Reprocess reprocessCommand `cmd:"" help:"Build the next version from corrected SQL, beside the live one."`
	Diff      diffCommand      `cmd:"" help:"Show how two versions' results differ."`
	Promote   promoteCommand   `cmd:"" help:"Switch every sink to a version."`
	Rollback  rollbackCommand  `cmd:"" help:"Switch back to the version that the live one replaced."`
	Drop      dropCommand      `cmd:"" help:"Delete a version that is not live."`
	Throttle  throttleCommand  `cmd:"" help:"Change the rate of a replay or a restatement that is under way."`
	Effects   effectsCommand   `cmd:"" help:"Show and decide the effects that were held back."`
	History   historyCommand   `cmd:"" help:"Show each version's SQL, reason, times, input and diff totals."`

	Completion completionCommand `cmd:"" help:"Print the script that completes commands in bash, zsh or fish."`
	Version    versionCommand    `cmd:"" help:"Show the release, and the format of its state folders. So does --version."`
}

// An invocation is what every command is given.
type invocation struct {
	ctx            context.Context
	options        reprise.Options
	json           bool
	answers        *bufio.Reader
	stdout, stderr io.Writer
	supervisor     *supervisor  // or nil
	log            *slog.Logger // nil unless standard error takes JSON
}

// errSetAside ends a run that was done, but set rows aside.
var errSetAside = errors.New("rows were set aside")

const exitSetAside = 3

// Main runs the command that the process's arguments name, and returns its
// exit status. The first SIGINT or SIGTERM asks for a clean stop; a second one
// kills the process, which is just as safe.
func Main() int {
	paceCollections()
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	context.AfterFunc(ctx, restoreSignals)
	if len(os.Args) > 1 && os.Args[1] == supervisedFlag {
		return supervised(ctx, os.Args[2:])
	}
	stderr, err := logTo(&guard{out: os.Stderr}, os.Args[1:])
	if err == nil {
		guardHeap(func(err error) int { return statusOf(stderr, err) })
		err = execute(ctx, os.Args[1:], stderr, nil)
	}
	return statusOf(stderr, err)
}

// statusOf returns the exit status for an error, and prints what has not been said.
func statusOf(stderr io.Writer, err error) int {
	if log, ok := stderr.(jsonLog); ok {
		return exitStatusOf(err, log.failure)
	}
	return exitStatusOf(err, func(err error) { fmt.Fprintln(stderr, "error:", printable(err.Error())) })
}

func exitStatusOf(err error, tell func(error)) int {
	switch status, said := errors.AsType[exitStatus](err); {
	case err == nil:
		return 0
	case said:
		return int(status)
	case errors.Is(err, errSetAside):
		return exitSetAside
	default:
		tell(err)
		return int(diag.ClassOf(err))
	}
}

func execute(ctx context.Context, arguments []string, stderr io.Writer, supervisor *supervisor) error {
	var c commands
	parser, err := kong.New(&c, kong.Name("reprise"), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Description("Streaming SQL whose results can be corrected."))
	if err != nil {
		return err
	}
	switch {
	case len(arguments) == 0:
		arguments = []string{"--help"}
	case arguments[0] == versionFlag:
		arguments = append([]string{"version"}, arguments[1:]...)
	case arguments[0] == completeFlag:
		complete(ctx, os.Stdout, parser.Model, arguments[1:])
		return nil
	}
	parsed, err := parser.Parse(arguments)
	if err != nil {
		command := "reprise"
		if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context.Selected() != nil {
			command += " " + failure.Context.Selected().Path()
		}
		return diag.New(diag.Invalid, "%w", err).WithWay("see the usage", command+" --help")
	}
	stdout := guardTerminal(os.Stdout)
	options := reprise.Options{State: c.State, Remote: c.Remote, Stdout: stdout, Logger: warnings(func(message string) { logLine(stderr, message) }).logger()}
	var log *slog.Logger
	if records, ok := stderr.(jsonLog); ok {
		log, options.Logger = records.Logger, records.Logger
	} else if supervisor != nil {
		log, options.Logger = supervisor.events, supervisor.events
	}
	return parsed.Run(&invocation{ctx, options, c.JSON, bufio.NewReader(os.Stdin), stdout, stderr, supervisor, log})
}

// report prints a result as JSON if that was asked for, and else as text.
func (in *invocation) report(result any, text func(w io.Writer)) error {
	if _, logged := in.stdout.(jsonLog); logged || in.supervisor != nil {
		in.log.Info("report", "report", result)
		return nil
	}
	out := bufio.NewWriter(in.stdout)
	if !in.json {
		text(out)
		return out.Flush()
	}
	encoder := newEncoder(out)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(result), out.Flush())
}

// newEncoder writes JSON that is safe to show, wherever it is piped.
func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(&guard{out: w})
	encoder.SetEscapeHTML(false)
	return encoder
}
