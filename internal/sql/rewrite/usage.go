package rewrite

import (
	"slices"

	"github.com/reprise/reprise/internal/expr"
	"github.com/reprise/reprise/vector"
)

// A usage is how much of a value is read. Nil is none of it. A row is treated
// as a STRUCT of its columns.
type usage struct {
	whole  bool
	fields map[int]*usage
}

func whole() *usage { return &usage{whole: true} }

// field returns how much of one field is read.
func (u *usage) field(index int) *usage {
	if u == nil || u.whole {
		return u
	}
	return u.fields[index]
}

// addField records a use of one field. It keeps no part of more.
func (u *usage) addField(index int, more *usage) {
	if more == nil {
		return
	}
	if u.fields == nil {
		u.fields = map[int]*usage{}
	}
	field := u.fields[index]
	if field == nil {
		field = &usage{}
		u.fields[index] = field
	}
	field.whole = field.whole || more.whole
	for i, inner := range more.fields {
		field.addField(i, inner)
	}
}

// addExpr records what e reads of a row, when that much of its result is read.
func (u *usage) addExpr(e *expr.Expr, result *usage) {
	if e == nil || result == nil {
		return
	}
	if index, ok := e.AsColumn(); ok {
		u.addField(index, result)
	} else if index, ok := e.AsField(); ok {
		u.addExpr(e.Args[0], &usage{fields: map[int]*usage{index: result}})
	} else {
		u.addWhole(e.Args...)
	}
}

// addWhole records what the expressions read, when all of each result is read.
func (u *usage) addWhole(exprs ...*expr.Expr) {
	for _, e := range exprs {
		u.addExpr(e, whole())
	}
}

// slice returns a copy of the usage of count fields from first.
func (u *usage) slice(first, count int) *usage {
	part := &usage{}
	for i := range count {
		part.addField(i, u.field(first+i))
	}
	return part
}

// indexes lists the fields in use, out of count.
func (u *usage) indexes(count int) []int {
	var used []int
	for i := range count {
		if u.field(i) != nil {
			used = append(used, i)
		}
	}
	return used
}

// narrow returns the fields with kind Null for whatever is unused.
func (u *usage) narrow(fields []vector.Field) []vector.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		if field := u.field(i); field == nil {
			fields[i].Type = vector.Of(vector.Null)
		} else if !field.whole {
			fields[i].Type = vector.StructOf(field.narrow(f.Type.Fields)...)
		}
	}
	return fields
}
