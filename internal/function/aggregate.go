package function

import (
	"slices"

	"github.com/reprise/reprise/vector"
)

func aggregateNames() []string { return []string{"count", "sum", "avg", "min", "max"} }

// IsAggregate reports whether name is an aggregate function that is supported.
func IsAggregate(name string) bool { return slices.Contains(aggregateNames(), name) }

// AggregateType returns the type of an aggregate over an argument.
func AggregateType(name string, argument vector.Type) (vector.Type, error) {
	switch kind := argument.Kind; {
	case !IsAggregate(name):
		return vector.Type{}, unknown(name)
	case name == "count":
		return vector.Of(bigint), nil
	case name == "min" || name == "max":
		return argument, nil
	case name == "avg" && (kind.IsNumeric() || kind == vector.Null), kind == float, kind == double:
		return vector.Of(double), nil
	case kind == decimal:
		return vector.DecimalOf(vector.MaxPrecision, int(argument.Scale)), nil
	case name == "sum" && (kind.IsInteger() || kind == boolean || kind == vector.Null):
		return vector.Of(hugeint), nil
	default:
		return vector.Type{}, invalid("%s does not take %s", name, argument).
			WithHint("give it a number: cast text as in x::DOUBLE, and measure a time or an interval with epoch(x)")
	}
}
