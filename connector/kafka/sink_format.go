package kafka

import (
	"context"

	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/json"
	"github.com/reprise/reprise/vector"
)

// An encoding writes a row as a key or a value: as a line without its ending,
// or as a message after a header.
type encoding struct {
	lines    format.Output
	messages format.MessageOutput
	header   []byte
	isJSON   bool // so no line has a newline within it
}

func jsonEncoding(columns []vector.Field) *encoding {
	return &encoding{lines: json.NewOutput(columns), isJSON: true}
}

func (e *encoding) append(dst []byte, columns []*vector.Vector, row int) ([]byte, error) {
	if e.lines == nil {
		return e.messages.Append(append(dst, e.header...), columns, row)
	}
	dst = e.lines.AppendRows(dst, columns, row, row+1)
	return dst[:len(dst)-1], nil
}

// KeyColumns returns the columns that a key is encoded from: none if it is bare text.
func KeyColumns(columns []vector.Field, key []int) []vector.Field {
	if len(key) == 1 && columns[key[0]].Type.Kind == vector.Varchar {
		return nil
	}
	return vector.Pick(nil, columns, key)
}

// keyEncoding returns nil if there is no key, or it is bare text.
func (c *SinkConfig) keyEncoding(ctx context.Context, columns []vector.Field, key []int) (*encoding, error) {
	switch fields := KeyColumns(columns, key); {
	case len(fields) == 0:
		return nil, nil
	case c.Registry == nil:
		return jsonEncoding(fields), nil
	default:
		return c.messageEncoding(ctx, fields, true)
	}
}

func (c *SinkConfig) valueEncoding(ctx context.Context) (*encoding, error) {
	switch {
	case c.Codec != nil:
		return c.messageEncoding(ctx, c.Columns, false)
	case c.Lines != nil:
		return &encoding{lines: c.Lines}, nil
	default:
		return jsonEncoding(c.Columns), nil
	}
}

func (c *SinkConfig) messageEncoding(ctx context.Context, columns []vector.Field, isKey bool) (*encoding, error) {
	output, err := c.Codec.Output(columns, isKey, c.Registry != nil)
	e := &encoding{messages: output}
	if c.Registry != nil && c.unregistered {
		e.header = make([]byte, registry.HeaderBytes)
	} else if err == nil && c.Registry != nil {
		e.header, err = c.Registry.Header(ctx, c.subject(output, isKey))
	}
	return e, err
}

func (c *SinkConfig) subject(output format.MessageOutput, isKey bool) registry.Subject {
	return registry.Subject{Topic: c.Topic.Name, Shown: c.Topic.Shown, IsKey: isKey, Type: c.Codec.Type(), Schema: output.Schema()}
}

// VetSchema implements [connector.SchemaVetter].
func (s *sink) VetSchema(ctx context.Context) error {
	if s.Registry == nil {
		return nil
	}
	for i, columns := range [][]vector.Field{s.Columns, KeyColumns(s.Columns, s.Key)} {
		if len(columns) == 0 {
			continue
		}
		output, err := s.Codec.Output(columns, i == 1, true)
		if err == nil {
			err = s.Registry.Vet(ctx, s.subject(output, i == 1))
		}
		if err != nil {
			return s.explain(ctx, err)
		}
	}
	return nil
}
