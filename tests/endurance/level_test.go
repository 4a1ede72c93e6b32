//go:build servers

package endurance

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	sampleEvery = 3 * time.Second
	// The table has a line for each of so many periods. The last two are compared with the two in the middle.
	periods = 10
	// A measure may rise by so much of itself, and by its slack. One that grows steadily rises by over 70%.
	tolerance = 0.2
	kiB, miB  = 1 << 10, 1 << 20
)

// A measure is something that must level off. Its slack is about how much it varies with the kind of the last correction.
type measure struct {
	name  string
	slack float64
}

var measures = []measure{
	{"RSS MiB", 0}, {"heap MiB", 8}, {"goroutines", 0}, {"descriptors", 0},
	{"state KiB", 0}, {"archive", 0}, {"results", 2048}, {"journals", 1024}, {"checkpoints", 1024}, {"ledger", 4096}, {"other", 256},
	{"audit/version", 0},
	{"connections", 1}, {"tables", 1},
}

// A sample has a value for each of the measures.
type sample struct {
	taken   time.Time
	resting bool
	values  []float64
}

// fetch returns a page of the run, or "" while that is starting.
func (s *shop) fetch(path string) string {
	response, err := http.Get("http://" + s.metrics + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(page)
}

func (s *shop) ready() bool { return s.fetch("/readyz") != "" }

// numberAfter returns the number that follows a label at the start of a line.
func (s *shop) numberAfter(text, label string) float64 {
	_, rest, found := strings.Cut(text, "\n"+label)
	if !found {
		s.Fatalf("no %q in:\n%s", label, text)
	}
	number, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	s.Check(err)
	return number
}

// auditTrail returns the size of what `history` shows. That is kept for good, so it must level off for each version.
func (s *shop) auditTrail() (bytes, versions int64) {
	definitions, err := filepath.Glob(s.Path(".reprise/versions/*/definition"))
	s.Check(err)
	paths := []string{s.Path(".reprise/catalog")}
	for _, definition := range definitions {
		paths = append(paths, definition, filepath.Join(filepath.Dir(definition), "origin"))
	}
	for _, path := range paths {
		if info, absent := os.Stat(path); absent == nil { // a lone version has neither a catalog nor an origin
			bytes += info.Size()
		}
	}
	return bytes, int64(len(definitions))
}

func (s *shop) takeSample() {
	if !s.ready() {
		return
	}
	metrics, process := s.fetch("/metrics"), fmt.Sprintf("/proc/%d/", s.run.ID())
	if metrics == "" {
		return
	}
	memory, err := os.ReadFile(process + "status")
	s.Check(err)
	descriptors, err := os.ReadDir(process + "fd")
	s.Check(err)
	disk := s.status().Disk
	values := []float64{
		s.numberAfter(string(memory), "VmRSS:") * kiB / miB, s.numberAfter(metrics, "go_memstats_heap_alloc_bytes ") / miB,
		s.numberAfter(metrics, "go_goroutines "), float64(len(descriptors)),
	}
	audit, versions := s.auditTrail()
	other := disk.Total - disk.Archive - disk.Results - disk.Journals - disk.Checkpoints - disk.Effects - audit
	for _, bytes := range []int64{disk.Total, disk.Archive, disk.Results, disk.Journals, disk.Checkpoints, disk.Effects, other, audit / versions} {
		values = append(values, float64(bytes)/kiB)
	}
	for _, count := range s.query(`[(SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'),
		(SELECT count(*) FROM pg_tables WHERE schemaname = 'public')]`)[0] {
		values = append(values, float64(count))
	}
	s.samples = append(s.samples, sample{time.Now(), s.resting, values})
}

// spread returns the level and the peak of a measure over some periods. Corrections make
// every measure swing, so the level is the median of the samples between them.
func (s *shop) spread(measure, from, to int) (level, peak float64) {
	var values []float64
	for _, sample := range s.samples {
		if period := min(int(sample.taken.Sub(s.began)*periods / *length), periods-1); period >= from && period < to {
			if peak = max(peak, sample.values[measure]); sample.resting {
				values = append(values, sample.values[measure])
			}
		}
	}
	if slices.Sort(values); len(values) == 0 {
		return 0, peak
	}
	return values[len(values)/2], peak
}

func (s *shop) requireLevel() {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\nuntil\t")
	for _, m := range measures {
		fmt.Fprint(table, m.name, "\t")
	}
	for period := range periods {
		fmt.Fprintf(table, "\n%v\t", *length/periods*time.Duration(period+1))
		for i := range measures {
			level, peak := s.spread(i, period, period+1)
			fmt.Fprintf(table, "%.0f/%.0f\t", level, peak)
		}
	}
	fmt.Fprintln(table)
	s.Check(table.Flush())
	s.Logf("level/peak, with the parts of the state folder in KiB:%s", &text)
	for i, m := range measures {
		// After the last kill the ledger's write buffers and their logs take five minutes to grow to their fixed size.
		middle, _ := s.spread(i, periods/2, periods/2+2)
		if late, _ := s.spread(i, periods-2, periods); late == 0 || late > middle*(1+tolerance)+m.slack {
			s.Errorf("%s does not level off: it is %.0f just after the middle of the run, and %.0f at the end", m.name, middle, late)
		}
	}
}
