package function

import (
	"strings"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A directive is some literal text and then one specifier of a time format.
type directive struct {
	literal   string
	specifier byte // 0 after the last literal
	unpadded  bool // as in %-d
	// For a number: its digits when padded, and its range.
	digits    int
	low, high int64
	unit      int64 // the microseconds in one of %H, %M or %S
}

// specifiers is every letter that can follow %, besides the shorthands.
const specifiers = "aAwudbBmyYGHIpMSfgnzZjUWV"

func numericRange(specifier byte) (digits int, low, high int64) {
	switch specifier {
	case 'w':
		return 1, 0, 6
	case 'u':
		return 1, 1, 7
	case 'd':
		return 2, 1, 31
	case 'm', 'I':
		return 2, 1, 12
	case 'y':
		return 2, 0, 99
	case 'H':
		return 2, 0, 23
	case 'M', 'S':
		return 2, 0, 59
	case 'U', 'W':
		return 2, 0, 53
	case 'V':
		return 2, 1, 53
	case 'j':
		return 3, 1, 366
	case 'g':
		return 3, 0, 999
	case 'Y', 'G':
		return 4, 0, 9999
	case 'f':
		return 6, 0, 999_999
	case 'n':
		return 9, 0, 999_999_999
	default:
		return 0, 0, 0
	}
}

func compileFormat(format string) ([]directive, error) {
	if format == "" {
		return nil, invalid("the format is empty").WithHint("write one such as '%%Y-%%m-%%d %%H:%%M:%%S'")
	}
	shorthands := strings.NewReplacer("%%", "%%", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d", "%X", "%H:%M:%S", "%T", "%H:%M:%S", "%h", "%b")
	var directives []directive
	var next directive
	for rest := shorthands.Replace(format); ; rest = rest[1:] {
		literal, after, found := strings.Cut(rest, "%")
		if next.literal += literal; !found {
			return append(directives, next), nil
		}
		rest, next.unpadded = strings.CutPrefix(after, "-")
		switch {
		case strings.HasPrefix(after, "%"):
			next.literal += "%"
		case rest == "" || strings.IndexByte(specifiers, rest[0]) < 0 || next.unpadded && strings.IndexByte("dmyHIMSj", rest[0]) < 0:
			return nil, invalid("the format %s has no valid specifier at %%%.2s", text.Quote(format), after).
				WithHint("the common ones are %%Y %%m %%d %%H %%M %%S %%f %%b %%z, and %%%% is a percent sign; docs/sql/functions.md lists all")
		default:
			next.specifier = rest[0]
			next.digits, next.low, next.high = numericRange(rest[0])
			next.unit = map[byte]int64{'H': vector.Hour, 'M': vector.Minute, 'S': vector.Second}[rest[0]]
			directives, next = append(directives, next), directive{}
		}
	}
}
