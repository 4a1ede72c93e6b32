package expr

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/vector"
)

// Call applies a function, named in lower case, or an operator. It chooses the
// overload, adds casts and folds constants. Like the other constructors, it
// returns errors that have a hint and no span.
func Call(name string, args ...*Expr) (*Expr, error) {
	if name == "[]" || name == "struct_extract" {
		if field, ok := fieldName(args); ok {
			return Field(args[0], field)
		}
	}
	binding, err := function.Resolve(name, describe(args))
	if err != nil {
		return nil, err
	}
	e := &Expr{Type: binding.Result, form: callForm, binding: binding, json: binding.JSON, Args: make([]*Expr, len(args))}
	switch binding.Name {
	case "if":
		return Case(args[:1], args[1:2], args[2])
	case "and":
		e.form = andForm
	case "or":
		e.form = orForm
	case "coalesce":
		e.form = coalesceForm
	}
	for i, arg := range args {
		if e.Args[i], err = Cast(arg, binding.Parameters[i], false); err != nil {
			return nil, err
		}
	}
	return fold(e)
}

// fieldName recognises a STRUCT and the constant name of a field.
func fieldName(args []*Expr) (string, bool) {
	if len(args) != 2 || args[0].Type.Kind != vector.Struct {
		return "", false
	}
	name, ok := args[1].AsConstant()
	if !ok || name.Type.Kind != vector.Varchar || name.IsNull(0) {
		return "", false
	}
	return name.Strings[0], true
}

func describe(args []*Expr) []function.Argument {
	described := make([]function.Argument, len(args))
	for i, arg := range args {
		described[i] = function.Argument{Type: arg.Type, Constant: arg.value, Literal: arg.literal, JSON: arg.json}
	}
	return described
}

// fold computes e now if all its arguments are constants.
func fold(e *Expr) (*Expr, error) {
	values := make([]*vector.Vector, len(e.Args))
	for i, arg := range e.Args {
		if values[i] = arg.value; arg.value == nil {
			return e, nil
		}
	}
	if e.form == callForm || e.form == castForm || e.form == packForm {
		value, err := e.binding.Fold(values...)
		if err != nil {
			return nil, err
		}
		folded := constant(value)
		folded.json = e.json
		return folded, nil
	}
	// The other forms only choose among their arguments, and cannot fail.
	results, _ := NewEvaluator(e).Eval(&vector.Batch{Len: 1})
	return constant(results[0]), nil
}

// Cast converts e. With try, a value that does not convert is NULL.
func Cast(e *Expr, to vector.Type, try bool) (*Expr, error) {
	if e.Type.Equal(to) {
		if e.literal {
			return constant(e.value), nil
		}
		return e, nil
	}
	if e.json { // a JSON string converts without its quotes, and null is NULL
		plain, err := Call("json_extract_string", e, String("$"))
		if err != nil {
			return nil, err
		}
		return Cast(plain, to, try)
	}
	binding, err := function.Cast(e.Type, to, try)
	if err != nil {
		return nil, err
	}
	return fold(&Expr{Type: to, Args: []*Expr{e}, form: castForm, binding: binding})
}

func castAll(args []*Expr, to vector.Type) ([]*Expr, error) {
	cast := make([]*Expr, len(args))
	for i, arg := range args {
		var err error
		if cast[i], err = Cast(arg, to, false); err != nil {
			return nil, err
		}
	}
	return cast, nil
}

// Unify casts the arguments to the type in which = would compare them.
func Unify(args ...*Expr) ([]*Expr, error) {
	t, err := function.EqualityType(describe(args))
	if err != nil {
		return nil, err
	}
	return castAll(args, t)
}

// Case gives the first of thens whose when is true, else otherwise, which may
// be nil for NULL.
func Case(whens, thens []*Expr, otherwise *Expr) (*Expr, error) {
	results := append([]*Expr{cmp.Or(otherwise, Null())}, thens...)
	t, err := function.CommonType("CASE", describe(results))
	if err != nil {
		return nil, err
	}
	if results, err = castAll(results, t); err != nil {
		return nil, err
	}
	if whens, err = castAll(whens, vector.Of(vector.Boolean)); err != nil {
		return nil, err
	}
	e := &Expr{Type: t, form: caseForm}
	for i, when := range whens {
		e.Args = append(e.Args, when, results[i+1])
	}
	e.Args = append(e.Args, results[0])
	return fold(e)
}

// Field reads a field of a STRUCT, named in any letter case.
func Field(e *Expr, name string) (*Expr, error) {
	if e.Type.Kind != vector.Struct {
		return nil, diag.New(diag.Invalid, "%s has no field %s", e.Type, name).
			WithHint("only a STRUCT has fields; read a MAP as m['key'] and a LIST as l[1]")
	}
	index := function.FieldIndex(e.Type, name)
	if index < 0 {
		return nil, diag.New(diag.Invalid, "the STRUCT has no field %s", name).
			WithHint("its type is %s", e.Type).Suggest(name, vector.NamesOf(e.Type.Fields))
	}
	return fold(&Expr{Type: e.Type.Fields[index].Type, Args: []*Expr{e}, form: fieldForm, index: index})
}

// Pack makes a STRUCT.
func Pack(names []string, values []*Expr) (*Expr, error) {
	binding, err := function.Pack(names, describe(values))
	if err != nil {
		return nil, err
	}
	return fold(&Expr{Type: binding.Result, Args: slices.Clone(values), form: packForm, binding: binding})
}
