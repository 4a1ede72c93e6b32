package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// formatOf returns the format that a path's extension implies, or "".
func formatOf(path string) string {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return "csv"
	case ".json", ".jsonl", ".ndjson":
		return "json"
	default:
		return ""
	}
}

// format reads the format's options. It returns nil for JSON.
func (o *options) format(fallback string) *csv.Options {
	name := cmp.Or(o.choice("format", "csv", "json", "jsonl"), fallback)
	if name == "" {
		o.lacks("format", "'csv' or 'json'")
	} else if name != "csv" {
		o.means("format", "json")
		return nil
	}
	settings := csv.Options{NoHeader: !o.flag("header", true)}
	settings.Delimiter, _ = o.get("delimiter")
	settings.NullText, _ = o.get("null_text")
	o.means("format", "csv")
	o.means("header", strconv.FormatBool(!settings.NoHeader))
	o.means("delimiter", settings.Delimiter)
	o.means("null_text", settings.NullText)
	return &settings
}

// A reading is how to decode a source or a lookup.
type reading struct {
	input format.Input
	// The columns are named in each record, or in a header, or not at all.
	hasKeys, hasHeader bool
}

func (o *options) reading(columns []vector.Field, fallback string) reading {
	settings := o.format(fallback)
	if settings == nil {
		return reading{input: json.NewInput(columns), hasKeys: true}
	}
	input, err := csv.NewInput(columns, *settings)
	o.placeError(err)
	return reading{input: input, hasHeader: !settings.NoHeader}
}

func (o *options) output(columns []vector.Field, fallback string) (format.Output, func([]vector.Field) (format.Output, error)) {
	settings := o.format(fallback)
	newOutput := func(columns []vector.Field) (format.Output, error) {
		if settings == nil {
			return json.NewOutput(columns), nil
		}
		return csv.NewOutput(columns, *settings)
	}
	output, err := newOutput(columns)
	o.placeError(err)
	return output, newOutput
}

// placeErrorAt points an error from a connector at an option.
func (o *options) placeErrorAt(span diag.Span, err error) {
	placed := diag.At(span, "%v", err)
	if cause, ok := errors.AsType[*diag.Error](err); ok {
		placed.Message, placed.Hint = cause.Message, cause.Hint
	}
	o.fail(placed)
}

// placeError points an error from a format at the declaration.
func (o *options) placeError(err error) {
	if placed, ok := errors.AsType[*diag.Error](err); ok {
		placed.Span = o.Span
		for _, key := range []string{"delimiter", "null_text"} {
			// The format quotes the values that it was given.
			if option, _ := o.find(key); variable.MatchString(option.Value) {
				placed.Span, placed.Message = option.ValueSpan, fmt.Sprintf("%s = %s cannot be used in CSV", key, text.Quote(option.Value))
			}
		}
	}
	if err != nil {
		o.fail(err)
	}
}
