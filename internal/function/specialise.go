package function

import (
	"strings"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// maxSpecialisations is how many kernels a frame keeps for a varying setting.
const maxSpecialisations = 1024

// specialised plans a call whose argument at index is a setting, such as a
// pattern or a zone, that is worth compiling. A constant is compiled once. If
// the setting varies, each value is compiled when first seen, and one that does
// not compile fails its row.
func specialised[S scalar](index int, compile func(setting S) (kernel, error)) planned {
	return func(b *Binding, args []Argument) error {
		setting, err := constantAs(args[index], b.Parameters[index])
		switch {
		case err != nil:
		case setting == nil:
			b.kernel = kernel{fallible: true, run: func(f *Frame) { runVarying(f, index, compile) }}
		case setting.IsNull(0):
			b.kernel = allNull()
		default:
			b.kernel, err = compile(valuesOf[S](setting)[0])
		}
		return err
	}
}

func runVarying[S scalar](f *Frame, index int, compile func(S) (kernel, error)) {
	for row := range f.needed {
		f.bytes = text.Append(f.bytes[:0], f.args[index], row)
		inner := f.cache[string(f.bytes)]
		if inner == nil {
			inner = f.compileSetting(string(f.bytes), func() (kernel, error) {
				setting := vector.New(f.args[index].Type)
				setting.AppendRange(f.args[index], row, row+1)
				setting.Own()
				return compile(valuesOf[S](setting)[0])
			})
		}
		for i, arg := range f.args {
			f.spare(i, arg.Type).AppendRange(arg, row, row+1)
		}
		result := inner.Run(1, nil, f.spares...)
		f.adopt(inner, func(int) int { return row })
		f.out.Set(row, result, 0)
		if f.out.Layout() == vector.Strings && !result.IsNull(0) {
			f.out.Strings[row] = f.out.Arena.Keep(result.Strings[0])
		}
	}
}

func (f *Frame) compileSetting(key string, compile func() (kernel, error)) *Frame {
	b := *f.binding
	var err error
	if b.kernel, err = compile(); err != nil {
		why := problemOf(err)
		b.kernel = kernel{run: func(f *Frame) { f.fail(0, why) }}
	}
	if f.cache == nil || len(f.cache) == maxSpecialisations {
		f.cache = map[string]*Frame{}
	}
	f.cache[key] = b.NewFrame()
	return f.cache[key]
}

func problemOf(err error) problem { return problem(strings.ReplaceAll(err.Error(), "\n  ", "; ")) }

// requireConstant returns an argument that decides the type or the meaning of
// a call, and so cannot vary.
func (b *Binding) requireConstant(args []Argument, index int, role string) (*vector.Vector, error) {
	value, err := constantAs(args[index], b.Parameters[index])
	if err == nil && (value == nil || value.IsNull(0)) {
		return nil, invalid("the %s of %s must be a constant, and not NULL", role, b.Name).
			WithHint("to choose among a few, put a call in each branch of a CASE")
	}
	return value, err
}

// constantAs returns an argument's value as a t, or nil if it varies.
func constantAs(arg Argument, t vector.Type) (*vector.Vector, error) {
	if arg.Constant == nil || arg.Type.Equal(t) {
		return arg.Constant, nil
	}
	cast, err := Cast(arg.Type, t, false)
	if err != nil {
		return nil, err
	}
	return cast.Fold(arg.Constant)
}

// Fold computes b over constants. A failure is an error, since it would set
// every row aside.
func (b *Binding) Fold(args ...*vector.Vector) (*vector.Vector, error) {
	f := b.NewFrame()
	value := f.Run(1, nil, args[:b.Operands()]...)
	if len(f.Failures) != 0 {
		return nil, invalid("%s", f.Failures[0].Reason).WithHint("this is a constant, so it would fail for every row")
	}
	return value, nil
}
