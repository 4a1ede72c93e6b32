package function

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
	case "approx_quantile", "corr", "covar_pop", "covar_samp", "product", "histogram",
		"bit_and", "bit_or", "bit_xor", "geomean", "skewness", "kurtosis", "entropy", "mad":
		return invalid("the aggregate %s is not supported", name).WithHint("docs/functions.md lists the aggregates")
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
