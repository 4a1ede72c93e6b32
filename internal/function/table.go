// Package function holds the SQL functions, operators and casts: their
// signatures, the choice among overloads, and the kernels that compute them.
// Types and values are DuckDB's, with its time zone set to UTC.
package function

import (
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/vector"
)

// A Family is a group of related functions.
type Family struct {
	Title     string
	Functions []Function
}

// A Function is one entry of the table.
type Function struct {
	Names     []string // the canonical name, then the aliases
	Summary   string
	overloads []overload
}

// Families returns the whole table, which is built on first use and must not
// be changed.
func Families() []Family { return families() }

var families = sync.OnceValue(func() []Family {
	return []Family{
		{"Arithmetic", arithmeticFunctions()},
		{"Comparison", comparisonFunctions()},
		{"Logic and NULLs", logicFunctions()},
		{"Numbers", slices.Concat(roundingFunctions(), mathFunctions(), trigonometricFunctions())},
		{"Bits and integers", bitFunctions()},
		{"Text", slices.Concat(stringFunctions(), substringFunctions(), characterFunctions(), printFunctions())},
		{"Digests and encodings", encodingFunctions()},
		{"Patterns", slices.Concat(likeFunctions(), regexpFunctions(), regexpListFunctions())},
		{"Lists, structs and maps", slices.Concat(nestedFunctions(), listFunctions(), listSummaryFunctions(), mapFunctions())},
		{"JSON", jsonFunctions()},
		{"Making times", slices.Concat(epochFunctions(), strptimeFunctions(), intervalFunctions())},
		{"Reading times", slices.Concat(partFunctions(), strftimeFunctions())},
		{"Rounding and moving times", slices.Concat(bucketFunctions(), truncationFunctions(), elapsedFunctions(), zoneFunctions())},
	}
})

// define returns a table entry. Commas separate the names.
func define(names, summary string, overloads ...overload) Function {
	return Function{strings.Split(names, ", "), summary, overloads}
}

// Signatures returns one line for each overload.
func (f Function) Signatures() []string {
	lines := make([]string, len(f.overloads))
	for i, o := range f.overloads {
		var parameters []string
		for _, kind := range o.parameters {
			parameters = append(parameters, kindName(kind))
		}
		if o.variadic {
			parameters = append(parameters, "...")
		}
		lines[i] = Spell(f.Names[0], parameters) + " -> " + kindName(o.result)
	}
	return lines
}

// Short names for the kinds in signatures.
const (
	anyKind     vector.Kind = 255 // stands for every type
	boolean                 = vector.Boolean
	integer                 = vector.Integer
	bigint                  = vector.BigInt
	hugeint                 = vector.HugeInt
	float                   = vector.Float
	double                  = vector.Double
	decimal                 = vector.Decimal
	varchar                 = vector.Varchar
	blob                    = vector.Blob
	date                    = vector.Date
	timeOfDay               = vector.Time
	timestamp               = vector.Timestamp
	timestampTZ             = vector.TimestampTZ
	interval                = vector.Interval
	list                    = vector.List
)

func kindName(kind vector.Kind) string {
	switch kind {
	case anyKind:
		return "ANY"
	case timestampTZ:
		return "TIMESTAMPTZ"
	default:
		return kind.String()
	}
}

// An overload is one signature of a function, and how to compute it.
type overload struct {
	parameters []vector.Kind
	variadic   bool // the last parameter can be repeated
	result     vector.Kind
	planner    planner
}

// A planner completes a binding whose types were filled in from the signature.
// A kernel is the planner that has nothing to decide.
type planner interface {
	plan(b *Binding, args []Argument) error
}

// planned is a planner that looks at the types or the constants of a call.
type planned func(b *Binding, args []Argument) error

func (p planned) plan(b *Binding, args []Argument) error { return p(b, args) }

func takes(parameters ...vector.Kind) overload { return overload{parameters: parameters} }

func (o overload) andMore() overload {
	o.variadic = true
	return o
}

func (o overload) gives(result vector.Kind, p planner) overload {
	o.result, o.planner = result, p
	return o
}

// Spell writes a call as SQL, with operators in their usual places.
func Spell(name string, args []string) string {
	switch name {
	case "+", "-", "*", "/", "//", "%", "**", "||", "=", "<>", "<", "<=", ">", ">=", "&", "|", "~", "<<", ">>", "->", "->>",
		"and", "or", "not", "is distinct from", "is not distinct from", "like", "ilike":
		operator := strings.ToUpper(name)
		if len(args) == 1 {
			return operator + " " + args[0]
		}
		if len(args) == 3 && strings.HasSuffix(name, "like") {
			return args[0] + " " + operator + " " + args[1] + " ESCAPE " + args[2]
		}
		return strings.Join(args, " "+operator+" ")
	case "is null", "is not null":
		return strings.Join(args, ", ") + " " + strings.ToUpper(name)
	}
	switch {
	case name == "in" && len(args) > 1:
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	case name == "[]" && len(args) == 2:
		return args[0] + "[" + args[1] + "]"
	default:
		return name + "(" + strings.Join(args, ", ") + ")"
	}
}
