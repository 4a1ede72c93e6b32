package function

import "github.com/reprise/reprise/vector"

// Pack binds the making of a STRUCT from one argument for each name.
func Pack(names []string, args []Argument) (*Binding, error) {
	if len(names) == 0 {
		return nil, invalid("a STRUCT needs a field").WithHint("write it as {'name': value}")
	}
	b := &Binding{Name: "struct_pack", Result: vector.StructOf()}
	for i, name := range names {
		if FieldIndex(b.Result, name) >= 0 {
			return nil, invalid("the STRUCT has two fields named %s", name).WithHint("rename one; letter case does not tell them apart")
		}
		b.Parameters = append(b.Parameters, args[i].Type)
		b.Result.Fields = append(b.Result.Fields, vector.Field{Name: name, Type: args[i].Type})
	}
	b.kernel = kernel{seesNulls: true, dense: true, run: func(f *Frame) {
		for i, arg := range f.args {
			setField(f.out, i, arg)
		}
	}}
	return b, nil
}
