package function

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"

	"github.com/reprise/reprise/vector"
)

// maxGrowth is by how many bytes a function's result can be longer than its
// text argument, so that one row cannot exhaust memory.
const maxGrowth = 1 << 20

const tooLong problem = "the result would be over 1 MiB longer than the text, which is the limit"

func stringFunctions() []Function {
	textToText := func(k kernel) overload { return takes(varchar).gives(varchar, k) }
	return []Function{
		define("length, len, char_length, character_length", "The number of characters (code points), or of a list's elements.",
			takes(varchar).gives(bigint, map1(characterCount)), takes(list).gives(bigint, kernel{run: countElements})),
		define("strlen", "The number of bytes.", takes(varchar).gives(bigint, map1(func(s string) int64 { return int64(len(s)) }))),
		define("lower, lcase", "In lower case.", textToText(mapText(appendLower))),
		define("upper, ucase", "In upper case.", textToText(mapText(appendUpper))),
		define("trim", "Removes spaces, or the given characters, from both ends.", trims(strings.TrimFunc, strings.Trim)...),
		define("ltrim", "Like trim, at the start.", trims(strings.TrimLeftFunc, strings.TrimLeft)...),
		define("rtrim", "Like trim, at the end.", trims(strings.TrimRightFunc, strings.TrimRight)...),
		define("||", "Joins two values as text, or two lists.", takes(anyKind, anyKind).gives(anyKind, planConcat(false))),
		define("concat", "Joins values as text, or lists, and leaves out NULLs.", takes(anyKind).andMore().gives(anyKind, planConcat(true))),
		define("concat_ws", "Joins values as text with the first argument between them, and leaves out NULLs.",
			takes(varchar, anyKind).andMore().gives(varchar, planned(planSeparated))),
		define("replace", "Replaces each occurrence of the second argument with the third.",
			takes(varchar, varchar, varchar).gives(varchar, tryText(replace))),
		define("lpad", "Pads on the left, or cuts, to a number of characters.", takes(varchar, integer, varchar).gives(varchar, pad(true))),
		define("rpad", "Pads on the right, or cuts, to a number of characters.", takes(varchar, integer, varchar).gives(varchar, pad(false))),
		define("repeat", "Repeats text.", takes(varchar, bigint).gives(varchar, tryText(repeat))),
		define("reverse", "Reverses text, and keeps each grapheme cluster whole.", textToText(mapText(appendReversed))),
	}
}

func characterCount(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func appendLower(dst []byte, s string) []byte { return appendCased(dst, s, 'A', unicode.ToLower) }

func appendUpper(dst []byte, s string) []byte {
	return appendCased(dst, s, 'a', func(r rune) rune {
		if r == 'ß' {
			return 'ẞ'
		}
		return unicode.ToUpper(r)
	})
}

// A 1, and a high bit, in each byte of a word.
const everyByte, highBits = 0x0101010101010101, 0x8080808080808080

// appendCased changes the case of the 26 letters from first on while the text is ASCII, and maps the rest.
func appendCased(dst []byte, s string, first byte, mapping func(rune) rune) []byte {
	ascii := 0
	for ; ascii+8 <= len(s) && vector.Word(s, ascii)&highBits == 0; ascii += 8 {
		// Each sum sets the high bit of the bytes that have reached a letter.
		word, toFirst := vector.Word(s, ascii), everyByte*uint64(utf8.RuneSelf-first)
		letters := (word + toFirst) &^ (word + toFirst - 26*everyByte) & highBits
		dst = binary.LittleEndian.AppendUint64(dst, word^letters>>2)
	}
	for ; ascii < len(s) && s[ascii] < utf8.RuneSelf; ascii++ {
		dst = append(dst, s[ascii]^byte(Flag(s[ascii]-first < 26))<<5)
	}
	for _, r := range s[ascii:] {
		dst = utf8.AppendRune(dst, mapping(r))
	}
	return dst
}

func trims(spaces func(string, func(rune) bool) string, characters func(s, set string) string) []overload {
	isSpace := func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r) }
	return []overload{
		takes(varchar).gives(varchar, map1(func(s string) string { return spaces(s, isSpace) })),
		takes(varchar, varchar).gives(varchar, map2(characters)),
	}
}

func planConcat(skipNulls bool) planned {
	return func(b *Binding, args []Argument) error {
		if slices.ContainsFunc(args, func(arg Argument) bool { return arg.Type.Kind == list }) {
			return unified(kernel{run: concatLists, seesNulls: skipNulls})(b, args)
		}
		b.Result = vector.Of(varchar)
		if !skipNulls && args[0].Type.Kind == blob && args[1].Type.Kind == blob {
			b.Result = vector.Of(blob)
		}
		b.unifyAs(b.Result)
		b.kernel = tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
			return appendJoined(dst, args, row, ""), ""
		}).infallible()
		b.seesNulls = skipNulls
		return nil
	}
}

func planSeparated(b *Binding, _ []Argument) error {
	b.unifyAs(vector.Of(varchar))
	b.kernel = tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
		if args[0].IsNull(row) {
			return dst, noValue
		}
		return appendJoined(dst, args[1:], row, args[0].Strings[row]), ""
	}).infallible().withNulls()
	return nil
}

func appendJoined(dst []byte, parts []*vector.Vector, row int, separator string) []byte {
	before := ""
	for _, part := range parts {
		if !part.IsNull(row) {
			dst, before = append(append(dst, before...), part.Strings[row]...), separator
		}
	}
	return dst
}

func replace(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	s, old, replacement := args[0].Strings[row], args[1].Strings[row], args[2].Strings[row]
	for growth := 0; growth <= maxGrowth; growth += len(replacement) - len(old) {
		before, after, found := strings.Cut(s, old)
		if !found || old == "" {
			return append(dst, s...), ""
		}
		dst, s = append(append(dst, before...), replacement...), after
	}
	return dst, tooLong
}

func pad(left bool) kernel {
	return tryText(func(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
		width, filler := args[1].Ints[row], args[2].Strings[row]
		s := args[0].Strings[row]
		s = s[:characterOffset(s, width)]
		missing := width - characterCount(s)
		if missing <= 0 {
			return append(dst, s...), ""
		}
		if filler == "" {
			return dst, "the padding is empty"
		}
		each := characterCount(filler)
		copies, part := missing/each, filler[:characterOffset(filler, missing%each)]
		if copies*int64(len(filler))+int64(len(part)) > maxGrowth {
			return dst, tooLong
		}
		if left {
			return append(append(appendRepeated(dst, filler, copies), part...), s...), ""
		}
		return append(appendRepeated(append(dst, s...), filler, copies), part...), ""
	})
}

func repeat(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	s, count := args[0].Strings[row], args[1].Ints[row]
	switch {
	case s == "":
		return dst, ""
	case count > maxGrowth/int64(len(s))+1:
		return dst, tooLong
	default:
		return appendRepeated(dst, s, count), ""
	}
}

func appendRepeated(dst []byte, s string, count int64) []byte {
	for range count {
		dst = append(dst, s...)
	}
	return dst
}

func appendReversed(dst []byte, s string) []byte {
	dst = append(dst, s...)
	if characterCount(s) == int64(len(s)) {
		slices.Reverse(dst[len(dst)-len(s):])
		return dst
	}
	for clusters := graphemes.FromString(s); clusters.Next(); {
		copy(dst[len(dst)-clusters.End():], clusters.Value())
	}
	return dst
}
