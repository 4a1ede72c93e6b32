package endpoint

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/format/fit"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// A codecChoice is a format of Kafka's values that has schemas. Its function reads
// its own options. With no registry, it says what is lacking unless they suffice.
type codecChoice struct {
	name      string
	configure func(o *options, columns []vector.Field, registered bool) format.Codec
}

func codecs() []codecChoice {
	return []codecChoice{
		{"avro", avroCodec},
		{"protobuf", protobufCodec},
	}
}

// A valueFormat is how the values of a topic are written.
type valueFormat struct {
	name string
	// Codec is nil for JSON and CSV, and registry unless each value names its schema.
	codec    format.Codec
	registry *registry.Config
}

func (f valueFormat) String() string {
	if f.registry != nil {
		return f.name + " with a registry"
	}
	return f.name
}

// open returns nil if there is no registry.
func (f valueFormat) open(pins *registry.Pins) *registry.Registry {
	if f.registry == nil {
		return nil
	}
	config := *f.registry
	config.Pins = pins
	return registry.New(config)
}

func (o *options) valueFormat(columns []vector.Field) valueFormat {
	names := []string{"json", "csv"}
	for _, choice := range codecs() {
		names = append(names, choice.name)
	}
	for _, key := range []string{"format", "value.format"} {
		if i := slices.IndexFunc(o.Options, func(option plan.Option) bool { return option.Key == key && option.Value == "avro-confluent" }); i >= 0 {
			o.fail(diag.At(o.Options[i].ValueSpan, "the format 'avro-confluent' is called 'avro' here").
				WithHint("write format = 'avro', registry = 'http://localhost:8081'"))
		}
	}
	f := valueFormat{name: cmp.Or(o.choice("format", names...), "json"), registry: o.registry()}
	o.means("format", f.name)
	if i := slices.IndexFunc(codecs(), func(choice codecChoice) bool { return choice.name == f.name }); i >= 0 {
		f.codec = codecs()[i].configure(o, columns, f.registry != nil)
	} else if f.registry != nil {
		_ = o.invalid("registry", "does not go with "+strings.ToUpper(f.name)).WithHint("add format = 'avro' or 'protobuf', whichever the topic has")
	}
	return f
}

// registry reads the options of a schema registry. It returns nil if none is named.
func (o *options) registry() *registry.Config {
	c := &registry.Config{CAFile: o.localFile("registry_ca")}
	c.Username, _ = o.get("registry_username")
	c.Password, _ = o.get("registry_password")
	c.Token, _ = o.get("registry_token")
	var present bool
	if c.URL, present = o.get("registry"); !present {
		if cmp.Or(c.CAFile, c.Username, c.Password, c.Token) != "" {
			o.lacks("registry", "'https://registry.example.com'")
		}
		return nil
	}
	// As with brokers, results do not depend on its address.
	o.meaning = append(o.meaning, `registry = "some"`)
	option, _ := o.find("registry")
	switch address, err := url.Parse(c.URL); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || strings.Contains(address.Host, ","):
		o.fail(diag.At(option.ValueSpan, "registry is not one http or https URL").WithHint("write it like 'http://localhost:8081'"))
	case c.CAFile != "" && address.Scheme != "https":
		_ = o.invalid("registry_ca", "has no use, since registry does not start with https")
	case c.Token != "" && (cmp.Or(c.Username, c.Password) != "" || address.User != nil):
		o.fail(diag.At(option.ValueSpan, "the registry has both a token and a user").WithHint("keep one way to log in"))
	case cmp.Or(c.Username, c.Password) != "":
		o.required("registry_username", "'${REGISTRY_USER}'")
		o.required("registry_password", "'${REGISTRY_PASSWORD}'")
	}
	return c
}

// withoutHeader refuses the one option of CSV that has no meaning for a topic.
func (o *options) withoutHeader(settings csv.Options) csv.Options {
	if _, present := o.find("header"); present && !settings.NoHeader {
		_ = o.invalid("header", "does not suit a topic, where each value is one row")
	}
	settings.NoHeader = true
	return settings
}

func (s *Source) configureValues(o *options, config *kafka.SourceConfig) {
	var err error
	if s.values = s.topicFormat(o); s.Key != nil {
		s.decoded = max(s.decoded, 1) // which records are tombstones
	}
	switch f := s.values; {
	case f.name == debeziumJSON:
		config.Messages, s.hasKeys, s.optional = s.events, true, o.optionalKeys()
	case f.name == "json":
		s.reading = readJSON(o, s.Stored)
	case f.name == "csv":
		config.Messages, err = csv.NewMessageInput(s.Stored, o.withoutHeader(o.csvReading()))
	case f.registry != nil:
		topic := config.Topic.Name
		s.registered = func(with SourceSurroundings) *registry.Input {
			return f.open(with.Schemas).Input(topic, with.Version, f.codec, s.valueColumns(), with.health)
		}
	case cmp.Or(o.err, o.missing) == nil:
		if config.Messages, err = f.codec.Input(nil, s.Stored); err == nil {
			err = missingFrom(config.Messages.Offered(nil), s.neededInValues())
		}
	}
	if err != nil {
		o.placeErrorAt(o.Span, err)
	}
}

func (s *Sink) configureValues(o *options, config *kafka.SinkConfig) {
	var err error
	s.values = o.valueFormat(s.Columns)
	switch config.Codec = s.values.codec; {
	case s.values.name == "csv":
		config.Lines, err = csv.NewOutput(s.Columns, o.withoutHeader(o.csv()))
	case config.Codec != nil && cmp.Or(o.err, o.missing) == nil:
		_, err = config.Codec.Output(s.Columns, false, s.values.registry != nil)
		if key := kafka.KeyColumns(s.Columns, s.Key); err == nil && len(key) > 0 && s.values.registry != nil {
			_, err = config.Codec.Output(key, true, true)
		}
	}
	if err != nil {
		o.placeErrorAt(o.Span, err)
	}
}

// missingFrom explains the first used column or field that is not offered, or returns nil.
func missingFrom(offered, declared []vector.Field) error {
	if matched, err := fit.Match(offered, declared); err == nil {
		return matched.Missing
	}
	return nil // each schema's own records say that a type does not suit
}

// checkSchemas stops a source with a used column that none of its topic's schemas has.
func (s *Source) checkSchemas(ctx context.Context, with SourceSurroundings, records iter.Seq[[]byte]) (missing error) {
	with.health = with.HealthOf("source " + s.Name)
	var all vector.Type
	for offered, err := range s.registered(with).Offers(ctx, records) {
		if err != nil {
			return err
		}
		if more := united(all, vector.StructOf(offered...)); !more.Equal(all) {
			if all, missing = more, missingFrom(more.Fields, s.neededInValues()); missing == nil {
				return nil
			}
		}
	}
	if cause, ok := errors.AsType[*diag.Error](missing); ok {
		return diag.New(diag.Failed, "source %s does not fit any schema of %s: %s", s.Name, s.Shown, cause.Message).WithHint("%s", cause.Hint)
	}
	return missing
}

// united returns a type with the fields of both, at every depth.
func united(a, b vector.Type) vector.Type {
	if a.Kind == vector.Null {
		return b
	} else if a.Kind != b.Kind {
		return a
	}
	a.Fields = slices.Clone(a.Fields)
	for _, field := range b.Fields {
		if i := slices.IndexFunc(a.Fields, func(f vector.Field) bool { return strings.EqualFold(f.Name, field.Name) }); i >= 0 {
			a.Fields[i].Type = united(a.Fields[i].Type, field.Type)
		} else {
			a.Fields = append(a.Fields, field)
		}
	}
	return a
}
