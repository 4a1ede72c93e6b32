package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/sql/plan"
)

// planOf plans SQL. The excerpts in its errors, and in later ones, show no secret.
func planOf(name, sql string, functions ...*custom.Definition) (*plan.Pipeline, error) {
	return bind.Compile(secret.File(name, sql), functions...)
}

// conceal returns SQL as it is stored. What only looks like a secret, as in
// WHERE token = 'x', stays, because masking it would change the meaning.
func conceal(sql string, meaning map[string]string, functions ...*custom.Definition) string {
	return secret.MaskIf(sql, func(masked string) bool {
		p, err := planOf("", masked, functions...)
		return err == nil && maps.Equal(p.Meaning(), meaning)
	})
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
			if lenders == nil || !strings.Contains(option.Value, secret.Stars) {
				continue
			}
			if from := slices.IndexFunc(lenders, func(l lender) bool { return l.lend(d, option) != "" }); from >= 0 {
				p.secrets.AddFrom(lenders[from].sql)
				d.Options[i].Value = lenders[from].lend(d, option)
				continue
			}
			p.lacking[d.Name] = diag.New(diag.Refused, "the secret in the option %s of %s is not stored, and %s no longer has it", option.Key, d.Name, p.name).
				WithWay("go on", "put it back in that file; one that is written as ${NAME} needs no file")
			if standIn := map[string]string{"url": "host=unknown", "secret": "whsec_dW5rbm93bg==", "headers": "{}"}[option.Key]; standIn != "" && option.Value == secret.Stars {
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

// lend returns the value of a masked option, if the lender has it for the same server, or "".
func (l lender) lend(d *plan.Declaration, masked plan.Option) string {
	fits := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(masked.Value), regexp.QuoteMeta(secret.Stars), ".+") + "$")
	for _, other := range declarations(l.plan) {
		if value := other.Option(masked.Key); other.Name == d.Name && other.Option("brokers") == d.Option("brokers") &&
			(!strings.HasPrefix(masked.Key, "registry_") || other.Option("registry") == d.Option("registry")) &&
			fits.MatchString(value) && !strings.Contains(value, secret.Stars) {
			return value
		}
	}
	return ""
}
