package function

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func printFunctions() []Function {
	printer := func(parse func(string) ([]placeholder, error)) []overload {
		return []overload{takes(varchar).gives(varchar, planPrint(parse)), takes(varchar, anyKind).andMore().gives(varchar, planPrint(parse))}
	}
	return []Function{
		define("printf", "Fills a [template](#templates) such as `'%s: %05.2f'`.", printer(parsePercents)...),
		define("format", "Fills a [template](#templates) such as `'{}: {:05.2f}'`.", printer(parseBraces)...),
	}
}

// A placeholder is some literal text, and then how to write an argument.
type placeholder struct {
	before           string
	argument         int // from 1, or 0 after the last text
	fill, sign       string
	align            byte // <, >, ^, = for zeros after the sign, or 0 for the type's default
	width, precision int  // the precision is negative if there is none
	commas           bool
	verb             byte // 0 for the type's default
	percent          bool // it follows printf's rules
}

func planPrint(parse func(string) ([]placeholder, error)) planned {
	return func(b *Binding, args []Argument) error {
		for i, t := range b.Parameters {
			switch {
			case t.Kind == vector.Null:
				b.kernel = allNull()
				return nil
			case t.Kind == float || t.Kind == decimal:
				b.Parameters[i] = vector.Of(double)
			case !isNumberLike(t.Kind):
				b.Parameters[i] = vector.Of(varchar)
			}
		}
		return specialised(0, func(template string) (kernel, error) {
			placeholders, err := parse(template)
			for i := 0; err == nil && i < len(placeholders)-1; i++ {
				err = placeholders[i].check(b.Parameters)
			}
			return tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
				for i := range placeholders {
					if dst = placeholders[i].append(dst, args, row); len(dst) > len(template)+maxGrowth {
						return dst, tooLong
					}
				}
				return dst, ""
			}), err
		})(b, args)
	}
}

func (p *placeholder) append(dst []byte, args []*vector.Vector, row int) []byte {
	if dst = append(dst, p.before...); p.argument == 0 {
		return dst
	}
	v, start := args[p.argument], len(dst)
	if v.Type.Kind == varchar || v.Type.Kind == boolean && (p.verb == 0 || p.verb == 's') {
		if dst = text.Append(dst, v, row); p.precision >= 0 {
			dst = dst[:start+characterOffset(vector.View(dst[start:]), int64(p.precision))]
		}
		return p.pad(dst, start, start, '<')
	}
	var negative bool
	if v.Type.Kind == double {
		dst, negative = p.appendFloat(dst, math.Abs(v.Floats[row])), math.Signbit(v.Floats[row]) && !math.IsNaN(v.Floats[row])
	} else {
		dst, negative = p.appendInteger(dst, wideAt(v, row))
	}
	if p.verb >= 'A' && p.verb <= 'Z' {
		capitalise(dst[start:])
	}
	if p.commas {
		for at := len(dst) - len(bytes.TrimLeft(dst[start:], "0123456789")) - 3; at > start; at -= 3 {
			dst = slices.Insert(dst, at, ',')
		}
	}
	sign := p.sign
	if negative {
		sign = "-"
	}
	return p.pad(insertRepeated(dst, start, sign, 1), start, start+len(sign), '>')
}

// appendInteger leaves out the sign.
func (p *placeholder) appendInteger(dst []byte, n vector.Int128) (digits []byte, negative bool) {
	start, base := len(dst), 10
	switch p.verb {
	case 'x', 'X':
		base = 16
	case 'o':
		base = 8
	case 'b':
		base = 2
	}
	switch hi, lo := magnitude(n); {
	case p.percent && base != 10:
		dst, n = strconv.AppendUint(dst, n.Lo, base), vector.Int128{}
	case hi == 0:
		dst = strconv.AppendUint(dst, lo, base)
	default:
		wide := n.Big()
		dst = wide.Abs(wide).Append(dst, base)
	}
	return insertRepeated(dst, start, "0", p.precision-(len(dst)-start)), n.Hi < 0
}

func (p *placeholder) appendFloat(dst []byte, x float64) []byte {
	const usualPrecision, lowerCase = 6, 0x20
	switch {
	case p.verb == 0 || !isFinite(x):
		return text.AppendFloat(dst, x, 64)
	case p.precision < 0:
		return strconv.AppendFloat(dst, x, p.verb|lowerCase, usualPrecision, 64)
	default:
		return strconv.AppendFloat(dst, x, p.verb|lowerCase, p.precision, 64)
	}
}

// pad widens the value that runs from start, and whose digits run from digits.
func (p *placeholder) pad(dst []byte, start, digits int, align byte) []byte {
	missing := p.width - utf8.RuneCount(dst[start:])
	if p.align != 0 {
		align = p.align
	}
	switch align {
	case '<':
		return insertRepeated(dst, len(dst), p.fill, missing)
	case '^':
		return insertRepeated(insertRepeated(dst, len(dst), p.fill, missing-missing/2), start, p.fill, missing/2)
	case '=':
		return insertRepeated(dst, digits, p.fill, missing)
	default:
		return insertRepeated(dst, start, p.fill, missing)
	}
}

// insertRepeated puts copies of s into dst at a position. The count may be negative.
func insertRepeated(dst []byte, at int, s string, count int) []byte {
	end := len(dst)
	dst = appendRepeated(dst, s, int64(count))
	copy(dst[at+len(dst)-end:], dst[at:end])
	appendRepeated(dst[:at], s, int64(count))
	return dst
}
