package limits

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

const avroMarker = "0123456789abcdef"

func long(n int) []byte { return binary.AppendVarint(nil, int64(n)) }

func sized(data string) []byte { return append(long(len(data)), data...) }

func avroRecord(typeOfV string) string {
	return `{"type":"record","name":"r","fields":[{"name":"id","type":"long"},{"name":"v","type":` + typeOfV + `}]}`
}

func avroHeader(schema, codec string) []byte {
	return slices.Concat([]byte("Obj\x01"), long(2), sized("avro.schema"), sized(schema), sized("avro.codec"), sized(codec), long(0), []byte(avroMarker))
}

func avroBlock(records int, data ...[]byte) []byte {
	return slices.Concat(long(records), sized(string(slices.Concat(data...))), []byte(avroMarker))
}

var (
	smallAvro = append(avroHeader(avroRecord(`"null"`), "null"), avroBlock(1, long(1))...)
	avroIDs   = source("id BIGINT", "format = 'avro'") + sink(everything)
)

func (s site) refusesAvro(says string, contents ...any) {
	s.write("in", contents...)
	s.stops(says, avroIDs, "in", smallAvro)
}

// deflatedZeros repeats a stretch that refers to nothing before it.
func (s site) deflatedZeros(size int) []byte {
	var stretch bytes.Buffer
	writer, err := flate.NewWriter(&stretch, flate.BestCompression)
	s.must(err)
	_, err = writer.Write(make([]byte, mib))
	s.must(err)
	s.must(writer.Flush())
	const lastEmptyBlock = "\x03\x00"
	return append(bytes.Repeat(stretch.Bytes(), size/mib), lastEmptyBlock...)
}

const longBlock = "the limit of 256 MiB"

func expandingAvro(codec string, block func(site) []byte) func(site) {
	return func(s site) {
		s.refusesAvro(longBlock, avroHeader(avroRecord(`"null"`), codec), bytes.Repeat(avroBlock(1, block(s)), 4))
	}
}

func deepAvro(depth int) func(site) {
	return func(s site) {
		const idOf1ThenRecord, idOf1ThenNull = "\x02\x02", "\x02\x00"
		s.refusesAvro("limit of 1000 levels", avroHeader(avroRecord(`["null","r"]`), "null"), avroBlock(1, []byte(nest(idOf1ThenRecord, idOf1ThenNull, "", depth))))
	}
}

func emptyItems(count int) func(site) {
	return func(s site) {
		s.write("in", avroHeader(avroRecord(`{"type":"array","items":"null"}`), "null"), avroBlock(1, long(1), long(count), long(0)))
		s.write("p.sql", ids("VARCHAR[]", "format = 'avro'"))
		s.run(failed, "limit of 100 items")
	}
}

func longDecimal(size int) func(site) {
	return func(s site) {
		s.write("in", avroHeader(avroRecord(`{"type":"bytes","logicalType":"decimal","precision":60}`), "null"),
			avroBlock(3, long(1), sized("\x01"), long(2), sized(strings.Repeat("\x7f", size)), long(3), sized("\x01")))
		s.setsAside("limit of 1000 digits", ids("VARCHAR", "format = 'avro'"))
	}
}

var avroLimits = []limit{
	{"a file's header", "16 MiB", trials{
		"just past": func(s site) {
			s.refusesAvro("limit of 16 MiB", avroHeader(avroRecord(`"null"`)+strings.Repeat(" ", 16*mib-200), "null"+strings.Repeat(" ", 200)))
		},
		"a false length": func(s site) { s.refusesAvro("limit of 16 MiB", "Obj\x01", long(1), long(1024*gib)) },
		"a false count":  func(s site) { s.refusesAvro("limit of 16 MiB", "Obj\x01", long(1024*gib), hole(1024*gib)) },
	}},
	{"a block, before and after", "256 MiB", trials{
		"stored just past": func(s site) {
			s.refusesAvro(longBlock, avroHeader(avroRecord(`"null"`), "null"), long(1), long(256*mib+1), hole(256*mib+1), avroMarker)
		},
		"zstandard just past": expandingAvro("zstandard", func(s site) []byte { return s.zeros(zstandard, 256*mib+1) }),
		"deflate of 2 GiB":    expandingAvro("deflate", func(s site) []byte { return s.deflatedZeros(2 * gib) }),
		"snappy just past":    expandingAvro("snappy", func(site) []byte { return append(binary.AppendUvarint(nil, 256*mib+1), make([]byte, 12*mib)...) }),
	}},
	{"a schema file", "4 MiB", trials{"a terabyte": func(s site) {
		s.write("r.avsc", hole(1024*gib))
		s.rejects("limit of 4 MiB", ids("VARCHAR", "format = 'avro', schema = 'r.avsc'"))
	}}},
	{"nesting of a value", "1,000", trials{
		"just past": deepAvro(1001),
		"far past":  deepAvro(8_000_000),
		"a schema": func(s site) {
			s.refusesAvro("limit (4000 brackets)", avroHeader(avroRecord(nest(`{"type":"array","items":`, `"long"`, "}", 500_000)), "null"), avroBlock(1, long(1), long(0)))
		},
	}},
	{"digits of a decimal", "1,000", trials{
		"just past": longDecimal(416),
		"far past":  longDecimal(16 * mib),
		"Debezium": func(s site) {
			event := func(id, size int) string {
				return fmt.Sprintf(`{"op":"c","after":{"id":%d,"v":{"scale":0,"value":%q}}}`+"\n", id, base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{1}, size)))
			}
			s.write("in", event(1, 1), event(2, 8*mib), event(3, 1))
			if got := s.query(setAside, "limit of 1000 digits", source("id BIGINT PRIMARY KEY, v DOUBLE", "format = 'debezium-json'")+"FROM t"); got != "id,v\n1,1.0\n3,1.0\n" {
				s.Fatal(got)
			}
		},
	}},
	{"items that take no bytes", "100", trials{"just past": emptyItems(101), "far past": emptyItems(1 << 60)}},
	{"fields", "100,000 in JSON and Avro", trials{"Avro records that double": func(s site) {
		schema := `{"type":"record","name":"r0","fields":[{"name":"a","type":"long"}]}`
		for i := 1; i < 60; i++ {
			schema = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, i, schema, i-1)
		}
		s.write("t.avro", avroHeader(schema, "null"))
		s.query(failed, "limit of 100000 fields", "FROM 't.avro'")
	}}},
}
