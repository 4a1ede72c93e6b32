//go:build !amd64 || purego

package json

func isNative() bool { return false }

const notNative = "json: this processor has no such loop"

func sift(*gap, buffer, []cursor, []cursor, int) int                 { panic(notNative) }
func passStrings(*gap, buffer, []cursor, []cursor, []token) int      { panic(notNative) }
func passNumbers(*gap, buffer, []cursor, []cursor, []token) int      { panic(notNative) }
func readForms(*forms, buffer, []token, []int64, []int32, int64) int { panic(notNative) }
func passPlain([]byte) (int, bool)                                   { panic(notNative) }

func findLineEnds(data []byte, start int, ends *lineEnds) int {
	return findLineEndsPortable(data, start, ends)
}

func markBlocks(stops, data []byte) { markPortable(stops, data) }
