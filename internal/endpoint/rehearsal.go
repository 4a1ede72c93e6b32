package endpoint

import (
	"context"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// configureNowhere returns a sink whose rows are only in the output log. Its options are not read, and so need no secret.
func configureNowhere(s *plan.Sink, _ *options) (*Sink, error) {
	return &Sink{
		Sink: s, Place: Place{Shown: "nowhere", Address: "nowhere " + s.Name},
		connect: func(SinkSurroundings) connector.Sink { return nowhere{} },
	}, nil
}

// nowhere is a sink that keeps nothing.
type nowhere struct{}

func (nowhere) Open(context.Context, string, int) (connector.Cursor, error) {
	return connector.Cursor{}, nil
}

func (nowhere) Write(context.Context, []*vector.Batch, connector.Cursor) error { return nil }

func (nowhere) Commit(context.Context) error { return nil }

func (nowhere) Close() error { return nil }
