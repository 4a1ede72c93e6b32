package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/infer"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// errMisled says that a file's columns are not what its sample showed.
var errMisled = errors.New("the sample did not show the columns as they are")

// An inferred is a file or topic that a query names without declaring it.
type inferred struct {
	*syntax.File
	name     string // of its source
	request  endpoint.InferRequest
	filename bool  // it has the column that says which file a row is from
	allText  bool  // its columns are VARCHAR, but for those with a type given
	pipe     *pipe // or nil
	table    *infer.Table
	// doubtful says that the table is from a sample of complete input.
	doubtful  bool
	statement *syntax.Statement
}

// Declare implements [bind.Host].
func (q *query) Declare(written *syntax.File) (*syntax.Statement, error) {
	f := &inferred{File: written, name: written.Path}
	if isStdin(f.Path) {
		f.name = stdinName
	}
	for _, other := range q.files {
		if other.Span.Text() == f.Span.Text() {
			return other.statement, nil
		}
	}
	for base, n := f.name, 2; slices.ContainsFunc(q.files, func(other *inferred) bool { return strings.EqualFold(other.name, f.name) }); n++ {
		f.name = fmt.Sprintf("%s (%d)", base, n)
	}
	if err := f.readOptions(); err != nil {
		return nil, err
	}
	if isPipe(f.Path) {
		var err error
		if f.pipe, err = q.pipeAt(f.Path); err != nil {
			return nil, f.place(err)
		}
		f.request.Source = f.pipe.path()
	}
	if err := q.infer(f); err != nil {
		return nil, err
	}
	q.files = append(q.files, f)
	return f.statement, nil
}

// readOptions takes DuckDB's names for options too, and those that only a query has.
func (f *inferred) readOptions() error {
	f.request = endpoint.InferRequest{Source: f.Path, Options: map[string]string{}}
	for i, o := range f.Options {
		switch {
		case o.Key == "sample_size" && o.Value == "-1":
			f.request.Whole = true
		case o.Key == "sample_size":
			return diag.At(o.ValueSpan, "the size of the sample cannot be set").WithHint("write sample_size = -1 to read all of the input, or remove it")
		case o.Key == "filename" && (o.Value == "true" || o.Value == "false"):
			f.filename = o.Value == "true"
		case o.Key == "all_varchar" && (o.Value == "true" || o.Value == "false"):
			f.allText = o.Value == "true"
		case o.Key == "auto_detect" && o.Value == "true":
		case slices.Contains([]string{"delim", "sep", "nullstr", "dateformat", "timestampformat", "decimal_separator"}, o.Key):
			f.Options[i].Key = endpoint.OurOption(o.Key)
			fallthrough
		default:
			f.request.Options[f.Options[i].Key] = o.Value
		}
	}
	return nil
}

// infer sets a file's table and its statement.
func (q *query) infer(f *inferred) error {
	if f.pipe != nil && f.request.Whole && q.followed != inPipe {
		if err := f.pipe.await(); err != nil {
			return err
		}
	}
	partial := f.pipe != nil && !f.pipe.ended()
	table, err := endpoint.Infer(q.ctx, q.config.LookupEnv, f.request)
	if err != nil {
		return f.place(err)
	}
	follows := mediumAt(f.Path) == q.followed
	if (follows || partial) && !table.Sampled {
		endpoint.Doubt(table)
	}
	f.table, f.doubtful = table, table.Sampled && !follows && f.Columns == nil
	return f.declare()
}

// place points an error from inference at the option that it names, or else at the file.
func (f *inferred) place(err error) error {
	placed := diag.At(f.Span, "%w", err)
	if placed.Class = diag.ClassOf(err); errors.As(err, new(*diag.Error)) {
		cause, _ := errors.AsType[*diag.Error](err)
		placed.Message, placed.Hint, placed.Ways = cause.Message, cause.Hint, cause.Ways
	}
	for _, o := range f.Options {
		if strings.HasPrefix(placed.Message, o.Key+" = ") {
			placed.Span = o.ValueSpan
		} else if strings.HasSuffix(placed.Message, "option "+o.Key) {
			placed.Span = o.KeySpan
		}
	}
	return placed
}

// declare makes the statement that the table stands for, with its places in the user's text.
func (f *inferred) declare() error {
	named := func(name string) syntax.Identifier { return syntax.Identifier{Place: f.Place, Name: name} }
	s := &syntax.Statement{Place: f.Place, Kind: syntax.Source, Name: named(f.name), Columns: slices.Clone(f.Columns)}
	var names []string
	for _, column := range f.table.Columns {
		if f.allText {
			column.Type = vector.Of(vector.Varchar)
		}
		if names = append(names, column.Name); f.Columns == nil {
			s.Columns = append(s.Columns, syntax.Column{Place: f.Place, Name: named(column.Name), Type: syntax.Type{Place: f.Place, Type: column.Type}})
		}
	}
	for _, column := range f.table.Key {
		s.PrimaryKey = append(s.PrimaryKey, named(f.table.Columns[column].Name))
	}
	for _, typed := range f.Types {
		i := slices.IndexFunc(s.Columns, func(c syntax.Column) bool { return c.Name.Key() == typed.Name.Key() })
		if i < 0 {
			return diag.At(typed.Name.Span, "%s has no column %s", f.name, typed.Name.Name).WithHint("remove it").Suggest(typed.Name.Name, names)
		}
		s.Columns[i].Type = typed.Type
	}
	if f.filename {
		s.Columns = append(s.Columns, syntax.Column{Place: f.Place, Name: named("filename"), Type: syntax.Type{Type: vector.Of(vector.Varchar)}, Metadata: "file"})
	}
	for _, found := range f.table.Options {
		o := syntax.Option{Key: found.Key, Value: found.Value, KeySpan: f.Span, ValueSpan: f.Span}
		i := slices.IndexFunc(f.Options, func(given syntax.Option) bool { return given.Key == o.Key })
		switch {
		case i >= 0:
			o.KeySpan, o.ValueSpan = f.Options[i].KeySpan, f.Options[i].ValueSpan
		case o.Key == "path":
			o.Value = f.Path
		case isStrictness(found) && f.Columns != nil:
			continue
		}
		s.Options = append(s.Options, o)
	}
	f.statement = s
	return nil
}

// isStrictness reports whether an option only makes bad rows of what a sample did not foresee.
func isStrictness(o infer.Option) bool { return o.Key == "exact" || o.Key == "undeclared" }

// settings returns what a table says about how to read, other than how strictly.
func settings(table *infer.Table) map[string]string {
	all := map[string]string{}
	for _, o := range table.Options {
		if !isStrictness(o) {
			all[o.Key] = o.Value
		}
	}
	return all
}

// confirmSamples reads all of each file that was only sampled. It returns
// errMisled if one is not as its sample was, or explains that if it is too late to start again.
func (q *query) confirmSamples() (misled error) {
	for _, f := range q.files {
		if !f.doubtful {
			continue
		}
		sample := f.table
		f.request.Whole = true
		if err := q.infer(f); err != nil {
			return err
		}
		if vector.StructOf(sample.Columns...).Equal(vector.StructOf(f.table.Columns...)) && maps.Equal(settings(sample), settings(f.table)) {
			continue
		}
		if misled = errMisled; q.answered {
			failure := diag.At(f.Span, "further on, %s is not as its sample was, so the rows given so far may have the wrong types", f.name)
			failure.Class = diag.Failed
			format, _ := f.table.Get("format")
			return failure.WithHint("have all of it read first: FROM read_%s(%s, sample_size = -1)", format, syntax.QuoteText(f.Path))
		}
	}
	return misled
}

// confirmGuesses is confirmSamples, if a source uses a column of which its sample showed nothing.
func (q *query) confirmGuesses(sources []*plan.Source) error {
	for _, f := range q.files {
		if f.doubtful && slices.ContainsFunc(sources, func(s *plan.Source) bool { return strings.EqualFold(s.Name, f.name) && f.table.Guesses(s.Stored) }) {
			return q.confirmSamples()
		}
	}
	return nil
}

// couldBeSample reports whether reading more than a sample could mend an error.
// Only JSON can have names that its start does not show.
func (q *query) couldBeSample(err error) bool {
	failure, placed := errors.AsType[*diag.Error](err)
	return !placed || !strings.HasPrefix(failure.Message, "there is no ") ||
		!strings.Contains(failure.Message, "function") && slices.ContainsFunc(q.files, func(f *inferred) bool { return settings(f.table)["format"] == "json" })
}

func (q *query) tellNotes() {
	for _, f := range q.files {
		for _, note := range f.table.Notes {
			if f.Columns == nil && f.Types == nil {
				q.config.Notify(q.secrets.Replacer().Replace(f.name + ": " + note))
			}
		}
	}
}
