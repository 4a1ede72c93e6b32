package oracle_test

import "regexp"

// A functionDifference is a disagreement that is meant. Its pattern matches the
// message that the test would give. docs/sql/functions.md has them in words.
type functionDifference struct {
	pattern *regexp.Regexp
	seen    bool
}

func functionDifferences() []functionDifference {
	var known []functionDifference
	for _, pattern := range []string{
		// An offset in a TIMESTAMP is converted to UTC, where DuckDB drops it.
		`::timestamp\(textual\) at \["2020-01-01 01:02:03\+02"\]`,
		// A call that could work only on NULLs and empty lists is refused at planning.
		`^(::(integers|lists|map)|nullif\(date, double|coalesce\(\w+, '1'|map = other).*DuckDB accepts it`,
		// An implicit cast that fails is a failure, even if the other operand alone could decide.
		`^(hugeint . \w+|\w+ . hugeint) at .*1701411834604692317.*: "<failed>"`,
		`^(integers|record|map) = (texts|other|numbered) at .*: "<failed>"`,
		// Zones have their IANA names only: PST is ambiguous, and systems disagree on the sign of UTC+2.
		`^timezone\('(PST|UTC\+2)', `,
		// There are no nanosecond types.
		`: type TIMESTAMP.*, want TIMESTAMP(TZ)?_NS$`,
		// The same interval, spelled in two ways.
		`^(date|timestamp(tz)?) - (date|timestamp(tz)?) at .*, want "-?\d+ days? -?00:00:00.000\d+"`,
		// Huge positions and factors, and the last millisecond of time, are no error.
		`^(substring|left|right)\(text, bigint\).*want "<failed>"`,
		`^interval \* bigint at \["00:00:00(.000001)?" .*want "<failed>"`,
		`^epoch_ms\(fartime\): we accept it`,
		// A time of day that does not exist is not carried into another day.
		`^make_timestamptz\(.* at \["(-1|24)" .*: "<failed>"`,
		// JSON has no NaN and no infinities, so they are strings.
		`^(to_json|json_array)\((float|double)\) at \["(nan|-?inf)"\]`,
		// A JSON path has no wildcards.
		`'\$\[\*\]'\)?: DuckDB accepts it`,
		// A NULL text or pattern gives NULL, and an empty match does not count right after another match.
		`^regexp_(split_to_array|extract_all)\(text, regexp\) at .*"<null>".*: "<null>"`,
		`^regexp_(split_to_array|extract_all)\(text, regexp\) at \[".*" "a\*"\]`,

		// In the rest DuckDB's value is wrong.
		// It casts true to 0.0001, and makes a date before its own first.
		`^::fraction\(boolean\)`,
		`^(date \+ integer|integer \+ date) at .*-2147483648`,
		// Its greatest and least order intervals unlike its own > and <.
		`^(greatest|least)\(interval, interval\) at .*("24:00:00"|"1 month -1 day 30:00:00")`,
		// It loses digits at the float64 nearest to an odd number of right angles.
		`^(cos|tan|cot)\(angle\) at \["5.319372648326541e\+255"\]`,
		// It makes up the digits of a huge number after the 18th, and pads NaN and infinities on the wrong side.
		`^(printf|format)\('.*f}?', double\) at \["1e\+308"\]`,
		`^(printf|format)\('(%\+010.3f|\{:7}\||\{:\+010.1f})', (float|double)\) at \["(nan|-?inf)"\]`,
		// Its release 2.0.0 counts bytes in these, where 2.0.1 counts characters.
		`^(levenshtein|editdist3|hamming|mismatches)\(text, text\) at \[.*([^ -~]|\\u00a0)`,
		// It drops the microseconds of a TIMESTAMPTZ before it counts.
		`^date_sub\('\w+', timestamptz, timestamptz\) at .*59\.9995`,
		// It rounds NULL to 0.
		`^(round|trunc)\(\w+, -\d+\) at \["<null>"\]`,
		// It truncates years BC to a later time.
		`^date_trunc\('(millennium|century|decade)', fartime\) at .*\(BC\)`,
		// It counts yearweek differently for TIMESTAMP and TIMESTAMPTZ; we count both as the first.
		`^date_diff\('yearweek', timestamptz`,
		// It ignores %u after %W, reads days that do not exist, and leaks one row's offset into the next.
		`strptime\(written, '%Y %W %u'\)`,
		`strptime\(written, '(%Y %j|\[%x, ".*\])'(::texts)?\) at \["(2021 366|31/Apr.*|2021-02-29)"\]`,
		`^try_strptime\(written, '\[%x, ".* at \[" ?\d+-\d+-\d+ ?"\]`,
	} {
		known = append(known, functionDifference{pattern: regexp.MustCompile(pattern)})
	}
	return known
}
