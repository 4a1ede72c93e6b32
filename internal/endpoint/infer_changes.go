package endpoint

import (
	"context"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/avro"
	"github.com/reprise/reprise/internal/infer"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// A keying is what the options of an inference say about a PRIMARY KEY.
type keying struct {
	names []string
	// events says that they name a format of change events, and plain that they name another.
	events, plain bool
}

// takeKeying takes that out of the options, which then read change events as plain records.
func (in inference) takeKeying() (k keying, err error) {
	if list, present := in.Get("primary_key"); present {
		for name := range strings.SplitSeq(list, ",") {
			k.names = append(k.names, strings.TrimSpace(name))
		}
		in.Options = slices.DeleteFunc(in.Options, func(option infer.Option) bool { return option.Key == "primary_key" })
	}
	o := in.options()
	if name := o.changeFormat(); name != "" {
		k.events = true
		in.Set("format", strings.TrimPrefix(name, "debezium-"))
	} else {
		_, k.plain = in.Get("format")
	}
	return k, o.err
}

// addKey gives the table its PRIMARY KEY. That of a topic's change events is the key of its records.
func (in inference) addKey(ctx context.Context, k keying) error {
	switch isEvents := in.IsEvents(); {
	case k.events && !isEvents:
		return diag.New(diag.Failed, "it has no change event with a row").WithHint("check the option format, or declare the columns in a CREATE SOURCE")
	case k.names != nil:
		return in.SetKey(k.names)
	case !isEvents || k.plain:
		return nil
	}
	names := in.KeyNames()
	if _, framed := registry.ID(in.RecordKey); framed && in.options().registry() != nil {
		_, columns, err := registry.New(*in.options().registry()).Columns(ctx, []format.Codec{avro.Codec{}}, in.RecordKey)
		if err != nil {
			return err
		}
		names = vector.NamesOf(columns)
	}
	if k.events && len(names) == 0 {
		return diag.New(diag.Failed, "its events do not say what the table's key is").WithHint("name it, as in primary_key = 'id'")
	}
	return in.SetKey(names)
}

// declared returns the source that the table stands for.
func (in inference) declared(d plan.Declaration) *plan.Source {
	s := &plan.Source{Declaration: d, Stored: in.Columns, Key: in.Key}
	if s.Key != nil {
		s.Metadata = []plan.Metadata{plan.Deleted()}
	}
	return s
}
