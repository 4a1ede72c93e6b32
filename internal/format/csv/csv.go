// Package csv reads CSV as people save it, and writes it as DuckDB does.
// docs/connectors/text-formats.md states the rules.
package csv

import (
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/spelling"
	"github.com/reprise/reprise/internal/text"
)

// Options are the settings of reading and writing.
type Options struct {
	// Delimiter separates fields; \t stands for a tab. If it is empty, reading
	// finds it from the header and writing uses a comma.
	Delimiter string
	// NullText is the field that stands for NULL.
	NullText string
	// NoHeader says that files have no header, so columns go by position.
	NoHeader bool

	// The rest are for reading. Each may be left out.

	// Missing is what else stands for NULL in a column that is not text.
	Missing []string
	// Decimal and DateOrder settle the numbers and dates that could be read in several ways.
	Decimal   spelling.Mark
	DateOrder spelling.Order
	// TimestampFormat and DateFormat are tried first on columns of those types.
	TimestampFormat, DateFormat string
	format.Strictness
}

// maxDelimiter is the most bytes in a delimiter.
const maxDelimiter = 4

// checked returns the options with a tab spelled as itself.
func (o Options) checked() (Options, error) {
	o.Delimiter = strings.ReplaceAll(o.Delimiter, `\t`, "\t")
	if len(o.Delimiter) > maxDelimiter || strings.ContainsAny(o.Delimiter, "\"\r\n") {
		return o, diag.New(diag.Invalid, "%s cannot be a CSV delimiter", text.Quote(o.Delimiter)).
			WithHint(`use up to %d bytes with no quote or line break, such as ',', ';', '|' or '\t'`, maxDelimiter)
	}
	if strings.ContainsAny(o.NullText, "\"\r\n") {
		return o, diag.New(diag.Invalid, "null_text %s holds a quote or a line break", text.Quote(o.NullText)).
			WithHint(`use plain text, such as 'NULL' or '\N'`)
	}
	if o.Delimiter != "" && strings.Contains(o.NullText, o.Delimiter) {
		return o, diag.New(diag.Invalid, "null_text %s holds the delimiter %q", text.Quote(o.NullText), o.Delimiter).
			WithHint("change one of them")
	}
	return o, nil
}
