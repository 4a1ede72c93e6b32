package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/sql/plan"
)

// mask stands for a secret that was written into the SQL.
const mask = "********"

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
	return !afterVariable && !variable.MatchString(text) ||
		tokenPattern.MatchString(namePattern.ReplaceAllString(variable.ReplaceAllString(text, " "), " "))
}

// findSecrets returns the start and end of each, in order, but for those that
// only name a variable.
func findSecrets(sql string) (spans [][2]int) {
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
	if !slices.ContainsFunc([]string{"pas", "pwd", "token", "secret", "key", "jaas.config", "://", "@"}, func(word string) bool { return strings.Contains(lower, word) }) {
		return spans
	}
	for _, match := range secretPattern.FindAllStringSubmatchIndex(sql[from:], -1) {
		for group := range slices.Chunk(match[2:], 2) {
			if group[0] >= 0 && strings.Trim(variable.ReplaceAllString(sql[from+group[0]:from+group[1]], ""), "'") != "" {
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

// planOf plans SQL. The excerpts in its errors, and in later ones, show no secret.
func planOf(name, sql string, functions ...*custom.Definition) (*plan.Pipeline, error) {
	return bind.Compile(maskedFile(name, sql), functions...)
}

// conceal returns SQL as it is stored. What only looks like a secret, as in
// WHERE token = 'x', stays, because masking it would change the meaning.
func conceal(sql string, meaning map[string]string, functions ...*custom.Definition) string {
	masked := func(spans [][2]int) string { return replaceSpans(sql, spans, func(string) string { return mask }) }
	var harmless func(spans [][2]int) [][2]int
	harmless = func(spans [][2]int) [][2]int {
		if len(spans) == 0 {
			return nil
		}
		if p, err := planOf("", masked(spans), functions...); err == nil && maps.Equal(p.Meaning(), meaning) {
			return spans
		}
		if half := len(spans) / 2; half > 0 {
			return slices.Concat(harmless(spans[:half]), harmless(spans[half:]))
		}
		return nil
	}
	return masked(harmless(findSecrets(sql)))
}

// A lender is SQL whose secrets a stored version can borrow. Its plan is nil if it has none.
type lender struct {
	sql  string
	plan *plan.Pipeline
}

func lenderAt(path string, functions custom.Catalog) (l lender) {
	if sql, err := readSQL(path); err == nil {
		l.sql = sql
		l.plan, _ = planOf(path, sql, functions...)
	}
	return l
}

func declarations(p *plan.Pipeline) (all []*plan.Declaration) {
	if p == nil {
		return nil
	}
	for _, s := range p.Sources {
		all = append(all, &s.Declaration)
	}
	for _, l := range p.Lookups {
		all = append(all, &l.Declaration)
	}
	for _, s := range p.Sinks {
		all = append(all, &s.Declaration)
	}
	return all
}

// borrowSecrets gives each masked option the value that a lender has for it. With
// no such lender, what has the option can be described, but not connected to.
func (p *Program) borrowSecrets(lenders []lender) {
	for _, d := range declarations(p.plan) {
		for i, option := range d.Options {
			if lenders == nil || !strings.Contains(option.Value, mask) {
				continue
			}
			if from := slices.IndexFunc(lenders, func(l lender) bool { return l.secret(d, option) != "" }); from >= 0 {
				p.hideSecrets(lenders[from].sql)
				d.Options[i].Value = lenders[from].secret(d, option)
				continue
			}
			p.lacking[d.Name] = diag.New(diag.Refused, "the secret in the option %s of %s is not stored, and %s no longer has it", option.Key, d.Name, p.name).
				WithWay("go on", "put it back in that file; one that is written as ${NAME} needs no file")
			if standIn := map[string]string{"url": "host=unknown", "secret": "whsec_dW5rbm93bg==", "headers": "{}"}[option.Key]; standIn != "" && option.Value == mask {
				d.Options[i].Value = standIn
			}
		}
	}
}

// lacks returns the error for the first secret of the sources and lookups that could not be borrowed, or nil.
func (p *Program) lacks() error {
	for _, d := range declarations(&plan.Pipeline{Sources: p.plan.Sources, Lookups: p.plan.Lookups}) {
		if err := p.lacking[d.Name]; err != nil {
			return err
		}
	}
	return p.lacksFunction()
}

// secret returns the value of a masked option, if the lender has it for the same server, or "".
func (l lender) secret(d *plan.Declaration, masked plan.Option) string {
	fits := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(masked.Value), regexp.QuoteMeta(mask), ".+") + "$")
	for _, other := range declarations(l.plan) {
		if value := other.Option(masked.Key); other.Name == d.Name && other.Option("brokers") == d.Option("brokers") &&
			(!strings.HasPrefix(masked.Key, "registry_") || other.Option("registry") == d.Option("registry")) &&
			fits.MatchString(value) && !strings.Contains(value, mask) {
			return value
		}
	}
	return ""
}

// noteSecrets adds to a program's list what its errors must not show of one WITH list.
func (p *Program) noteSecrets(o *options) {
	for _, option := range o.Options {
		if !slices.Contains([]string{"brokers", "url", "password", "token", "token_url", "secret", "headers", "registry", "registry_password", "registry_token"}, option.Key) {
			continue
		}
		for _, match := range variable.FindAllStringSubmatch(option.Value, -1) {
			value, _ := o.lookupEnv(match[1])
			p.hideValue(value, match[0])
			p.hideSecrets(value)
			for broker := range strings.SplitSeq(value, ",") {
				if option.Key == "brokers" {
					p.hideValue(strings.TrimSpace(broker), match[0])
				}
			}
		}
	}
}

func (p *Program) hideSecrets(text string) {
	for _, span := range findSecrets(text) {
		// A URL's path is often a word that messages need, such as the effect's name.
		if start := span[0] - 1; text[start] == '/' && strings.HasPrefix(text[span[1]:], "'") {
			p.hideValue(text[start:span[1]], "/"+mask)
			continue
		}
		p.hideValue(text[span[0]:span[1]], mask)
	}
}

func (p *Program) hideValue(value, shown string) {
	const shortest = 4 // replacing less would garble messages, and hide nothing
	if len(value) >= shortest {
		p.hidden = append(p.hidden, value, shown)
	}
}

// redact returns an error without the secrets that a library or a parser put in it.
func (p *Program) redact(err error) error {
	if err == nil {
		return nil
	}
	return diag.Redact(err, strings.NewReplacer(p.hidden...))
}
