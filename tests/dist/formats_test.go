//go:build dist

package dist

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// everyType has NaNs that were read and NaNs that were computed, whose bits differ between processors.
const everyType = `SELECT id, x, x - y AS difference, sqrt(x) AS root, ln(y) AS logarithm, TRY_CAST(sqrt(y) AS FLOAT) AS single, n, n % 3 = 0 AS flag,
  TRY_CAST(x AS DECIMAL(18,6)) AS narrow, TRY_CAST(x AS DECIMAL(38,10)) AS wide, make_timestamp(n % 4000000000000000) AS ts,
  make_timestamp(id * 9999999999)::DATE AS day, 'shop "' || id % 50 || '", é' AS shop, repeat(md5((id % 999)::VARCHAR), id % 5) AS note,
  [x, x / y] AS list, {'root': sqrt(x), 'id': id} AS record FROM numbers`

func TestFormats(t *testing.T) {
	native, foreign := builds(t)
	files := results{"pipeline.sql": numbersSource, "numbers.csv": numbers(20_000)}
	for _, name := range []string{"csv", "json", "parquet", "protobuf", "avro", "avro_deflate", "avro_snappy", "avro_zstd"} {
		format, compression, compressed := strings.Cut(name, "_")
		options := fmt.Sprintf("connector = 'file', path = 'out/%s', format = '%s'", name, format)
		if compressed {
			options += fmt.Sprintf(", compression = '%s'", compression)
		}
		files["pipeline.sql"] += fmt.Sprintf("CREATE SINK %s WITH (%s) AS %s;\n", name, options, everyType)
	}
	written := compare(t, native, foreign, files)

	sameAnswer := func(name string, files results, arguments ...string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := folderWith(t, files)
			sameResults(t, results{name: foreign.run(t, folder, arguments...)}, results{name: native.run(t, folder, arguments...)})
		})
	}
	for _, format := range []string{"arrow", "table"} {
		sameAnswer("write "+format, files, "query", "--format", format, numbersSource+everyType)
	}
	inputs := results{
		"packed.jsonl.gz": compress(written["json/v1/part-000000.jsonl"], gzip.NewWriter),
		"packed.csv.zst":  compress(written["csv/v1/part-000000.csv"], func(w io.Writer) *zstd.Encoder { return must(zstd.NewWriter(w)) }),
	}
	for part, contents := range written {
		if sink, _, _ := strings.Cut(part, "/"); path.Ext(part) == ".avro" || path.Ext(part) == ".parquet" {
			inputs[sink+path.Ext(part)] = contents
		}
	}
	for name, contents := range inputs {
		sameAnswer("read "+name, results{name: contents}, "query", "--strict", "--format", "json", "FROM '"+name+"'")
	}
}

func compress[W io.WriteCloser](text string, open func(io.Writer) W) string {
	var packed bytes.Buffer
	w := open(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}
