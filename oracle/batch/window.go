package batch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	windowCall   = regexp.MustCompile(`(?i)\b(TUMBLE|HOP|CUMULATE|SESSION)\(`)
	flinkWords   = regexp.MustCompile(`(?i)^TABLE\s+|^(DATA|TIMECOL|SLIDE|STEP|SIZE|GAP)\s*=>\s*(TABLE\s+)?`)
	descriptor   = regexp.MustCompile(`(?i)DESCRIPTOR\(([^)]*)\)`)
	zoneArgument = regexp.MustCompile(`(?i)^timezone\s*=>\s*`)
	calendarUnit = regexp.MustCompile(`(?i)DAY|WEEK|MONTH|YEAR`)
	partitionBy  = regexp.MustCompile(`(?i)\s+PARTITION BY\s+`)
)

const (
	withoutBounds = "COLUMNS(lambda c: c NOT IN ('window_start', 'window_end', 'nth', 'opens'))"
	// mostWindows is more than any case puts a row in.
	mostWindows = 40
)

// batchWindow turns the call of a window function into a subquery.
func batchWindow(function, arguments, rest string) (string, string) {
	parts, zone := split(descriptor.ReplaceAllString(arguments, "$1"), ','), ""
	for i, part := range parts {
		parts[i] = flinkWords.ReplaceAllString(part, "")
	}
	if last := parts[len(parts)-1]; zoneArgument.MatchString(last) {
		parts, zone = parts[:len(parts)-1], zoneArgument.ReplaceAllString(last, "")
	}
	if function == "session" {
		return batchSession(parts), rest
	}
	table, time, step, size := parts[0], parts[1], parts[2], parts[len(parts)-1]
	bucket := func(width string) string {
		if zone == "" {
			return fmt.Sprintf("time_bucket(%s, %s)", width, time)
		}
		return fmt.Sprintf("cast_to_type(time_bucket(%s, %s::TIMESTAMPTZ, %s), %[2]s)", width, time, zone)
	}
	add := func(to, interval, times string) string {
		if zone == "" || !calendarUnit.MatchString(interval) {
			return fmt.Sprintf("(%s + (%s) * (%s))", to, interval, times)
		}
		return fmt.Sprintf("cast_to_type(timezone(%s, date_trunc('day', timezone(%[1]s, %s::TIMESTAMPTZ)) + (%s) * (%s)), %s)", zone, to, interval, times, time)
	}
	start, condition := bucket(size), "true"
	end := add(start, size, "1")
	switch function {
	case "tumble":
		return fmt.Sprintf("(SELECT %s, %s AS window_start, %s AS window_end FROM %s)", withoutBounds, start, end, table), rest
	case "hop":
		start = add(bucket(step), step, "-nth")
		end = add(start, size, "1")
	case "cumulate":
		condition, end = add(start, step, "nth")+" < "+end, fmt.Sprintf("least(%s, %s)", add(start, step, "nth + 1"), end)
	}
	return fmt.Sprintf("(SELECT %s, %s AS window_start, %s AS window_end FROM %s, range(%d) numbers(nth) WHERE %s AND %s < %[3]s)",
		withoutBounds, start, end, table, mostWindows, condition, time), rest
}

// batchSession numbers a key's sessions by counting the times that open one.
func batchSession(parts []string) string {
	time, gap := parts[len(parts)-2], parts[len(parts)-1]
	head := partitionBy.Split(parts[0], 2)
	keys := strings.NewReplacer("(", "", ")", "").Replace(strings.Join(slices.Concat([]string{"'all'"}, head[1:], parts[1:len(parts)-2]), ", "))
	return fmt.Sprintf(`(SELECT %[1]s, min(%[2]s) OVER whole AS window_start, max(%[2]s) OVER whole + %[3]s AS window_end
		FROM (SELECT *, count(*) FILTER (opens) OVER (PARTITION BY %[4]s ORDER BY %[2]s) AS nth
			FROM (SELECT *, %[2]s >= lag(%[2]s) OVER (PARTITION BY %[4]s ORDER BY %[2]s) + %[3]s AS opens FROM %[5]s))
		WINDOW whole AS (PARTITION BY %[4]s, nth))`, withoutBounds, time, gap, keys, head[0])
}
