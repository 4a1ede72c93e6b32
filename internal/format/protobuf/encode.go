package protobuf

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// appendFields appends a row of the vectors as the fields of a message.
func (w *writer) appendFields(dst []byte, vectors []*vector.Vector, row int) (_ []byte, err error) {
	for _, part := range w.parts {
		v := vectors[part.source]
		if v.IsNull(row) {
			if part.required {
				return dst, fmt.Errorf("column %s is NULL, and field %s is required; give it a value with coalesce", part.path, part.field.FullName())
			}
			continue
		}
		for _, rival := range part.rivals {
			if !vectors[rival.source].IsNull(row) {
				return dst, fmt.Errorf("columns %s and %s both have a value, and are in one oneof; make one of them NULL", rival.path, part.path)
			}
		}
		if dst, err = part.appendField(dst, v, row); err != nil {
			return dst, err
		}
	}
	return dst, nil
}

// appendField appends a value with its tag. Only a wrapper may be given a NULL.
func (w *writer) appendField(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
	switch {
	case w.form == asList || w.form == asMap:
		return w.appendList(dst, v.Children[0], v.Spans[row])
	case w.wire == protowire.StartGroupType:
		dst, err = w.appendContents(binary.AppendUvarint(dst, w.tag), v, row)
		return binary.AppendUvarint(dst, w.tag+1), err
	case w.wire != protowire.BytesType:
		bits, err := w.bits(v, row)
		if bits == 0 && w.omitsZero {
			return dst, err
		}
		return w.appendBits(binary.AppendUvarint(dst, w.tag), bits), err
	case w.form == asScalar && (v.Type.Kind == vector.Varchar || w.kind == protoreflect.BytesKind):
		if s := v.Strings[row]; s != "" || !w.omitsZero {
			dst = append(binary.AppendUvarint(binary.AppendUvarint(dst, w.tag), uint64(len(s))), s...)
		}
		return dst, nil
	}
	dst = append(binary.AppendUvarint(dst, w.tag), 0)
	start := len(dst)
	dst, err = w.appendContents(dst, v, row)
	return setLength(dst, start), err
}

// setLength puts the length of dst[start:] before it, where one byte was left for that.
func setLength(dst []byte, start int) []byte {
	length := len(dst) - start
	if length < 0x80 {
		dst[start-1] = byte(length)
		return dst
	}
	more := protowire.SizeVarint(uint64(length)) - 1
	dst = append(dst, make([]byte, more)...)
	copy(dst[start+more:], dst[start:])
	binary.PutUvarint(dst[start-1:], uint64(length))
	return dst
}

func (w *writer) appendList(dst []byte, elements *vector.Vector, span vector.Span) (_ []byte, err error) {
	last, values := w.parts[len(w.parts)-1], elements
	if w.form == asMap {
		values = elements.Children[1]
	}
	packed := w.packed && span.Start < span.End
	if packed {
		dst = append(binary.AppendUvarint(dst, w.tag), 0)
	}
	start := len(dst)
	for row := int(span.Start); row < int(span.End) && err == nil; row++ {
		switch {
		case values.IsNull(row) && !last.holdsNull():
			err = fmt.Errorf("column %s holds a NULL, which field %s cannot; leave it out, or give it a value", w.path, w.field.FullName())
		case packed:
			var bits uint64
			bits, err = last.bits(values, row)
			dst = last.appendBits(dst, bits)
		case w.form == asList:
			dst, err = last.appendField(dst, values, row)
		default:
			dst = append(binary.AppendUvarint(dst, w.tag), 0)
			entry := len(dst)
			if dst, err = w.parts[0].appendField(dst, elements.Children[0], row); err == nil {
				dst, err = last.appendField(dst, values, row)
			}
			dst = setLength(dst, entry)
		}
	}
	if packed {
		dst = setLength(dst, start)
	}
	return dst, err
}

// bits returns a number as it is sent.
func (w *writer) bits(v *vector.Vector, row int) (uint64, error) {
	var x vector.Int128
	switch {
	case w.kind == protoreflect.DoubleKind:
		return math.Float64bits(vector.OneNaN(v.Floats[row])), nil
	case w.kind == protoreflect.FloatKind:
		return uint64(math.Float32bits(float32(vector.OneNaN(v.Floats[row])))), nil
	case w.form == asName:
		return w.enumNumber(v.Strings[row])
	default:
		x = exact(v, row)
	}
	if w.refuses && w.kind != protoreflect.BoolKind && (x.Compare(w.least) < 0 || x.Compare(w.most) > 0) {
		return 0, fmt.Errorf("column %s: %s does not fit field %s, which is %s; widen the field", w.path, x.Big(), w.field.FullName(), w.kind)
	}
	if w.kind == protoreflect.Sint32Kind || w.kind == protoreflect.Sint64Kind {
		return protowire.EncodeZigZag(int64(x.Lo)), nil
	}
	return x.Lo, nil
}

// exact returns an integer, or a decimal unscaled.
func exact(v *vector.Vector, row int) vector.Int128 {
	if v.Layout() == vector.Wides {
		return v.Wides[row]
	}
	return vector.Widen(v.Ints[row])
}

// enumNumber takes a name, or the digits that an unnamed number is read as.
func (w *writer) enumNumber(name string) (uint64, error) {
	if number, ok := w.numbers[name]; ok {
		return uint64(number), nil
	}
	number, err := strconv.ParseInt(name, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("column %s: %s is not a value of enum %s; spell it as the enum does, or add it there", w.path, text.Quote(name), w.field.Enum().FullName())
	}
	return uint64(number), nil
}

func (w *writer) appendBits(dst []byte, bits uint64) []byte {
	switch w.wire {
	case protowire.Fixed32Type:
		return binary.LittleEndian.AppendUint32(dst, uint32(bits))
	case protowire.Fixed64Type:
		return binary.LittleEndian.AppendUint64(dst, bits)
	}
	return binary.AppendUvarint(dst, bits)
}

// appendContents appends a message, or a value as text, without its length.
func (w *writer) appendContents(dst []byte, v *vector.Vector, row int) ([]byte, error) {
	switch w.form {
	case asStruct:
		return w.appendFields(dst, v.Children, row)
	case asWrapper:
		if v.IsNull(row) {
			return dst, nil
		}
		return w.parts[0].appendField(dst, v, row)
	case asTimestamp:
		seconds, rest := v.Ints[row]/vector.Second, v.Ints[row]%vector.Second
		if rest < 0 {
			seconds, rest = seconds-1, rest+vector.Second
		}
		return appendNumbers(dst, 1, seconds, rest*nanosPerMicro), nil
	case asDuration:
		period := v.Wides[row].Period()
		length, fits := period.Length().Narrow()
		if period.Months != 0 || !fits {
			return dst, fmt.Errorf("column %s: a Duration cannot hold %s; use days in place of months, or make field %s a string",
				w.path, text.Append(nil, v, row), w.field.FullName())
		}
		return appendNumbers(dst, 1, length/vector.Second, length%vector.Second*nanosPerMicro), nil
	case asDate:
		year, month, day := text.Civil(v.Ints[row])
		if year <= 0 {
			year--
		}
		return appendNumbers(dst, 1, int64(year), int64(month), int64(day)), nil
	case asTime:
		t := v.Ints[row]
		return appendNumbers(dst, 1, t/vector.Hour, t/vector.Minute%60, t/vector.Second%60, t%vector.Second*nanosPerMicro), nil
	case asDecimalText:
		dst = append(dst, firstBytesTag, 0)
		return setLength(text.AppendDecimal(dst, exact(v, row), int(v.Type.Scale)), len(dst)), nil
	case asDecimalBytes:
		return appendNumbers(appendUnscaled(dst, exact(v, row)), 2, int64(v.Type.Precision), int64(v.Type.Scale)), nil
	}
	return text.Append(dst, v, row), nil
}

const firstBytesTag = 1<<3 | byte(protowire.BytesType)

// appendNumbers appends varint fields whose numbers count up from first, but for those that are zero.
func appendNumbers(dst []byte, first int, values ...int64) []byte {
	for i, value := range values {
		if value != 0 {
			dst = binary.AppendUvarint(append(dst, byte(first+i)<<3), uint64(value))
		}
	}
	return dst
}

// appendUnscaled appends field 1 as the fewest bytes of two's complement, the most significant first.
func appendUnscaled(dst []byte, x vector.Int128) []byte {
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(x.Hi))
	binary.BigEndian.PutUint64(whole[8:], x.Lo)
	bytes := whole[:]
	for len(bytes) > 1 && int8(bytes[0]) == int8(bytes[1])>>7 {
		bytes = bytes[1:]
	}
	return append(append(dst, firstBytesTag, byte(len(bytes))), bytes...)
}
