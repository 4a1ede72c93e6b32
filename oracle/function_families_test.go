package oracle_test

func functionIntegerCases() []functionCase {
	const words = "tinyint | smallint | integer | bigint"
	return []functionCase{
		functionCall("&, |, xor, <<, >>", words, "tinyint | bigint | 6 | 30 | 62"),
		functionCall("~, bit_count, hex, to_hex, bin, to_binary", words),
		functionCall("gcd, lcm", "integer | bigint", "small | bigint"),
		functionCall("greatest_common_divisor, least_common_multiple", "small", "6"),
		functionCall("factorial", "tinyint | 33 | 34"),
		functionCall("to_base", "bigint", "small | 36 | 37"),
		functionCall("to_base", "integer", "16", "places"),
		functionCall("sin, cos, tan, cot, asin, acos, atan, sinh, cosh, tanh, degrees, radians, cbrt, even", "double | float | angle | bigint"),
		functionCall("atan2", "double | angle", "double | angle"),
	}
}

func functionEncodingCases() []functionCase {
	return []functionCase{
		functionCall("sha1, hex", "text | blob"),
		functionCall("ascii, unicode, ord, bit_length, encode, regexp_escape, url_encode, url_decode, unhex, from_hex, from_base64", "text | encoded"),
		functionCall("base64, to_base64, decode, octet_length", "blob"),
		functionCall("chr", "integer | smallint | 55296 | 1114111"),
		functionCall("translate", "text", "part", "part"),
		functionCall("levenshtein, editdist3, hamming, mismatches", "text", "text"),
		functionCall("printf, format", "'a%%b{{}}' | NULL"),
		functionCall("printf", "'%d' | '%5d|%%' | '%-5i|' | '%05d' | '%+d' | '% d' | '%x' | '%08X' | '%o' | '%b' | '%,d' | '%.3d' | '%lld' | '%s' | '%d %d'",
			"tinyint | bigint | NULL"),
		functionCall("printf", "'%f' | '%.2f' | '%9.0f' | '%+010.3f' | '%e' | '%.1E' | '%g' | '%.3G' | '%,.2f' | '%d'", "double | float | money"),
		functionCall("printf", "'%s' | '%5s' | '%-5s|' | '%.2s' | '%d' | '%1$s%1$s'", "text | boolean | date | integers | hugeint"),
		functionCall("printf, format", "template", "small", "part"),
		functionCall("format", "'{}' | '{:7}|' | '{:<7}|' | '{:*^8}' | '{0}{0}' | '{1}' | '{'", "text | boolean | bigint | hugeint | double | money | timestamp"),
		functionCall("format", "'{:d}' | '{:05d}' | '{:+}' | '{:,}' | '{:x}' | '{:X}' | '{:b}' | '{:o}' | '{:.2f}'", "bigint"),
		functionCall("format", "'{:f}' | '{:.2f}' | '{:,.2f}' | '{:+010.1f}' | '{:e}' | '{:g}' | '{:>12.3e}' | '{:d}'", "double | money"),
		functionCall("regexp_extract_all, regexp_split_to_array", "text", "regexp | ','"),
		functionCall("regexp_extract_all", "text", "'(a)(b)?'", "small"),
		functionCall("regexp_extract_all", "text", "'(A)'", "1", "'i'"),
		functionCall("string_split_regex, str_split_regex", "text", "'B'", "'i'"),
	}
}

func functionListCases() []functionCase {
	const lists = "integers | repeats | texts | lists | doubles | amounts"
	return []functionCase{
		functionCall("list_slice", "text | repeats", "small | bigint", "small | bigint"),
		functionCall("array_slice", "lists", "2", "-1"),
		functionCall("list_position, list_append", "repeats | texts | lists", "small | part | integers | NULL"),
		functionCall("list_prepend", "small | money | NULL", "repeats"),
		functionCall("list_indexof, array_position, array_indexof, array_append", "integers", "1"),
		functionCall("array_prepend", "1", "integers"),
		functionCall("list_has_any, list_has_all, list_concat, map", "repeats | doubles | texts", "integers | repeats | texts"),
		functionCall("array_has_any, array_has_all, list_cat, array_concat, array_cat", "integers", "integers | NULL"),
		functionCall("list_reverse, list_sort, list_reverse_sort, list_distinct, flatten, list_count, list_min, list_max, list_sum, list_avg", lists),
		functionCall("array_reverse, array_sort, array_reverse_sort, array_distinct", "repeats"),
		functionCall("list_sort", "repeats", "'asc' | 'DESC' | 'up'"),
		functionCall("list_sort", "repeats", "'ASC' | 'DESC'", "'nulls first' | 'NULLS LAST'"),
		functionCall("array_to_string", lists, "', ' | ''"),
		functionCall("range, generate_series", "small"),
		functionCall("range, generate_series", "small", "small"),
		functionCall("range, generate_series", "small", "small", "small"),
		functionCall("cardinality, map_keys, map_values, map_entries", "map | numbered"),
		functionCall("map_contains, map_extract, map_extract_value, element_at", "map | numbered", "part | small | NULL"),
	}
}

func functionJSONCases() []functionCase {
	return []functionCase{
		functionCall("json, json_valid, json_type, json_array_length, json_keys", "json | text"),
		functionCall("json_extract, json_extract_string, json_value, json_exists, json_type, json_array_length, json_keys", "json", "path"),
		functionCall("json_extract, json_extract_string, json_value", "json", "small"),
		functionCall("->, ->>, json_extract_path, json_extract_path_text", "json", `'a' | 0 | '$.' | '$a' | '$[x]' | '$."a' | '$[*]'`),
		functionCall("to_json, json_array", functionAll+" | text | amounts | NULL"),
		functionCall("json_array, json_object"),
		functionCall("json_array, json_object", "part", "small | record"),
		functionCall("json_object", "'a'", "text", "'b'", "NULL"),
	}
}

func functionElapsedCases() []functionCase {
	return []functionCase{
		functionCall("date_sub", functionParts, "timestamp", "timestamp"),
		functionCall("date_sub", "'year' | 'month' | 'day' | 'hour'", "timestamptz", "timestamptz"),
		functionCall("date_sub", "'quarter' | 'month' | 'week' | 'us'", "date", "date"),
		functionCall("date_sub", "'month'", "'2020-02-29 05:00'::timestamptz | timestamptz", "'2020-01-31'::timestamptz"),
		functionCall("datesub", "'minute' | 'day'", "time", "time"),
		functionCall("age", "timestamp | date | fartime", "timestamp | date"),
		functionCall("age", "timestamptz", "timestamptz"),
		functionCall("days_in_month, epoch_ns", "date | timestamp | timestamptz"),
		functionCall("make_timestamp_ms, make_timestamptz", "small | year"),
		functionCall("make_time", "hour", "0 | 59 | 60", "second"),
		functionCall("make_timestamptz", "2021", "3", "14", "2 | hour", "30", "1.5", "zone"),
		functionCall("make_timestamptz", "2021", "11", "7", "1", "30", "1.5", "'America/New_York'"),
		functionCall("make_timestamptz", "2024", "2", "29", "23", "59", "1.5"),
	}
}
