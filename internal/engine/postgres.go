package engine

import (
	"context"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/postgres"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format/json"
)

// table reads the options that sinks and lookups share.
func (o *options) table() (url, table, written string, where place) {
	url, _ = o.required("url", "'${POSTGRES_URL}'")
	table, written = o.required("table", "'name' or 'schema.name'")
	if option, _ := o.find("url"); url != "" && o.err == nil {
		if err := postgres.CheckURL(url); err != nil {
			o.fail(diag.At(option.ValueSpan, "%w", err))
		}
	}
	return url, table, written, place{shown: "table " + written, address: url + " " + strings.ToLower(table), remote: true}
}

func (s *sinkSpec) configurePostgres(o *options) {
	config := postgres.SinkConfig{Columns: s.markedColumns(o), Key: s.key}
	if config.URL, config.Table, config.Shown, s.place = o.table(); config.Table != "" && o.err == nil {
		o.placeError(postgres.CheckSink(config))
	}
	s.connect = func(surroundings) connector.Sink { return postgres.NewSink(config) }
}

func (l *lookupSpec) configurePostgres(o *options) {
	url, table, written, where := o.table()
	l.place, l.reading = where, reading{input: json.NewInput(l.Stored)}
	l.read = func(ctx context.Context) ([]byte, error) {
		return postgres.ReadLookup(ctx, url, table, written, l.Stored)
	}
}
