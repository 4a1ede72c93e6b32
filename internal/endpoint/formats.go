package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A formatting is one value of the format option. Its functions read the format's other options.
type formatting struct {
	name       string
	extensions []string
	read       func(o *options, columns []vector.Field) reading
	// A sink is written by one of these two.
	write func(o *options) func([]vector.Field) (format.Output, error)
	pack  func(o *options) func([]vector.Field) (format.Packer, error)
}

func formats() []formatting {
	return []formatting{
		{"csv", []string{".csv", ".tsv"}, readCSV, writeCSV, nil},
		{"json", []string{".json", ".jsonl", ".ndjson"}, readJSON, writeJSON, nil},
		{"avro", []string{".avro"}, readAvro, nil, packAvro},
		{"parquet", []string{".parquet", ".pq"}, readParquet, nil, packParquet},
		{"protobuf", []string{".pb", ".binpb"}, readProtobuf, writeProtobuf, nil},
	}
}

// FormatOf returns the format that a path's extension implies, or "".
func FormatOf(path string) string {
	path = strings.ToLower(path)
	if slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd"}, filepath.Ext(path)) {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	for _, c := range formats() {
		if slices.Contains(c.extensions, filepath.Ext(path)) {
			return c.name
		}
	}
	return ""
}

// formatting reads the format option. Without a valid one it returns CSV's, whose options are then not unknown.
func (o *options) formatting(fallback string) formatting {
	all, names := formats(), []string{}
	for _, c := range all {
		names = append(names, c.name)
	}
	name := cmp.Or(o.choice("format", append(names, "jsonl")...), fallback)
	switch name {
	case "":
		o.lacks("format", "'csv' or 'json'")
	case "jsonl":
		name = "json"
	}
	chosen := all[max(slices.Index(names, name), 0)]
	o.means("format", chosen.name)
	return chosen
}

// A reading is how to decode a source or a lookup.
type reading struct {
	// A file is read by one of these two.
	input     format.Input
	container format.Container
	encoding  encoding.Encoding
	// The columns are named in each record, or in a header, or not at all.
	hasKeys, hasHeader bool
	// optional is the keys, by their paths in lower case, that no record need have.
	optional []string
}

func (o *options) reading(columns []vector.Field, fallback string) reading {
	r := o.formatting(fallback).read(o, columns)
	if _, binary := r.input.(format.Binary); r.container == nil && !binary {
		r.encoding = o.encoding()
	}
	return r
}

// encoding returns nil for UTF-8.
func (o *options) encoding() encoding.Encoding {
	name, present := o.get("encoding")
	if !present {
		return nil
	}
	found, err := file.Encoding(name)
	if err != nil {
		_ = o.invalid("encoding", "is not the name of an encoding").WithHint("write one such as 'utf-8', 'utf-16le', 'windows-1252', 'latin1' or 'shift_jis'")
	} else if found != nil {
		o.means("encoding", fmt.Sprint(found))
	}
	return found
}

func (r reading) ofFiles() file.Reading {
	return file.Reading{Input: r.input, Container: r.container, Encoding: r.encoding}
}

// writing also returns how to write other columns in the same format.
func (o *options) writing(columns []vector.Field, fallback string) (file.Writing, func([]vector.Field) (file.Writing, error)) {
	var newWriting func([]vector.Field) (file.Writing, error)
	if chosen := o.formatting(fallback); chosen.pack != nil {
		newPacker := chosen.pack(o)
		newWriting = func(columns []vector.Field) (w file.Writing, err error) {
			w.Packer, err = newPacker(columns)
			return w, err
		}
	} else {
		newOutput := chosen.write(o)
		newWriting = func(columns []vector.Field) (w file.Writing, err error) {
			w.Output, err = newOutput(columns)
			return w, err
		}
	}
	writing, err := newWriting(columns)
	o.placeError(err)
	return writing, newWriting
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
			if option, _ := o.find(key); secret.Variable.MatchString(option.Value) {
				placed.Span, placed.Message = option.ValueSpan, fmt.Sprintf("%s = %s cannot be used in CSV", key, text.Quote(option.Value))
			}
		}
	}
	if err != nil {
		o.fail(err)
	}
}
