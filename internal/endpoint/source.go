package endpoint

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/connector/kafka"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/debezium"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// The defaults of a source's options, in microseconds.
const (
	defaultMaxJump     = 15 * vector.Minute
	defaultIdleTimeout = vector.Minute
)

// A Source is a declared one, with its options read.
type Source struct {
	*plan.Source
	reading
	Place
	Policy pipeline.Policy
	// Horizon is how long its results can be corrected, in microseconds.
	Horizon int64
	// Start is where a topic is first read from.
	Start string

	maxJump, idleTimeout, closeAfter int64
	// files is how a file source reads.
	files file.Reading
	// values is how those of a topic are written.
	values valueFormat
	// eventFormat is "" unless its records are change events, which are read as events says.
	eventFormat string
	events      debezium.JSON
	decoded     int // see [source.Source]
	// metadata is the types that each key of METADATA FROM may have.
	metadata map[string][]vector.Type
	connect  func(SourceSurroundings) connector.Source
	// registered is nil unless its values name their schemas.
	registered func(SourceSurroundings) *registry.Input
}

// SourceSurroundings is what a source is opened with.
type SourceSurroundings struct {
	Version, Workers int
	// Follows says that its version follows another, and Shared that it has shards.
	Follows, Shared bool
	// ReadOnly says that it may write nothing at all, and Once that no position of it is kept.
	ReadOnly, Once bool
	Archive        *kafka.Archive
	Schemas        *registry.Pins
	Notify         func(message string)
	HealthOf       func(subject string) connector.Health

	health connector.Health // its own
}

// SourceOf returns a source that has no options, and is read by a given connector.
func SourceOf(s *plan.Source, c connector.Source) *Source {
	return &Source{Source: s, connect: func(SourceSurroundings) connector.Source { return c }}
}

func configureSource(s *plan.Source, o *options) (*Source, error) {
	name, err := o.connector("file", "kafka")
	if err != nil {
		return nil, err
	}
	spec := &Source{Source: s, Horizon: correct.NoHorizon}
	switch spec.configureEvents(o); name {
	case "kafka":
		spec.configureKafka(o)
	case "file":
		spec.configureFile(o)
	default:
		spec.configureCustom(o, name)
	}
	spec.Policy.StopOnBad = o.choice("on_error", "set_aside", "stop") == "stop"
	spec.Policy.StopOnLate = o.choice("on_late", "set_aside", "stop") == "stop"
	spec.maxJump = o.duration("max_jump", defaultMaxJump)
	spec.idleTimeout = o.duration("idle_timeout", defaultIdleTimeout)
	spec.closeAfter = o.duration("close_after", 0)
	if horizon, _ := o.get("horizon"); strings.EqualFold(horizon, "source") {
		spec.Horizon = correct.SourceHorizon
	} else if !strings.EqualFold(horizon, "forever") {
		spec.Horizon = o.duration("horizon", correct.NoHorizon)
	}
	spec.metadata["offset"] = []vector.Type{vector.Of(vector.BigInt)}
	spec.metadata["partition"] = []vector.Type{vector.Of(vector.Integer), vector.Of(vector.BigInt)}
	spec.offerChangeMetadata()
	for _, m := range s.Metadata {
		if m.Key != plan.DeletedKey && m.Key != plan.ArrivalKey {
			o.fail(spec.checkMetadata(m))
		}
	}
	return spec, o.finish()
}

func (s *Source) configureFile(o *options) {
	s.Place = o.path()
	o.means("path", s.Shown)
	s.reading, s.metadata = s.fileReading(o), file.MetadataTypes()
	s.files = s.ofFiles()
	if s.container == nil {
		s.files.MaxRecord = o.maxRecord()
	}
	s.connect = func(with SourceSurroundings) connector.Source {
		files, rest := s.files, listingRest
		if files.Once = with.Once; with.Follows || with.ReadOnly || with.Shared {
			rest = 0 // it must find whatever another has found
		}
		return file.NewSource(*s.Path, files, with.Workers).Patient(with.health, rest)
	}
}

// maxRecord returns 0 for the default.
func (o *options) maxRecord() int {
	const largest = 512 << 20
	value, present := o.get("max_record")
	if !present {
		return 0
	}
	size, err := humanize.ParseBytes(value)
	if err != nil || size < format.MaxRecordBytes || size > largest {
		_ = o.invalid("max_record", fmt.Sprintf("is not a size from %d MiB to %d MiB", format.MaxRecordBytes>>20, largest>>20)).WithHint("write it like '64 MiB'")
		return 0
	}
	o.means("max_record", fmt.Sprint(size))
	return int(size)
}

func (s *Source) checkMetadata(m plan.Metadata) error {
	allowed, known := s.metadata[m.Key]
	if !known {
		holder := "a file"
		if s.Custom != "" {
			holder = "a record of " + s.Shown
		} else if s.Remote {
			holder = "a Kafka record"
		}
		return diag.At(m.Span, "%s has no metadata '%s'", holder, m.Key).Suggest(m.Key, slices.Sorted(maps.Keys(s.metadata)))
	}
	if !slices.ContainsFunc(allowed, m.Type.Equal) {
		return diag.At(m.Span, "the metadata '%s' is %s, not %s", m.Key, allowed[0], m.Type).WithHint("declare %s as %s", m.Name, allowed[0])
	}
	return nil
}

// Open returns the source as a reader takes it. Its connector must be closed.
func (s *Source) Open(with SourceSurroundings) *source.Source {
	opened := &source.Source{
		Source: s.Source, Remote: s.Remote, ByRecordTime: s.metadata[connector.RecordTime] != nil, Decoded: s.decoded, MaxJump: s.maxJump,
		IdleTimeout: time.Duration(s.idleTimeout) * time.Microsecond, CloseAfter: time.Duration(s.closeAfter) * time.Microsecond,
	}
	report := with.HealthOf("source " + s.Name)
	with.health = func(problem error) {
		opened.Interrupt()
		report(problem)
	}
	opened.Connector = s.connect(with)
	return opened
}

// CheckStart stops a source whose records lack a column that is used.
func (s *Source) CheckStart(ctx context.Context, with SourceSurroundings, start source.Start) error {
	if s.registered != nil {
		return s.checkSchemas(ctx, with, start.First)
	}
	search := s.searchKeys(s.neededInValues(), start.All, s.rowIn, searchBytes)
	return search.judge("source "+s.Name, start.Complete, with.Notify)
}
