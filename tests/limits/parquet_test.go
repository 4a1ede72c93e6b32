package limits

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	wire "github.com/parquet-go/parquet-go/format"
)

const parquetMagic = "PAR1"

// A draft is a Parquet file of one column, called id, and one page.
type draft struct {
	groups     int // around the column
	repetition wire.FieldRepetitionType
	physical   wire.Type
	encoding   wire.Encoding
	rows       int64
	entries    int32
	page       []byte
	// expanded is what the page claims to hold, if it is in zstd.
	expanded int32
}

var smallParquet = draft{physical: wire.Int64, rows: 1, entries: 1, page: binary.LittleEndian.AppendUint64(nil, 1)}

func (s site) thrift(record any) []byte {
	data, err := thrift.Marshal(&thrift.CompactProtocol{}, record)
	s.must(err)
	return data
}

func trailer(footerBytes int) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(footerBytes)), parquetMagic...)
}

func (s site) parquet(d draft) []byte {
	header := wire.PageHeader{
		UncompressedPageSize: int32(len(d.page)), CompressedPageSize: int32(len(d.page)),
		DataPageHeader: thrift.New(wire.DataPageHeader{NumValues: d.entries, Encoding: d.encoding, DefinitionLevelEncoding: wire.RLE, RepetitionLevelEncoding: wire.RLE}),
	}
	column := wire.ColumnMetaData{Type: d.physical, Encoding: []wire.Encoding{d.encoding}, PathInSchema: []string{"id"}, NumValues: int64(d.entries), DataPageOffset: int64(len(parquetMagic))}
	if d.expanded > 0 {
		header.UncompressedPageSize, column.Codec = d.expanded, wire.Zstd
	}
	pages := append(s.thrift(&header), d.page...)
	column.TotalCompressedSize, column.TotalUncompressedSize = int64(len(pages)), int64(len(pages))
	group := wire.SchemaElement{Name: "id", RepetitionType: thrift.New(wire.Required), NumChildren: thrift.New[int32](1)}
	leaf := wire.SchemaElement{Name: "id", RepetitionType: thrift.New(d.repetition), Type: thrift.New(d.physical)}
	footer := s.thrift(&wire.FileMetaData{
		Schema: append(slices.Repeat([]wire.SchemaElement{group}, 1+d.groups), leaf), NumRows: d.rows,
		RowGroups: []wire.RowGroup{{Columns: []wire.ColumnChunk{{MetaData: column}}, NumRows: d.rows}},
	})
	return slices.Concat([]byte(parquetMagic), pages, footer, trailer(len(footer)))
}

func (s site) refusesParquet(says string, contents ...any) {
	s.write("in", contents...)
	s.stops(says, source("id BIGINT", "format = 'parquet'")+sink(everything), "in", s.parquet(smallParquet))
}

func varints(numbers ...int) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, uint64(n))
	}
	return data
}

// steps returns so many numbers that rise evenly, in DELTA_BINARY_PACKED.
func steps(first, step, count int) []byte {
	const block = 1 << 16
	return slices.Concat(varints(block, 1, count), long(first), slices.Repeat(append(long(step), 0), (count-1+block-1)/block))
}

// levels returns runs, each a count and then a level, after their length.
func levels(runs ...int) []byte {
	var data []byte
	for run := range slices.Chunk(runs, 2) {
		data = append(data, varints(run[0]<<1, run[1])...)
	}
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func deepParquet(groups int) func(site) {
	return func(s site) {
		deep := smallParquet
		deep.groups = groups
		s.refusesParquet("more than 200 deep", s.parquet(deep))
	}
}

func longInterval(format string) func(site) {
	return func(s site) {
		s.write("in", "id\n1194\n")
		s.write("p.sql", source("id BIGINT", "format = 'csv'"),
			"CREATE SINK out WITH (connector = 'file', path = 'out', format = '"+format+"') AS SELECT id * INTERVAL '1' HOUR AS v FROM t")
		s.run(failed, "193 hours")
	}
}

var parquetLimits = []limit{
	{"a footer", "64 MiB", trials{
		"just past": func(s site) { s.refusesParquet("limit is 64 MiB", parquetMagic, hole(64*mib+1), trailer(64*mib+1)) },
		"far past":  func(s site) { s.refusesParquet("limit is 64 MiB", parquetMagic, hole(4*gib-1), trailer(4*gib-1)) },
		"parts of one byte": func(s site) {
			const schemaOfManyStructs, parts = "\x29\xfc", 60_000_000
			s.refusesParquet("limit of 1048576 parts", parquetMagic, schemaOfManyStructs, varints(parts), hole(parts+1), trailer(2+len(varints(parts))+parts+1))
		},
	}},
	{"a page, decompressed and decoded", "256 MiB", trials{
		"just past": func(s site) {
			s.refusesParquet(longBlock, s.parquet(draft{physical: wire.Int64, rows: 1, entries: 1, page: s.zeros(zstandard, 256*mib+1), expanded: 256*mib + 1}))
		},
		"more than it claims": func(s site) {
			s.refusesParquet("damaged", s.parquet(draft{physical: wire.Int64, rows: 1, entries: 1, page: s.zeros(zstandard, 8*gib), expanded: 8}))
		},
		"deltas of no width": func(s site) {
			s.refusesParquet(longBlock, s.parquet(draft{physical: wire.Int64, encoding: wire.DeltaBinaryPacked, rows: many, entries: many, page: steps(0, 0, many)}))
		},
		"texts that each extend the last": func(s site) {
			const texts = 1 << 20
			page := slices.Concat(steps(0, 1, texts), steps(1, 0, texts), make([]byte, texts))
			s.write("t.parquet", s.parquet(draft{physical: wire.ByteArray, encoding: wire.DeltaByteArray, rows: texts, entries: texts, page: page}))
			s.query(failed, longBlock, "FROM 't.parquet'")
		},
	}},
	{"nesting", "200 levels", trials{"just past": deepParquet(201), "far past": deepParquet(100_000)}},
	{"one column's list elements", "16,777,216", trials{"a list of 30 million": func(s site) {
		const elements = 30_000_000
		page := slices.Concat(levels(1, 0, elements-1, 1), levels(elements, 1), make([]byte, elements/8))
		s.write("t.parquet", s.parquet(draft{repetition: wire.Repeated, physical: wire.Boolean, rows: 1, entries: elements, page: page}))
		s.query(failed, "limit of 2097152 elements", "FROM 't.parquet'")
	}}},
	{"an INTERVAL that is written", "1,193 hours", trials{"Parquet": longInterval("parquet"), "Avro": longInterval("avro")}},
}
