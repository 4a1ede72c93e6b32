package limits

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func (s site) compress(with func(io.Writer) (io.WriteCloser, error), data []byte) []byte {
	var stored bytes.Buffer
	writer, err := with(&stored)
	s.must(err)
	_, err = writer.Write(data)
	s.must(err)
	s.must(writer.Close())
	return stored.Bytes()
}

func gzipped(w io.Writer) (io.WriteCloser, error) {
	return gzip.NewWriterLevel(w, gzip.BestCompression)
}
func zstandard(w io.Writer) (io.WriteCloser, error) {
	return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(mib))
}

// zeros returns a stream of so many zero bytes, in frames of 1 MiB.
func (s site) zeros(with func(io.Writer) (io.WriteCloser, error), size int) []byte {
	return append(bytes.Repeat(s.compress(with, make([]byte, mib)), size/mib), s.compress(with, make([]byte, size%mib))...)
}

const (
	jsonRow1, jsonRow3 = `{"id":1,"v":"a"}` + "\n", `{"id":3,"v":"c"}` + "\n"
	longRecord         = "past the limit of 16 MiB"
	longLists          = "limit of 2097152 values in a process with 512 MiB"
	expands            = "expands past the limit of 1 GiB and 500 times"
)

var jsonIDs, csvIDs = ids("VARCHAR", "format = 'json'"), ids("VARCHAR", "format = 'csv'")

// lookup joins the row 1 to the file table.
func (s site) lookup(options string) string {
	s.write("in", jsonRow1)
	return source("id BIGINT", "format = 'json'") + "CREATE LOOKUP l (id BIGINT) WITH (" + options + ");" + sink("SELECT id FROM t JOIN l USING (id)")
}

const largeLookup, longLookup = "the limit is 64 MiB in a process with 512 MiB", "the limit is 4194304 "

func (s site) refusesLookup(says string, contents ...any) {
	s.write("table", contents...)
	s.stops(says, s.lookup("connector = 'file', path = 'table', format = 'csv'"), "table", "id\n1\n")
}

var fileLimits = []limit{
	{"a record of JSON, CSV or Protobuf", "16 MiB, or `max_record`, up to 512 MiB", trials{
		"JSON just past": func(s site) {
			s.write("in", jsonRow1, `{"id":2,"v":"`, strings.Repeat("x", 16*mib), "\"}\n", jsonRow3)
			s.setsAside(longRecord, jsonIDs)
		},
		"JSON longer than memory": func(s site) {
			s.write("in", jsonRow1, `{"id":2,"v":"`, hole(600*mib), "\"}\n", jsonRow3)
			s.setsAside(longRecord, jsonIDs)
		},
		"an element of a JSON array": func(s site) {
			s.write("in", `[{"id":1,"v":"a"},{"id":2,"v":"`, strings.Repeat("x", 16*mib), `"},{"id":3}]`)
			s.setsAside(longRecord, jsonIDs)
		},
		"CSV just past": func(s site) {
			s.write("in", "id,v\n1,a\n2,", strings.Repeat("x", 16*mib), "\n3,c\n")
			s.setsAside(longRecord, csvIDs)
		},
		"CSV of nothing but fields": func(s site) {
			s.write("in", "id,v\n1,a\n2", strings.Repeat(",", 16*mib-8), "x\n3,c\n")
			s.setsAside("has 16777209 fields, not 2", csvIDs)
		},
		"Protobuf just past": func(s site) {
			s.write("m.proto", protoFile)
			s.write("in", message(1), message(2, field(2, make([]byte, 16*mib))...), message(3))
			s.setsAside(longRecord, protoIDs("BLOB"))
		},
		"Protobuf with a false length": func(s site) {
			s.write("m.proto", protoFile)
			s.write("in", message(1), message(3), "\xff\xff\xff\xff\x07", hole(20*mib))
			s.setsAside(longRecord, protoIDs("BLOB"))
		},
		"a one-off query": func(s site) {
			s.write("t.json", `{"id":"`, strings.Repeat("x", 1024), hole(1024*gib))
			s.query(failed, "16 MiB", "FROM 't.json'")
		},
		"max_record just past": func(s site) { s.rejects("to 512 MiB", ids("VARCHAR", "format = 'json', max_record = '513 MiB'")) },
		"max_record past what the process can hold": func(s site) {
			s.write("in", `{"id":1,"v":"`, hole(600*mib))
			s.stops("limit of 64 MiB in a process with 512 MiB", ids("VARCHAR", "format = 'json', max_record = '512 MiB'"), "in", jsonRow1)
		},
	}},
	{"values in one column's lists", "1,073,741,824", trials{
		"JSON": func(s site) {
			s.write("in", `{"id":1,"v":[`, strings.Repeat("{},", 5_000_000), "{}]}\n")
			s.stops(longLists, ids("STRUCT(a VARCHAR, b VARCHAR)[]", "format = 'json'"), "in", `{"id":1,"v":[{"a":"","b":""}]}`)
		},
		"Avro": func(s site) {
			header, items := avroHeader(avroRecord(`{"type":"array","items":"long"}`), "zstandard"), 100_000_000
			s.write("in", header, avroBlock(1, s.compress(zstandard, append(long(1), long(items)...)), s.zeros(zstandard, items+1)))
			s.stops(longLists, ids("BIGINT[]", "format = 'avro'"), "in", header, avroBlock(1, s.compress(zstandard, append(long(1), 0))))
		},
		"Protobuf": func(s site) {
			s.write("m.proto", proto3, "message M { int64 id = 1; repeated int64 v = 2; }")
			s.write("in", message(1, field(2, make([]byte, 16_000_000))...))
			s.stops(longLists, protoIDs("BIGINT[]"), "in", message(1))
		},
	}},
	{"the contents of a compressed file", "1 GiB, or 500 times", trials{
		"gzip just past": func(s site) {
			s.write("in", s.zeros(gzipped, gib+mib))
			s.stops(expands, jsonIDs, "in", jsonRow1)
		},
		"zstd of 64 GiB": func(s site) {
			s.write("in", s.zeros(zstandard, 64*gib))
			s.stops(expands, jsonIDs, "in", jsonRow1)
		},
	}},
	{"a zstd window", "128 MiB", trials{"just past": func(s site) {
		const signature, windowOf144MiB, lastEmptyBlock = "\x28\xb5\x2f\xfd\x00", "\x89", "\x01\x00\x00"
		s.write("in", signature, windowOf144MiB, lastEmptyBlock)
		s.stops("window past the limit of 128 MiB", jsonIDs, "in", jsonRow1)
	}}},
	{"files that one source", "1,000,000", trials{"a thousand folders of a thousand and one": func(s site) {
		for i := range 1001 {
			s.write(fmt.Sprint("in/0/", i))
		}
		for i := 1; i < 1000; i++ {
			s.must(os.Symlink("0", s.path(fmt.Sprint("in/", i))))
		}
		s.write("p.sql", jsonIDs)
		s.run(failed, "limit of 1000000 files")
	}}},
	{"a file once decompressed", "1 GiB", trials{
		"just past":      func(s site) { s.refusesLookup(largeLookup, "id\n", hole(64*mib-2)) },
		"a terabyte":     func(s site) { s.refusesLookup(largeLookup, "id\n", hole(1024*gib)) },
		"zstd of 64 GiB": func(s site) { s.refusesLookup(largeLookup, s.zeros(zstandard, 64*gib)) },
		"without end": func(s site) {
			s.write("p.sql", s.lookup("connector = 'file', path = '/dev/zero', format = 'csv'"))
			s.run(failed, largeLookup)
		},
	}},
	{"rows, or lines of text", "50,000,000", trials{
		"lines": func(s site) { s.refusesLookup(longLookup+"lines", "id\n", strings.Repeat("1\n", 4194304)) },
		"Avro": func(s site) {
			s.write("table", avroHeader(avroRecord(`"null"`), "zstandard"), avroBlock(50_000_001, s.zeros(zstandard, 50_000_001)))
			s.stops(longLookup+"rows", s.lookup("connector = 'file', path = 'table', format = 'avro'"), "table", smallAvro)
		},
	}},
}

func deepJSON(depth int) func(site) {
	return func(s site) {
		s.write("in", jsonRow1, `{"id":2,"v":`, nest("[", "", "]", depth), "}\n", jsonRow3)
		s.setsAside("more than 10000 deep", jsonIDs)
	}
}

// branching returns a record of so many objects, each with so many keys.
func branching(objects, keys int) string {
	return `{"id":1` + series(`,"a%[1]d":{"id":1`+series(`,"b%[1]d":1`, keys)+"}", objects) + "}\n"
}

// describes requires part of the columns that are inferred for a file.
func (s site) describes(part, from string) {
	s.Helper()
	if got := s.query(done, "", "DESCRIBE FROM "+from); !strings.Contains(got, part) {
		s.Fatalf("want %q among the columns, got %.1200s", part, got)
	}
}

var textLimits = []limit{
	{"nesting, in input and in functions", "10,000", trials{
		"just past":  deepJSON(10_001),
		"far past":   deepJSON(8_000_000),
		"a function": failsRow("more than 10000 deep", "json_extract(repeat('[', n) || repeat(']', n), '$')", mib),
	}},
	{"a delimiter", "4 bytes", trials{"just past": func(s site) { s.rejects("4 bytes", ids("VARCHAR", "format = 'csv', delimiter = ';;;;;'")) }}},
	{"where the header may be", "50 lines that are not blank, and the first 1 MiB", trials{
		"lines": func(s site) {
			s.write("in", strings.Repeat("title\n", 50), "id,v\n1,a\n")
			s.stops("first 50 lines", csvIDs, "in", "id,v\n1,a\n")
		},
		"bytes": func(s site) {
			s.write("in", strings.Repeat("x", 2*mib), hole(1024*gib))
			s.stops("first 1 MiB", csvIDs, "in", "id,v\n1,a\n")
		},
	}},
	{"a quoted field", "8 MiB", trials{
		"of one line": func(s site) {
			s.write("in", "id,v\n1,a\n2,\"", strings.Repeat("x", 8*mib+1), "\"\n3,c\n")
			s.setsAside("within 8 MiB", csvIDs)
		},
		"of several lines": func(s site) {
			s.write("in", "id,v\n1,\"", strings.Repeat("a line of text.\n", mib/2+1), "\"\n")
			s.stops("limit of 8 MiB", csvIDs, "in", "id,v\n1,a\n")
		},
	}},
	{"columns", "20,000, or in JSON 2,000", trials{
		"CSV just past": func(s site) {
			s.write("t.csv", "id", series(",c%[1]d", 20_000), "\n1", strings.Repeat(",1", 20_000), "\n")
			s.query(failed, "more than 20000 columns", "FROM 't.csv'")
		},
		"CSV far past": func(s site) {
			s.write("t.csv", strings.Repeat("c"+strings.Repeat(",c", 500_000)+"\n", 3))
			s.query(failed, "more than 20000 columns", "FROM 't.csv'")
		},
		"JSON just past": func(s site) {
			s.write("t.json", series(`{"c%[1]d":1}`+"\n", 2001))
			s.query(failed, "more than 2000 different keys", "FROM 't.json'")
		},
		"JSON of objects that branch": func(s site) {
			s.write("t.json", branching(201, 500))
			s.query(failed, "limit of 100000 fields", "FROM 't.json'")
		},
		"a nested object": func(s site) {
			s.write("t.json", `{"v":{"id":1`, series(`,"c%[1]d":1`, 200_000), "}}\n")
			s.describes("MAP(", "'t.json'")
		},
	}},
	{"nesting of JSON or Protobuf", "30", trials{"JSON": func(s site) {
		s.write("t.json", nest(`{"v":`, "1", "}", 9000), "\n")
		s.describes("v VARCHAR)", "'t.json'")
	}}},
}
