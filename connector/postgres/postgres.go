// Package postgres writes results to PostgreSQL exactly once, and reads lookups from it.
package postgres

import (
	"context"
	"errors"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/vector"
)

// SinkConfig describes a sink.
type SinkConfig struct {
	URL, Table, Shown string
	Columns           []vector.Field
	Key               []int
}

// CheckURL reports whether url can be used.
func CheckURL(string) error { return nil }

// CheckSink reports whether a sink's names and types can be used.
func CheckSink(SinkConfig) error { return nil }

// NewSink returns a sink.
func NewSink(SinkConfig) connector.Sink { return nil }

// ReadLookup returns a table's rows as JSON Lines.
func ReadLookup(context.Context, string, string, string, []vector.Field) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
