package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/diag"
)

type queryCommand struct {
	SQL    *string `arg:"" optional:"" name:"sql" help:"The query, after any CREATE statements. Without it, or --file, the SQL is read from standard input."`
	File   string  `short:"f" placeholder:"FILE.sql" help:"Read the SQL from a file."`
	Follow bool    `help:"Keep reading topics or, if the SQL names none, pipes, or else files."`
	Strict bool    `help:"Stop at the first bad or late row, and print no row that comes with or after it."`
	queryFlags
}

// queryFlags is the flags that query and shell share.
type queryFlags struct {
	Format  *string `enum:"table,csv,json,arrow" placeholder:"table|csv|json|arrow" help:"How to print rows (table)."`
	Workers *int    `placeholder:"N" help:"How many cores to use (all)."`
	Memory  *string `placeholder:"SIZE" help:"What a query may hold in memory (4GiB, or a quarter of all there is)."`
}

func (c *queryCommand) Run(in *invocation) error {
	p, err := c.printer(in)
	if err != nil {
		return err
	}
	if c.Follow {
		p.options.Follow = reprise.FollowInput
	}
	sql, err := c.read(in, &p.options)
	if err != nil {
		return err
	}
	if in.supervisor != nil {
		p.options.Stdin = nil // it held the request
	}
	if len(sql) <= reprise.MaxSQLBytes && isBlank(sql) {
		return errNoQuery()
	}
	p.needsQuery, p.strict = true, c.Strict
	return quietIfClosed(p.run(in.ctx, sql))
}

func isBlank(sql string) bool {
	_, blank := reprise.StatementEnd(strings.ReplaceAll(sql, ";", ""))
	return blank
}

func errNoQuery() error {
	return diag.New(diag.Invalid, "there is no query to run").WithWay("give one", `reprise query "SELECT count(*) FROM 'orders.csv'"`).WithWay("or type them", "reprise shell")
}

// read returns the SQL, and lets it read standard input unless it came from there.
func (c *queryCommand) read(in *invocation, options *reprise.QueryOptions) (string, error) {
	var from io.Reader = in.answers
	switch {
	case c.SQL != nil && c.File != "":
		return "", diag.New(diag.Invalid, "the SQL is given twice").WithHint("give it as the argument, or with --file")
	case c.SQL != nil && *c.SQL != "-":
		if info, err := os.Stat(*c.SQL); err == nil && !info.IsDir() {
			return "", diag.New(diag.Invalid, "%s is a file, and not SQL", *c.SQL).
				WithWay("run the SQL in it", reprise.Options{}.Command("query", "--file", *c.SQL)).
				WithWay("show its rows", reprise.Options{}.Command("query", `FROM "`+*c.SQL+`"`))
		}
		options.Stdin = in.answers
		return *c.SQL, nil
	case c.File != "" && c.File != "-":
		file, err := os.Open(c.File)
		if err != nil {
			return "", diag.New(diag.Invalid, "cannot read the SQL: %w", err)
		}
		defer file.Close()
		from, options.Name, options.Stdin = file, c.File, in.answers
	case c.SQL == nil && c.File == "" && isTerminal(os.Stdin):
		return "", errNoQuery()
	}
	sql, err := io.ReadAll(io.LimitReader(from, reprise.MaxSQLBytes+1))
	if err != nil {
		return "", diag.New(diag.Invalid, "cannot read the SQL: %w", err)
	}
	return string(sql), nil
}

// quietIfClosed takes a reader that has seen enough, as head does, for no failure.
func quietIfClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// badRowsShown is how many bad rows a terminal is told of one by one.
const badRowsShown = 20

// A printer runs SQL, and prints its rows and its bad rows.
type printer struct {
	*invocation
	session    reprise.Session
	options    reprise.QueryOptions
	format     string
	needsQuery bool
	strict     bool
	screen     screen
}

func (f *queryFlags) printer(in *invocation) (*printer, error) {
	options, err := (&resources{Workers: f.Workers, Memory: f.Memory}).options(in.options)
	if err != nil {
		return nil, err
	}
	p := &printer{invocation: in, format: "table", screen: screen{out: unguarded(in.stdout), log: in.stderr}}
	p.options = reprise.QueryOptions{Workers: options.Workers, Memory: options.Memory, Logger: warnings(func(message string) { p.screen.say("note: %s", message) }).logger()}
	switch {
	case f.Format != nil && in.json && *f.Format != "json":
		return nil, diag.New(diag.Invalid, "--json contradicts --format %s", *f.Format)
	case f.Format != nil:
		p.format = *f.Format
	case in.json:
		p.format = "json"
	}
	if p.format == "arrow" && isTerminal(in.stdout) {
		return nil, diag.New(diag.Invalid, "Arrow is binary, and is not written to a terminal").WithWay("send it to a file", "add > result.arrows")
	}
	if in.log != nil {
		p.options.Logger = in.log
	}
	if in.supervisor != nil {
		p.options.Parameters = in.supervisor.Parameters
	}
	// A write to a closed pipe then fails, instead of killing the process.
	signal.Ignore(syscall.SIGPIPE)
	return p, nil
}

// run prints the result of some SQL. Cancelling ctx is the normal end of one that follows its input.
func (p *printer) run(ctx context.Context, sql string) error {
	var bad int64
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	options, all := p.options, !isTerminal(p.stderr)
	options.BadRow = func(row reprise.BadRow) {
		switch bad++; {
		case p.strict && bad > 1:
			bad = 1
		case p.log != nil:
			p.log.Warn(printable(describeBadRow(row)), "bad_row", row)
		case all || bad <= badRowsShown:
			p.screen.say("%s", describeBadRow(row))
		}
		if p.strict {
			stop(errSetAside)
		}
	}
	result, err := p.session.Query(running, sql, options)
	if err == nil {
		err = errors.Join(p.print(result), result.Close())
	}
	if !all && bad > badRowsShown {
		say(p.stderr, "%s set aside, of which %d are shown. To see all, send standard error to a file.", count(bad, "row"), badRowsShown)
	} else if bad > 0 {
		say(p.stderr, "%s set aside.", count(bad, "row"))
	}
	switch interrupted := ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) || errors.Is(err, context.Canceled); {
	case p.strict && bad > 0:
		return errSetAside
	case interrupted && (result == nil || !result.Follows):
		return diag.New(diag.Failed, "the query was interrupted")
	case err != nil && !interrupted:
		return err
	case bad > 0:
		return errSetAside
	}
	return nil
}

func describeBadRow(row reprise.BadRow) string {
	const longest = 200
	kind := "bad"
	if row.Late {
		kind = "late"
	}
	if row.Place != "" {
		kind = oneLine(row.Place) + ": " + kind
	}
	return kind + " row: " + oneLine(row.Reason) + "\n  " + oneLine(diag.Shorten(row.Record, longest))
}

func (p *printer) print(result *reprise.Result) error {
	out, onTerminal := p.stdout, isTerminal(p.stdout)
	switch {
	case len(result.Columns) == 0 && p.needsQuery:
		return errNoQuery()
	case len(result.Columns) == 0:
		return nil
	case p.format == "csv":
		return result.WriteCSV(out)
	case p.format == "json":
		return result.WriteJSON(out)
	case p.format == "arrow":
		return result.WriteArrow(out)
	case !onTerminal:
		return writeTable(out, result)
	case result.Follows:
		return p.screen.follow(result)
	default:
		return p.screen.show(result)
	}
}
