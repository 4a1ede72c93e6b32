package manual

import (
	"fmt"
	"strings"
	"testing"
)

// exampleFiles are what a Go or Python block may quote. Each is run by `make test`.
var exampleFiles = map[string][]string{
	"go": {
		"example_test.go", "example_function_test.go", "example_stateful_test.go", "reprisetest/example_test.go",
		"examples/embed/main.go", "examples/embed/connectors.go", // by tests/embed
		"tests/manual/receiver_test.go",
	},
	"python": {
		"examples/fees.py", // by python/tests/test_process.py
		"python/tests/test_manual.py",
	},
}

func checkExcerpt(t *testing.T, b block) error {
	for _, path := range exampleFiles[b.language] {
		if holds(read(t, path), b.text) {
			return nil
		}
	}
	return fmt.Errorf("this is in none of %s", strings.Join(exampleFiles[b.language], ", "))
}
