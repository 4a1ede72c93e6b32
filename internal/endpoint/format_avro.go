package endpoint

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/avro"
	"github.com/reprise/reprise/vector"
)

// avroSchema reads the file that the option schema names. It returns nil without one.
func (o *options) avroSchema() *avro.Schema {
	if _, present := o.find("schema"); !present {
		return nil
	}
	text, err := o.schemaFile("schema", "")
	if err != nil {
		_ = o.invalid("schema", fmt.Sprintf("cannot be read: %v", err)).WithHint("give the path of an .avsc file, from the folder of the SQL")
		return nil
	}
	schema, err := avro.Parse(&format.Schema{Text: text})
	if err != nil {
		_ = o.invalid("schema", fmt.Sprintf("cannot be used: %v", err))
		return nil
	}
	o.means("schema", fmt.Sprintf("%016x", xxh3.HashString(schema.Text())))
	return schema
}

func readAvro(o *options, columns []vector.Field) reading {
	return reading{container: avro.NewContainer(columns, o.avroSchema())}
}

func packAvro(o *options) func([]vector.Field) (format.Packer, error) {
	choice := o.meant("compression", o.choice("compression", "none", "deflate", "snappy", "zstd"))
	compression := map[string]string{"": avro.Uncompressed, "none": avro.Uncompressed, "deflate": avro.Deflate, "snappy": avro.Snappy, "zstd": avro.Zstandard}[choice]
	return func(columns []vector.Field) (format.Packer, error) { return avro.NewPacker(columns, compression) }
}

func avroCodec(o *options, _ []vector.Field, registered bool) format.Codec {
	schema := o.avroSchema()
	if schema == nil && !registered {
		o.lacks("registry", "'http://localhost:8081' (or schema = 'FILE.avsc', if values do not name their schemas)")
	}
	return avro.Codec{Schema: schema}
}
