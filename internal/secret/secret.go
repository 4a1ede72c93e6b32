// Package secret finds the passwords and tokens in SQL, and keeps them out of what is stored or shown.
package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
)

// Stars stands for a secret that was written into the SQL.
const Stars = "********"

// Variable matches ${NAME}, and captures the name.
var Variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)

// secretKey is how the name of a secret ends, in the usual spellings and misspellings.
const secretKey = `pas+w[or]{0,2}d|pwd|token|secret|(?:api|access|secret|private)[_.-]?key`

// These find what looks like a secret, even in SQL that does not parse.
var (
	// The quoted value of a key such as password, the value of one that is not
	// quoted, the password in a URL or before a broker, or a web URL's user if it has no password.
	secretPattern = regexp.MustCompile(`(?i)(?:(?:` + secretKey + `|jaas\.config)['"\x60]?\s*:?=>?\s*|\b(?:password|token)\s+)(?:'((?:[^'\n]|'')+)|"([^"\n]+))` +
		`|(?:` + secretKey + `)\s*=\s*([^\s&'",)]+)|'\w+://[^/\s:']*:((?:[^'\n]|'')+)@|://[^/\s:']*:((?:[^\s']|'')+)@|https?://([^/?\s:'@]+)@` +
		`|brokers\s*=\s*'[^/':]*:([^/']+)@`)
	// A connection string has many ways to quote, so one with a password is hidden whole. So
	// are a webhook's headers, and what follows the host in its URL, where a token may be.
	urlPattern      = regexp.MustCompile(`(?i)(?:url|headers)['"\x60]?\s*:?=>?\s*'((?:[^']|'')+)`)
	webPattern      = regexp.MustCompile(`(?i)^(?:h\w*://[^/?]*|[\w.-]+(?::\d+)?|\$\{\w+\})[/?]`)
	passwordPattern = regexp.MustCompile(`(?i)password\s*=\s*(?:'')?(?:[^\s$']|\$[^{])`)
	// A header's name, and a word that is long enough to be a token.
	namePattern  = regexp.MustCompile(`(?:^|[;,{\n])\s*"?[\w-]+"?\s*:`)
	tokenPattern = regexp.MustCompile(`[^\s/?&=;,"{}]{8}`)
)

// holdsToken reports whether a secret may have been written into a path or into headers.
// Where a variable is named, the secret is taken to be that, unless a long word is beside it.
func holdsToken(text string, afterVariable bool) bool {
	return !afterVariable && !Variable.MatchString(text) ||
		tokenPattern.MatchString(namePattern.ReplaceAllString(Variable.ReplaceAllString(text, " "), " "))
}

// find returns the start and end of each, in order, but for those that
// only name a variable.
func find(sql string) (spans [][2]int) {
	from := 0
	for _, match := range urlPattern.FindAllStringSubmatchIndex(sql, -1) {
		span, value, isHeaders := [2]int(match[2:]), sql[match[2]:match[3]], sql[match[0]]|' ' == 'h'
		switch host := webPattern.FindString(value); {
		case host != "" && host != value && holdsToken(value[len(host):], host[0] == '$'):
			span[0] += len(host)
		case host != "", !passwordPattern.MatchString(value) && (!isHeaders || !holdsToken(value, false)):
			continue
		}
		spans, from = append(appendSecrets(spans, sql[:span[0]], from), span), span[1]
	}
	return appendSecrets(spans, sql, from)
}

func appendSecrets(spans [][2]int, sql string, from int) [][2]int {
	// The pattern is slow, and most SQL has none of its words.
	lower := strings.ToLower(sql[from:])
	if !slices.ContainsFunc([]string{"pas", "pwd", "token", "secret", "api", "access", "private", "jaas.config", "://", "@"}, func(word string) bool { return strings.Contains(lower, word) }) {
		return spans
	}
	for _, match := range secretPattern.FindAllStringSubmatchIndex(sql[from:], -1) {
		for group := range slices.Chunk(match[2:], 2) {
			if group[0] >= 0 && strings.Trim(Variable.ReplaceAllString(sql[from+group[0]:from+group[1]], ""), "'") != "" {
				spans = append(spans, [2]int{from + group[0], from + group[1]})
			}
		}
	}
	return spans
}

func replaceSpans(sql string, spans [][2]int, replacement func(secret string) string) string {
	var out strings.Builder
	from := 0
	for _, span := range spans {
		out.WriteString(sql[from:span[0]] + replacement(sql[span[0]:span[1]]))
		from = span[1]
	}
	return out.String() + sql[from:]
}

func starred(sql string, spans [][2]int) string {
	return replaceSpans(sql, spans, func(string) string { return Stars })
}

// Mask returns SQL with stars for whatever looks like a password or a token.
func Mask(sql string) string { return starred(sql, find(sql)) }

// MaskIf is [Mask] for only those whose masking does no harm.
func MaskIf(sql string, harmless func(masked string) bool) string {
	var sift func(spans [][2]int) [][2]int
	sift = func(spans [][2]int) [][2]int {
		if len(spans) == 0 || harmless(starred(sql, spans)) {
			return spans
		}
		if half := len(spans) / 2; half > 0 {
			return slices.Concat(sift(spans[:half]), sift(spans[half:]))
		}
		return nil
	}
	return starred(sql, sift(find(sql)))
}

// File returns SQL whose excerpts in errors show no secret.
func File(name, sql string) *diag.File {
	masked := replaceSpans(sql, find(sql), func(secret string) string { return strings.Repeat("*", len(secret)) })
	return &diag.File{Name: name, Text: sql, Masked: masked}
}
