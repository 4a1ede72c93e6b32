package engine

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
)

const optionsSubject = "the options of %s %s"

// changes lists, for people, how the meaning of one definition differs from
// that of an earlier one.
func changes(before, after *store.Definition) []string {
	var list []string
	find := func(d *store.Definition, subject string) (string, bool) {
		if i := slices.IndexFunc(d.Meaning, func(m store.Meaning) bool { return m.Subject == subject }); i >= 0 {
			return d.Meaning[i].Text, true
		}
		return "", false
	}
	isOptions := func(m store.Meaning) bool { return strings.HasPrefix(m.Subject, "the options") }
	for _, m := range after.Meaning {
		switch old, existed := find(before, m.Subject); {
		case old == m.Text:
		case existed && isOptions(m):
			list = append(list, m.Subject+" have changed: "+changedKeys(old, m.Text))
		case existed && strings.HasPrefix(m.Subject, "sink"):
			list = append(list, m.Subject+" computes something else")
		case existed:
			list = append(list, m.Subject+" is read differently")
		case !isOptions(m):
			list = append(list, m.Subject+" is new")
		}
	}
	for _, m := range before.Meaning {
		if _, remains := find(after, m.Subject); !remains && !isOptions(m) {
			list = append(list, m.Subject+" is gone")
		}
	}
	return list
}

func changedKeys(before, after string) string {
	var keys []string
	for setting := range strings.SplitSeq(after, "\n") {
		if !slices.Contains(strings.Split(before, "\n"), setting) {
			key, _, _ := strings.Cut(setting, " ")
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, ", ")
}

func (p *Program) changedMeaning(list []string) error {
	return diag.New(diag.Refused, "the meaning of %s has changed since its results were published", p.name).
		WithHint("%s", strings.Join(list, "\n")).
		WithWay("see the SQL that ran, and go back to it", p.config.Command("status", "--sql")).
		WithWay("see what the edit affects", p.config.Command("check", p.name))
}
