package endpoint

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format/avro"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/format/parquet"
	"github.com/reprise/reprise/internal/infer"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// inferWholeBytes is the most input that is read whole, where the answer must be quick.
const inferWholeBytes = 4 << 20

// An InferRequest names input whose schema is not declared.
type InferRequest struct {
	// Source is a file, a folder or a glob, from the working folder, or kafka://host:port/topic.
	Source string
	// Options is what is known of the WITH list, as it would be written.
	Options map[string]string
	// Whole asks for all the input to be read, and not a sample.
	Whole bool
	money bool // see [infer.Table]
}

// Infer works out how to declare a source. If that rests on a sample, its options
// make a bad row of whatever the columns would round or leave out.
func Infer(ctx context.Context, lookupEnv func(string) (string, bool), request InferRequest) (*infer.Table, error) {
	wholeBytes := int64(inferWholeBytes)
	if request.Whole {
		wholeBytes = math.MaxInt64
	}
	table, err := inferTable(ctx, lookupEnv, request, wholeBytes)
	if err == nil && table.Sampled {
		Doubt(table)
	}
	return table, err
}

// Doubt marks a table as one that later input may not fit.
func Doubt(table *infer.Table) {
	if table.Sampled = true; isText(table) {
		table.Default("exact", "true")
		table.Default("undeclared", "refuse")
	}
}

// isText reports whether the table's types were worked out from values, for want of a stored schema.
func isText(table *infer.Table) bool {
	name, _ := table.Get("format")
	return name == "csv" || name == "json"
}

// An inference fills in one table.
type inference struct {
	*infer.Table
	lookupEnv func(string) (string, bool)
}

func inferTable(ctx context.Context, lookupEnv func(string) (string, bool), request InferRequest, wholeBytes int64) (_ *infer.Table, err error) {
	table := &infer.Table{Money: request.money}
	address, isTopic := strings.CutPrefix(request.Source, topicScheme)
	if !isTopic {
		table.Options = []infer.Option{{Key: "connector", Value: "file"}, {Key: "path", Value: request.Source}}
	} else if table.Options, err = topicOptions(address); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(request.Options)) {
		table.Set(strings.ToLower(key), request.Options[key])
	}
	in := inference{table, lookupEnv}
	key, err := in.takeKeying()
	if err != nil {
		return nil, err
	}
	if isTopic {
		err = in.fromTopic(ctx, request.Whole)
	} else {
		err = in.fromFiles(ctx, wholeBytes)
	}
	if err != nil {
		return nil, err
	}
	if len(table.Columns) == 0 {
		return nil, infer.Named(request.Source, diag.New(diag.Failed, "it has no rows yet").WithHint("try again when it has, or declare them in a CREATE SOURCE"))
	}
	if name, _ := table.Get("format"); name == "protobuf" && hasDecimal(vector.StructOf(table.Columns...)) {
		table.Default("exact", "true") // each value has a scale of its own
	}
	if err := in.addKey(ctx, key); err != nil {
		return nil, infer.Named(request.Source, err)
	}
	return table, nil
}

func hasDecimal(t vector.Type) bool {
	return t.Kind == vector.Decimal || slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return hasDecimal(f.Type) })
}

// options reads the table's options as they now stand.
func (in inference) options() *options {
	o := &options{Declaration: plan.Declaration{Name: "input"}, kind: "source", scope: &Scope{LookupEnv: in.lookupEnv, Secrets: new(secret.List)}}
	for _, option := range in.Options {
		o.Options = append(o.Options, plan.Option{Key: option.Key, Value: option.Value})
	}
	return o
}

func (in inference) fromFiles(ctx context.Context, wholeBytes int64) error {
	o := in.options()
	place, from := o.path(), o.encoding()
	if err := cmp.Or(o.err, o.missing); err != nil {
		return err
	}
	files, err := place.Path.Files(ctx)
	if err != nil {
		return err
	}
	if len(files) == 0 && place.InS3() {
		return diag.New(diag.Failed, "there is no object at %s", place.Shown)
	} else if len(files) == 0 {
		return diag.New(diag.Failed, "there is no file at %s", place.Shown).WithHint("a relative path starts at the working folder")
	}
	if files = slices.DeleteFunc(files, func(f file.File) bool { return f.Size == 0 }); len(files) == 0 {
		return nil
	}
	name := in.formatOfSchema()
	if _, given := in.Get("format"); !given && name == "" {
		if name, err = commonFormat(files, from); err != nil {
			return infer.Named(place.Shown, err)
		}
	}
	if name = o.formatting(cmp.Or(name, "json")).name; o.err != nil {
		return o.err
	}
	switch in.Default("format", name); name {
	case "json":
		return in.FromText(ctx, infer.JSON(), files, from, wholeBytes)
	case "csv":
		_, headerKnown := in.Get("header")
		settings := o.csvReading()
		_, err := csv.NewInput(infer.NoColumns(), settings)
		if o.placeError(err); o.err != nil {
			return o.err
		}
		return in.FromText(ctx, infer.CSV(settings, headerKnown), files, from, wholeBytes)
	case "parquet":
		return in.FromContainers(ctx, files, parquet.Columns)
	case "avro":
		return in.FromContainers(ctx, files, avro.Columns)
	default:
		return in.fromSchemaFile(name)
	}
}

// formatOfSchema returns the format whose schema file the options name, or "".
func (in inference) formatOfSchema() string {
	if _, present := in.Get("proto"); present {
		return "protobuf"
	} else if _, present := in.Get("schema"); present {
		return "avro"
	}
	return ""
}

// fromSchemaFile takes the columns from the schema that the options name.
func (in inference) fromSchemaFile(name string) error {
	o := in.options()
	for _, choice := range codecs() {
		if choice.name != name {
			continue
		}
		codec := choice.configure(o, nil, false)
		if err := cmp.Or(o.err, o.missing); err != nil {
			return err
		}
		messages, err := codec.Input(nil, nil)
		if err != nil {
			return err
		}
		return in.AddSchema(messages.Offered(nil))
	}
	return o.invalid("format", "has no schema to take columns from")
}

// commonFormat returns the one format that files show, by their names or else by
// their contents, or "" if they are blank.
func commonFormat(files []file.File, from encoding.Encoding) (common string, err error) {
	const mostOpened = 20
	var first file.File
	opened := 0
	for _, f := range files {
		name := FormatOf(f.Name)
		if name == "" && opened < mostOpened {
			opened++
			if name, err = infer.FormatOf(f, from); err != nil {
				return "", err
			}
		}
		if common == "" {
			common, first = name, f
		} else if name != "" && name != common {
			return "", diag.New(diag.Failed, "%s and %s are not in the same format", first.Name, f.Name).
				WithHint("choose files of one format, with a glob such as '*%s'", path.Ext(f.Name))
		}
	}
	return common, nil
}
