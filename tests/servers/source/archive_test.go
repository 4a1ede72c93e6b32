//go:build servers

package source

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const day, forever = 24 * time.Hour, time.Duration(math.MaxInt64)

func week() map[string]string {
	return map[string]string{"retention.ms": fmt.Sprint((7 * day).Milliseconds())}
}

func (s *site) archive(readOnly bool) *kafka.Archive {
	archive := kafka.OpenArchive(disk.System(), filepath.Join(s.folder, "archive"), readOnly)
	s.Cleanup(func() { s.must(archive.Close()) })
	return archive
}

func (s *site) archiving(archive *kafka.Archive, horizon time.Duration) connector.Source {
	return s.open(func(config *kafka.SourceConfig) { config.Archive, config.Horizon = archive, horizon })
}

// aged returns the records [from, to), written so long ago.
func aged(from, to int, age time.Duration) (records []*kgo.Record) {
	for n := from; n < to; n++ {
		records = append(records, keyed(fmt.Sprint(n), n))
		records[n-from].Timestamp = time.Now().Add(-age)
	}
	return records
}

// wantRows reads from a bare offset. Each record's n is its offset.
func (s *site) wantRows(source connector.Source, from, to int64) {
	s.Helper()
	p := connectortest.Poll(s, source)[0].Partition
	p.Position = connector.Position{Offset: from}
	p = connectortest.Poll(s, source, p)[0].Partition
	rows := connectortest.Read(s, source, &p, 100, to)
	if int64(len(rows)) != to-from || p.Offset != to {
		s.Fatalf("[%d, %d) gave %d rows, up to %d", from, to, len(rows), p.Offset)
	}
	for i, row := range rows {
		if row.N != from+int64(i) {
			s.Fatalf("offset %d holds %+v", from+int64(i), row)
		}
	}
}

func TestWhatIsArchived(t *testing.T) {
	for name, c := range map[string]struct {
		settings     map[string]string
		horizon, age time.Duration
		archived     bool
	}{
		"compacted":       {map[string]string{"cleanup.policy": "compact"}, 0, 0, true},
		"no horizon":      {week(), 0, 6 * day, false},
		"short retention": {week(), 8 * day, 0, true},
		"just enough":     {week(), 7 * day, time.Minute, false},
		"old records":     {week(), 3 * day, 5 * day, true},
		"not that old":    {week(), 3 * day, 3 * day, false},
		"size":            {map[string]string{"retention.ms": "-1", "retention.bytes": "1000000000"}, day, 0, true},
		"kept for ever":   {keepAll(), forever, 900 * day, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, c.settings)
			s.produce(aged(0, 3, c.age)...)
			s.wantRows(s.archiving(s.archive(false), c.horizon), 0, 3)
			if _, err := os.Stat(filepath.Join(s.folder, "archive")); (err == nil) != c.archived {
				t.Errorf("archived should be %v: %v", c.archived, err)
			}
		})
	}
}

func TestArchiveThenBroker(t *testing.T) {
	s := newSite(t, 1, week())
	archive, follower := s.archive(false), s.archive(true)
	live, other := s.archiving(archive, forever), s.archiving(follower, forever)
	for from := 0; from < 30; from += 10 {
		s.produce(aged(from, from+10, 0)...)
		s.wantRows(live, int64(from), int64(from+10))
		connectortest.Poll(t, other)
	}
	s.must(archive.Sync())
	s.produce(aged(30, 40, 0)...)
	s.deleteBefore(30)
	first := func(source connector.Source) connector.Sighting { return connectortest.Poll(t, source)[0] }
	for _, source := range []connector.Source{other, s.archiving(archive, 0), live} {
		if seen := first(source); seen.First != 0 || seen.Offset != 0 {
			t.Fatalf("got %+v", seen)
		}
		for _, bounds := range [][2]int64{{0, 40}, {3, 7}, {15, 33}, {29, 31}} {
			s.wantRows(source, bounds[0], bounds[1])
		}
	}
	s.deleteBefore(40)
	keep := first(live).Partition
	keep.Offset = 25
	if s.must(archive.Prune([]connector.Partition{keep})); first(live).First != 25 {
		t.Errorf("after pruning, got %+v", first(live))
	}
	s.wantRows(live, 25, 40)
	s.must(archive.Prune(nil))
	if files, _ := os.ReadDir(filepath.Join(s.folder, "archive")); len(files) > 0 || first(live).First != 40 || first(other).First != 40 {
		t.Errorf("%d files are left, and %+v", len(files), first(other))
	}
}

func TestRaisedHorizonCopiesWhatWasRead(t *testing.T) {
	s := newSite(t, 1, week())
	s.produce(aged(0, 10, 0)...)
	archive := s.archive(false)
	source := s.archiving(archive, 0)
	read := connectortest.Poll(t, source)[0].Partition
	keep := read
	keep.Offset = 2
	connectortest.Read(t, source, &read, 100, 10)
	s.must(archive.Prune([]connector.Partition{keep}))
	source = s.archiving(archive, forever)
	harness.Await(s, "the copy", func() bool {
		connectortest.Poll(t, source, read)
		files, _ := os.ReadDir(filepath.Join(s.folder, "archive"))
		return len(files) > 0
	})
	s.deleteBefore(10)
	s.wantRows(s.archiving(archive, forever), 2, 10)
}

// BenchmarkDrain reads a topic whose batches are not compressed.
func BenchmarkDrain(b *testing.B) {
	const count = 1_000_000
	topic, random := servers.Topic(b, 1, week()), rand.New(rand.NewPCG(1, 2))
	client := servers.Client(b, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var size int64
	for n := range count {
		value := fmt.Appendf(nil, `{"n":%d,"merchant":"shop %d","amount":%.2f,"currency":"EUR","ts":"2026-03-01 12:%02d:%02d.%06d"}`,
			n, random.IntN(5000), random.Float64()*500, n/60%60, n%60, random.IntN(1e6))
		size += int64(len(value))
		client.Produce(b.Context(), &kgo.Record{Value: value}, nil)
	}
	if err := client.Flush(b.Context()); err != nil {
		b.Fatal(err)
	}
	for _, horizon := range []time.Duration{0, forever} {
		b.Run(fmt.Sprint("archived=", horizon > 0), func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				folder := b.TempDir()
				archive := kafka.OpenArchive(disk.System(), folder, false)
				source := kafka.NewSource(kafka.SourceConfig{
					Cluster: kafka.Cluster{Brokers: servers.Brokers(b)}, Topic: kafka.Topic{Name: topic},
					Input: json.NewInput(connectortest.SourceColumns()), Archive: archive, Horizon: horizon,
				})
				p := connectortest.Poll(b, source)[0].Partition
				reader, decoder, rows := source.Open(b.Context(), p, false), source.NewDecoder(), format.NewRows(connectortest.SourceColumns())
				var offsets []int64
				for chunk := reader.Next(1<<20, count); chunk != nil; chunk = reader.Next(1<<20, count) {
					offsets = chunk.Load(decoder, rows, offsets[:0])
					chunk.Release()
				}
				if err := errors.Join(source.Close(), archive.Close()); err != nil || len(offsets) == 0 {
					b.Fatal("the drain failed: ", err)
				}
				var stored int64
				files, _ := os.ReadDir(folder)
				for _, file := range files {
					info, _ := file.Info()
					stored += info.Size()
				}
				b.ReportMetric(float64(stored)/float64(size), "stored/read")
			}
		})
	}
}
