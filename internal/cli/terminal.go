package cli

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// printable escapes what a terminal would act on or garble, so that users' data
// stays text. It keeps tabs and line feeds, and JSON keeps its meaning.
func printable(s string) string {
	var out strings.Builder
	kept := 0 // how much of s is in out
	for at := 0; at < len(s); {
		if c := s[at]; c >= ' ' && c <= '~' || c == '\n' || c == '\t' {
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[at:])
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError && size == 1 {
			out.WriteString(s[kept:at] + escape(s[at:at+size]))
			kept = at + size
		}
		at += size
	}
	if kept == 0 {
		return s
	}
	return out.String() + s[kept:]
}

func escape(character string) string {
	// Of those that JSON may hold as they are, Go spells only this one in a way that JSON does not know.
	if character == "\x7f" {
		return `\u007f`
	}
	return strings.Trim(strconv.Quote(character), `"`)
}

// oneLine is printable, for text that must not break a line or a table.
func oneLine(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(printable(s), "\n", `\n`), "\t", `\t`)
}

// A guard makes all that passes through it printable. Standard error always has
// one, since logs are read on terminals too, and so has standard output on a terminal.
type guard struct {
	out io.Writer

	mutex sync.Mutex
	held  string // the start of a character that the next write ends
}

// guardTerminal leaves the bytes as they are for a file or a pipe.
func guardTerminal(file *os.File) io.Writer {
	if isTerminal(file) {
		return &guard{out: file}
	}
	return file
}

func (g *guard) Write(data []byte) (int, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	// Escaping copies its text several times, so a long record goes in pieces. None ends between CR and LF.
	const pieceBytes = 64 << 10
	for rest := data; len(rest) > 0; {
		n := min(len(rest), pieceBytes)
		if n < len(rest) && rest[n] == '\n' {
			n++
		}
		if err := g.write(rest[:n]); err != nil {
			return 0, err
		}
		rest = rest[n:]
	}
	return len(data), nil
}

func (g *guard) write(data []byte) error {
	text := g.held + string(data)
	end := len(text)
	for at := max(0, len(text)-utf8.UTFMax+1); at < end; at++ {
		if !utf8.FullRuneInString(text[at:]) {
			end = at
		}
	}
	g.held = strings.Clone(text[end:])
	_, err := io.WriteString(g.out, printable(strings.ReplaceAll(text[:end], "\r\n", "\n")))
	return err
}

// unguarded returns the stream behind a guard, for drawing. What is drawn must be printable already.
func unguarded(stream io.Writer) io.Writer {
	if g, ok := stream.(*guard); ok {
		return g.out
	}
	return stream
}

func isTerminal(stream io.Writer) bool {
	file, ok := unguarded(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
