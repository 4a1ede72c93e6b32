package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/stdout"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

type sinkSpec struct {
	*plan.Sink
	place
	output   format.Output // of a file sink
	key      []int
	marks    publish.Marks
	setAside bool
	connect  func(surroundings) connector.Sink
}

const standardOutput = "standard output"

func configureSink(s *plan.Sink, o *options) (*sinkSpec, error) {
	name, err := o.connector("file", "stdout", "kafka", "postgres")
	if err != nil {
		return nil, err
	}
	spec := &sinkSpec{Sink: s, key: o.columns("key", s.Columns)}
	// These say how corrected history reaches a sink. A run publishes the same
	// rows whatever they are.
	o.choice("corrections", "swap", "restate", "forward")
	o.count("rate", 0)
	switch name {
	case "file":
		spec.configureFile(o)
	case "stdout":
		spec.configureStdout(o)
	case "kafka":
		spec.configureKafka(o)
	case "postgres":
		spec.configurePostgres(o)
	}
	if spec.remote {
		o.means("key", fmt.Sprint(spec.key))
		spec.setAside = o.choice("on_error", "stop", "set_aside") == "set_aside"
	}
	return spec, o.finish()
}

// markedColumns reads the marks option, and returns the columns that the sink gets.
func (s *sinkSpec) markedColumns(o *options) []vector.Field {
	marked := o.flag("marks", false)
	if o.means("marks", strconv.FormatBool(marked)); !marked {
		return s.Columns
	}
	for _, mark := range publish.MarkColumns() {
		if columnNamed(s.Columns, mark.Name) >= 0 {
			_ = o.invalid("marks", "adds a column "+mark.Name+", and the query already has one").WithHint("rename yours with AS")
		}
	}
	s.marks = publish.PlainMarks
	return slices.Concat(s.Columns, publish.MarkColumns())
}

func (s *sinkSpec) configureFile(o *options) {
	s.place = o.path()
	output, newOutput := o.output(s.markedColumns(o), formatOf(s.path.Expanded))
	s.output = output
	partRows := o.count("part_rows", file.DefaultPartRows)
	o.means("part_rows", strconv.FormatInt(partRows, 10))
	s.connect = func(with surroundings) connector.Sink {
		return file.NewSink(file.SinkConfig{
			Path: *s.path, Output: output, Columns: s.Columns, NewOutput: newOutput,
			PartRows: partRows, Files: with.Files, Workers: with.Workers,
		})
	}
}

func (s *sinkSpec) configureStdout(o *options) {
	s.place = place{shown: standardOutput, address: standardOutput}
	output, _ := o.output(s.markedColumns(o), "json")
	s.connect = func(with surroundings) connector.Sink {
		return &stdout.Sink{Writer: with.Stdout, Output: output, Files: with.Files, CursorPath: with.version.CursorPath(with.index)}
	}
}

// columns reads an option that lists columns of a sink.
func (o *options) columns(key string, columns []vector.Field) (indexes []int) {
	list, present := o.get(key)
	if !present {
		return nil
	}
	for name := range strings.SplitSeq(list, ",") {
		switch i := columnNamed(columns, strings.TrimSpace(name)); {
		case i < 0:
			_ = o.invalid(key, fmt.Sprintf("names a column that sink %s does not have", o.Name)).Suggest(strings.TrimSpace(name), plan.Names(columns))
		case !slices.Contains(indexes, i):
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func columnNamed(columns []vector.Field, name string) int {
	return slices.IndexFunc(columns, func(f vector.Field) bool { return strings.EqualFold(f.Name, name) })
}
