package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/stdout"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/vector"
)

// The defaults of a source's options, in microseconds.
const (
	defaultMaxJump     = 15 * vector.Minute
	defaultIdleTimeout = vector.Minute
)

type sourceSpec struct {
	*plan.Source
	reading
	path                                      file.Path
	policy                                    pipeline.Policy
	maxJump, idleTimeout, closeAfter, horizon int64
}

type lookupSpec struct {
	*plan.Lookup
	reading
	path file.Path
}

type sinkSpec struct {
	*plan.Sink
	toStdout bool
	path     file.Path
	output   format.Output
	partRows int64
	marks    bool
}

// connector reads the option that decides which others there are.
func (o *options) connector(choices ...string) (string, error) {
	name := o.choice("connector", choices...)
	if option, present := o.find("connector"); !present {
		o.lacks("connector", "'file'")
		return "", o.missing
	} else if ours := map[string]string{"filesystem": "file", "print": "stdout"}[option.Value]; slices.Contains(choices, ours) {
		return "", diag.At(option.ValueSpan, "the connector '%s' is called '%s' here", option.Value, ours).WithHint("write connector = '%s'", ours)
	}
	o.means("connector", name)
	return name, o.err
}

func (o *options) path(folder string) file.Path {
	option, _ := o.find("path")
	expanded, present := o.get("path")
	switch {
	case !present:
		o.lacks("path", "'some/path'")
	case expanded == "":
		_ = o.invalid("path", "is empty")
	case strings.Contains(expanded, "://"):
		_ = o.invalid("path", "is a URL").WithHint("give a path on this machine, without a scheme")
	}
	return file.Path{Written: option.Value, Expanded: expanded, Hide: o.hide(), Folder: folder}
}

func configureSource(s *plan.Source, o *options, folder string) (*sourceSpec, error) {
	if _, err := o.connector("file"); err != nil {
		return nil, err
	}
	spec := &sourceSpec{Source: s, path: o.path(folder), horizon: vector.MaxTime}
	o.means("path", spec.path.Written)
	spec.reading = o.reading(s.Stored, formatOf(spec.path.Expanded))
	spec.policy.StopOnBad = o.choice("on_error", "set_aside", "stop") == "stop"
	spec.policy.StopOnLate = o.choice("on_late", "set_aside", "stop") == "stop"
	spec.maxJump = o.duration("max_jump", defaultMaxJump)
	spec.idleTimeout = o.duration("idle_timeout", defaultIdleTimeout)
	spec.closeAfter = o.duration("close_after", 0)
	if horizon, _ := o.get("horizon"); !strings.EqualFold(horizon, "forever") && !strings.EqualFold(horizon, "source") {
		spec.horizon = o.duration("horizon", vector.MaxTime)
	}
	for _, m := range s.Metadata {
		o.fail(checkMetadata(m))
	}
	return spec, o.finish()
}

func checkMetadata(m plan.Metadata) error {
	types := source.MetadataTypes()
	want, known := types[m.Key]
	if !known {
		return diag.At(m.Span, "a file has no metadata '%s'", m.Key).Suggest(m.Key, slices.Sorted(maps.Keys(types)))
	}
	if !m.Type.Equal(want) && (want.Kind != vector.Integer || m.Type.Kind != vector.BigInt) {
		return diag.At(m.Span, "the metadata '%s' is %s, not %s", m.Key, want, m.Type).WithHint("declare %s as %s", m.Name, want)
	}
	return nil
}

func (s *sourceSpec) open(workers int) *source.Source {
	return &source.Source{
		Source: s.Source, Connector: file.NewSource(s.path, s.input, workers), MaxJump: s.maxJump,
		IdleTimeout: time.Duration(s.idleTimeout) * time.Microsecond, CloseAfter: time.Duration(s.closeAfter) * time.Microsecond,
	}
}

func configureLookup(l *plan.Lookup, o *options, folder string) (*lookupSpec, error) {
	if _, err := o.connector("file"); err != nil {
		return nil, err
	}
	spec := &lookupSpec{Lookup: l, path: o.path(folder)}
	spec.reading = o.reading(l.Stored, formatOf(spec.path.Expanded))
	return spec, o.finish()
}

func configureSink(s *plan.Sink, o *options, folder string) (*sinkSpec, error) {
	name, err := o.connector("file", "stdout")
	if err != nil {
		return nil, err
	}
	spec, columns := &sinkSpec{Sink: s, toStdout: name == "stdout", marks: o.flag("marks", false)}, s.Columns
	if o.means("marks", strconv.FormatBool(spec.marks)); spec.marks {
		for _, mark := range publish.MarkColumns() {
			if hasColumn(s.Columns, mark.Name) {
				_ = o.invalid("marks", "adds a column "+mark.Name+", and the query already has one").WithHint("rename yours with AS")
			}
		}
		columns = slices.Concat(columns, publish.MarkColumns())
	}
	if spec.toStdout {
		spec.output = o.output(columns, "json")
	} else {
		spec.path, spec.partRows = o.path(folder), o.count("part_rows", file.DefaultPartRows)
		spec.output = o.output(columns, formatOf(spec.path.Expanded))
		o.means("part_rows", strconv.FormatInt(spec.partRows, 10))
	}
	checkCorrectionOptions(s, o)
	return spec, o.finish()
}

// checkCorrectionOptions checks the options that say how corrected history
// reaches a sink. A run publishes the same rows whatever they are.
func checkCorrectionOptions(s *plan.Sink, o *options) {
	o.choice("corrections", "swap", "restate", "forward")
	o.count("rate", 0)
	if key, present := o.get("key"); present {
		for name := range strings.SplitSeq(key, ",") {
			if name = strings.TrimSpace(name); !hasColumn(s.Columns, name) {
				_ = o.invalid("key", fmt.Sprintf("names a column that sink %s does not have", s.Name)).Suggest(name, plan.Names(s.Columns))
			}
		}
	}
}

func hasColumn(columns []vector.Field, name string) bool {
	return slices.ContainsFunc(columns, func(f vector.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (s *sinkSpec) open(config Config, version *store.Version, index int) connector.Sink {
	if s.toStdout {
		return &stdout.Sink{Writer: config.Stdout, Output: s.output, Files: config.Files, CursorPath: version.CursorPath(index)}
	}
	return file.NewSink(file.SinkConfig{Path: s.path, Output: s.output, PartRows: s.partRows, Files: config.Files, Workers: config.Workers})
}
