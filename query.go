package reprise

import (
	"context"

	"github.com/reprise/reprise/internal/query"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/syntax"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// What one-off SQL is given, and what comes back.
type (
	// QueryOptions is how to run one-off SQL.
	QueryOptions = query.Options
	// Follow says which input a query reads without end.
	Follow = query.Follow
	// Result is the columns and the rows of a query. It is read once, by one goroutine, and any may close it.
	Result = query.Result
	// Column is the name and the type of a column.
	Column = vector.Field
	// Batch is some rows, held by column.
	Batch = vector.Batch
	// BadRow is a row that a query set aside.
	BadRow = query.BadRow
	// Standing is the rows of an updating result that have not been taken back.
	Standing = query.Standing
	// Declared is a source, lookup or view of a session.
	Declared = query.Declared
)

// The values of [Follow].
const (
	FollowNothing = query.FollowNothing // read a topic to its present end
	FollowTopics  = query.FollowTopics  // follow topics
	FollowInput   = query.FollowInput   // follow topics or, if the SQL names none, pipes, or else files
)

// MaxSQLBytes is the longest SQL that is read.
const MaxSQLBytes = syntax.MaxFileSize

// Query runs one-off SQL, which needs no state folder and leaves nothing on disk: any CREATE
// statements, and then a query. Over complete input it returns once the first rows are known.
// Cancelling ctx stops it. Read the result to its end, or close it.
func Query(ctx context.Context, sql string, options QueryOptions) (*Result, error) {
	return new(Session).Query(ctx, sql, options)
}

// A Session runs one-off SQL, and remembers what that declares. The zero value is
// ready. It is not safe for concurrent use.
type Session struct{ session query.Session }

// Query is like the function [Query], and can also read what earlier calls declared.
// A CREATE statement replaces any earlier one of its name.
func (s *Session) Query(ctx context.Context, sql string, options QueryOptions) (*Result, error) {
	return reported(s.session.Query(ctx, sql, options))
}

// Declared returns what the session remembers, oldest first.
func (s *Session) Declared() []Declared { return s.session.Declared() }

// Names returns, as SQL, the declared names and the columns that are known, with
// those of any files that unfinished SQL has in quotes.
func (s *Session) Names(ctx context.Context, unfinished string) []string {
	return s.session.Names(ctx, unfinished)
}

// Vocabulary returns the keywords of one-off SQL, in upper case, and its functions, in lower case.
func Vocabulary() (keywords, functions []string) { return query.Vocabulary() }

// StatementEnd returns the length of SQL up to its first semicolon outside quotes and
// comments, or 0 if there is none. Blank says that only space and comments come before that.
func StatementEnd(sql string) (length int, blank bool) { return syntax.StatementEnd(sql) }

// MaskSecrets returns SQL with stars for whatever looks like a password or a token.
func MaskSecrets(sql string) string { return secret.Mask(sql) }

// AppendText appends a value of a batch that is not NULL, as a cast to VARCHAR gives it.
func AppendText(dst []byte, b *Batch, column, row int) []byte {
	return text.Append(dst, b.Columns[column], row)
}
