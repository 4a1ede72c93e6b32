// Package query runs one-off SQL, with no state folder.
package query

import (
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// errEnough ends a stage whose caller wants no more rows.
var errEnough = errors.New("no more rows are wanted")

// Follow says which input a query reads without end. All other input is complete.
type Follow uint8

// The choices.
const (
	FollowNothing Follow = iota // read a topic to its present end
	FollowTopics                // follow topics
	FollowInput                 // follow topics or, if the SQL names none, pipes, or else files
)

// Options is how to run one-off SQL.
type Options struct {
	// Name is what errors call the SQL. The default is "query".
	Name   string
	Follow Follow
	// Workers and Memory are as in [engine.Options].
	Workers int
	Memory  int64
	// Functions is as in [engine.Options]. A recorded one is called for every row, and nothing is kept.
	Functions []custom.Function
	// Parameters gives $name its value, and under "1", "2" and so on, $1 or each ? in turn. A value is nil, a bool, a string,
	// an int, an int64, a float64, a json.Number, a []any of values, or a cast such as map[string]any{"DATE": "2026-03-01"}.
	Parameters map[string]any
	// Stdin, if set, is what FROM stdin reads. A read of it that is under way when the query ends is abandoned.
	Stdin io.Reader
	// BadRow is told of each row that is set aside. Without it, the first such row is an error.
	BadRow func(BadRow)
	// Logger, if set, is told when the query starts, and warned of what inference left open, and when a server stops or starts answering.
	Logger *slog.Logger
	// Connectors is as in [engine.Options].
	Connectors map[string]connector.Custom
}

// A BadRow is a row that a query set aside.
type BadRow struct {
	// Place is a file and a line, or a partition and an offset. It is empty for a row that a join, a sort or a group made.
	Place  string `json:"place"`
	Reason string `json:"reason"`
	// Record is the row's bytes or, with no Place, its values as text.
	Record string `json:"record"`
	// Late is set only for input that is followed.
	Late bool `json:"late"`
}

// A query is one run of a script. It is the binder's host.
type query struct {
	config   engine.Config
	scope    endpoint.Scope
	secrets  secret.List
	options  Options
	ctx      context.Context
	cancel   context.CancelCauseFunc
	followed medium
	files    []*inferred
	pipes    map[string]*pipe
	// reported has the bad rows of the stages that others may read again.
	reported map[rowPlace]bool
	badRows  int64
	// answered says that the caller has seen the columns, so they cannot be inferred again.
	answered bool
}

func newQuery(ctx context.Context, config engine.Config, options Options) (*query, error) {
	config.Workers, config.Memory, config.Logger = options.Workers, options.Memory, options.Logger
	config.Connectors = options.Connectors
	config.Functions = options.Functions
	config, err := config.WithDefaults()
	if err != nil {
		return nil, err
	}
	// Relative paths start at the folder of the SQL.
	path, err := filepath.Abs("query.sql")
	if err != nil {
		return nil, err
	}
	q := &query{config: config, options: options, pipes: map[string]*pipe{}, reported: map[rowPlace]bool{}}
	q.scope = endpoint.Scope{SQLPath: path, LookupEnv: config.LookupEnv, Connectors: config.Connectors, OneOff: true, Secrets: &q.secrets}
	q.ctx, q.cancel = context.WithCancelCause(ctx)
	return q, nil
}

func (q *query) close() (err error) {
	q.cancel(nil)
	for _, p := range q.pipes {
		err = errors.Join(err, p.file.Close())
	}
	clear(q.pipes)
	return err
}

func namesTopic(path string) bool { return strings.HasPrefix(strings.ToLower(path), "kafka://") }

// A medium is a kind of input. A query follows at most one: the greatest that it names.
type medium uint8

const (
	noMedium medium = iota
	inFiles
	inPipe
	inTopic
)

func mediumAt(path string) medium {
	switch {
	case namesTopic(path):
		return inTopic
	case isPipe(path):
		return inPipe
	default:
		return inFiles
	}
}

func mediumOf(d plan.Declaration) medium {
	if strings.EqualFold(d.Option("connector"), "kafka") {
		return inTopic
	}
	return mediumAt(d.Option("path"))
}

// followedIn returns the medium that a script is to follow.
func followedIn(script *syntax.Script, earlier []*syntax.Statement, follow Follow) (followed medium) {
	if follow != FollowInput {
		return map[Follow]medium{FollowTopics: inTopic}[follow]
	}
	for _, s := range slices.Concat(script.Declared, earlier) {
		followed = max(followed, mediumOf(bind.Declaration(s)))
	}
	for _, f := range script.Files {
		followed = max(followed, mediumAt(f.Path))
	}
	return max(followed, inFiles)
}

// Follows implements [bind.Host].
func (q *query) Follows(d plan.Declaration) bool {
	return d.Name != bind.OneRowSource && mediumOf(d) == q.followed
}

// start plans a script and runs it up to its first rows. If a sample turns out to
// have misled, it does that again with the columns that the whole input has.
func (q *query) start(script *syntax.Script, earlier []*syntax.Statement) (*Result, error) {
	q.followed = followedIn(script, earlier, q.options.Follow)
	for {
		result, err := q.attempt(script, earlier)
		if err != nil && !errors.Is(err, errMisled) && q.ctx.Err() == nil && q.couldBeSample(err) {
			if doubt := q.confirmSamples(); errors.Is(doubt, errMisled) {
				err = doubt
			}
		}
		if !errors.Is(err, errMisled) {
			q.answered = true
			q.tellNotes()
			return result, err
		}
	}
}

func (q *query) attempt(script *syntax.Script, earlier []*syntax.Statement) (*Result, error) {
	stage, err := bind.Script(script, earlier, q, q.config.Catalog()...)
	if err == nil {
		err = q.checkDeclared(script.Declared)
	}
	result := &Result{query: q, stop: func() {}, next: func() ([]*vector.Batch, error, bool) { return nil, nil, false }}
	if err != nil || stage == nil {
		return result, err
	}
	q.config.Logger.Info("query started") // the Python package waits for this
	sink := stage.Sinks[0]
	if script.Describes {
		result.Columns, result.ready = describe(sink.Columns)
		return result, nil
	}
	result.Columns, result.Updating, result.Follows, result.order = sink.Columns, sink.Input.Output().Updating, stage.Follows, stage.Order
	result.next, result.stop = iter.Pull2(func(yield func([]*vector.Batch, error) bool) {
		err := q.run(stage, true, func(batches []*vector.Batch) error {
			if !yield(batches, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	})
	if stage.Follows {
		return result, nil // its first rows may be long in coming
	}
	if result.ready, err, _ = result.next(); err != nil {
		result.stop()
	}
	return result, err
}

// checkDeclared checks the options of new sources and lookups, even if the query reads none of them.
func (q *query) checkDeclared(statements []*syntax.Statement) (err error) {
	for _, s := range statements {
		d := bind.Declaration(s)
		var columns []vector.Field
		for _, c := range s.Columns {
			if c.Computed == nil && c.Metadata == "" {
				columns = append(columns, vector.Field{Name: c.Name.Name, Type: vector.Of(vector.Null)})
			}
		}
		switch s.Kind {
		case syntax.Source:
			declared := &plan.Source{Declaration: d, Stored: columns}
			if s.PrimaryKey != nil {
				declared.Key = []int{} // only that it has one bears on its options
			}
			_, err = q.scope.Source(declared)
		case syntax.Lookup:
			_, err = q.scope.Lookup(&plan.Lookup{Declaration: d, Stored: columns})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe returns the columns and the rows of DESCRIBE.
func describe(columns []vector.Field) ([]vector.Field, []*vector.Batch) {
	fields := []vector.Field{{Name: "column_name", Type: vector.Of(vector.Varchar)}, {Name: "column_type", Type: vector.Of(vector.Varchar)}}
	rows := vector.NewBatch(vector.TypesOf(fields), nil)
	rows.Resize(len(columns))
	for i, column := range columns {
		rows.Columns[0].Strings[i], rows.Columns[1].Strings[i] = column.Name, syntax.TypeName(column.Type)
	}
	return fields, []*vector.Batch{rows}
}

// explain returns an error as the caller is to see it: without secrets, or ways that only a pipeline has.
func (q *query) explain(err error) error {
	if failure, ok := errors.AsType[*diag.Error](err); ok {
		failure.Ways = slices.DeleteFunc(failure.Ways, func(way diag.Way) bool { return strings.HasPrefix(way.Command, queryCommand) })
	}
	return q.secrets.Redact(err)
}
