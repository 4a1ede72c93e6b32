package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

const (
	// maxNameBytes is where PostgreSQL cuts a name, with no error.
	maxNameBytes = 63
	// maxSinkNameBytes leaves room for the suffix of any version's table.
	maxSinkNameBytes = maxNameBytes - len("_v9999")
	// maxColumns is one less than PostgreSQL's limit, since staging adds a column.
	maxColumns    = 1599
	maxKeyColumns = 32
)

const identifier = `\s*("(?:[^"]|"")+"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*)\s*`

var qualifiedName = regexp.MustCompile(`^(?:` + identifier + `\.)?` + identifier + `$`)

// A tableName is a relation's name. Its schema may be empty.
type tableName struct{ schema, name string }

// String returns the name as SQL.
func (n tableName) String() string {
	if n.schema == "" {
		return quote(n.name)
	}
	return quote(n.schema) + "." + quote(n.name)
}

// ofVersion returns the name of the table that holds one version of a view's rows.
func (n tableName) ofVersion(version int) tableName {
	return tableName{n.schema, fmt.Sprintf("%s_v%d", n.name, version)}
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// parseTable reads 'name' or 'schema.name' as SQL would.
func parseTable(table, shown string) (tableName, error) {
	parts := qualifiedName.FindStringSubmatch(table)
	if parts == nil || !isText(table) {
		return tableName{}, diag.New(diag.Invalid, "%q is not a table's name", shown).
			WithHint(`write name or schema.name, with double quotes round a part that has capitals or punctuation: '"Daily sales"'`)
	}
	n := tableName{unquote(parts[1]), unquote(parts[2])}
	if max(len(n.schema), len(n.name)) > maxNameBytes {
		return n, tooLong("the name "+shown, maxNameBytes)
	}
	return n, nil
}

func unquote(part string) string {
	if strings.HasPrefix(part, `"`) {
		return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
	}
	// PostgreSQL folds only ASCII letters.
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, part)
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func tooLong(what string, limit int) error {
	return diag.New(diag.Invalid, "%s is too long, and PostgreSQL would cut it", what).WithHint("choose one of at most %d bytes", limit)
}

// CheckSink reports whether PostgreSQL can hold a sink's names and columns. It makes no connection.
func CheckSink(config SinkConfig) error {
	_, err := config.check()
	return err
}

// check returns the name of the sink's view.
func (c SinkConfig) check() (tableName, error) {
	view, err := parseTable(c.Table, c.Shown)
	switch {
	case err != nil:
		return view, err
	case len(view.name) > maxSinkNameBytes:
		return view, tooLong("with a version's suffix, the name "+c.Shown, maxSinkNameBytes)
	case view.name == cursorsName:
		return view, diag.New(diag.Invalid, "%s is where sinks keep their cursors", cursorsName).WithHint("give the sink another table")
	case view.name == restatedName:
		return view, diag.New(diag.Invalid, "%s is where sinks record restatements", restatedName).WithHint("give the sink another table")
	case len(c.Columns) > maxColumns:
		return view, diag.New(diag.Invalid, "%s would have %d columns, and the limit is %d", c.Shown, len(c.Columns), maxColumns).
			WithHint("gather some of them in a STRUCT")
	case len(c.Key) > maxKeyColumns:
		return view, diag.New(diag.Invalid, "the key of %s has %d columns, and PostgreSQL's limit is %d", c.Shown, len(c.Key), maxKeyColumns).
			WithHint("gather some of them in a STRUCT")
	}
	for i, column := range c.Columns {
		problem := ""
		switch name := column.Name; {
		case len(name) > maxNameBytes:
			problem = fmt.Sprintf("PostgreSQL would cut it to %d bytes", maxNameBytes)
		case name == "" || !isText(name):
			problem = "PostgreSQL needs a name in UTF-8 with no NUL"
		case slices.Contains([]string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}, name):
			problem = "PostgreSQL keeps that name for itself"
		case hasColumn(c.Columns[:i], name):
			problem = "it has one of that name already"
		default:
			continue
		}
		return view, diag.New(diag.Invalid, "%s cannot have a column %q: %s", c.Shown, column.Name, problem).WithHint("give it another name with AS")
	}
	return view, nil
}

func hasColumn(columns []vector.Field, name string) bool {
	return slices.ContainsFunc(columns, func(f vector.Field) bool { return f.Name == name })
}

// typeName returns the type that holds t, as format_type spells it.
func typeName(t vector.Type) string {
	switch t.Kind {
	case vector.Boolean:
		return "boolean"
	case vector.TinyInt, vector.SmallInt:
		return "smallint"
	case vector.Integer:
		return "integer"
	case vector.BigInt:
		return "bigint"
	case vector.HugeInt:
		return "numeric(39,0)"
	case vector.Float:
		return "real"
	case vector.Double:
		return "double precision"
	case vector.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case vector.Blob:
		return "bytea"
	case vector.Date:
		return "date"
	case vector.Time:
		return "time without time zone"
	case vector.Timestamp:
		return "timestamp without time zone"
	case vector.TimestampTZ:
		return "timestamp with time zone"
	case vector.Interval:
		return "interval"
	case vector.List, vector.Struct, vector.Map:
		return "jsonb"
	default:
		return "text"
	}
}

// list joins one piece of SQL for each column.
func list(columns []vector.Field, piece func(vector.Field) string) string {
	pieces := make([]string, len(columns))
	for i, column := range columns {
		pieces[i] = piece(column)
	}
	return strings.Join(pieces, ", ")
}

func field(name string, kind vector.Kind) vector.Field {
	return vector.Field{Name: name, Type: vector.Of(kind)}
}

func columnName(f vector.Field) string { return quote(f.Name) }

func columnDefinition(f vector.Field) string { return quote(f.Name) + " " + typeName(f.Type) }
