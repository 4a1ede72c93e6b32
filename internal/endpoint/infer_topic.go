package endpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/internal/infer"
	"github.com/reprise/reprise/internal/text"
)

const topicScheme = "kafka://"

// topicOptions returns the options for an address such as host:port/topic.
func topicOptions(address string) ([]infer.Option, error) {
	brokers, topic, _ := strings.Cut(address, "/")
	if brokers == "" || topic == "" || strings.ContainsAny(address, "@?") {
		return nil, diag.New(diag.Invalid, "a topic is written kafka://host:port/topic, with nothing else").
			WithHint("separate several brokers by commas; the options sasl, username and password say how to log in")
	}
	return []infer.Option{
		{Key: "connector", Value: "kafka"}, {Key: "brokers", Value: brokers}, {Key: "topic", Value: topic}, {Key: "horizon", Value: "source"},
	}, nil
}

// impatient runs work that a server's first failure ends, where a pipeline would wait.
func impatient(ctx context.Context, subject string, work func(context.Context, connector.Health) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := work(ctx, func(problem error) {
		if problem != nil {
			cancel(diag.New(diag.Failed, "cannot read %s: %w", subject, problem))
		}
	})
	if errors.Is(err, context.Canceled) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

func (in inference) fromTopic(ctx context.Context, whole bool) error {
	o := in.options()
	config := kafka.SourceConfig{Input: json.NewInput(infer.NoColumns()), ReadOnly: true}
	var place Place
	config.Cluster, config.Topic, place = o.topic()
	schemas, settings := o.registry(), o.withoutHeader(o.csvReading())
	given, _ := o.get("format")
	name := cmp.Or(strings.ToLower(given), in.formatOfSchema())
	if err := cmp.Or(o.err, o.missing); err != nil {
		return err
	}
	if schemas == nil && name != "" && name != "json" && name != "csv" {
		in.Default("format", name)
		return in.fromSchemaFile(name)
	}
	return impatient(ctx, place.Shown, func(ctx context.Context, health connector.Health) error {
		config.Health = health
		source := kafka.NewSource(config)
		defer source.Close()
		if name == "csv" {
			return in.FromLineTopic(ctx, infer.CSV(settings, true), source, whole)
		}
		others, err := in.FromJSONTopic(ctx, source, whole)
		if err != nil || len(others) == 0 {
			in.Default("format", "json")
			return err
		}
		if err := in.fromRegistry(ctx, schemas, others); err != nil {
			return infer.Named(place.Shown, err)
		}
		return nil
	})
}

// fromRegistry takes the columns from the schemas that values name. The registry may be nil.
func (in inference) fromRegistry(ctx context.Context, config *registry.Config, values [][]byte) error {
	framed := slices.DeleteFunc(slices.Clone(values), func(value []byte) bool {
		_, isFramed := registry.ID(value)
		return !isFramed
	})
	if len(framed) == 0 {
		return diag.New(diag.Failed, "most of its values are not JSON objects, such as %s", text.Quote(string(values[0]))).
			WithHint("set format = 'csv', or name their schema with schema = 'FILE.avsc' or proto = 'FILE.proto'")
	} else if config == nil {
		return diag.New(diag.Failed, "its values name their schemas in a registry").WithHint("set registry to its address, such as 'http://localhost:8081'")
	}
	var all []format.Codec
	for _, choice := range codecs() {
		all = append(all, choice.configure(in.options(), nil, true))
	}
	schemas := registry.New(*config)
	for _, value := range framed {
		kind, columns, err := schemas.Columns(ctx, all, value)
		if err == nil {
			err = in.AddSchema(columns)
		}
		if err != nil {
			return err
		}
		in.Default("format", strings.ToLower(kind))
	}
	return nil
}
