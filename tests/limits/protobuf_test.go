package limits

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	proto3    = `syntax = "proto3";`
	protoFile = proto3 + "message M { int64 id = 1; bytes v = 2; }"
)

func protoIDs(typeOfV string) string { return ids(typeOfV, "format = 'protobuf', proto = 'm.proto'") }

func field(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// message returns an id and then more fields, after their length.
func message(id byte, more ...byte) []byte {
	return protowire.AppendBytes(nil, slices.Concat([]byte{byte(protowire.EncodeTag(1, protowire.VarintType)), id}, more))
}

func deepGroups(depth int) func(site) {
	return func(s site) {
		tag := func(kind protowire.Type) string { return string(protowire.AppendTag(nil, 9, kind)) }
		s.write("m.proto", protoFile)
		s.write("in", message(1), message(2, []byte(nest(tag(protowire.StartGroupType), "", tag(protowire.EndGroupType), depth))...), message(3))
		s.setsAside("limit of 10000", protoIDs("BLOB"))
	}
}

func impliesBlob(messages string) func(site) {
	return func(s site) {
		s.write("m.proto", proto3, messages, "message M0 { int64 a = 1; }")
		s.write("in", message(1))
		s.describes("BLOB", "read_protobuf('in', proto = 'm.proto', message = 'M40')")
	}
}

var protobufLimits = []limit{
	{"a schema", "1,000 files of 4 MiB each", trials{
		"files": func(s site) {
			for i := range 1000 {
				s.write(fmt.Sprintf("f%d.proto", i+1), proto3)
			}
			s.write("m.proto", protoFile, series(`import "f%[1]d.proto";`, 1000))
			s.rejects("limit of 1000 files", protoIDs("BLOB"))
		},
		"bytes": func(s site) {
			s.write("m.proto", protoFile, strings.Repeat(" ", 4*mib+1-len(protoFile)))
			s.rejects("limit of 4 MiB", protoIDs("BLOB"))
		},
	}},
	{"nesting of groups", "10,000", trials{"just past": deepGroups(10_002), "far past": deepGroups(8_000_000)}},
	{"a `confluent.type.Decimal`", "256 bytes", trials{"just past": func(s site) {
		s.write("m.proto", proto3, `import "confluent/type/decimal.proto"; message M { int64 id = 1; confluent.type.Decimal v = 2; }`)
		s.write("in", message(1), message(2, field(2, field(1, make([]byte, 257)))...), message(3))
		s.setsAside("limit of 256", protoIDs("DECIMAL(38, 0)"))
	}}},
	{"nesting of JSON or Protobuf", "30", trials{"Protobuf": impliesBlob(series("message M%[1]d { int64 id = 1; M%[2]d a = 2; }", 40))}},
	{"fields", "10,000 in Protobuf", trials{
		"Protobuf messages that double": impliesBlob(series("message M%[1]d { int64 id = 1; M%[2]d a = 2; M%[2]d b = 3; }", 40)),
	}},
}
