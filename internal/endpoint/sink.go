package endpoint

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/effect"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/stdout"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A Sink is a declared sink or effect, with its options read.
type Sink struct {
	*plan.Sink
	Place
	Key         []int
	Marks       publish.Marks
	Changelog   *publish.Changelog // nil if its rows cannot be updated
	Delivery    *Delivery          // nil unless it is an effect
	Destination correct.Destination
	// Form is equal for two that write the same bytes to the same place.
	Form string

	writing  file.Writing // of a file sink
	setAside bool
	values   valueFormat // of a Kafka sink
	connect  func(SinkSurroundings) connector.Sink
}

// SinkSurroundings is what a sink is opened with.
type SinkSurroundings struct {
	Workers int
	Files   disk.FS
	Stdout  io.Writer
	// Version began its outlet, and Index is its place there. Beside says that it took over from another.
	Version *store.Version
	Index   int
	Beside  bool
	Ledger  *effect.Ledger
	Schemas *registry.Pins
}

// How many rows a sink is given at a time: one block for each worker to encode,
// or enough to outweigh the cost of a transaction.
const (
	localWriteRows  = 4 << 10
	remoteWriteRows = 128 << 10
)

const standardOutput = "standard output"

func configureSink(s *plan.Sink, o *options) (*Sink, error) {
	if s.Effect {
		return configureEffect(s, o)
	}
	name, err := o.connector("file", "stdout", "kafka", "postgres")
	if err != nil {
		return nil, err
	}
	spec := &Sink{Sink: s, Key: o.columns("key", s.Columns)}
	spec.Destination = correct.Destination{Policy: correct.Policy(o.choice("corrections", "swap", "restate", "forward")), Rate: o.count("rate", 0)}
	spec.configureChangelog(o, name == "file" || name == "stdout")
	switch name {
	case "file":
		spec.configureFile(o)
	case "stdout":
		spec.configureStdout(o)
	case "kafka":
		spec.configureKafka(o)
	case "postgres":
		spec.configurePostgres(o)
	default:
		spec.configureCustom(o, name)
	}
	if spec.Remote {
		o.means("key", fmt.Sprint(spec.Key))
	}
	if spec.Remote || spec.writing.CanRefuse() {
		spec.setAside = o.choice("on_error", "stop", "set_aside") == "set_aside"
	}
	spec.describe(name, o.meaning)
	return spec, o.finish()
}

// Target returns the sink as a publisher takes it.
func (s *Sink) Target(with SinkSurroundings) *publish.Target {
	writeRows := localWriteRows * with.Workers
	if s.Remote && s.Custom == "" { // rows as Go values take much more room
		writeRows = remoteWriteRows
	}
	return &publish.Target{
		Sink: s.connect(with), Form: s.Form, Columns: s.Columns, Marks: s.Marks, Changelog: s.Changelog,
		WriteRows: writeRows, SetAside: s.setAside, Transactional: s.OnServer() || s.Effect,
	}
}

// IsStdout reports whether it writes to standard output.
func (s *Sink) IsStdout() bool { return s.Address == standardOutput }

// Registers reports whether its schemas go to a registry.
func (s *Sink) Registers() bool { return s.values.registry != nil }

// Feeds reports whether a source would read what it writes.
func (s *Sink) Feeds(source *Source) bool {
	return s.Remote && s.Address == source.Address || s.Path != nil && source.Path != nil && s.Path.Feeds(*source.Path, s.writing)
}

// describe completes what corrections need to know of a sink, given the settings that its bytes depend on.
func (s *Sink) describe(connectorName string, meaning []string) {
	d, columns := &s.Destination, make([]string, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = column.Name + " " + column.Type.String()
	}
	d.Address, d.Remote, d.Traits = s.Address, s.Remote, map[string]string{}
	s.Form = fmt.Sprintf("%q %q %q", s.Address, meaning, columns)
	if connectorName == "kafka" {
		d.Traits["format"] = s.values.String()
	}
	if d.Stream = connectorName == "stdout"; d.Stream || connectorName == "kafka" || s.Effect {
		return
	}
	if d.Single = s.Custom != "" || s.InS3(); !d.Single {
		d.Default, d.Inherits, d.ByPosition = correct.Swap, true, !s.Remote
	}
	for _, setting := range meaning {
		key, value, _ := strings.Cut(setting, " = ")
		d.Traits[key] = value
	}
	if s.Remote {
		d.Traits["columns"], d.Traits["key"] = "("+strings.Join(columns, ", ")+")", keyText(s.Columns, s.Key)
	} else if d.Traits["format"] == `"csv"` {
		d.Traits["columns"] = "(" + strings.Join(vector.NamesOf(s.Columns), ", ") + ")"
	}
}

func keyText(columns []vector.Field, key []int) string {
	return strings.Join(vector.NamesOf(vector.Pick(nil, columns, key)), ", ")
}

// OutletName returns what messages call one of the sink's outlets, as its readers know it.
func (s *Sink) OutletName(o *store.Outlet) string {
	if o.Beside && !s.Destination.Inherits {
		return s.VersionedName(o.Number)
	}
	return s.Shown
}

// VersionedName returns what messages call a version's own folder, table or topic.
func (s *Sink) VersionedName(version int) string {
	if s.InS3() {
		return s.Shown
	} else if s.Path != nil {
		return path.Join(s.Shown, correct.VersionName(version))
	}
	return suffixed(s.Shown, version)
}

// markedColumns reads the marks option, and returns the columns that the sink gets.
func (s *Sink) markedColumns(o *options) []vector.Field {
	marked := o.flag("marks", false)
	if o.means("marks", strconv.FormatBool(marked)); !marked {
		return s.Columns
	}
	for _, mark := range publish.MarkColumns() {
		if view.Find(s.Columns, mark.Name) != nil {
			_ = o.invalid("marks", "adds a column "+mark.Name+", and the query already has one").WithHint("rename yours with AS")
		}
	}
	s.Marks = publish.PlainMarks
	return slices.Concat(s.Columns, publish.MarkColumns())
}

func (s *Sink) configureFile(o *options) {
	s.Place = o.path()
	listed := s.listedColumns(o)
	writing, newWriting := o.writing(listed, FormatOf(s.Path.Expanded))
	s.writing = writing
	config := file.SinkConfig{Path: *s.Path, Writing: writing, Packed: listed, Columns: s.Columns, NewWriting: newWriting}
	if s.InS3() {
		s.configureS3(o, config)
		return
	}
	partRows := o.count("part_rows", writing.DefaultPartRows())
	o.means("part_rows", strconv.FormatInt(partRows, 10))
	s.connect = func(with SinkSurroundings) connector.Sink {
		config := config
		config.PartRows, config.Files, config.Workers = partRows, with.Files, with.Workers
		return file.NewSink(config)
	}
}

func (s *Sink) configureStdout(o *options) {
	s.Place = Place{Shown: standardOutput, Address: standardOutput}
	writing, _ := o.writing(s.listedColumns(o), "json")
	if _, binary := writing.Output.(format.Described); binary || writing.Packer != nil {
		_ = o.invalid("format", "is not lines of text, and cannot go to standard output").WithHint("use 'csv' or 'json', or connector = 'file'")
	}
	s.connect = func(with SinkSurroundings) connector.Sink {
		return &stdout.Sink{Writer: with.Stdout, Output: writing.Output, Files: with.Files, CursorPath: with.Version.CursorPath(with.Index)}
	}
}

// columns reads an option that lists columns of a sink.
func (o *options) columns(key string, columns []vector.Field) (indexes []int) {
	list, present := o.get(key)
	if !present {
		return nil
	}
	for name := range strings.SplitSeq(list, ",") {
		switch at := view.Find(columns, strings.TrimSpace(name)); {
		case at == nil:
			_ = o.invalid(key, fmt.Sprintf("names a column that sink %s does not have", o.Name)).Suggest(strings.TrimSpace(name), vector.NamesOf(columns))
		case !slices.Contains(indexes, at[0]):
			indexes = append(indexes, at[0])
		}
	}
	return indexes
}
