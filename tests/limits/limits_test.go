// Package limits gives the real binary input past each limit that the manual states, in a process that the
// kernel holds to 512 MiB and a few seconds of CPU. It must refuse, name the limit, and lose nothing.
package limits

import (
	"os"
	"slices"
	"strings"
	"testing"

	_ "github.com/reprise/reprise/internal/cli" // so that a change to the binary voids a cached pass
)

// A limit is one row of the manual's table.
type limit struct {
	// what starts the row's second cell, and most is part of its third.
	what, most string
	trials     trials
}

type trials map[string]func(site)

var local = slices.Concat(sqlLimits, functionLimits, runLimits, fileLimits, textLimits, parquetLimits, avroLimits, protobufLimits, requestLimits, embeddedLimits)

// onServers is the rows whose trials have the build tag "servers".
var onServers = []string{
	"a batch that is read", "a record that is written", "a registry's answer", "other schemas that",
	"the name of a sink's table", "columns; columns in the key", "a key's value", "a file once decompressed",
}

func TestInputPastEachLimitIsRefused(t *testing.T) { try(t, local) }

func try(t *testing.T, limits []limit) {
	for _, l := range limits {
		for name, trial := range l.trials {
			t.Run(l.what+": "+name, func(t *testing.T) {
				t.Parallel()
				trial(newSite(t))
			})
		}
	}
}

func TestEachLimitInTheManualHasATrial(t *testing.T) {
	rows := statedLimits(t)
	tried := map[string]bool{}
	for _, l := range local {
		if what := rowOf(t, rows, l); len(l.trials) > 0 {
			tried[what] = true
		}
	}
	for _, what := range onServers {
		tried[rowOf(t, rows, limit{what: what})] = true
	}
	for what := range rows {
		if !tried[what] {
			t.Errorf("the limit on %q has no trial", what)
		}
	}
}

// statedLimits returns the third cell of each row of the manual's table, by the second.
func statedLimits(t *testing.T) map[string]string {
	page, err := os.ReadFile("../../docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| area | what | at most |\n|---|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]string{}
	for line := range strings.Lines(table) {
		cells := strings.Split(line, "|")
		rows[strings.TrimSpace(cells[2])] += cells[3]
	}
	return rows
}

// rowOf returns the shortest second cell that a limit starts, and checks its figure.
func rowOf(t *testing.T, rows map[string]string, l limit) (found string) {
	for what := range rows {
		if strings.HasPrefix(what, l.what) && (found == "" || len(what) < len(found)) {
			found = what
		}
	}
	if found == "" || !strings.Contains(rows[found], l.most) {
		t.Errorf("the manual does not limit %q to %q", l.what, l.most)
	}
	return found
}
