package diag

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A File is SQL text, and the name that messages give it.
type File struct {
	Name, Text string
	// Masked, if set, is what excerpts show: Text with each byte of a secret replaced.
	Masked string
}

// A Span is the bytes [Start, End) of a file. The zero value is no place.
type Span struct {
	File       *File
	Start, End int
}

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{s.File, s.Start, last.End} }

// Text returns what the span covers.
func (s Span) Text() string { return s.File.Text[s.Start:s.End] }

// Position returns the line and the column in characters, both from 1.
func (s Span) Position() (line, column int) {
	before := s.File.Text[:s.Start]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[s.lineStart():]) + 1
}

// String returns "file:line:column".
func (s Span) String() string {
	line, column := s.Position()
	return fmt.Sprintf("%s:%d:%d", s.File.Name, line, column)
}

func (s Span) lineStart() int { return strings.LastIndexByte(s.File.Text[:s.Start], '\n') + 1 }

// Place names a record: by its line, or by its offset where there are no lines.
func Place(partition string, line, offset int64) string {
	if line == 0 {
		return fmt.Sprintf("%s at offset %d", partition, offset)
	}
	return fmt.Sprintf("%s:%d", partition, line)
}

// excerptReach is how many characters an excerpt shows on each side of a place.
const excerptReach = 100

// excerpt returns the span's first line, with carets under the span.
func (s Span) excerpt() string {
	s.File = &File{Text: cmp.Or(s.File.Masked, s.File.Text)}
	rest, _, _ := strings.Cut(s.File.Text[s.Start:], "\n")
	before, after := []rune(s.File.Text[s.lineStart():s.Start]), []rune(strings.TrimRight(rest, "\r"))
	before, after = before[max(0, len(before)-excerptReach):], after[:min(len(after), excerptReach)]
	carets := max(1, min(utf8.RuneCountInString(s.Text()), len(after)))
	line, _ := s.Position()
	gutter := fmt.Sprintf("  %d | ", line)
	shown := strings.ReplaceAll(string(before)+string(after), "\t", " ")
	return fmt.Sprintf("%s%s\n%*s%s%s", gutter, shown, len(gutter), "| ", strings.Repeat(" ", len(before)), strings.Repeat("^", carets))
}
