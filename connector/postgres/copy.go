package postgres

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/bits"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/vector"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	// epochDays is how long after 1970 PostgreSQL's dates start, in 2000.
	epochDays = 10_957
)

// A copyStream is rows in COPY's binary format. It encodes them as they are
// read, and so while the server is storing the ones before.
type copyStream struct {
	batches []*vector.Batch // those not yet finished
	row     int             // in the first of them
	// staged adds a column that rises from row to row, and is odd for a deletion.
	staged  bool
	count   uint64
	nested  []format.Output // for each column that is written as JSON
	pending bytes.Buffer
	ended   bool
}

func newCopyStream(columns []vector.Field, batches []*vector.Batch, staged bool) *copyStream {
	c := &copyStream{batches: batches, staged: staged, nested: make([]format.Output, len(columns))}
	for i, column := range columns {
		if column.Type.Kind.IsNested() {
			c.nested[i] = json.NewOutput([]vector.Field{{Type: column.Type}})
		}
	}
	c.pending.WriteString(copyHeader)
	return c
}

func (c *copyStream) Read(p []byte) (int, error) {
	for c.pending.Len() < len(p) && !c.ended {
		switch {
		case len(c.batches) == 0:
			c.pending.WriteString(copyTrailer)
			c.ended = true
		case c.row == c.batches[0].Len:
			c.batches, c.row = c.batches[1:], 0
		default:
			c.pending.Write(c.appendRow(c.pending.AvailableBuffer(), c.batches[0], c.row))
			c.row++
		}
	}
	if c.pending.Len() == 0 {
		return 0, io.EOF
	}
	return c.pending.Read(p)
}

func (c *copyStream) appendRow(dst []byte, b *vector.Batch, row int) []byte {
	fields := len(b.Columns)
	if c.staged {
		fields++
	}
	dst = binary.BigEndian.AppendUint16(dst, uint16(fields))
	for i, v := range b.Columns {
		if v.IsNull(row) {
			dst = append(dst, 0xff, 0xff, 0xff, 0xff)
			continue
		}
		dst = append(dst, 0, 0, 0, 0)
		start := len(dst)
		if c.nested[i] == nil {
			dst = appendScalar(dst, v, row)
		} else {
			// The value is cut out of a line that has nothing else, and follows jsonb's version.
			dst = c.nested[i].AppendRows(dst, b.Columns[i:i+1], row, row+1)
			dst = append(append(dst[:start], 1), dst[start+len(`{"":`):len(dst)-len("}\n")]...)
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	if c.staged {
		c.count++
		change := 2 * c.count
		if isDeletion(b, row) {
			change++
		}
		dst = binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 8), change)
	}
	return dst
}

func isDeletion(b *vector.Batch, row int) bool { return len(b.Weights) > 0 && b.Weights[row] < 0 }

// appendScalar appends a value as the type that [typeName] gives it. A time too
// early to encode becomes one that the server refuses, and never an infinity.
func appendScalar(dst []byte, v *vector.Vector, row int) []byte {
	wire := binary.BigEndian
	switch v.Type.Kind {
	case vector.Boolean:
		return append(dst, byte(v.Ints[row]))
	case vector.TinyInt, vector.SmallInt:
		return wire.AppendUint16(dst, uint16(v.Ints[row]))
	case vector.Integer:
		return wire.AppendUint32(dst, uint32(v.Ints[row]))
	case vector.BigInt, vector.Time:
		return wire.AppendUint64(dst, uint64(v.Ints[row]))
	case vector.Float:
		return wire.AppendUint32(dst, math.Float32bits(float32(vector.OneNaN(v.Floats[row]))))
	case vector.Double:
		return wire.AppendUint64(dst, math.Float64bits(vector.OneNaN(v.Floats[row])))
	case vector.HugeInt, vector.Decimal:
		if v.Layout() == vector.Ints {
			return appendNumeric(dst, vector.Widen(v.Ints[row]), int(v.Type.Scale))
		}
		return appendNumeric(dst, v.Wides[row], int(v.Type.Scale))
	case vector.Date:
		return wire.AppendUint32(dst, uint32(max(v.Ints[row]-epochDays, math.MinInt32+1)))
	case vector.Timestamp, vector.TimestampTZ:
		const epoch = epochDays * vector.Day
		return wire.AppendUint64(dst, uint64(max(v.Ints[row], math.MinInt64+1+epoch)-epoch))
	case vector.Interval:
		period := v.Wides[row].Period()
		dst = wire.AppendUint64(dst, uint64(period.Micros))
		return wire.AppendUint32(wire.AppendUint32(dst, uint32(period.Days)), uint32(period.Months))
	default:
		return append(dst, v.Strings[row]...)
	}
}

// appendNumeric appends unscaled / 10^scale as digits in base 10,000, aligned at the point.
func appendNumeric(dst []byte, unscaled vector.Int128, scale int) []byte {
	const base, negative = 10_000, 0x4000
	sign := 0
	if unscaled.Hi < 0 {
		sign, unscaled = negative, unscaled.Neg()
	}
	high, low := uint64(unscaled.Hi), unscaled.Lo
	var digits [11]uint16
	first := len(digits)
	// The last digit holds what is left over of the scale, padded with zeros.
	for divisor := [4]uint64{base, 10, 100, 1000}[scale%4]; high|low != 0; divisor = base {
		var rest uint64
		if high == 0 && divisor == base {
			low, rest = low/base, low%base
		} else {
			low, rest = bits.Div64(high%divisor, low, divisor)
			high, rest = high/divisor, rest*(base/divisor)
		}
		first--
		digits[first] = uint16(rest)
	}
	count := len(digits) - first
	for _, word := range [...]int{count, count - 1 - (scale+3)/4, sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for _, digit := range digits[first:] {
		dst = binary.BigEndian.AppendUint16(dst, digit)
	}
	return dst
}
