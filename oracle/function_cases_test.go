package oracle_test

import (
	"slices"
	"strings"
)

const (
	functionNumbers = "tinyint | smallint | integer | bigint | hugeint | float | double | fraction | money | narrow | wide"
	functionTimes   = "date | timestamp | timestamptz | time | interval"
	functionNested  = "integers | texts | lists | record | other | map | numbered"
	functionAll     = "boolean | " + functionNumbers + " | " + functionTimes + " | blob | " + functionNested
	functionParts   = "'millennium' | 'century' | 'decade' | 'year' | 'quarter' | 'month' | 'week' | 'day' | 'dow' | 'isodow' | 'doy' | " +
		"'isoyear' | 'yearweek' | 'hour' | 'minute' | 'second' | 'ms' | 'us' | 'epoch' | 'fortnight'"
)

func functionCases() []functionCase {
	return slices.Concat(functionCastCases(), functionOperatorCases(), functionNumberCases(), functionTextCases(), functionTimeCases(),
		functionIntegerCases(), functionEncodingCases(), functionListCases(), functionJSONCases(), functionElapsedCases())
}

func functionCastCases() []functionCase {
	var cases []functionCase
	for pool := range strings.SplitSeq(functionAll+" | text", " | ") {
		cases = append(cases, functionCall("::"+pool, functionAll+" | textual | fardate | fartime | NULL"))
	}
	return append(cases, functionCall("try::tinyint, try::money", "textual | double | wide"),
		functionCall("try::integers", "texts"), functionCall("try::other", "record"), functionCall("try::timestamp", "fardate | textual"))
}

func functionOperatorCases() []functionCase {
	const mixed = "boolean | tinyint | bigint | hugeint | float | money | wide | textual | date | timestamptz | 1 | 1.25 | '1' | NULL"
	cases := []functionCase{
		functionCall("+, *, %", functionNumbers, functionNumbers),
		functionCall("-, /, //", "tinyint | bigint | hugeint | float | money", "tinyint | bigint | hugeint | float | double | wide"),
		functionCall("+, *, //", "tinyint | bigint | float | money", "2 | -1 | 300 | 3000000000 | 0.5 | 1e0 | '2' | NULL"),
		functionCall("+, -", functionNumbers+" | interval | NULL"),
		functionCall("add, subtract, multiply, divide, mod", "integer", "small"),
		functionCall("+, -", functionTimes+" | integer", functionTimes+" | integer"),
		functionCall("+, -", "fardate | fartime | timestamp | long", "interval | long"),
		functionCall("-", "fartime", "fartime"),
		functionCall("+, date_add", "date | timestamp", "interval | '1 day' | '1 hour'::interval"),
		functionCall("*, /", "interval | long", "small | bigint | double | money"),
		functionCall("*", "small | double", "interval"),
		functionCall("=, <, coalesce", mixed, mixed),
		functionCall("==, !=", "integer", "small"),
		functionCall("in", "integer | text", "small | part | '1' | NULL", "7 | NULL | '7'"),
		functionCall("in", "text", "'a'", "'abc'"),
		functionCall("in", "bigint | money", "1", "2", "3", "4", "5", "6", "7", "8", "-1", "0"),
		functionCall("in", "double | date", "'nan'::double | '1970-01-01'", "0 | '2000-01-01'"),
		functionCall("and, or", "boolean | small", "boolean | NULL", "boolean"),
		functionCall("not", "boolean | small | NULL"),
		functionCall("is null, is not null", "text | integers | record | NULL"),
		functionCall("if", "boolean", "tinyint | text | integers | record", "1 | money | part | NULL | other"),
		functionCall("ifnull, nullif, greatest, least", "tinyint | money | text | date", "1 | double | part | timestamp | NULL"),
		functionCall("coalesce, greatest, list_value", "small", "NULL | 1", "money"),
		functionCall("coalesce, =", "integers | record | map", "texts | other | numbered"),
		functionCall("list_value, list_pack"),
		functionCall("[], list_extract, array_extract", "text | integers | lists", "small"),
		functionCall("[]", "integers", "bigint"),
		functionCall("[], contains", "map | numbered", "part | small | 'a' | '7' | 1.5 | NULL"),
		functionCall("[], struct_extract", "record", "'a' | 'B' | 'c' | part"),
		functionCall("list_contains, contains", "integers | texts | lists", "small | part | money | integers | NULL"),
		functionCall("list_has, array_contains, array_has", "integers", "1"),
	}
	for pool := range strings.SplitSeq("boolean | bigint | double | wide | text | blob | interval | integers | lists | record | map", " | ") {
		cases = append(cases, functionCall(
			"=, <>, <, <=, >, >=, is distinct from, is not distinct from, in, greatest, least, nullif, coalesce, list_value", pool, pool))
	}
	return cases
}

func functionNumberCases() []functionCase {
	return []functionCase{
		functionCall("abs, sign, round, trunc, floor, ceil", functionNumbers+" | NULL"),
		functionCall("round, trunc", functionNumbers, "places | 0 | 1 | 3 | -1 | -2 | -18 | -39"),
		functionCall("ceiling, sqrt, exp, ln, log, log10, log2, isnan, isinf, isfinite", "double | float | integer | money"),
		functionCall("**, log", "double | small | money", "double | small | money"),
		functionCall("pow, power", "small", "small"),
		functionCall("pi"),
	}
}

func functionTextCases() []functionCase {
	const patterns = "regexp | 'b' | '(a)(b)?' | 'A.B' | '(' | NULL"
	return []functionCase{
		functionCall("length, len, char_length, character_length", "text | integers | NULL"),
		functionCall("strlen, lower, lcase, upper, ucase, trim, ltrim, rtrim, reverse, md5, sha256", "text | integer"),
		functionCall("md5, sha256", "blob"),
		functionCall("trim, ltrim, rtrim, contains, starts_with, prefix, ends_with, suffix, strpos, instr, position, "+
			"string_split, str_split, string_to_array, split", "text", "part"),
		functionCall("||, concat", "text | money | blob | integers", "part | date | blob | integers | NULL"),
		functionCall("concat_ws", "part", "part | small", "text"),
		functionCall("replace", "text", "part", "part"),
		functionCall("substring, substr, left, right, repeat", "text", "small"),
		functionCall("substring, left, right", "text", "integer | bigint"),
		functionCall("substring", "text", "small", "small"),
		functionCall("lpad, rpad", "text", "small", "part"),
		functionCall("split_part", "text", "part", "small"),
		functionCall("like, ilike", "text", "like | 'a%' | '%b%' | '%C' | 'abc' | '_b_' | NULL"),
		functionCall("like, ilike", "text", "like", `'\' | '' | '%' | 'ab'`),
		functionCall("regexp_matches, regexp_full_match, regexp_extract", "text", patterns),
		functionCall("regexp_matches, regexp_full_match, regexp_extract", "text", "'A.B' | '^b'", "'i' | 'is' | 'l' | 'm' | 'g' | 'x'"),
		functionCall("regexp_extract", "text", "regexp | '(a)(b)?'", "0 | 1 | 2 | 3 | 10"),
		functionCall("regexp_extract", "text", "'(a)(B)?'", "2 | '[p, q]'::texts | '[p, q, r]'::texts", "'i'"),
		functionCall("regexp_extract", "text", "'(a)(b)?'", "'[p]'::texts"),
		functionCall("regexp_replace", "text", patterns, `part | '<\0\\>' | '\1' | '\x'`),
		functionCall("regexp_replace", "text", "regexp", `'-' | '\0\0'`, "'g' | 'gi'"),
	}
}

func functionTimeCases() []functionCase {
	return []functionCase{
		functionCall("epoch, epoch_ms, epoch_us, millennium, century, decade, year, quarter, month, day, dayofmonth, week, weekofyear, "+
			"dayofweek, weekday, isodow, dayofyear, isoyear, yearweek, hour, minute, second, millisecond, microsecond, "+
			"dayname, monthname, last_day", functionTimes+" | fardate | fartime"),
		functionCall("epoch_ms, to_timestamp", "integer | bigint | double"),
		functionCall("make_timestamp, make_date", "small | year"), // DuckDB does not survive printing the extremes
		functionCall("make_date", "year", "month", "day"),
		functionCall("make_timestamp", "year", "2", "29", "hour", "0 | 59 | 60", "second"),
		functionCall("to_microseconds, to_milliseconds, to_seconds, to_minutes, to_hours, to_days, to_weeks, to_months, to_quarters, "+
			"to_years, to_decades, to_centuries, to_millennia", "integer | bigint | double"),
		functionCall("date_part, date_trunc", functionParts, functionTimes+" | fartime"),
		functionCall("datepart, datetrunc", "'year' | unit", "timestamp"),
		functionCall("date_diff", functionParts, "timestamp", "timestamp"),
		functionCall("date_diff", functionParts, "timestamptz", "timestamptz"),
		functionCall("date_diff", functionParts, "date", "date"),
		functionCall("date_diff", functionParts, "time", "time"),
		functionCall("datediff", "unit", "date", "timestamp"),
		functionCall("time_bucket", "width | '1 hour' | '0 days'::interval | '1 month 1 day'::interval | NULL", "date | timestamp | timestamptz"),
		functionCall("time_bucket", "'1 hour'::interval | '1 month'::interval", "fartime"),
		functionCall("time_bucket", "width", "date | timestamp | timestamptz",
			"'-90 minutes'::interval | '1 month'::interval | '2021-03-05'::date | '2021-03-05 01:02:03'::timestamp"),
		functionCall("time_bucket", "width", "timestamptz", "zone | 'America/New_York'"),
		functionCall("timezone", "zone | 'America/New_York' | 'Nowhere/Land' | 'PST' | 'UTC+2' | NULL", "date | timestamp | timestamptz"),
		functionCall("strftime", "date | timestamp | timestamptz | fardate", "'%a %A %w %u %d %-d %b %h %B %m %-m %y %-y %Y %G' | "+
			"'%H %-H %I %-I %p %M %-M %S %-S %f %g %z %Z' | '%j %-j %U %W %V %%c é' | '%c, %x, %X, %T' | '%e' | '%' | ''"),
		functionCall("strftime", "'%Y'", "timestamp"),
		functionCall("strptime, try_strptime", "written", "'%d/%b/%Y:%H:%M:%S %z' | '%Y-%m-%d' | '%Y%m%d' | '%c' | '%xT%X.%f' | '%xT%X.%g' | "+
			"'%xT%X.%n' | '%I:%M %p' | '%H:%M %p' | '%A, %B %-d %y' | '%a, %b %d %y' | '%Y %j' | '%Y %U %w' | '%Y %W %u' | '%G %V %u' | "+
			"'%Y %W' | '%G %V' | '%Y %V' | '%x %H:%M %Z' | '%S%%' | '%s' | '[%x, %c]'::texts | '[%x, \"%d/%b/%Y:%X %z\"]'::texts | part"),
	}
}
