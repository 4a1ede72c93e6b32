package secret

import (
	"strings"

	"github.com/reprise/reprise/internal/diag"
)

// A List is pairs of what messages must not show, and what stands for it.
type List []string

// Add hides a value behind another.
func (l *List) Add(value, shown string) {
	const shortest = 4 // replacing less would garble messages, and hide nothing
	if len(value) >= shortest {
		*l = append(*l, value, shown)
	}
}

// AddFrom hides whatever looks like a secret in some text.
func (l *List) AddFrom(text string) {
	for _, span := range find(text) {
		// A URL's path is often a word that messages need, such as the effect's name.
		if start := span[0] - 1; text[start] == '/' && strings.HasPrefix(text[span[1]:], "'") {
			l.Add(text[start:span[1]], "/"+Stars)
			continue
		}
		l.Add(text[span[0]:span[1]], Stars)
	}
}

// Replacer returns what hides the values that the list has now.
func (l *List) Replacer() *strings.Replacer { return strings.NewReplacer(*l...) }

// Redact returns an error without the secrets that a library or a parser put in it.
func (l *List) Redact(err error) error {
	if err == nil {
		return nil
	}
	return diag.Redact(err, l.Replacer())
}
