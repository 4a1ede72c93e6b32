// Package format is the contract between bytes and rows. Each format has a
// package of its own below this one.
package format

import (
	"errors"

	"github.com/reprise/reprise/internal/room"
	"github.com/reprise/reprise/vector"
)

// Padding is how many bytes of spare capacity must follow the data given to a
// [Decoder], so that it can load whole words. It may read them, whatever they
// hold, and never writes to them.
const Padding = 64

// MaxRecordBytes is the longest record that is read, unless a source says otherwise.
const MaxRecordBytes = 16 << 20

// The limits on a lookup, which is decoded and held whole.
var (
	LookupBytes = room.Limit{Usual: 1 << 30, Cost: 8}
	LookupRows  = room.Limit{Usual: 50_000_000, Cost: 128}
)

// ErrShortHead means that more of a file is needed to find its first record.
var ErrShortHead = errors.New("the file ends before its header does")

// An Input reads files of one format into one list of columns. It is safe for
// concurrent use.
//
// A column, or a field of a STRUCT, whose kind is vector.Null is declared but
// unused: it is not converted, and cannot make a record bad.
type Input interface {
	// Layout examines the first bytes of a file; whole says that they are all
	// it will ever hold. It returns ErrShortHead until it can decide, and more
	// bytes never change a decision. Any other error names why the file cannot
	// be read, and the fix. The bytes are only lent.
	Layout(head []byte, whole bool) (Layout, error)
	// NewDecoder returns a decoder for one goroutine.
	NewDecoder() Decoder
}

// A Binary input is not text. Its records are not lines, so the data given to its
// decoder ends with the last record or, at the end of a file, with part of one.
type Binary interface {
	Input
	// IsBinary only marks the type.
	IsBinary()
}

// A Layout is what an [Input] learned about one file. It is immutable.
type Layout interface {
	// Start returns the offset of the first record, past any byte-order mark,
	// title and header.
	Start() int
	// Cut returns the length of the longest prefix of data that is made of
	// whole, terminated records. The data starts at a record.
	Cut(data []byte) int
}

// A Skipper is a layout whose records do not end at a newline.
type Skipper interface {
	// Skip returns a function to be given a record's bytes, piece by piece. That
	// returns how much of a piece it takes to end the record, or -1.
	Skip() func(piece []byte) int
}

// A Decoder turns records into rows, under [work.Guard] if they have lists. What a record gives never depends on the
// records decoded before it.
type Decoder interface {
	// Decode replaces the contents of out with the records in data, which it
	// leaves unchanged. The data starts at a record and ends with a newline.
	// Strings in out may point into it.
	Decode(layout Layout, data []byte, out *Rows)
}

// Rows is decoded records: one row for each, bad ones included, and none for
// an empty line.
type Rows struct {
	Columns []*vector.Vector
	// Records locates each row in the data, without its line ending.
	Records []vector.Span
	// Bad lists the bad rows in order, each once. A value that could not be
	// converted is NULL and leaves the row's other values in place. A record
	// that is not well formed is NULL in every column.
	Bad []BadRow
	// Assumed is what the rest of a file must bear out before the rows are used.
	Assumed []Assumed
	// Lines is how many newlines the data holds.
	Lines int
	// Scratch is memory of the decoder's that must last as long as the rows.
	Scratch []byte
}

// A BadRow is a record that did not decode.
type BadRow struct {
	Row    int
	Reason string // names the column, the value and the fix; owns its bytes
	// Stops says that a value has several meanings until an option settles it.
	// Going on would keep just the rows that happen to have one.
	Stops bool
}

// NewRows returns empty rows with the given columns.
func NewRows(columns []vector.Field) *Rows {
	return &Rows{Columns: vector.NewBatch(vector.TypesOf(columns), nil).Columns}
}

// An Output writes rows of one list of columns. It is safe for concurrent use.
type Output interface {
	// Extension returns the suffix of this format's files, such as ".csv".
	Extension() string
	// AppendHeader appends what starts every file.
	AppendHeader(dst []byte) []byte
	// AppendRows appends rows [from, to) of the columns, each with its newline.
	AppendRows(dst []byte, columns []*vector.Vector, from, to int) []byte
}
