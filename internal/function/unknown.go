package function

import "strings"

// counterparts says what to write for functions of Flink's and DuckDB's that are absent.
var counterparts = map[string]string{
	"date_format":      "use strftime, as in strftime(t, '%Y-%m-%d %H:%M')",
	"to_char":          "use strftime, as in strftime(t, '%Y-%m-%d %H:%M')",
	"to_timestamp_ltz": "use to_timestamp(seconds), or epoch_ms(milliseconds)",
	"from_unixtime":    "use to_timestamp(seconds), and strftime for text",
	"unix_timestamp":   "use epoch(t), with t as text::TIMESTAMP or strptime(text, '%Y-%m-%d %H:%M:%S')",
	"to_date":          "use text::DATE, or strptime(text, '%d/%m/%Y')::DATE",
	"convert_tz":       "write t AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo'",
	"split_index":      "use string_split(s, ',')[i + 1], which counts from 1",
	"regexp":           "use regexp_matches(s, pattern)",
	"locate":           "use instr(s, part), which takes the text first",
	"json_query":       "use json_extract(j, '$.a')",
	"collect":          "use list(x)",
	"rand":             "use random()",
	"any":              "write x IN list, or x IN (query)",
}

// unknown explains why a name is not in the table.
func unknown(name string) error {
	if hint, known := counterparts[name]; known {
		return invalid("there is no function named %s", name).WithHint("%s", hint)
	}
	switch name {
	case "random", "uuid", "uuidv4", "gen_random_uuid":
		return invalid("%s() takes no arguments, and needs the identity of a row, which it does not have here", name).
			WithHint("select it in a view and use that column, or derive a value as in md5(id::VARCHAR)")
	case "uuidv7":
		return invalid("uuidv7() is not supported: it reads the clock, and a replay must give the same result").WithHint("use uuid()")
	case "now", "today", "current_timestamp", "current_date", "current_time", "localtimestamp", "localtime",
		"get_current_timestamp", "transaction_timestamp", "proctime":
		return invalid("%s() is not supported: a replay must give the same result", name).
			WithHint("use the row's event time, or window_end, instead")
	case "row_number", "rank", "dense_rank", "lag", "lead":
		return invalid("%s needs an OVER clause", name).WithHint("add OVER (PARTITION BY key ORDER BY time_column)")
	case "first_value", "last_value":
		return invalid("%s needs an OVER clause", name).
			WithHint("add OVER (PARTITION BY key ORDER BY time_column), or in a group write %s(x) FILTER (WHERE x IS NOT NULL)", strings.TrimSuffix(name, "_value"))
	case "hash":
		return invalid("hash() is not supported: its values depend on DuckDB's internals").
			WithHint("use md5(x::VARCHAR) or, for a number, ('0x' || left(md5(x::VARCHAR), 15))::BIGINT")
	case "row", "struct_insert":
		return invalid("%s() is not supported", name).WithHint("name every field, as in {'a': s.a, 'b': 1}")
	case "approx_quantile":
		return invalid("the aggregate %s is not supported", name).WithHint("use quantile_cont(x, 0.95), which is exact")
	case "corr", "covar_pop", "covar_samp", "product", "histogram",
		"bit_and", "bit_or", "bit_xor", "geomean", "skewness", "kurtosis", "entropy", "mad":
		return invalid("the aggregate %s is not supported", name).WithHint("docs/sql/functions.md lists the aggregates")
	}
	if IsAggregate(name) {
		return invalid("the aggregate %s cannot be used here", name).
			WithHint("use it in the SELECT list or HAVING clause of a query with GROUP BY")
	}
	names := aggregateNames()
	for _, family := range Families() {
		for _, f := range family.Functions {
			names = append(names, f.Names...)
		}
	}
	return invalid("there is no function named %s", name).
		WithHint("docs/sql/functions.md lists the functions").Suggest(name, names)
}
