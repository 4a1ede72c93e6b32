package state

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
	"github.com/reprise/reprise/vector/vectortest"
)

// Stored state depends on every line of the golden file, so none may change.
func TestKeysAndBucketsAreFrozen(t *testing.T) {
	of := vector.Of
	var got strings.Builder
	for _, c := range []struct {
		typ    vector.Type
		values []string
	}{
		{of(vector.BigInt), []string{"NULL", "0", "1", "-1", "255", "256", "-257", "9223372036854775807", "-9223372036854775808"}},
		{of(vector.Varchar), []string{"", "a", "a\x00b", "eight by", "Café Noël 東京", strings.Repeat("x", 30), strings.Repeat("x", 31)}},
		{of(vector.Double), []string{"0", "-0.0", "-1.5", "inf", "nan"}},
		{vector.DecimalOf(38, 2), []string{"1.50", "-12345678901234567890123.45"}},
		{of(vector.Timestamp), []string{"2024-02-29 12:00:00.5"}},
		{of(vector.Interval), []string{"1 month", "720 hours"}},
		{vector.ListOf(of(vector.Integer)), []string{"[]", "[1, NULL]"}},
		{vector.StructOf(vector.Field{Name: "a", Type: of(vector.Varchar)}), []string{"{'a': x}"}},
	} {
		for _, value := range c.values {
			v := vector.New(c.typ)
			if v.Resize(1); value == "NULL" {
				v.SetNull(0)
			} else if !text.Parse(v, 0, value) {
				t.Fatalf("%q is not a %s", value, c.typ)
			}
			var keys List
			keys.Encode([]*vector.Vector{v}, 1)
			key := keys.Key(0)
			fmt.Fprintf(&got, "%s %q: key %x, hash %016x, bucket %d\n", c.typ, value, []byte(key), key.Hash(), BucketOf(key.Hash()))
		}
	}
	if want, err := os.ReadFile("testdata/keys.golden"); err != nil || got.String() != string(want) {
		t.Errorf("keys have changed (%v):\n%s", err, got.String())
	}
}

func TestKeysSortAsRowsDoAndReadBack(t *testing.T) {
	const n = 30
	for seed := range uint64(400) {
		columns := vectortest.Columns(rand.New(rand.NewPCG(seed, 0)), n)
		back := &vector.Batch{Columns: vectortest.Like(columns)}
		back.Resize(n)
		var keys List
		keys.Encode(columns, n)
		for i := range n {
			key := keys.Key(uint32(i))
			if !bytes.Equal(key, AppendKey(nil, columns, i)) {
				t.Fatalf("seed %d: row %d encodes differently alone", seed, i)
			}
			if rest := Read(key, back.Columns, i); len(rest) != 0 || vector.CompareRows(columns, i, back.Columns, i) != 0 {
				t.Fatalf("seed %d: row %d does not read back from %x", seed, i, key)
			}
			for j := range n {
				other, want := keys.Key(uint32(j)), vector.CompareRows(columns, i, columns, j)
				if bytes.Compare(key, other) != want || key.equal(other) != (want == 0) || (key.Hash() == other.Hash()) != (want == 0) {
					t.Fatalf("seed %d: rows that compare as %d have keys %x and %x", seed, want, key, other)
				}
			}
		}
	}
}

// A changelog would otherwise give a change, on one processor only, where a NaN stays a NaN.
func TestExactValuesKeepZerosApartButNotNaNs(t *testing.T) {
	exact := func(bits uint64) string {
		v := vector.New(vector.Of(vector.Double))
		v.Resize(1)
		v.Floats[0] = math.Float64frombits(bits)
		return string(AppendExact(nil, v, 0))
	}
	const madeByAMD64, madeByARM64 = 0xfff8 << 48, 0x7ff8 << 48
	if exact(madeByAMD64) != exact(madeByARM64) {
		t.Error("two NaNs differ")
	}
	if exact(0) == exact(signBit) {
		t.Error("0.0 and -0.0 are the same")
	}
}

func TestIndexNumbersKeysAsAMapWouldAcrossACheckpoint(t *testing.T) {
	const n = 3000
	var keys List
	keys.Encode(vectortest.Columns(rand.New(rand.NewPCG(3, 0)), n), n)
	index, want := &Index{}, map[string]uint32{}
	for i, hash := range keys.Hashes(nil) {
		if i == n/2 {
			saved := codec.Encode(nil, index.Code)
			if index = (&Index{}); codec.Decode(saved, index.Code) != nil {
				t.Fatal("the index does not read back")
			}
		}
		key := keys.Key(uint32(i))
		_, known := want[string(key)]
		if !known {
			want[string(key)] = uint32(len(want))
		}
		if _, found := index.Find(key, hash); found != known || index.Add(key, hash) != want[string(key)] {
			t.Fatalf("key %d (%x) has the wrong number", i, key)
		}
	}
}

func TestHashSpreadsRegularKeysOverBuckets(t *testing.T) {
	const perBucket = 400
	ids, names := vector.New(vector.Of(vector.BigInt)), vector.New(vector.Of(vector.Varchar))
	for i := range Buckets * perBucket {
		ids.Grow()
		names.Grow()
		ids.Ints[i], names.Strings[i] = int64(i)<<20, fmt.Sprintf("customer-of-ours-%07d", i)
	}
	for _, v := range []*vector.Vector{ids, names} {
		var keys List
		var buckets, slots [Buckets]int
		keys.Encode([]*vector.Vector{v}, v.Len())
		for _, hash := range keys.Hashes(nil) {
			buckets[BucketOf(hash)]++
			slots[hash%Buckets]++
		}
		for i := range Buckets {
			if min(buckets[i], slots[i]) < perBucket*3/4 || max(buckets[i], slots[i]) > perBucket*5/4 {
				t.Errorf("%s: bucket %d has %d keys, and that slot %d", v.Type, i, buckets[i], slots[i])
			}
		}
	}
}

func TestRowsKeepEveryValueAcrossACheckpoint(t *testing.T) {
	const n = 2*tileRows + 3
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := vectortest.Columns(r, n)
		for seed%10 == 0 && len(columns) <= 64 { // more than one word of NULL flags
			columns = append(columns, vectortest.Columns(r, n)...)
		}
		columns = append(columns, columns[r.IntN(len(columns))])
		var types []vector.Type
		for _, v := range columns {
			types = append(types, v.Type)
		}
		var written, held Rows
		shape := NewShape(types)
		shape.Append(&written, columns, 0, 7)
		if shape.Append(&written, columns, 7, n); seed%3 == 0 {
			new(Packer).Shrink(shape, &written, &Rows{})
		} else if seed%3 == 1 {
			var packer Packer
			for _, from := range []int{n / 2, 0} { // the second time into used room
				written.Reset()
				packer.Fill(shape, &written, columns, from, n)
			}
		}
		if err := codec.Decode(codec.Encode(nil, written.Code), held.Code); err != nil {
			t.Fatal(err)
		}
		picks, out := r.Perm(n), vectortest.Like(columns)
		rows := make([]Row, n+1)
		for i, pick := range picks {
			rows[i] = shape.Row(&held, pick)
		}
		padded := seed%4 < 2
		if !padded {
			rows = rows[:n]
		}
		shape.Gather(out, 0, rows)
		for c, v := range out {
			for i, pick := range picks {
				if shape.Compare(rows[0], rows[i], c, vectortest.Like(out[c:c+1])) != vector.Compare(v, 0, v, i) {
					t.Fatalf("seed %d: row %d of a %s compares wrongly", seed, pick, v.Type)
				}
				if !bytes.Equal(AppendExact(nil, v, i), AppendExact(nil, columns[c], pick)) || padded && !v.IsNull(n) {
					t.Fatalf("seed %d: row %d of a %s changed", seed, pick, v.Type)
				}
			}
		}
	}
}

func TestRowsKeepStringsOfEveryLength(t *testing.T) {
	v, out := vector.New(vector.Of(vector.Varchar)), vector.New(vector.Of(vector.Varchar))
	for length := range 2 * longValue {
		row := v.Grow()
		v.Strings[row] = strings.Repeat("abcdefg", length)[:length]
	}
	v.Own()
	var held Rows
	shape, rows := NewShape([]vector.Type{v.Type}), make([]Row, v.Len())
	shape.Append(&held, []*vector.Vector{v}, 0, v.Len())
	new(Packer).Shrink(shape, &held, &Rows{})
	for i := range rows {
		rows[i] = shape.Row(&held, i)
	}
	shape.Gather([]*vector.Vector{out}, 0, rows)
	for length, s := range out.Strings {
		if s != strings.Repeat("abcdefg", length)[:length] {
			t.Errorf("the string of %d bytes became %q", length, s)
		}
	}
}
