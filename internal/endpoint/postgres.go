package endpoint

import (
	"context"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/postgres"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format/json"
)

// table reads the options that sinks and lookups share.
func (o *options) table() (url, table, written string, where Place) {
	url, _ = o.required("url", "'${POSTGRES_URL}'")
	table, written = o.required("table", "'name' or 'schema.name'")
	if option, _ := o.find("url"); url != "" && o.err == nil {
		if err := postgres.CheckURL(url); err != nil {
			o.fail(diag.At(option.ValueSpan, "%w", err))
		}
	}
	return url, table, written, Place{Shown: "table " + written, Address: url + " " + strings.ToLower(table), Remote: true}
}

func (s *Sink) configurePostgres(o *options) {
	config := postgres.SinkConfig{Columns: s.markedColumns(o), Key: s.Key}
	if config.URL, config.Table, config.Shown, s.Place = o.table(); config.Table != "" && o.err == nil {
		o.placeError(postgres.CheckSink(config))
	}
	s.connect = func(SinkSurroundings) connector.Sink { return postgres.NewSink(config) }
}

func (l *Lookup) configurePostgres(o *options) {
	url, table, written, where := o.table()
	l.Place, l.reading = where, reading{input: json.NewInput(l.Stored)}
	l.Read = func(ctx context.Context) ([]byte, error) {
		return postgres.ReadLookup(ctx, url, table, written, l.Stored)
	}
}
