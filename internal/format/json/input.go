// Package json reads and writes JSON Lines: one JSON object on each line.
//
// A chunk is decoded in three passes. The first marks the bytes at which a
// string may stop. The second checks each line's syntax and notes where the
// wanted values are, by a shortcut (see routes) if the line has a familiar shape.
// The third converts those values, a column at a time.
package json

import (
	"bytes"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// maxLeadingSpace is how far into a file Layout looks for the start of an array.
const maxLeadingSpace = 1024

// NewInput returns a reader of JSON Lines whose keys name the columns.
func NewInput(columns []vector.Field) format.Input { return input{vector.StructOf(columns...)} }

type input struct{ row vector.Type }

func (in input) NewDecoder() format.Decoder { return newDecoder(in.row) }

func (input) Layout(head []byte, whole bool) (format.Layout, error) {
	if err := format.CheckSignature(head, whole); err != nil {
		return nil, err
	}
	body := strings.TrimPrefix(vector.View(head), format.ByteOrderMark)
	first := strings.TrimLeft(body[:min(len(body), maxLeadingSpace)], " \t\r\n")
	if strings.HasPrefix(first, "[") {
		return nil, diag.New(diag.Failed, "the file is a JSON array, and %s", oneObjectALine).
			WithHint("convert it first: jq -c '.[]' FILE > FILE.jsonl")
	}
	if first == "" && len(body) < maxLeadingSpace && !whole {
		return nil, format.ErrShortHead
	}
	return layout{start: len(head) - len(body)}, nil
}

type layout struct{ start int }

func (l layout) Start() int { return l.start }

func (layout) Cut(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }
