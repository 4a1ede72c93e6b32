package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/vector"
)

// maxShown is how many characters of a value a message shows.
const maxShown = 60

// Quote returns s for a message: quoted, printable and, if it is long, shortened.
func Quote(s string) string {
	shown := 0
	for end := range s {
		if shown++; shown > maxShown {
			return strconv.Quote(s[:end]) + "..."
		}
	}
	return strconv.Quote(s)
}

// Explain says why s, which [Parse] refused, is not a t, and what to do about it.
func Explain(s string, t vector.Type) string {
	return fmt.Sprintf("%s is not a valid %s: %s", Quote(s), t, advise(s, t))
}

func advise(s string, t vector.Type) string {
	if !utf8.ValidString(s) {
		return "it is not UTF-8; convert the input, for example with iconv -f WINDOWS-1252 -t UTF-8"
	}
	if s = trim(s); s == "" {
		return "it is blank; write a missing value as NULL, or read it as VARCHAR and use TRY_CAST"
	}
	switch t.Kind {
	case vector.Boolean:
		return "write true or false (or t, f, yes, no, 1, 0) with no spaces, or read it as VARCHAR"
	case vector.Date, vector.Timestamp, vector.TimestampTZ:
		return adviseMoment(s, t.Kind)
	case vector.Time:
		return "write it as 13:30:00, or read it as VARCHAR and use strptime"
	case vector.Interval:
		return "write it as 90 minutes, 1 year 2 days or 01:30:00"
	case vector.Blob:
		return `write a backslash, and each byte that is not ASCII, as \xFF`
	case vector.List:
		return fmt.Sprintf("write it as [a, b], where each element is a %s or NULL", t.Element())
	case vector.Map:
		return "write it as {key=value, key=value}, with no key NULL or given twice"
	case vector.Struct:
		return "write it as {name: value, name: value}, with the declared names and types"
	default:
		return adviseNumber(s, t)
	}
}

var (
	groupedNumber = regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+(\.\d+)?$`)
	decimalComma  = regexp.MustCompile(`^[-+]?(\d*|\d{1,3}([. ]\d{3})+),\d+$`)
	yearLast      = regexp.MustCompile(`^\d\d?([-/. ])\d\d?[-/. ](\d\d|\d{4})\b`)
	zoneName      = regexp.MustCompile(`^(.*:\d\d(?:\.\d+)?) ([A-Za-z][\w/+-]*)$`)
	yearFirst     = regexp.MustCompile(`^\d{4,}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)?$`)
)

func adviseNumber(s string, t vector.Type) string {
	const (
		dropCommas    = "replace(x, ',', '')"
		commaForPoint = "replace(replace(x, '.', ''), ',', '.')"
	)
	_, isNumber := ParseFloat(s)
	switch grouped, comma := groupedNumber.MatchString(s), decimalComma.MatchString(s); {
	case grouped && comma:
		return "its comma may mark thousands or decimals; read it as VARCHAR and cast " +
			dropCommas + " for thousands, or " + commaForPoint + " for a decimal comma"
	case grouped:
		return "it has thousands separators; read it as VARCHAR and cast " + dropCommas
	case comma:
		return "it has a decimal comma; read it as VARCHAR and cast " + commaForPoint
	case !isNumber:
		return "it is not a number; correct it, or read it as VARCHAR and use TRY_CAST"
	case t.Kind == vector.Decimal:
		return fmt.Sprintf("that type holds %d digits before the point; use a wider DECIMAL, or DOUBLE", t.Precision-t.Scale)
	default:
		return "it is out of range; use a wider type"
	}
}

func adviseMoment(s string, kind vector.Kind) string {
	if unsigned, _ := cutSign(s); isWord(unsigned, "infinity") || isWord(unsigned, "inf") {
		return "infinite times are not supported; write NULL or a far date"
	}
	if _, isNumber := scanNumeral(s); isNumber {
		return "a number has no unit; read it as a number and use to_timestamp(x) for seconds or epoch_ms(x) " +
			"for milliseconds, or as VARCHAR and use strptime(x, '%Y%m%d') for a date without dashes"
	}
	if match := yearLast.FindStringSubmatch(s); match != nil {
		separator, year := match[1], "%Y"
		if len(match[2]) == 2 {
			year = "%y"
		}
		return fmt.Sprintf("the order of day, month and year is ambiguous; read it as VARCHAR and use strptime(x, '%s') or strptime(x, '%s')",
			strings.Join([]string{"%d", "%m", year}, separator), strings.Join([]string{"%m", "%d", year}, separator))
	}
	if match := zoneName.FindStringSubmatch(s); match != nil && len(match[2]) > len("PM") && yearFirst.MatchString(match[1]) {
		return "it names a time zone; write an offset such as +01:00, or leave the name out and use AT TIME ZONE"
	}
	if yearFirst.MatchString(s) {
		return "there is no such date or time; correct it, or read it as VARCHAR and use TRY_CAST"
	}
	example := "2024-01-31 13:30:00"
	if kind == vector.Date {
		example = "2024-01-31"
	}
	return "write it as " + example + ", or read it as VARCHAR and use strptime with its format"
}
