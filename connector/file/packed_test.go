package file

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/parquet"
	"github.com/reprise/reprise/vector"
)

// smallGroups is Parquet with two rows in a group. As another release, it gives each group other bytes.
type smallGroups struct {
	format.Packer
	another bool
}

func (smallGroups) GroupRows() int { return 2 }

func (p smallGroups) AppendGroup(dst []byte, columns []*vector.Vector) (data, note []byte) {
	if data, note = p.Packer.AppendGroup(dst, columns); p.another {
		data = append(data, "slack"...)
	}
	return data, note
}

func (p smallGroups) Check(columns []*vector.Vector) error {
	if slices.Contains(columns[0].Strings, "unfit") {
		return errors.New("it does not fit")
	}
	return p.Packer.Check(columns)
}

// packedOn returns a sink with one column, and five rows in a part.
func packedOn(d *disktest.Disk, workers int, another bool) *Sink {
	s := sinkOn(d, "/", asCSV)
	s.NewWriting = func(columns []vector.Field) (Writing, error) {
		packer, err := parquet.NewPacker(columns)
		return Writing{Packer: smallGroups{packer, another}}, err
	}
	s.Writing, _ = s.NewWriting(s.Columns)
	s.Packed, s.PartRows, s.Workers = s.Columns, 5, workers
	return s
}

// visible returns the values that readers find in the first version, whose every part must be whole.
func visible(t *testing.T, d *disktest.Disk) (values []string) {
	t.Helper()
	p := packedOn(d, 1, false).beside(1)
	for part := int64(0); ; part++ {
		u, err := p.unpack(p.partName(part), 0)
		if errors.Is(err, fs.ErrNotExist) {
			return values
		}
		check(t, err)
		check(t, errors.Join(u.each(u.rows, func(b *vector.Batch) error {
			for _, value := range b.Columns[0].Strings {
				values = append(values, strings.Clone(value))
			}
			return nil
		}), u.Close()))
	}
}

func packedOut(t *testing.T, values []string) string {
	d := disktest.New()
	check(t, fill(t.Context(), packedOn(d, 1, false), 1, 0, values))
	return contents(t, d, "v1")
}

// drip writes what a sink lacks of the values, and shows them so many at a time.
func drip(t *testing.T, s *Sink, values []string, each int) error {
	return during(t.Context(), s, 1, func(cursor int) error {
		for ; cursor < len(values); cursor += each {
			end := min(cursor+each, len(values))
			s.due = time.Time{}
			if err := s.Write(t.Context(), []*vector.Batch{texts(values[cursor:end]...)}, at(end)); err != nil {
				return err
			}
			if err := s.Commit(t.Context()); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestPackedPartsSurviveEveryPowerCut(t *testing.T) {
	values := awkward("row", 0, 13)
	want := packedOut(t, values)
	atEveryCut(t, disktest.New(), func(d *disktest.Disk) error { return drip(t, packedOn(d, 2, false), values, 3) }, func(d *disktest.Disk) {
		seen := visible(t, d)
		if !slices.Equal(seen, values[:len(seen)]) {
			t.Fatalf("readers see %q", seen)
		}
		// A run that is stopped before it has caught up takes nothing away.
		s := packedOn(d, 1, false)
		check(t, during(t.Context(), s, 1, func(cursor int) error {
			return s.Write(t.Context(), []*vector.Batch{texts(values[cursor:min(cursor+1, len(values))]...)}, at(min(cursor+1, len(values))))
		}))
		if now := visible(t, d); len(now) < len(seen) {
			t.Fatalf("readers saw %q, and now %q", seen, now)
		}
		check(t, drip(t, packedOn(d, 3, false), values, len(values)))
		if contents(t, d, "v1") != want {
			t.Fatalf("the bytes differ; readers see %q", visible(t, d))
		}
		check(t, audit(t, packedOn(d, 1, false), 1, len(values), values))
	})
}

func TestPackedPartsOutlastAnUpgrade(t *testing.T) {
	values, before := awkward("row", 0, 9), disktest.New()
	check(t, drip(t, packedOn(before, 1, true), values[:3], 3))
	atEveryCut(t, before, func(d *disktest.Disk) error { return drip(t, packedOn(d, 1, true), values[:8], 1) }, func(d *disktest.Disk) {
		check(t, drip(t, packedOn(d, 1, false), values, len(values)))
		check(t, audit(t, packedOn(d, 1, false), 1, len(values), values))
	})
}

func TestPackedInheritanceSurvivesEveryPowerCut(t *testing.T) {
	before, old := disktest.New(), awkward("old", 0, 9)
	check(t, fill(t.Context(), packedOn(before, 1, false), 1, 0, old))
	for _, kept := range []int{3, 5, 8} {
		values := slices.Concat(old[:kept], awkward("new", kept, 11))
		wantOld, want := contents(t, before, "v1"), packedOut(t, values)
		work := func(d *disktest.Disk) error { return fill(t.Context(), packedOn(d, 1, false), 2, kept, values) }
		atEveryCut(t, before, work, func(d *disktest.Disk) {
			if shown, _ := d.Readlink("/out/current"); contents(t, d, shown) != map[string]string{"v1": wantOld, "v2": want}[shown] {
				t.Fatalf("readers see part of %s", shown)
			}
			if check(t, work(d)); contents(t, d, "v2") != want || contents(t, d, "v1") != wantOld {
				t.Fatalf("keeping %d rows gave other bytes", kept)
			}
			check(t, audit(t, packedOn(d, 1, false), 2, len(values), values[kept:]))
		})
	}
}

func TestEveryByteOfEveryPartIsChecked(t *testing.T) {
	for _, on := range []func(*disktest.Disk) *Sink{
		func(d *disktest.Disk) *Sink { return sinkOn(d, "/", asCSV) },
		func(d *disktest.Disk) *Sink { return packedOn(d, 1, false) },
	} {
		d, values := disktest.New(), awkward("row", 0, 13)
		check(t, errors.Join(fill(t.Context(), on(d), 1, 0, values), fill(t.Context(), on(d), 2, 11, values)))
		names, err := d.List("/out/v2")
		if check(t, err); len(names) < 3 {
			t.Fatalf("the parts are %q", names)
		}
		for _, name := range names {
			data, err := d.ReadFile("/out/v2/" + name)
			check(t, err)
			for at := range data {
				damaged, changed := d.Reboot(0, 100), bytes.Clone(data)
				changed[at] ^= 1
				check(t, damaged.WriteFile("/out/v2/"+name, changed))
				if err := on(damaged).Check(t.Context(), testOwner, 2); err == nil || !strings.Contains(err.Error(), name) {
					t.Fatalf("byte %d of %s: got %v", at, name, err)
				}
			}
		}
	}
}

func TestAChangedPackedPartIsFound(t *testing.T) {
	const name = "/out/v1/part-000000.parquet"
	other := func(values string) []byte {
		d := disktest.New()
		check(t, drip(t, packedOn(d, 1, false), strings.Split(values, ""), 9))
		data, err := d.ReadFile(name)
		check(t, err)
		return data
	}
	for i, data := range [][]byte{other("Xbc"), other("abX"), other("ab"), other("abcd"), append(other("abc"), 0), other("abc")[:50]} {
		d, values := disktest.New(), []string{"a", "b", "c"}
		check(t, drip(t, packedOn(d, 1, false), values, 1))
		check(t, d.WriteFile(name, data))
		s := packedOn(d, 1, false)
		refused(t, during(t.Context(), s, 1, func(int) error { return s.Commit(t.Context()) }), "part-000000.parquet has")
		if err := audit(t, s, 1, 3, values); err == nil || !strings.Contains(err.Error(), "is not what was published") {
			t.Fatalf("the audit of change %d gave %v", i, err)
		}
		if now, _ := d.ReadFile(name); !bytes.Equal(now, data) {
			t.Fatalf("change %d was written over", i)
		}
	}
}

func TestPackedRowsAreWithheldOnlyUntilDue(t *testing.T) {
	d, ctx := disktest.New(), t.Context()
	s := packedOn(d, 1, false)
	check(t, during(ctx, s, 1, func(int) error {
		s.due = time.Now().Add(time.Hour)
		check(t, errors.Join(s.Write(ctx, []*vector.Batch{texts("a")}, at(1)), s.Commit(ctx)))
		if _, some := s.Withheld(); !some || len(visible(t, d)) > 0 || s.Saved() > 0 {
			t.Fatal("a row was shown before it was due")
		}
		if _, ok := errors.AsType[*connector.Unacceptable](s.Write(ctx, []*vector.Batch{texts("unfit")}, at(2))); !ok {
			t.Fatal("a value that does not fit was taken")
		}
		return errors.Join(s.Write(ctx, nil, at(2)), s.Write(ctx, []*vector.Batch{texts("b")}, at(3)))
	}))
	if got := visible(t, d); !slices.Equal(got, []string{"a", "b"}) {
		t.Fatalf("readers see %q", got)
	}
	check(t, audit(t, s, 1, 3, []string{"a", "unfit", "b"}))
	refused(t, fill(ctx, s, 2, 2, []string{"a", "b"}), "set aside")
}

func TestGroupsEndAtTheSameRowsHoweverBatched(t *testing.T) {
	values := slices.Repeat([]string{strings.Repeat("x", groupBytes/3), "small", ""}, 4)
	for _, each := range []int{1, 5, len(values)} {
		var g group
		for from := 0; !g.full(len(values)); {
			b := texts(values[from:min(from+each, len(values))]...)
			from += g.take(b, 0, b.Len, len(values))
		}
		if g.Len != 7 {
			t.Fatalf("in batches of %d, the group has %d rows", each, g.Len)
		}
	}
}
