package syntax

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/diag"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	word
	quotedName
	stringLiteral
	numberLiteral
	symbol
	placeholder
)

type token struct {
	kind tokenKind
	text string // without quotes and escapes
	key  string // a word in upper case, or a symbol; otherwise empty
	span diag.Span
}

const byteOrderMark = "\uFEFF"

// symbols lists longer ones before their prefixes.
var symbols = strings.Fields(`!~~* ->> !~~ ~~* :: := => -> <= >= <> != == || // ** << >> ^@ ~~ !~
	( ) [ ] { } , ; . : + - * / % ^ = < > & | ~`)

var numberPattern = regexp.MustCompile(`^(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)([eE][-+]?\d+)?`)

// A lexer splits a file into tokens.
type lexer struct {
	file   *diag.File
	offset int
	// unclosed is the first quote that was not closed on its own line. After a
	// missing quote all later ones pair up wrongly, so it is the one to blame.
	unclosed diag.Span
	// placeholders says that $name and ? are tokens, and questions counts the latter.
	placeholders bool
	questions    int
}

// tokenize returns the file's tokens, of which the last is endOfFile.
func tokenize(file *diag.File) []token { return (&lexer{file: file}).tokens() }

func (l *lexer) tokens() []token {
	l.checkEncoding()
	if strings.HasPrefix(l.file.Text, byteOrderMark) {
		l.offset = len(byteOrderMark)
	}
	var tokens []token
	for {
		end := l.offset
		l.skipSpace()
		if l.rest() == "" {
			// Errors at the end point just past the last token, not at a blank line.
			return append(tokens, token{span: l.span(end, end)})
		}
		start := l.offset
		t := l.next()
		t.span = l.span(start, l.offset)
		if len(tokens) == MaxTokens {
			Fail(diag.At(t.span, "the file has more than %d words, values and symbols", MaxTokens).WithHint("move long lists of values into a lookup"))
		}
		if len(tokens) == cap(tokens) {
			tokens = slices.Grow(tokens, len(tokens)) // append's smaller steps would leave four times as much garbage
		}
		tokens = append(tokens, t)
	}
}

func (l *lexer) rest() string { return l.file.Text[l.offset:] }

func (l *lexer) span(start, end int) diag.Span {
	return diag.Span{File: l.file, Start: start, End: end}
}

func (l *lexer) checkEncoding() {
	text := l.file.Text
	if len(text) > MaxFileSize {
		Fail(diag.At(l.span(0, 0), "the file is larger than %d MiB", MaxFileSize>>20).
			WithHint("move long lists of values into a lookup"))
	}
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			Fail(diag.At(l.span(i, i+1), "the file is not UTF-8 text").WithHint("save it as UTF-8"))
		}
	}
}

func (l *lexer) skipSpace() {
	for {
		rest := strings.TrimLeftFunc(l.rest(), unicode.IsSpace)
		l.offset = len(l.file.Text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			l.take(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			l.skipBlockComment()
		default:
			return
		}
	}
}

func (l *lexer) skipBlockComment() {
	start := l.offset
	l.offset += 2
	for depth := 1; depth > 0; {
		switch rest := l.rest(); {
		case rest == "":
			Fail(diag.At(l.span(start, start+2), "this comment never ends").WithHint("close it with */"))
		case strings.HasPrefix(rest, "/*"):
			depth, l.offset = depth+1, l.offset+2
		case strings.HasPrefix(rest, "*/"):
			depth, l.offset = depth-1, l.offset+2
		default:
			l.offset++
		}
	}
}

// take consumes and returns the longest run of wanted characters.
func (l *lexer) take(wanted func(rune) bool) string {
	rest := l.rest()
	length := len(rest) - len(strings.TrimLeftFunc(rest, wanted))
	l.offset += length
	return rest[:length]
}

func isWordStart(r rune) bool { return r == '_' || unicode.IsLetter(r) }

func isWordPart(r rune) bool {
	return isWordStart(r) || r == '$' || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func (l *lexer) next() token {
	rest := l.rest()
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case first == '\'':
		return token{kind: stringLiteral, text: l.quoted(false)}
	case strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'"):
		l.offset++
		return token{kind: stringLiteral, text: l.quoted(true)}
	case first == '"' || first == '`':
		return token{kind: quotedName, text: l.quoted(false)}
	case isWordStart(first):
		text := l.take(isWordPart)
		return token{kind: word, text: text, key: strings.ToUpper(text)}
	case isDigit(rest[0]) || first == '.' && len(rest) > 1 && isDigit(rest[1]):
		return l.number()
	case l.placeholders:
		if t, found := l.placeholder(); found {
			return t
		}
	}
	for _, s := range symbols {
		if strings.HasPrefix(rest, s) {
			l.offset += len(s)
			return token{kind: symbol, text: s, key: s}
		}
	}
	panic(Failure{diag.At(l.span(l.offset, l.offset+size), "unexpected character %q", first).WithHint("%s", characterHint(first))})
}

func characterHint(r rune) string {
	switch r {
	case '‘', '’', '“', '”':
		return `use straight quotes: 'text' for a string, "name" for a name`
	case '$':
		return "a variable works only inside an option's quotes, as in path = '${NAME}'"
	case '#':
		return "a comment starts with --"
	default:
		return `remove it, or put the name that holds it in double quotes, as in "@timestamp"`
	}
}

func (l *lexer) number() token {
	start := l.offset
	text := numberPattern.FindString(l.rest())
	l.offset += len(text)
	if l.take(isWordPart) != "" {
		span := l.span(start, l.offset)
		Fail(diag.At(span, "%s is not a number", diag.Shorten(span.Text(), longestQuotation)).
			WithHint("a name that starts with a digit goes in double quotes, and a duration is written INTERVAL '5' SECOND"))
	}
	return token{kind: numberLiteral, text: text}
}

// quoted consumes text between quotes, in which a doubled quote stands for one.
func (l *lexer) quoted(backslashes bool) string {
	start, quote := l.offset, l.rest()[0]
	var text strings.Builder
	for l.offset++; l.rest() != ""; l.offset++ {
		if l.rest()[0] == '\n' {
			l.unclosed = cmp.Or(l.unclosed, l.span(start, start+1))
		}
		switch rest := l.rest(); {
		case backslashes && rest[0] == '\\' && len(rest) > 1:
			text.WriteByte(l.escape())
		case rest[0] != quote:
			text.WriteByte(rest[0])
		case len(rest) > 1 && rest[1] == quote:
			text.WriteByte(quote)
			l.offset++
		default:
			l.offset++
			return text.String()
		}
	}
	blamed := cmp.Or(l.unclosed, l.span(start, start+1))
	panic(Failure{diag.At(blamed, "this quote is not closed").
		WithHint("close it with %s, and write %[1]s%[1]s for one inside it", blamed.Text())})
}

// escape reads a backslash sequence, and stops on its last byte.
func (l *lexer) escape() byte {
	l.offset++
	i := strings.IndexByte(`bfnrt\'"`, l.rest()[0])
	if i < 0 {
		Fail(diag.At(l.span(l.offset-1, l.offset), "this escape is not supported").
			WithHint(`use \b, \f, \n, \r, \t, \\ or \', or write the character itself`))
	}
	return "\b\f\n\r\t\\'\""[i]
}

// longestQuotation keeps a message readable.
const longestQuotation = 40
