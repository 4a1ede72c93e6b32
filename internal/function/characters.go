package function

import (
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"

	"github.com/reprise/reprise/vector"
)

// maxComparisons limits the product of the lengths of two texts whose edit
// distance is wanted, since the time taken grows with it.
const maxComparisons = 1 << 24

func characterFunctions() []Function {
	first := func(ifEmpty int64) overload {
		return takes(varchar).gives(integer, map1(func(s string) int64 {
			for _, r := range s {
				return int64(r)
			}
			return ifEmpty
		}))
	}
	return []Function{
		define("ascii", "The code point of the first character, or 0.", first(0)),
		define("unicode, ord", "The code point of the first character, or -1.", first(-1)),
		define("chr", "The character with a code point.", takes(integer).gives(varchar, tryText(character))),
		define("octet_length", "The number of bytes.", takes(blob).gives(bigint, map1(func(s string) int64 { return int64(len(s)) }))),
		define("bit_length", "The number of bits.", takes(varchar).gives(bigint, map1(func(s string) int64 { return 8 * int64(len(s)) }))),
		define("translate", "Replaces each character of the second argument with that at its position in the third, or with nothing.",
			takes(varchar, varchar, varchar).gives(varchar, tryText(translate).infallible())),
		define("levenshtein, editdist3", "How many characters must be inserted, deleted or replaced to turn one text into the other.",
			takes(varchar, varchar).gives(bigint, try2(editDistance))),
		define("hamming, mismatches", "At how many positions two texts of one length differ.",
			takes(varchar, varchar).gives(bigint, try2(mismatches))),
	}
}

func character(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	r := rune(args[0].Ints[row])
	return utf8.AppendRune(dst, r), check(utf8.ValidRune(r), "there is no such character")
}

func translate(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	from, to := args[1].Strings[row], args[2].Strings[row]
	for _, r := range args[0].Strings[row] {
		if at := strings.IndexRune(from, r); at >= 0 {
			dst = append(dst, substring(to, characterCount(from[:at])+1, 1)...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst, ""
}

func editDistance(a, b string) (int64, problem) {
	if characterCount(a)*characterCount(b) > maxComparisons {
		return 0, "the product of the lengths is over 4096 * 4096, which is the limit; shorten the texts with left"
	}
	return int64(levenshtein.Distance(a, b, nil)), ""
}

func mismatches(a, b string) (count int64, why problem) {
	if a == "" || characterCount(a) != characterCount(b) {
		return 0, "the texts must have the same length, and not be empty"
	}
	for _, r := range a {
		other, size := utf8.DecodeRuneInString(b)
		count, b = count+Flag(r != other), b[size:]
	}
	return count, ""
}
