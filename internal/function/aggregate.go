package function

import (
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/vector"
)

// An Aggregate is one entry of the table of aggregate functions.
type Aggregate struct {
	Names []string // the canonical name, then the aliases
	// Parameters names the arguments. Only the separator may be left out.
	Parameters string
	Result     string // its type, for the reference
	Summary    string
}

// Aggregates returns the table of aggregate functions.
func Aggregates() []Aggregate {
	entry := func(names, parameters, result, summary string) Aggregate {
		return Aggregate{strings.Split(names, ", "), parameters, result, summary}
	}
	const same = "the type of x"
	return []Aggregate{
		entry("count", "x", "BIGINT", "The number of values. `count(*)` counts rows."),
		entry("count_if, countif", "condition", "HUGEINT", "The number of rows for which the condition is true."),
		entry("sum", "x", "HUGEINT, DECIMAL or DOUBLE", "The exact sum, rounded once."),
		entry("avg, mean", "x", "DOUBLE", "The mean."),
		entry("min", "x", same, "The least value."),
		entry("max", "x", same, "The greatest value."),
		entry("bool_and", "condition", "BOOLEAN", "Whether every value is true."),
		entry("bool_or", "condition", "BOOLEAN", "Whether any value is true."),
		entry("first, arbitrary", "x", same, "The value in the first row, even if it is NULL."),
		entry("last", "x", same, "The value in the last row, even if it is NULL."),
		entry("any_value", "x", same, "The first value that is not NULL."),
		entry("arg_min, argmin, min_by", "x, rank", same, "x in the first row with the least rank, of those where neither is NULL."),
		entry("arg_max, argmax, max_by", "x, rank", same, "x in the first row with the greatest rank, of those where neither is NULL."),
		entry("list, array_agg", "x", "a LIST of x", "Every value, with NULLs."),
		entry("string_agg, group_concat, listagg", "x, separator", "VARCHAR", "The values as text, joined by a constant, which is a comma if left out."),
		entry("var_samp, variance", "x", "DOUBLE", "The sample variance, exact and rounded once. NULL for one value."),
		entry("var_pop", "x", "DOUBLE", "The population variance, exact and rounded once."),
		entry("stddev_samp, stddev", "x", "DOUBLE", "The root of the exact sample variance, rounded once."),
		entry("stddev_pop", "x", "DOUBLE", "The root of the exact population variance, rounded once."),
		entry("median", "x", "as the quantile", "`quantile_cont(x, 0.5)` for numbers and times, and `quantile_disc(x, 0.5)` for the rest."),
		entry("quantile_cont", "x, fraction", "DOUBLE for integers, TIMESTAMP for DATE, else "+same,
			"The value that far through the sorted values, interpolated. A list of fractions gives a list."),
		entry("quantile_disc, quantile", "x, fraction", same, "The least value that is at or above that fraction of the values. A list of fractions gives a list."),
		entry("mode", "x", same, "The most frequent value, and the least of those that tie."),
		entry("approx_count_distinct", "x", "BIGINT", "An estimate of `count(DISTINCT x)` in at most 1 KiB, with a typical error of 3%."),
	}
}

func aggregateNames() (names []string) {
	for _, a := range Aggregates() {
		names = append(names, a.Names...)
	}
	return names
}

// FindAggregate returns the aggregate function that has a name, if there is one.
func FindAggregate(name string) (Aggregate, bool) {
	a, found := aggregatesByName()[name]
	return a, found
}

var aggregatesByName = sync.OnceValue(func() map[string]Aggregate {
	byName := map[string]Aggregate{}
	for _, a := range Aggregates() {
		for _, name := range a.Names {
			byName[name] = a
		}
	}
	return byName
})

// IsAggregate reports whether name is an aggregate function that is supported.
func IsAggregate(name string) bool {
	_, found := FindAggregate(name)
	return found
}

// AggregateTypes returns the type to which an aggregate, under its canonical
// name, casts its first argument, and that of its result.
func AggregateTypes(name string, argument vector.Type) (input, result vector.Type, err error) {
	kind := argument.Kind
	number := kind.IsNumeric() || kind == vector.Null
	hint := "give it a number: cast text as in x::DOUBLE, and measure a time or an interval with epoch(x)"
	switch name {
	case "count", "approx_count_distinct":
		return argument, vector.Of(bigint), nil
	case "list":
		return argument, vector.ListOf(argument), nil
	case "string_agg":
		return vector.Of(varchar), vector.Of(varchar), nil
	case "count_if", "bool_and", "bool_or":
		if result = vector.Of(boolean); name == "count_if" {
			result = vector.Of(hugeint)
		}
		if hint = "give it a condition, such as x > 0"; kind == boolean || kind == vector.Null {
			return vector.Of(boolean), result, nil
		}
	case "sum":
		switch {
		case kind == float || kind == double:
			return argument, vector.Of(double), nil
		case kind == decimal:
			return argument, vector.DecimalOf(vector.MaxPrecision, int(argument.Scale)), nil
		case number || kind == boolean:
			return argument, vector.Of(hugeint), nil
		}
	case "avg":
		if number {
			return argument, vector.Of(double), nil
		}
	case "var_samp", "var_pop", "stddev_samp", "stddev_pop":
		if number {
			return vector.Of(double), vector.Of(double), nil
		}
	case "quantile_cont":
		switch {
		case kind.IsInteger() || kind == vector.Null:
			return vector.Of(double), vector.Of(double), nil
		case kind == date:
			return vector.Of(vector.Timestamp), vector.Of(vector.Timestamp), nil
		case number || slices.Contains([]vector.Kind{vector.Time, vector.Timestamp, vector.TimestampTZ}, kind):
			return argument, argument, nil
		}
		hint = "use quantile_disc, which does not interpolate, or measure an interval with epoch(x)"
	default:
		return argument, argument, nil
	}
	return input, result, invalid("%s does not take %s", name, argument).WithHint("%s", hint)
}
