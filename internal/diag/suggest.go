package diag

import (
	"strings"

	"github.com/agext/levenshtein"
)

// Closest returns the candidate that name is most likely a misspelling of, or
// "" if none is near.
func Closest(name string, candidates []string) string {
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range candidates {
		distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil)
		if distance < bestDistance && distance < len(candidate) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// maxChoices is the longest list of alternatives that is worth reading.
const maxChoices = 20

// Suggest sets the hint to the candidate nearest to name or, failing that, to
// the list of candidates if it is short. It returns e.
func (e *Error) Suggest(name string, candidates []string) *Error {
	if closest := Closest(name, candidates); closest != "" {
		return e.WithHint("did you mean %s?", closest)
	}
	if len(candidates) > 0 && len(candidates) <= maxChoices {
		return e.WithHint("choose from: %s", strings.Join(candidates, ", "))
	}
	return e
}
