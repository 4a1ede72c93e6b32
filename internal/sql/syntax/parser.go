package syntax

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
)

// The limits on SQL text.
const (
	MaxFileSize  = 4 << 20   // bytes
	MaxTokens    = 1_000_000 // each takes far more memory than its text
	MaxDepth     = 1000      // of expressions and queries; a + b + c is two deep
	MaxTypeDepth = 64
)

// Parse returns the statements of a file, or a [*diag.Error].
func Parse(file *diag.File) (statements []*Statement, err error) {
	defer Recover(&err)
	p := parser{tokens: tokenize(file)}
	for p.peek().kind != endOfFile {
		if p.accept(";") {
			continue
		}
		statements = append(statements, p.statement())
		if p.peek().kind != endOfFile {
			p.expect(";")
		}
	}
	return statements, nil
}

// ParseExpression returns the one expression that a file holds, or a [*diag.Error].
func ParseExpression(file *diag.File) (e Expr, err error) {
	defer Recover(&err)
	p := parser{tokens: tokenize(file)}
	if e = p.expression(); p.peek().kind != endOfFile {
		Fail(p.unexpected("the end of the condition"))
	}
	return e, nil
}

type parser struct {
	unnests []*Call // those of the select lists that are open
	tokens  []token
	index   int
	depth   int
	// overs is the OVER clauses of the queries that are still open.
	overs []*Over
	// tried is the keywords that would have been accepted at index.
	tried []string
	// afterBareAlias is the index that follows the latest alias without AS,
	// which may really be a misspelt keyword.
	afterBareAlias int
	// called is the functions that have been called without OVER.
	called []string
	// script is nil unless the SQL is one-off.
	script *Script
	// parameters is the values of placeholders.
	parameters map[string]any
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.index+n, len(p.tokens)-1)] }

func (p *parser) advance() token {
	t := p.peek()
	p.index = min(p.index+1, len(p.tokens)-1)
	p.tried = p.tried[:0]
	return t
}

// at reports whether these keywords and symbols come next.
func (p *parser) at(keys ...string) bool {
	for i, key := range keys {
		if p.ahead(i).key != key {
			return false
		}
	}
	return true
}

// accept consumes these keywords and symbols if they all come next.
func (p *parser) accept(keys ...string) bool {
	if !p.at(keys...) {
		p.tried = append(p.tried, keys[0])
		return false
	}
	for range keys {
		p.advance()
	}
	return true
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			Fail(p.unexpected(key))
		}
	}
}

// since returns the place from start to the last token consumed.
func (p *parser) since(start diag.Span) Place { return Place{start.To(p.tokens[p.index-1].span)} }

// unexpected describes the next token as not being what was wanted.
func (p *parser) unexpected(wanted string) *diag.Error {
	t := p.peek()
	if p.index > 0 && p.index == p.afterBareAlias {
		alias := p.tokens[p.index-1]
		if keyword := misspelt(alias, clauseWords); keyword != "" {
			return diag.At(alias.span, "unexpected %s", alias.text).WithHint("did you mean %s?", keyword)
		}
	}
	if t.kind == endOfFile {
		return diag.At(t.span, "expected %s, but the file ends", wanted).WithHint("add %s", wanted)
	}
	err := diag.At(t.span, "expected %s, found %s", wanted, diag.Shorten(t.span.Text(), longestQuotation))
	if keyword := misspelt(t, p.tried); keyword != "" {
		return err.WithHint("did you mean %s?", keyword)
	}
	if slices.Contains(p.tried, ",") {
		return err.WithHint("put a comma or %s before it", wanted)
	}
	return err.WithHint("put %s before it, or remove it", wanted)
}

// misspelt returns the keyword that t seems meant to be, or "".
func misspelt(t token, keywords []string) string {
	const shortest = 3 // shorter words are near to everything
	if t.kind != word || len(t.text) < shortest || reserved[t.key] || slices.Contains(keywords, t.key) {
		return ""
	}
	return diag.Closest(t.text, keywords)
}

// descend counts one more level of nesting. The caller restores p.depth.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		Fail(diag.At(p.peek().span, "this is nested more than %d deep", MaxDepth).WithHint("split it into views"))
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

// refuse fails if these keywords come next.
func (p *parser) refuse(keywords, alternative string) {
	if keys := strings.Fields(keywords); p.at(keys...) {
		Unsupported(p.peek().span.To(p.ahead(len(keys)-1).span), keywords, alternative)
	}
}

// list calls item for each entry up to closer. A last comma is allowed.
func (p *parser) list(closer string, item func()) {
	for {
		item()
		if !p.accept(",") || p.at(closer) {
			p.expect(closer)
			return
		}
	}
}

func (p *parser) atIdentifier() bool {
	t := p.peek()
	return t.kind == quotedName || t.kind == word && !reserved[t.key]
}

// identifier consumes a name that is not a reserved word.
func (p *parser) identifier(wanted string) Identifier {
	if t := p.peek(); t.kind == word && reserved[t.key] {
		Fail(p.unexpected(wanted).WithHint(`%s is a reserved word: to use it as a name, write "%s"`, t.key, t.text))
	}
	return p.label(wanted)
}

// label consumes a name in a place where even a reserved word can only be one.
func (p *parser) label(wanted string) Identifier {
	t := p.peek()
	if t.kind != word && t.kind != quotedName {
		Fail(p.unexpected(wanted))
	}
	if t.text == "" {
		Fail(diag.At(t.span, "a name cannot be empty").WithHint("the empty string is written ''"))
	}
	p.advance()
	return Identifier{Place{t.span}, t.text, t.kind == quotedName}
}

// identifiers consumes (a, b, c).
func (p *parser) identifiers() (names []Identifier) {
	p.expect("(")
	p.list(")", func() { names = append(names, p.identifier("a column name")) })
	return names
}

func (p *parser) text(wanted string) token {
	if p.peek().kind != stringLiteral {
		Fail(p.unexpected(wanted).WithHint("write it in single quotes"))
	}
	return p.advance()
}

// A nameSet refuses a name that is given twice.
type nameSet map[string]bool

func (s nameSet) add(what, name string, span diag.Span) {
	key := strings.ToLower(name)
	if s[key] {
		Fail(diag.At(span, "%s %s is given twice", what, name).WithHint("remove or rename one; letter case does not tell names apart"))
	}
	s[key] = true
}
