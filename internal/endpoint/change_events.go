package endpoint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/avro"
	"github.com/reprise/reprise/internal/format/debezium"
	"github.com/reprise/reprise/internal/format/protobuf"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// The formats of change events.
const debeziumJSON, debeziumAvro = "debezium-json", "debezium-avro"

// changeFormat returns "" unless the option format names change events.
func (o *options) changeFormat() string {
	switch name, _ := o.get("format"); {
	case strings.EqualFold(name, "debezium"):
		return debeziumJSON
	case strings.HasPrefix(strings.ToLower(name), "debezium"):
		return cmp.Or(o.choice("format", debeziumJSON, debeziumAvro), debeziumJSON)
	default:
		return ""
	}
}

// configureEvents reads the options of change events, if the source has those.
func (s *Source) configureEvents(o *options) {
	if s.eventFormat = o.changeFormat(); s.eventFormat == "" {
		return
	}
	o.means("format", s.eventFormat)
	if s.Key == nil {
		o.fail(diag.At(s.Span, "source %s needs a PRIMARY KEY, since its events change rows", s.Name).
			WithHint("add the key that the table has in its database to the columns, as in PRIMARY KEY (id)"))
	}
	s.events.Table = debezium.Table{Columns: s.Stored, Key: s.KeyParts(), PastTruncation: o.choice("on_truncate", "stop", "set_aside") == "set_aside"}
	for _, m := range s.Metadata {
		if m.Key == plan.ChangeTimeKey {
			s.events.Times++
		}
	}
	if s.decoded = 1 + s.events.Times; s.eventFormat == debeziumJSON {
		choice := o.meant("decimals", o.choice("decimals", "string", "base64"))
		s.events.Decimals = map[string]debezium.Decimals{"string": debezium.TextDecimals, "base64": debezium.Base64Decimals}[choice]
	}
}

// offerChangeMetadata adds to the keys of METADATA FROM those that only change events have.
func (s *Source) offerChangeMetadata() {
	if s.eventFormat != "" {
		s.metadata[plan.ChangeTimeKey] = []vector.Type{vector.Of(vector.Timestamp), vector.Of(vector.TimestampTZ)}
	}
}

// fileReading returns how a file source is decoded.
func (s *Source) fileReading(o *options) reading {
	switch s.eventFormat {
	case debeziumJSON:
		return reading{input: s.events.Files(), encoding: o.encoding(), hasKeys: true, optional: o.optionalKeys()}
	case debeziumAvro:
		return reading{container: s.events.Container(readAvro(o, s.events.Envelope()).container)}
	default:
		return o.reading(s.Stored, FormatOf(s.Path.Expanded))
	}
}

// topicFormat returns how a topic's values are written.
func (s *Source) topicFormat(o *options) valueFormat {
	switch s.eventFormat {
	case debeziumJSON:
		return valueFormat{name: s.eventFormat}
	case debeziumAvro:
		registry := o.registry()
		return valueFormat{name: s.eventFormat, codec: s.events.Codec(avroCodec(o, nil, registry != nil)), registry: registry}
	default:
		return o.valueFormat(s.Stored)
	}
}

// keyed returns nil for a topic that has no PRIMARY KEY.
func (s *Source) keyed(topic string, with SourceSurroundings) *kafka.Keyed {
	if s.Key == nil {
		return nil
	}
	k := &kafka.Keyed{Columns: s.decodedColumns(), Values: len(s.valueColumns()), Deleted: len(s.Stored), Key: s.KeyParts()}
	k.Objects = debezium.Keys{Columns: plan.Pick(s.Stored, k.Key), OfEvents: s.eventFormat != "", Decimals: s.events.Decimals}
	if s.values.registry != nil {
		// The options name the schema of values, and not that of keys.
		var codec format.Codec = avro.Codec{}
		if s.values.name == "protobuf" {
			codec = protobuf.Codec{}
		}
		k.Registered = s.values.open(with.Schemas).Input(topic, with.Version, codec, k.RegisteredColumns(), with.health)
	}
	return k
}

// valueColumns returns what a topic's values are decoded into.
func (s *Source) valueColumns() []vector.Field {
	if s.eventFormat == "" {
		return s.Stored
	}
	return s.decodedColumns()
}

// decodedColumns returns the columns that the connector gives.
func (s *Source) decodedColumns() []vector.Field { return s.Columns()[:len(s.Stored)+s.decoded] }

// neededInValues returns the stored columns, with those that a record's key can give as if unused.
func (s *Source) neededInValues() []vector.Field {
	columns := slices.Clone(s.Stored)
	for _, part := range s.KeyParts() {
		columns[part].Type = vector.Type{}
	}
	return columns
}

// rowIn returns the object that holds the row of a record in JSON.
func (s *Source) rowIn(record []byte) []byte {
	if s.eventFormat == "" {
		return record
	}
	event, _ := debezium.Inspect(record)
	return event.Row
}
