// Package json reads and writes JSON Lines: one JSON object on each line.
//
// A chunk is decoded in three passes. The first marks the bytes at which a
// string may stop. The second checks each line's syntax and notes where the
// wanted values are. The third converts those values, a column at a time.
package json

import (
	"bytes"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// maxLeadingSpace is how far into a file Layout looks for the start of an array.
	maxLeadingSpace = 1024
)

// NewInput returns a reader of JSON Lines whose keys name the columns.
func NewInput(columns []vector.Field) format.Input { return input{vector.StructOf(columns...)} }

type input struct{ row vector.Type }

func (in input) NewDecoder() format.Decoder { return newDecoder(in.row) }

func (input) Layout(head []byte, whole bool) (format.Layout, error) {
	const recode = "convert it to UTF-8: iconv -f UTF-16 -t UTF-8 FILE > FILE.jsonl"
	undecided := false
	for _, other := range []struct{ signature, what, fix string }{
		{"\x1f\x8b", "compressed with gzip", "decompress it first: gunzip FILE"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd", "decompress it first: unzstd FILE"},
		{"\xff\xfe", "UTF-16 text", recode},
		{"\xfe\xff", "UTF-16 text", recode},
		{"{\x00", "UTF-16 text", strings.Replace(recode, "UTF-16", "UTF-16LE", 1)},
		{"\x00{", "UTF-16 text", strings.Replace(recode, "UTF-16", "UTF-16BE", 1)},
	} {
		if strings.HasPrefix(vector.View(head), other.signature) {
			return nil, diag.New(diag.Failed, "the file is %s", other.what).WithHint("%s", other.fix)
		}
		undecided = undecided || strings.HasPrefix(other.signature, vector.View(head))
	}
	body := strings.TrimPrefix(vector.View(head), byteOrderMark)
	first := strings.TrimLeft(body[:min(len(body), maxLeadingSpace)], " \t\r\n")
	if strings.HasPrefix(first, "[") {
		return nil, diag.New(diag.Failed, "the file is a JSON array, and %s", oneObjectALine).
			WithHint("convert it first: jq -c '.[]' FILE > FILE.jsonl")
	}
	undecided = undecided || strings.HasPrefix(byteOrderMark, vector.View(head)) ||
		first == "" && len(body) < maxLeadingSpace
	if undecided && !whole {
		return nil, format.ErrShortHead
	}
	return layout{start: len(head) - len(body)}, nil
}

type layout struct{ start int }

func (l layout) Start() int { return l.start }

func (layout) Cut(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }
