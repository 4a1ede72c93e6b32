package oracle_test

import (
	"strings"

	"github.com/reprise/reprise/vector"
)

// A functionPool is the edge values of a type, as text. NULL is added to each.
type functionPool struct {
	kind   vector.Type
	values []string
}

func functionPools() map[string]functionPool {
	typed := func(t vector.Type, values string) functionPool { return functionPool{t, strings.Split(values, "¦")} }
	of := func(kind vector.Kind, values string) functionPool { return typed(vector.Of(kind), values) }
	integer, varchar := vector.Of(vector.Integer), vector.Of(vector.Varchar)
	field := func(name string, t vector.Type) vector.Field { return vector.Field{Name: name, Type: t} }
	const instants = "1970-01-01¦1969-12-31 23:59:59.9995¦1900-03-01 12:00:00¦2000-01-02 23:59:59.999999¦2020-02-29 00:30:00.0015¦" +
		"2021-01-03 13:04:05.678¦2021-03-14 02:30:00¦2021-03-14 07:00:00¦2021-11-07 01:30:00¦2021-11-07 05:30:00¦2021-10-31 02:00:00¦" +
		"2024-12-31 06:00:00¦2100-07-31 18:00:00"
	return map[string]functionPool{
		"boolean":  of(vector.Boolean, "false¦true"),
		"tinyint":  of(vector.TinyInt, "0¦1¦-1¦15¦127¦-128"),
		"smallint": of(vector.SmallInt, "0¦-1¦250¦32767¦-32768"),
		"integer":  of(vector.Integer, "0¦1¦-1¦7¦-155¦2147483647¦-2147483648"),
		"bigint":   of(vector.BigInt, "0¦-1¦3¦1700000000123¦9007199254740993¦9223372036854775807¦-9223372036854775808"),
		"hugeint": of(vector.HugeInt, "0¦-1¦10¦-18446744073709551617¦99999999999999999999¦170141183460469231731687303715884105727¦"+
			"-170141183460469231731687303715884105728"),
		"float":    of(vector.Float, "0¦-1.5¦0.1¦2.5¦16777216¦3e38¦inf¦nan"),
		"double":   of(vector.Double, "0¦-0.0¦1¦-2.5¦0.285¦3.5¦1000¦127.5¦1e-310¦1700000000.1234565¦9.3e18¦1e308¦-inf¦nan"),
		"fraction": typed(vector.DecimalOf(4, 4), "0¦0.5¦-0.0051¦0.9999"),
		"money":    typed(vector.DecimalOf(12, 2), "0¦2.5¦-2.5¦-0.01¦127.5¦1234567.89¦9999999999.99"),
		"narrow":   typed(vector.DecimalOf(18, 0), "0¦-1¦55¦-999999999999999999"),
		"wide":     typed(vector.DecimalOf(38, 10), "0¦-1.5¦0.0000000001¦12345678901234567890.0123456789¦9999999999999999999999999999.9999999999"),
		"small":    of(vector.Integer, "0¦1¦2¦3¦7¦-1¦-2¦-7"),
		"places":   of(vector.Integer, "0¦1¦3¦-1¦-2¦-19¦-40¦400¦-400"),
		"year":     of(vector.BigInt, "1900¦2024¦-43¦300000"),
		"month":    of(vector.BigInt, "0¦2¦12¦13"),
		"day":      of(vector.BigInt, "0¦1¦29¦31"),
		"hour":     of(vector.BigInt, "0¦23¦24¦-1"),
		"second":   of(vector.Double, "0¦59.9999996¦1.2345675¦60¦61¦-1"),

		"text":    of(vector.Varchar, "¦a¦abc¦ABC¦a,b,,c¦  a b\u00a0¦héllo wörld¦ßİǅ¦e\u0301👨\u200d👩x¦a\nb¦50%_a\\¦aaa"),
		"part":    of(vector.Varchar, "¦a¦,¦aa¦bc¦ö¦é "),
		"like":    of(vector.Varchar, "¦%¦_¦abc¦a%¦%c¦%b%¦a%c¦a%a%a¦%a_¦h_llo%¦%É%¦___¦%%_%%¦%\\%\\_%¦a%aa%"),
		"regexp":  of(vector.Varchar, "¦b¦^a¦c$¦(a)(b)?¦a.b¦[é-ö]+¦\\w+¦a*¦a|abc¦(¦(?i)B"),
		"textual": of(vector.Varchar, "¦1¦ -2.5 ¦1e2¦300¦true¦2020-02-29¦2020-01-01 01:02:03+02¦12:30:00¦1 day¦[1, x]¦{'a': 1}¦{a=1}¦é"),
		"zone":    of(vector.Varchar, "UTC¦America/New_York¦europe/berlin¦Australia/Lord_Howe¦Asia/Kathmandu¦EST"),
		"unit":    of(vector.Varchar, "hour¦Month¦week¦epoch"),
		"blob":    of(vector.Blob, "¦a¦\\x00\\xFF"),
		"written": of(vector.Varchar, "¦17/May/2015:10:05:03 +0000¦17/may/2015:10:05:03   -0730¦31/Apr/2015:10:05:03 +0000¦"+
			"17/May/2015:10:05:03 +00:30:15¦17/May/2015:10:05:03 +01:¦17/May/2015:10:05:03 +013¦17/May/2015:24:05:03 +00¦17/May/2015:10:05:03¦"+
			"17/May/2015:10:05:03 Z¦2020-02-29¦ 2020-2-9 ¦2021-02-29¦20200229¦2020-02-29x¦0000-01-01¦2020-02-29 01:02:03¦2020-02-29 1:2:60¦"+
			"2020-02-29T01:02:03.5¦2020-02-29T01:02:03.123456¦2020-02-29T01:02:03.1234567¦12:00 am¦12:30 PM¦1:05 pm¦13:00 PM¦0:10 am¦"+
			"Monday, January 5 68¦friday, MAY 31 69¦Mon, Jan 5 68¦2020 366¦2021 366¦2021 00 5¦2024 01 0¦2020 53 7¦2023 10 1¦2018 01¦"+
			"2021-11-07 01:30 America/New_York¦2021-07-01 12:00 UTC¦50%"),

		"date":        of(vector.Date, "1970-01-01¦1969-12-28¦1900-02-28¦2000-01-01¦2020-01-31¦2020-02-29¦2021-01-03¦2024-12-30¦9999-12-31"),
		"time":        of(vector.Time, "00:00:00¦12:34:56.789012¦23:59:59.999999"),
		"timestamp":   of(vector.Timestamp, instants),
		"timestamptz": of(vector.TimestampTZ, instants),
		"fardate":     of(vector.Date, "0044-03-15 (BC)¦0001-01-01 (BC)¦0001-01-01¦5881580-07-10"),
		"fartime":     of(vector.Timestamp, "0044-03-15 (BC) 12:00:00¦0001-01-01¦290309-12-22 (BC) 00:00:00¦294247-01-10 04:00:54.775806"),
		"interval": of(vector.Interval, "0 seconds¦1 microsecond¦90 minutes¦24 hours¦1 day¦-10 days -01:02:03.456789¦1 month¦-13 months¦"+
			"25 years 5 months 40 days 30 hours¦1 month -30 hours¦-1 month 30 hours¦1 month -1 day 30 hours"),
		"long":  of(vector.Interval, "2147483647 months¦-2147483647 days¦2000000000 hours"),
		"width": of(vector.Interval, "7 microseconds¦5 minutes¦1 hour¦7 hours¦1 day¦3 days¦1 week¦1 month¦7 months¦1 year"),

		"angle": of(vector.Double, "1e-9¦-0.001¦0.5¦0.7853981633974483¦-0.99999999¦-1¦1.5707963267948966¦3.141592653589793¦-4¦6¦19¦27¦355¦710¦"+
			"1099511627775¦1e22¦5.319372648326541e255"),
		"encoded":  of(vector.Varchar, "YQ==¦YQ¦w6k=¦00fF¦%41%c3%A9¦%ff¦a+b%2%zz%4¦~*-_./?\t"),
		"template": of(vector.Varchar, "¦%d%s¦%2$s¦{}{}¦{1}¦%d%s%s¦{}{}{}"),
		"json": of(vector.Varchar, `null¦true¦-0¦1.50¦18446744073709551615¦-9223372036854775809¦ "a\u00e9\n\/\ud83d\ude00" ¦"\ud800"¦"\\ud800"¦[]¦{}¦[1,¦{"a":1}x¦`+
			`[1, [2, {"a": null}], "]\"", 1e2, 1E400, -0.0, 1e21]¦{"a": {"b": [true, "x"], "": 1}, "a": 2, "a.b": null, "\u00e9": "", "0": 0.1, "q\"/~": []}`),
		"path": of(vector.Varchar, `¦$¦a¦a.b¦é¦0¦$.a¦$.a.b¦$.a.b[1]¦$."a.b"¦$."q\"/~"¦$.é¦$[0]¦$[1][1].a¦$[-1]¦$[#-2]¦$[#]¦$[-0]¦$[9]¦$[-9]¦`+
			`/a/b/0¦/a/¦/1/1¦/01¦/0¦/q"~1~0`),

		"repeats":  typed(vector.ListOf(integer), "[]¦[NULL]¦[3, 1, NULL, 3, 2, NULL]¦[2, 1]¦[2147483647, 2147483647, -7]"),
		"doubles":  typed(vector.ListOf(vector.Of(vector.Double)), "[0.1, 0.2, NULL]¦[nan, 1, -inf]¦[2, 1]"),
		"amounts":  typed(vector.ListOf(vector.DecimalOf(12, 2)), "[]¦[0.1, -2.5, NULL, 0.1]¦[9999999999.99, 1]"),
		"integers": typed(vector.ListOf(integer), "[]¦[1]¦[1, NULL, 300]¦[1, 2]¦[NULL]"),
		"texts":    typed(vector.ListOf(varchar), "[]¦[a, '']¦[1, 2]¦[NULL, x, 3]"),
		"lists":    typed(vector.ListOf(vector.ListOf(integer)), "[]¦[[1], NULL, []]¦[[1, 2]]"),
		"record":   typed(vector.StructOf(field("a", integer), field("b", varchar)), "{'a': 1, 'b': x}¦{'a': NULL, 'b': 2}¦{'a': 1, 'b': NULL}"),
		"other":    typed(vector.StructOf(field("b", integer), field("c", vector.ListOf(integer))), "{'b': 1, 'c': [1]}¦{'b': NULL, 'c': NULL}"),
		"map":      typed(vector.MapOf(varchar, integer), "{}¦{a=1, bc=NULL}¦{1=2}"),
		"numbered": typed(vector.MapOf(integer, varchar), "{}¦{1=a, 7=b}"),
	}
}
