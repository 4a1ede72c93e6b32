package function

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

const notText problem = "the bytes are not UTF-8"

func encodingFunctions() []Function {
	return []Function{
		define("md5", "The MD5 digest in hexadecimal.", digests(func(dst []byte, s string) []byte {
			sum := md5.Sum(append(dst, s...))
			return hex.AppendEncode(dst, sum[:])
		})...),
		define("sha256", "The SHA-256 digest in hexadecimal.", digests(func(dst []byte, s string) []byte {
			sum := sha256.Sum256(append(dst, s...))
			return hex.AppendEncode(dst, sum[:])
		})...),
		define("sha1", "The SHA-1 digest in hexadecimal.", digests(func(dst []byte, s string) []byte {
			sum := sha1.Sum(append(dst, s...))
			return hex.AppendEncode(dst, sum[:])
		})...),
		define("hex, to_hex", "Bytes, or the 64 bits of an integer, in upper-case hexadecimal.",
			append(digests(appendHex), takes(bigint).gives(varchar, unsignedDigits(16)))...),
		define("unhex, from_hex", "The bytes that hexadecimal digits stand for.", takes(varchar).gives(blob, tryText(unhex))),
		define("bin, to_binary", "The 64 bits of an integer, without leading zeros.", takes(bigint).gives(varchar, unsignedDigits(2))),
		define("to_base", "A number that is not negative in a base from 2 to 36, padded with zeros to a length if one is given.",
			takes(bigint, integer).gives(varchar, tryText(toBase)), takes(bigint, integer, integer).gives(varchar, tryText(toBase))),
		define("base64, to_base64", "Bytes in Base64.", takes(blob).gives(varchar, mapText(func(dst []byte, s string) []byte {
			return base64.StdEncoding.AppendEncode(dst, []byte(s))
		}))),
		define("from_base64", "The bytes that padded Base64 stands for.", takes(varchar).gives(blob, tryText(fromBase64))),
		define("encode", "The UTF-8 bytes of text.", takes(varchar).gives(blob, identity())),
		define("decode", "The text that UTF-8 bytes stand for.",
			takes(blob).gives(varchar, try1(func(s string) (string, problem) { return s, check(utf8.ValidString(s), notText) }))),
		define("url_encode", "Writes each byte as `%XX`, except for letters, digits and `-_.~`.",
			takes(varchar).gives(varchar, map1(func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }))),
		define("url_decode", "Replaces each `%XX` with its byte. A `+` stays.", takes(varchar).gives(varchar, tryText(decodeURL))),
	}
}

func digests(write func(dst []byte, s string) []byte) []overload {
	return []overload{takes(varchar).gives(varchar, mapText(write)), takes(blob).gives(varchar, mapText(write))}
}

func appendHex(dst []byte, s string) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(s) {
		dst = append(dst, digits[s[i]>>4], digits[s[i]&15])
	}
	return dst
}

func unsignedDigits(base int) kernel {
	return mapText(func(dst []byte, n int64) []byte { return capitalise(strconv.AppendUint(dst, uint64(n), base)) })
}

// capitalise puts ASCII in upper case, in place.
func capitalise(ascii []byte) []byte { return appendUpper(ascii[:0], vector.View(ascii)) }

func unhex(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	s := args[0].Strings[row]
	if len(s)%2 != 0 {
		s = "0" + s
	}
	dst, err := hex.AppendDecode(dst, []byte(s))
	return dst, check(err == nil, "the text is not hexadecimal")
}

func toBase(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	n, base, length := args[0].Ints[row], args[1].Ints[row], int64(0)
	if len(args) > 2 {
		length = args[2].Ints[row]
	}
	if n < 0 || base < 2 || base > 36 || length < 0 || length > 64 {
		return dst, "the number cannot be negative, the base must be from 2 to 36, and the length from 0 to 64"
	}
	dst = capitalise(strconv.AppendInt(dst, n, int(base)))
	return insertRepeated(dst, 0, "0", int(length)-len(dst)), ""
}

func fromBase64(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	s := args[0].Strings[row]
	dst, err := base64.StdEncoding.AppendDecode(dst, []byte(s))
	return dst, check(err == nil && !strings.ContainsAny(s, "\r\n"), "the text is not Base64 with padding")
}

// decodeURL keeps a stray %, which package url would refuse.
func decodeURL(dst []byte, args []*vector.Vector, row int) ([]byte, problem) {
	s := args[0].Strings[row]
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if decoded, err := hex.AppendDecode(dst, []byte(s[i+1:i+3])); err == nil {
				dst, i = decoded, i+2
				continue
			}
		}
		dst = append(dst, s[i])
	}
	return dst, check(utf8.Valid(dst), notText)
}
