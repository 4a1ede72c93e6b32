package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/diff"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// spelled returns a side whose rows are text, with "|" between values and "_" for
// NULL. Each row is a batch, and its number is its identity.
func spelled(t *testing.T, fields []vector.Field, unique bool, rows ...string) diff.Side {
	next := 0
	return diff.Side{Columns: fields, Unique: unique, Time: -1, Read: func() (*vector.Batch, error) {
		if next == len(rows) {
			return nil, nil
		}
		number := vector.Of([...]vector.Kind{vector.BigInt, vector.Integer}[(next+len(fields))%2])
		b := vector.NewBatch(vector.TypesOf(fields), []vector.Type{vector.Of(vector.Timestamp), number})
		b.Resize(1)
		b.Order[0].Ints[0], b.Order[1].Ints[0] = vector.MaxTime, int64(next)
		for i, value := range strings.Split(rows[next], "|") {
			if value == "_" {
				b.Columns[i].SetNull(0)
			} else if !text.Parse(b.Columns[i], 0, value) {
				t.Error(text.Explain(value, fields[i].Type))
			}
		}
		next++
		return b, nil
	}}
}

func TestValuesOfDifferentTypes(t *testing.T) {
	double, varchar, nines := vector.Of(vector.Double), vector.Of(vector.Varchar), strings.Repeat("9", 38)
	for _, c := range []struct {
		beforeType, afterType vector.Type
		before, after         string
		want                  string // Changed, Difference and Total
	}{
		{vector.DecimalOf(9, 2), vector.DecimalOf(38, 4), "1.5;_;2;7", "1.5;0.0001;_", "2 -1.9999 -8.9999"},
		{vector.DecimalOf(38, 0), vector.DecimalOf(38, 1), nines + ";" + nines + ";1", "_;0.5;1", "2 -1" + nines[1:] + "7.5 -1" + nines[1:] + "7.5"},
		{vector.ListOf(vector.DecimalOf(38, 0)), vector.ListOf(vector.DecimalOf(38, 2)), "[1];[1];[" + nines + "]", "[1];[1.01];[NULL]", "2  "},
		{double, double, "nan;0;1e300;1;1e-320", "nan;-0.0;1.5;1e300;1e-320;2", "2 0.5 2.5"},
		{double, double, "inf;1;0", "inf;-inf;0;inf", "1 -inf nan"},
		{bigint, double, "1;2", "1;2.25", "1 0.25 0.25"},
		{varchar, bigint, "1;01;x;1.4", "1;1;_;1", "3  "},
		{vector.Of(vector.Date), vector.Of(vector.Timestamp), "2020-01-01;5881580-07-10", "2020-01-01 00:00:00;_", "1  "},
	} {
		for _, unique := range []bool{false, true} {
			s, err := diff.Compare(t.Context(), spelled(t, []vector.Field{{Name: "x", Type: c.beforeType}}, unique, strings.Split(c.before, ";")...),
				spelled(t, []vector.Field{{Name: "x", Type: c.afterType}}, unique, strings.Split(c.after, ";")...), optionsFor(t))
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprintf("%d %s %s", s.Changed, s.Columns[0].Difference, s.Columns[0].Total); got != c.want {
				t.Errorf("%s to %s: got %q, want %q", c.beforeType, c.afterType, got, c.want)
			}
		}
	}
}

func TestColumnsPairByNameAndGiveTheTime(t *testing.T) {
	timestamp := vector.Of(vector.Timestamp)
	for _, unique := range []bool{false, true} {
		before := spelled(t, []vector.Field{{Name: "old", Type: bigint}, {Name: "AT", Type: timestamp}}, unique,
			"_|1970-01-01 00:00:01", "4|1970-01-01 00:00:02", "_|_")
		after := spelled(t, []vector.Field{{Name: "at", Type: timestamp}, {Name: "new", Type: bigint}, {Name: "none"}}, unique,
			"1970-01-01 00:00:01|_|_", "1970-01-01 00:00:02|_|_", "_|3|_")
		before.Time, before.To, after.Time, after.From = 1, 7, 0, -3
		s, err := diff.Compare(t.Context(), before, after, optionsFor(t))
		if err != nil {
			t.Fatal(err)
		}
		want := []diff.Column{
			{"at", "TIMESTAMP", "TIMESTAMP", 0, "", ""}, {"new", "", "BIGINT", 1, "3", "3"},
			{"none", "", "NULL", 0, "", ""}, {"old", "BIGINT", "", 1, "-4", "-4"},
		}
		if !slices.Equal(s.Columns, want) || s.Unchanged != 1 || s.First != 2*vector.Second-3 || s.Last != 2*vector.Second+7 {
			t.Fatalf("got %+v", s)
		}
		timeless, timed := s.Samples[0], s.Samples[1]
		if timeless.Time != vector.MinTime || timeless.Before[1] != nil || *timeless.After[1] != "3" ||
			*timed.Before[0] != "1970-01-01 00:00:02" || !slices.Equal(timed.Differs, []bool{false, false, false, true}) {
			t.Errorf("got %+v", s.Samples)
		}
	}
}
