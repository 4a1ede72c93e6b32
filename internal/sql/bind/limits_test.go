package bind_test

import (
	"fmt"
	"strings"
	"testing"
)

// series formats i and i-1 for each i from 1 to count.
func series(format string, count int) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&text, format, i, i-1)
	}
	return text.String()
}

func views(step string, count int) string {
	return "CREATE VIEW v0 AS SELECT n, a FROM plain;" + series("CREATE VIEW v%d AS "+step+";", count) +
		fmt.Sprintf("CREATE SINK s WITH () AS SELECT * FROM v%d", count)
}

func TestLargePipelinesCompile(t *testing.T) {
	for name, sql := range map[string]string{
		"a chain of views":  views("SELECT n + n AS n, a FROM v%d WHERE a IS NOT NULL", 200),
		"a long IN list":    "SELECT n FROM plain WHERE n IN (0" + series(", %d, -%d", 50_000) + ")",
		"many ORs":          "SELECT n FROM plain WHERE false" + series(" OR n BETWEEN %[2]d AND %[1]d", 3000),
		"a long CASE":       "SELECT CASE n" + series(" WHEN %d THEN %d", 3000) + " END AS c FROM plain",
		"a wide source":     "CREATE SOURCE w (c0 INT" + series(", c%d INT /* %d */", 5000) + ") WITH (); CREATE SINK s WITH () AS SELECT * FROM w",
		"computed in chain": "CREATE SOURCE w (c0 INT" + series(", c%d AS c%d + c%[2]d", 200) + ") WITH (); CREATE SINK s WITH () AS SELECT c200 FROM w",
	} {
		t.Run(name, func(t *testing.T) { checkPipeline(t, mustCompile(t, complete(t, sql))) })
	}
}

func TestExplosionsAreRefused(t *testing.T) {
	for name, sql := range map[string]string{
		"views that double":   views("SELECT x.n, x.a FROM v%d x JOIN v%[2]d y USING (a)", 60),
		"aliases that double": "SELECT n AS a0" + series(", a%[2]d + a%[2]d AS a%[1]d", 60) + " FROM plain",
		"nested BETWEEN":      "SELECT " + strings.Repeat("(", 60) + "n > 0" + strings.Repeat(" BETWEEN false AND true)", 60) + " FROM plain",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := compile(complete(t, sql)); !strings.Contains(checkError(t, err).Message, "too large") {
				t.Error(err)
			}
		})
	}
}
