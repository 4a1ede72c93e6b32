package format

import (
	"math/big"
	"strings"

	"github.com/reprise/reprise/vector"
)

// What Kafka Connect and Debezium call the types of decimals.
const (
	ConnectDecimal  = "org.apache.kafka.connect.data.Decimal"
	VariableDecimal = "io.debezium.data.VariableScaleDecimal"
)

// MaxDecimalDigits limits the digits, and the scale, of a stored decimal.
const MaxDecimalDigits = 1000

// ConnectTime returns what the numbers of a type of Kafka Connect's or Debezium's are: days for
// a DATE, or so many to the second for a TIME or a TIMESTAMP. For any other type it returns vector.Null.
func ConnectTime(name string) (kind vector.Kind, perSecond int64) {
	switch strings.Replace(name, "org.apache.kafka.connect.data.", "io.debezium.time.", 1) {
	case "io.debezium.time.Date":
		return vector.Date, 0
	case "io.debezium.time.Time":
		return vector.Time, 1e3
	case "io.debezium.time.MicroTime":
		return vector.Time, 1e6
	case "io.debezium.time.NanoTime":
		return vector.Time, 1e9
	case "io.debezium.time.Timestamp":
		return vector.Timestamp, 1e3
	case "io.debezium.time.MicroTimestamp":
		return vector.Timestamp, 1e6
	case "io.debezium.time.NanoTimestamp":
		return vector.Timestamp, 1e9
	default:
		return vector.Null, 0
	}
}

// AppendUnscaled appends the text of a decimal, given its digits as a big-endian
// two's complement number. It reports false for one past [MaxDecimalDigits].
func AppendUnscaled(dst, digits []byte, scale int64) ([]byte, bool) {
	// A byte holds more than two digits.
	if len(digits) > MaxDecimalDigits/2 || scale > MaxDecimalDigits || scale < -MaxDecimalDigits {
		return dst, false
	}
	var n big.Int
	if n.SetBytes(digits); len(digits) > 0 && digits[0] >= 0x80 {
		dst = append(dst, '-')
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))), &n)
	}
	spelt := n.String()
	if len(spelt) > MaxDecimalDigits {
		return dst, false
	}
	if scale <= 0 {
		return append(append(dst, spelt...), strings.Repeat("0", int(-scale)*n.Sign())...), true
	}
	spelt = strings.Repeat("0", max(int(scale)+1-len(spelt), 0)) + spelt
	point := len(spelt) - int(scale)
	return append(append(append(dst, spelt[:point]...), '.'), spelt[point:]...), true
}
