package query

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/vector"
)

// A Session runs one-off SQL, and remembers what that declares. The zero value
// is ready. It is not safe for concurrent use.
type Session struct {
	// Config is the seams that tests use. Its Options are not read.
	Config engine.Config

	declared []*syntax.Statement
	secrets  secret.List
	columns  map[string]bool // the names of those that have been seen
}

// Query runs CREATE statements and then at most one query, up to its first rows.
// A statement replaces any earlier one of its name. Close the result.
func (s *Session) Query(ctx context.Context, sql string, options Options) (*Result, error) {
	q, err := newQuery(ctx, s.Config, options)
	if err != nil {
		return nil, err
	}
	q.secrets = slices.Clone(s.secrets)
	q.secrets.AddFrom(sql)
	secrets := slices.Clone(q.secrets)
	script, err := syntax.ParseScript(secret.File(cmp.Or(options.Name, "query"), sql), options.Parameters)
	var result *Result
	if err == nil {
		result, err = q.start(script, s.declared)
	}
	for _, f := range q.files {
		s.noteColumns(f.table.Columns)
	}
	if err != nil {
		return nil, errors.Join(q.explain(err), q.close())
	}
	for _, statement := range script.Declared {
		s.declared = append(slices.DeleteFunc(s.declared, func(old *syntax.Statement) bool { return old.Name.Key() == statement.Name.Key() }), statement)
		for _, c := range statement.Columns {
			s.noteColumns([]vector.Field{{Name: c.Name.Name, Type: c.Type.Type}})
		}
		s.secrets = secrets
	}
	if !script.Describes {
		s.noteColumns(result.Columns)
	}
	return result, nil
}

func (s *Session) noteColumns(columns []vector.Field) {
	if s.columns == nil {
		s.columns = map[string]bool{}
	}
	for _, column := range columns {
		s.columns[column.Name] = true
		s.noteColumns(endpoint.FieldsOf(column.Type))
	}
}

// A Declared is a source, lookup or view of a session.
type Declared struct{ Name, Kind string }

// Declared returns what the session remembers, oldest first.
func (s *Session) Declared() (all []Declared) {
	for _, statement := range s.declared {
		all = append(all, Declared{statement.Name.Name, string(statement.Kind)})
	}
	return all
}

// Names returns, as SQL, the declared names and the columns that are known, with
// those of any files that unfinished SQL has in quotes.
func (s *Session) Names(ctx context.Context, unfinished string) (names []string) {
	config, _ := s.Config.WithDefaults()
	for i, quoted := range strings.Split(unfinished, "'") {
		if i%2 == 0 || endpoint.FormatOf(quoted) == "" || namesTopic(quoted) || isPipe(quoted) {
			continue
		}
		if table, err := endpoint.Infer(ctx, config.LookupEnv, endpoint.InferRequest{Source: quoted}); err == nil {
			s.noteColumns(table.Columns)
		}
	}
	for _, statement := range s.declared {
		names = append(names, syntax.QuoteName(statement.Name.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.columns)) {
		if name != "" && !strings.ContainsFunc(name, unicode.IsControl) {
			names = append(names, syntax.QuoteName(name))
		}
	}
	return names
}

// Vocabulary returns the keywords of one-off SQL, in upper case, and its functions, in lower case.
func Vocabulary() (keywords, functions []string) {
	functions = append(syntax.Readers(), "row_number", "rank", "dense_rank", "lag", "lead", "first_value", "last_value")
	for _, family := range function.Families() {
		for _, f := range family.Functions {
			functions = append(functions, f.Names...)
		}
	}
	for _, aggregate := range function.Aggregates() {
		functions = append(functions, aggregate.Names...)
	}
	return syntax.Keywords(), slices.DeleteFunc(functions, func(name string) bool { return !unicode.IsLetter(rune(name[0])) || strings.Contains(name, " ") })
}
