package endpoint

import (
	"fmt"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/protobuf"
	"github.com/reprise/reprise/vector"
)

const protoExample = "'FILE.proto'"

// protobuf reads the options that name a message. Its Local is nil without the option proto.
func (o *options) protobuf() (codec protobuf.Codec) {
	codec.Name, _ = o.get("message")
	codec.Exact = o.kind != "sink" && o.exact()
	option, present := o.find("proto")
	_, hasRoot := o.find("proto_path")
	if !present {
		if o.meant("message", codec.Name); hasRoot {
			o.lacks("proto", protoExample)
		}
		return codec
	}
	source, err := o.schemaFile("proto", "")
	if err != nil {
		_ = o.invalid("proto", fmt.Sprintf("cannot be read: %v", err)).WithHint("give the path of a .proto file, from the folder of the SQL")
		return codec
	}
	file, err := protobuf.Compile(filepath.Clean(option.Value), source, func(path string) (string, error) {
		if hasRoot {
			return o.pinnedFile("proto_path", path, filepath.Join(o.localFile("proto_path"), path))
		}
		return o.schemaFile("proto", path)
	})
	if err != nil {
		o.fail(diag.At(option.ValueSpan, "%v", err).WithHint("mend the schema; its imports are looked for in its own folder, or in the one that proto_path names"))
		return codec
	}
	message, err := file.Message(codec.Name)
	if named, isNamed := o.find("message"); err != nil && isNamed {
		o.placeErrorAt(named.ValueSpan, err)
	} else if err != nil {
		o.placeErrorAt(option.ValueSpan, err)
	} else {
		codec.Local = &message
	}
	return codec
}

// meansMessage records how the fields in use are declared. The rest of a schema may change freely.
func (o *options) meansMessage(meaning []byte) {
	o.meaning = append(o.meaning, fmt.Sprintf("proto = \"%016x\"", xxh3.Hash(meaning)))
}

// protobufInput returns nil if it has failed.
func (o *options) protobufInput(codec protobuf.Codec, columns []vector.Field, example string) format.Input {
	if codec.Local == nil {
		o.lacks("proto", example)
		return nil
	}
	input, err := codec.NewInput(columns)
	if err != nil {
		o.placeErrorAt(o.Span, err)
		return nil
	}
	o.meansMessage(input.Meaning())
	return input
}

func readProtobuf(o *options, columns []vector.Field) reading {
	return reading{input: o.protobufInput(o.protobuf(), columns, protoExample)}
}

func writeProtobuf(o *options) func([]vector.Field) (format.Output, error) {
	codec := o.protobuf()
	var own []vector.Field // the sink's columns, which are asked for first
	return func(columns []vector.Field) (format.Output, error) {
		codec, isFirst := codec, own == nil
		if isFirst {
			own = columns
		} else if !vector.StructOf(own...).Equal(vector.StructOf(columns...)) {
			codec = protobuf.Codec{} // a restatement has columns that the user's message lacks
		}
		output, err := codec.NewOutput(columns)
		if err != nil {
			return nil, err
		}
		if isFirst {
			o.meansMessage(output.Meaning())
		}
		return output, nil
	}
}

func protobufCodec(o *options, columns []vector.Field, registered bool) format.Codec {
	const example = protoExample + " (or registry = 'http://localhost:8081', if values name their schemas)"
	codec := o.protobuf()
	switch isSink := o.kind == "sink"; {
	case !isSink && !registered:
		o.protobufInput(codec, columns, example)
	case !isSink && codec.Local != nil:
		_ = o.invalid("proto", "has no use, since the registry has the schema of each value").WithHint("leave it out")
	case isSink && codec.Local == nil && !registered:
		o.lacks("proto", example)
	case isSink:
		// The caller reports columns that do not suit.
		if output, err := codec.NewOutput(columns); err == nil {
			o.meansMessage(output.Meaning())
		}
	}
	return codec
}
