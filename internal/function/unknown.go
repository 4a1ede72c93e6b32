package function

import "strings"

// unknown explains why a name is not in the table.
func unknown(name string) error {
	switch name {
	case "random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid":
		return invalid("%s() is not supported: a replay must give the same result", name).
			WithHint("derive the value from the row instead, as in md5(id::VARCHAR)")
	case "now", "today", "current_timestamp", "current_date", "current_time", "localtimestamp", "localtime",
		"get_current_timestamp", "transaction_timestamp", "proctime":
		return invalid("%s() is not supported: a replay must give the same result", name).
			WithHint("use the row's event time, or window_end, instead")
	case "median", "mode", "quantile", "quantile_cont", "quantile_disc", "approx_quantile", "approx_count_distinct",
		"stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp", "corr", "covar_pop", "covar_samp",
		"first", "last", "any_value", "arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by", "product",
		"string_agg", "group_concat", "listagg", "list", "array_agg", "histogram", "bool_and", "bool_or", "count_if",
		"bit_and", "bit_or", "bit_xor", "geomean", "skewness", "kurtosis", "entropy", "mad":
		return invalid("the aggregate %s is not supported", name).
			WithHint("the aggregates are %s", strings.Join(aggregateNames(), ", "))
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
		WithHint("docs/functions.md lists the functions").Suggest(name, names)
}
