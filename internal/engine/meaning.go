package engine

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/store"
)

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
		case existed && (strings.HasPrefix(m.Subject, "sink") || strings.HasPrefix(m.Subject, "effect")):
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
	return append(changedFunctions(before, after, len(list) > 0), list...)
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

// changedMeaning refuses to run the program in a folder whose live version means something else.
func (p *Program) changedMeaning(f *folder, list []string, options RunOptions) error {
	refusal := diag.New(diag.Refused, "the meaning of %s has changed since its results were published", p.name)
	catalog := f.Catalog()
	for _, entry := range catalog.Versions {
		if e, err := f.Edition(entry.Number); err == nil && entry.Role != store.Dropped && e.Definition.Hash() == p.definition.Hash() {
			name := correct.VersionName(entry.Number)
			refusal = diag.New(diag.Refused, "%s means what %s does, and %s is live", p.name, name, correct.VersionName(catalog.Live)).
				WithWay("make "+name+" live", p.config.Command("promote", name))
		}
	}
	if live, err := f.Edition(catalog.Live); err == nil && live.Definition.Path != p.definition.Path {
		refusal = refusal.WithWay("run the live version", p.config.RunCommand(live.Definition.Path, RunOptions{Shards: live.Definition.Shards}))
	}
	options.OnChange = OnChangeForward
	return refusal.WithHint("%s", strings.Join(list, "\n")).
		WithWay("correct history with it", p.config.Command("reprocess", p.name)).
		WithWay("use it from now on", p.runCommand(options)).
		WithWay("see the SQL that ran, and go back to it", p.config.Command("status", "--sql")).
		WithWay("see what the edit affects", p.config.Command("check", p.name))
}
