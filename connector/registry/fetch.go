package registry

import (
	"context"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// fetch asks for a schema and all that it refers to. The pin is not found if the registry says that it has no such id.
func (r *Registry) fetch(ctx context.Context, id uint32) (pin, error) {
	client, err := r.client()
	if err != nil || id > math.MaxInt32 { // ids are Java's integers
		return pin{}, err
	}
	root, err := client.SchemaByID(ctx, int(id))
	switch {
	case said(err, sr.ErrSchemaNotFound):
		return pin{}, nil
	case err != nil:
		return pin{}, explain(fmt.Sprintf("get schema %d", id), err)
	case root.Schema == "":
		return pin{}, fmt.Errorf("cannot get schema %d: the answer has none; check the option registry", id)
	}
	found, seen := pin{found: true, id: id, kind: root.Type.String(), schema: format.Schema{Text: root.Schema}}, map[string]bool{}
	var follow func([]sr.SchemaReference) error
	follow = func(references []sr.SchemaReference) error {
		for _, reference := range references {
			if seen[reference.Name] {
				continue
			}
			if seen[reference.Name] = true; len(seen) > maxReferences {
				return fmt.Errorf("schema %d refers to more than the limit of %d others", id, maxReferences)
			}
			other, err := client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
			if err != nil {
				return explain(fmt.Sprintf("get %s, which schema %d refers to", text.Quote(reference.Name), id), err)
			}
			if err := follow(other.References); err != nil {
				return err
			}
			found.schema.References = append(found.schema.References, format.Schema{Name: reference.Name, Text: other.Schema.Schema})
		}
		return nil
	}
	err = follow(root.References)
	return found, err
}

// latest returns the id of the newest schema of a topic's values, if it has one.
func (r *Registry) latest(ctx context.Context, topic string) (id uint32, exists bool, err error) {
	client, err := r.client()
	if err != nil {
		return 0, false, err
	}
	newest, err := client.SchemaByVersion(ctx, subjectOf(topic, false), -1)
	if said(err, sr.ErrSubjectNotFound, sr.ErrVersionNotFound) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, explain("get the topic's newest schema", err)
	}
	return uint32(newest.ID), true, nil
}

// Columns returns the columns of the schema that a message names, and the type of
// the codec that reads it. It asks once, and pins nothing.
func (r *Registry) Columns(ctx context.Context, codecs []format.Codec, message []byte) (kind string, columns []vector.Field, err error) {
	id, framed := ID(message)
	if !framed {
		return "", nil, fmt.Errorf("%s", unframed(message))
	}
	found, err := r.fetch(ctx, id)
	if err != nil {
		return "", nil, err
	} else if !found.found {
		return "", nil, fmt.Errorf("%s", unknown(id))
	}
	for _, codec := range codecs {
		if codec.Type() == found.kind {
			input, err := codec.Input(&found.schema, nil)
			if err != nil {
				return "", nil, fmt.Errorf("schema %d cannot be used: %w", id, err)
			}
			return found.kind, input.Offered(message[HeaderBytes:]), nil
		}
	}
	return "", nil, fmt.Errorf("schema %d is of the type %s, which cannot be read", id, found.kind)
}

func unframed(message []byte) string {
	const rule = "with a registry, each starts with a zero byte and four of a schema's id"
	if len(message) > 0 && message[0] != 0 {
		return fmt.Sprintf("the value starts with %q; %s", message[:1], rule)
	}
	return fmt.Sprintf("the value has only %d bytes; %s", len(message), rule)
}

func unknown(id uint32) string {
	return fmt.Sprintf("the registry had no schema %d when the value was first read; check that the producer uses the same registry", id)
}
