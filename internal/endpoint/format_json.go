package endpoint

import (
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/vector"
)

func readJSON(o *options, columns []vector.Field) reading {
	return reading{input: json.NewStrictInput(columns, o.strictness()), hasKeys: true, optional: o.optionalKeys()}
}

func writeJSON(*options) func([]vector.Field) (format.Output, error) {
	return func(columns []vector.Field) (format.Output, error) { return json.NewOutput(columns), nil }
}

func (o *options) exact() bool {
	exact := o.flag("exact", false)
	if exact {
		o.means("exact", "true")
	}
	return exact
}

// strictness reads the options that JSON and CSV share.
func (o *options) strictness() format.Strictness {
	strictness := format.Strictness{Exact: o.exact(), Closed: o.choice("undeclared", "ignore", "refuse") == "refuse"}
	if strictness.Closed {
		o.means("undeclared", "refuse")
	}
	return strictness
}
