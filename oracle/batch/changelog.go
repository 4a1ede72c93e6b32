package batch

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var opField = regexp.MustCompile(`^(?:([-~+]),|(\{)"op":"([-~+])",)`)

// folded returns a sink's parts as they are or, for a changelog, as one part
// with the rows that are left in the end. A row that goes must have been there.
func folded(t *testing.T, sink statement, parts []string) []string {
	if len(parts) == 0 || !strings.HasPrefix(parts[0], "op,") && !strings.HasPrefix(parts[0], `{"op":`) {
		return parts
	}
	var header string
	var rows []string
	for _, part := range parts {
		records := splitRecords(sink, part)
		if sink.hasHeader() {
			header, records = strings.TrimPrefix(records[0], "op,"), records[1:]
		}
		for _, record := range records {
			match := opField.FindStringSubmatch(record)
			row := match[2] + record[len(match[0]):]
			if match[1]+match[3] == "+" {
				rows = append(rows, row)
			} else if at := slices.Index(rows, row); at >= 0 {
				rows = slices.Delete(rows, at, at+1)
			} else {
				t.Errorf("sink %s takes back a row that it does not have: %s", sink.name, record)
			}
		}
	}
	return []string{header + strings.Join(rows, "")}
}
