package kafka

import (
	"os"
	"testing"

	"github.com/reprise/reprise/internal/disk"
)

func TestSpoolOutlivesATornFrame(t *testing.T) {
	const partition = 7
	folder := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := openSpool(disk.System(), folder, false)
	must(err)
	for _, r := range []run{{from: 5, to: 10}, {from: 10, to: 20}} {
		_, err = s.write(partition, r)
		must(err)
	}
	must(s.close())
	must(os.Truncate(s.path(0), s.length-1))

	s, err = openSpool(disk.System(), folder, false)
	must(err)
	defer func() { must(s.close()) }()
	if r, err := s.write(partition, run{from: 0, to: 8}); err != nil || r.to != 5 {
		t.Errorf("an overlapping run became %+v, %v", r, err)
	}
	for offset, want := range map[int64]int64{0: 5, 5: 10, 9: 10, 10: 0} {
		if r, found, err := s.read(partition, offset); err != nil || found != (want > 0) || r.to != want {
			t.Errorf("at %d: got %+v, %v", offset, r, err)
		}
	}
	if near, far := s.reach(partition, 10), s.reach(partition, 11); near != 0 || far != 11 {
		t.Errorf("it reaches back to %d and %d", near, far)
	}
}
