package avro

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// appendFields appends one row of each writer's vector. It does the common kinds without a call.
func appendFields(dst []byte, writers []writer, vectors []*vector.Vector, row int) (_ []byte, err error) {
	for i := range writers {
		w := &writers[i]
		if w.column < 0 || vectors[w.column].IsNull(row) {
			if w.ifNull == nil {
				return dst, fmt.Errorf("column %s is NULL, which its Avro field does not allow; use COALESCE, or make the field a union with null", w.path)
			}
			dst = append(dst, w.ifNull...)
			continue
		}
		if len(w.ifValue) == 1 {
			dst = append(dst, w.ifValue[0])
		} else {
			dst = append(dst, w.ifValue...)
		}
		switch v := vectors[w.column]; w.kind {
		case longKind, dateKind:
			dst = binary.AppendVarint(dst, v.Ints[row])
		case intKind:
			if dst = binary.AppendVarint(dst, v.Ints[row]); v.Ints[row] != int64(int32(v.Ints[row])) {
				err = w.refuse(v, row, "is out of range for an Avro int; make the field a long")
			}
		case stringKind, bytesKind:
			dst = appendBytes(dst, v.Strings[row])
		case booleanKind:
			dst = appendBoolean(dst, v.Ints[row] != 0)
		case doubleKind:
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(vector.OneNaN(v.Floats[row])))
		case timeKind, timestampKind, localTimestampKind:
			if w.perSecond == vector.Second {
				dst = binary.AppendVarint(dst, v.Ints[row])
			} else {
				dst, err = w.appendTime(dst, v, row)
			}
		case recordKind:
			dst, err = appendFields(dst, w.inner, v.Children, row)
		case arrayKind, mapKind:
			dst, err = w.appendItems(dst, v, row)
		default:
			dst, err = w.appendScalar(dst, v, row)
		}
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

func (w *writer) refuse(v *vector.Vector, row int, problem string) error {
	return fmt.Errorf("column %s: %s %s", w.path, text.Quote(string(text.Append(nil, v, row))), problem)
}

func (w *writer) appendItems(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
	span, vectors := v.Spans[row], v.Children
	if span.End > span.Start {
		dst = binary.AppendVarint(dst, int64(span.End-span.Start))
	}
	if w.kind == mapKind {
		vectors = vectors[0].Children
	}
	for item := int(span.Start); item < int(span.End) && err == nil; item++ {
		if keys := vectors[0]; w.kind == mapKind && keys.Type.Kind == vector.Varchar {
			dst = appendBytes(dst, keys.Strings[item])
		} else if w.kind == mapKind {
			start := len(dst)
			dst = text.Append(dst, keys, item)
			var length [binary.MaxVarintLen64]byte
			dst = slices.Insert(dst, start, binary.AppendVarint(length[:0], int64(len(dst)-start))...)
		}
		dst, err = appendFields(dst, w.inner, vectors, item)
	}
	return append(dst, 0), err
}

// appendTime appends milliseconds or nanoseconds.
func (w *writer) appendTime(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	switch micros := v.Ints[row]; {
	case w.perSecond < vector.Second && micros%1000 != 0:
		return dst, w.refuse(v, row, "is finer than its Avro field's milliseconds; use date_trunc('millisecond', ...)")
	case w.perSecond < vector.Second:
		return binary.AppendVarint(dst, micros/1000), nil
	case micros > math.MaxInt64/1000 || micros < math.MinInt64/1000:
		return dst, w.refuse(v, row, "is out of range for nanoseconds; give the field microseconds")
	default:
		return binary.AppendVarint(dst, micros*1000), nil
	}
}

func (w *writer) appendScalar(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	switch w.kind {
	case floatKind:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(vector.OneNaN(v.Floats[row])))), nil
	case decimalKind:
		var unscaled vector.Int128
		if v.Layout() == vector.Wides {
			unscaled = v.Wides[row]
		} else {
			unscaled = vector.Widen(v.Ints[row])
		}
		if w.precision <= vector.MaxPrecision && !isWithin(unscaled, w.bound) {
			return dst, w.refuse(v, row, fmt.Sprintf("has more than the %d digits of its Avro decimal; CAST it to VARCHAR, or give the field more", w.precision))
		}
		return appendDecimal(dst, unscaled, w.size), nil
	case enumKind:
		if i := slices.Index(w.symbols, v.Strings[row]); i >= 0 {
			return binary.AppendVarint(dst, int64(i)), nil
		}
		return dst, w.refuse(v, row, "is not a symbol of the enum "+w.name+"; add it to the schema")
	case fixedKind:
		if len(v.Strings[row]) != w.size {
			return dst, w.refuse(v, row, fmt.Sprintf("does not have the %d bytes of its Avro field", w.size))
		}
		return append(dst, v.Strings[row]...), nil
	case uuidKind:
		extended, err := hex.AppendDecode(dst, []byte(strings.ReplaceAll(v.Strings[row], "-", "")))
		if err != nil || len(extended) != len(dst)+uuidBytes {
			return dst, w.refuse(v, row, "is not a UUID")
		}
		return extended, nil
	default:
		period := v.Wides[row].Period()
		millis := period.Micros / vector.Millisecond
		if period.Months < 0 || period.Days < 0 || period.Micros < 0 || millis > math.MaxUint32 || period.Micros%vector.Millisecond != 0 {
			return dst, w.refuse(v, row, "is not an Avro duration, which is never negative, and has under 1,193 hours in whole milliseconds; write epoch(...) of it instead")
		}
		for _, part := range [...]uint32{uint32(period.Months), uint32(period.Days), uint32(millis)} {
			dst = binary.LittleEndian.AppendUint32(dst, part)
		}
		return dst, nil
	}
}
