package manual

import (
	"strings"
	"testing"
)

// TestFaultsAreFound holds each rule to a page that breaks it.
func TestFaultsAreFound(t *testing.T) {
	t.Parallel()
	fenced := func(language, text string) string { return "```" + language + "\n" + text + "\n```\n" }
	for want, text := range map[string]string{
		`no rule covers this "yaml"`:      fenced("yaml", "a: 1"),
		`no rule covers this ""`:          fenced("", "reprise status"),
		`no rule covers this "text"`:      fenced("sh", "make test") + fenced("text", "ok"),
		"never closed":                    "```sh\n",
		"means nothing":                   "<!-- skip: this -->",
		"must follow this comment":        "<!-- exits: 1 -->\ntext",
		"README.md:4: exit status 2":      fenced("sh", "true") + fenced("sh", "reprise run --wrong | cat\ntrue") + fenced("sh", "true"),
		"exit status 0":                   "<!-- exits: 3 -->\n" + fenced("sh", "reprise --version"),
		"must be one command":             "<!-- exits: 1 -->\n" + fenced("sh", "true\nfalse"),
		"could go unseen":                 fenced("sh", "false && true"),
		"outside the page's folder":       fenced("sh", "ls /etc"),
		"has not waited":                  fenced("sh", "sleep 60 &"),
		"should have printed":             fenced("sh", "echo one two") + fenced("text", "two ... one"),
		"no later command runs a.sql":     "<!-- file: a.sql -->\n" + fenced("sql", "SELECT"),
		"did you mean amount":             fenced("sql", "SELECT amont FROM orders"),
		"all_example has no rows":         fenced("sql", "SELECT amount FROM orders WHERE amount < 0"),
		"this is in none of":              fenced("go", "reprise.Close()"),
		"Makefile has no tests":           fenced("sh", "make tests"),
		"no such file":                    fenced("sh", "go test ./tests/absent/..."),
		"--wrong":                         fenced("sh", "kubectl exec shop-0 -- reprise status --wrong"),
		"absent.md leads nowhere":         "[a](absent.md)",
		"README.md:2: #two leads nowhere": "# One\n[a](#one) [b](#two)",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if err := check(t, text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v for:\n%s", err, text)
			}
		})
	}
}

// check does to a text all that is done to a page.
func check(t *testing.T, text string) error {
	p, err := parse("README.md", text)
	if err != nil {
		return err
	}
	if err := checkLinks([]page{p}); err != nil {
		return err
	}
	steps, err := plan(t, p)
	if err != nil {
		return err
	}
	return world{}.run(t, p.path, steps)
}
