package function

import (
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

func substringFunctions() []Function {
	return []Function{
		define("substring, substr", "The characters from a position on, all or a number of them. Positions count from 1, or from -1 at the end.",
			takes(varchar, bigint).gives(varchar, map2(func(s string, start int64) string { return substring(s, start, maxPosition) })),
			takes(varchar, bigint, bigint).gives(varchar, tryRow(func(args []*vector.Vector, row int) (string, problem) {
				return substring(args[0].Strings[row], args[1].Ints[row], args[2].Ints[row]), ""
			}).infallible())),
		define("left", "The first n characters, or all but the last -n.", takes(varchar, bigint).gives(varchar, map2(left))),
		define("right", "The last n characters, or all but the first -n.", takes(varchar, bigint).gives(varchar, map2(right))),
		define("contains", "Whether text has a part, a list an element, or a map a key.",
			takes(varchar, varchar).gives(boolean, textTest(strings.Contains)),
			takes(list, anyKind).gives(boolean, planSearch(hasMember)),
			takes(vector.Map, anyKind).gives(boolean, planSearch(hasMember))),
		define("starts_with, prefix", "Whether text starts with the second argument.",
			takes(varchar, varchar).gives(boolean, textTest(strings.HasPrefix))),
		define("ends_with, suffix", "Whether text ends with the second argument.",
			takes(varchar, varchar).gives(boolean, textTest(strings.HasSuffix))),
		define("strpos, instr, position", "The position of the second argument in the first, from 1, or 0 if it is absent.",
			takes(varchar, varchar).gives(bigint, map2(position))),
		define("split_part", "The nth part between separators, from 1 or from -1 at the end; empty if there is none.",
			takes(varchar, varchar, bigint).gives(varchar, tryRow(splitPart).infallible())),
		define("string_split, str_split, string_to_array, split", "The parts between separators, as a list.",
			takes(varchar, varchar).gives(list, listOf(varchar, kernel{run: split, seesNulls: true}))),
	}
}

func textTest(test func(s, part string) bool) kernel {
	return map2(func(s, part string) int64 { return Flag(test(s, part)) })
}

// characterOffset returns where the character after the first n starts, kept within s.
func characterOffset(s string, n int64) int {
	for offset := range s {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// maxPosition is past the end of any text, and small enough to add to.
const maxPosition = 1 << 60

// substring takes the characters before start if count is negative.
func substring(s string, start, count int64) string {
	start, count = min(max(start, -maxPosition), maxPosition), min(max(count, -maxPosition), maxPosition)
	if start < 0 {
		start += characterCount(s)
	} else {
		start--
	}
	from, to := max(min(start, start+count), 0), max(start, start+count)
	s = s[characterOffset(s, from):]
	if to-from >= int64(len(s)) {
		return s
	}
	return s[:characterOffset(s, to-from)]
}

func left(s string, count int64) string {
	if count < 0 {
		count += characterCount(s)
	}
	return s[:characterOffset(s, count)]
}

func right(s string, count int64) string {
	if count < 0 {
		return s[characterOffset(s, -max(count, -maxPosition)):]
	}
	return s[characterOffset(s, characterCount(s)-count):]
}

func position(s, part string) int64 {
	before, _, found := strings.Cut(s, part)
	if !found {
		return 0
	}
	return characterCount(before) + 1
}

// cutPart is strings.Cut, except that an empty separator lies between any two characters.
func cutPart(s, separator string) (part, rest string, more bool) {
	if separator != "" {
		return strings.Cut(s, separator)
	}
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:], size < len(s)
}

func splitPart(args []*vector.Vector, row int) (string, problem) {
	s, separator, n := args[0].Strings[row], args[1].Strings[row], args[2].Ints[row]
	if n < 0 {
		// Count gives an empty separator one more than the characters.
		n += int64(strings.Count(s, separator)) + 2*Flag(separator != "")
	}
	if len(separator) == 1 {
		s, n = skipParts(s, separator[0], n)
	}
	for more := true; more && n > 0; n-- {
		var part string
		if part, s, more = cutPart(s, separator); n == 1 {
			return part, ""
		}
	}
	return "", ""
}

// skipParts passes parts before the nth, eight bytes at a time, and returns the rest and that part's number in it.
// A search for each separator would cost more to start than a short part takes to pass.
func skipParts(s string, separator byte, n int64) (string, int64) {
	const lows = highBits - everyByte
	start := 0
	for at := 0; n > 1 && at+8 <= len(s); at += 8 {
		others := vector.Word(s, at) ^ everyByte*uint64(separator)
		for found := ^(others&lows + lows | others | lows); found != 0 && n > 1; found &= found - 1 {
			start, n = at+bits.TrailingZeros64(found)/8+1, n-1
		}
	}
	return s[start:], n
}

func split(f *Frame) {
	texts, separators, parts := f.args[0], f.args[1], f.out.Children[0]
	addNulls(f.out, texts.Nulls)
	for row := range f.needed {
		start, s := parts.Len(), texts.Strings[row]
		for more := true; more; {
			part := s
			if more = !separators.IsNull(row); more {
				part, s, more = cutPart(s, separators.Strings[row])
			}
			appendString(parts, part)
		}
		f.out.Spans[row] = vector.Span{Start: int32(start), End: int32(parts.Len())}
	}
}
