package behaviour

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/tests/cases"
)

// Each case is a file, a query of it, and part of its result or error.
func TestReadingNamesWhatIsWrong(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte(`{"id":1,"name":"a rather long one"}` + "\n")); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress")
	}
	schema := filepath.Join(t.TempDir(), "m.proto")
	cases.Write(t, schema, `syntax = "proto3"; import "google/type/decimal.proto"; message M { google.type.Decimal d = 1; }`)
	t.Setenv("WORD", "not to be shown")
	decimal := func(text string) string {
		size := byte(len(text))
		return string([]byte{size + 4, '\n', size + 2, '\n', size}) + text
	}
	many, protobuf := strings.Repeat(`{"id":1,"card":{"kind":"a"}}`+"\n", 3000), "FROM read_protobuf(#, proto = '"+schema+"')"
	for _, c := range [][3]string{
		{many + `{"Pr\u00e9cis":7}`, "SELECT max(précis) AS m FROM read_json(#, columns = {'précis': 'INT'})", "m\n7\n"},
		{many, "FROM read_json(#, columns = {'id': 'INT', 'price': 'INT'})", `has the key "price"`},
		{many, "FROM read_json(#, columns = {'card': 'STRUCT(bank INT)'}) LIMIT 1", "{'bank': NULL}"},
		{many, "FROM read_json(#, columns = {'card': 'STRUCT(bank INT)'}, optional = 'card.bank') LIMIT 1", "{'bank': NULL}"},
		{`{"card":null}`, "SELECT count(card.bank) AS n FROM read_json(#, columns = {'card': 'STRUCT(bank INT)'})", "n\n0\n"},
		{packed.String()[:5], "FROM read_json(#)", "stops short of its end"},
		{packed.String()[:30], "FROM read_json(#)", "stops short of its end"},
		{packed.String() + "and then other bytes", "FROM read_json(#)", "has something else after it"},
		{"PAR1\x15 and no footer", "FROM read_parquet(#)", "stops short of its end"},
		{decimal("1.50000000000") + decimal("1000e-11") + decimal("2E3"), protobuf, "d\n1.500000000\n0.000000010\n2000.000000000\n"},
		{decimal("1") + decimal("0.0000000001"), protobuf, "would not be kept"},
		{decimal("1") + decimal("12e-10"), protobuf, "would not be kept"},
		{"a\n1.50\n", "FROM read_csv(#, all_varchar = true, auto_detect = true)", "a\n1.50\n"},
		{"a\n01/02/2024\n", "FROM read_csv(#, dateformat = '%d/%m/%Y')", "a\n2024-02-01\n"},
		{"a\n1\n", "FROM read_csv(#, delimiter = '${WORD}')", `delimiter = "${WORD}" cannot`},
		{"a\n1\n", "SUMMARIZE #", "SUMMARIZE is not supported"},
	} {
		got, err := answer(t, c[0], c[1], engine.Config{}, reprise.QueryOptions{})
		if err != nil {
			got += err.Error()
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s gave %.300q, without %q", c[1], got, c[2])
		}
	}
}

func TestInferenceTellsWhatItLeavesOutOrGuesses(t *testing.T) {
	const caseless = `{"type":"record","name":"r","fields":[{"name":"id","type":"int"},{"name":"ID","type":"int"}]}`
	const marker = "0123456789abcdef"
	avro := "Obj\x01\x02\x16avro.schema" + string([]byte{2*byte(len(caseless)) | 0x80, 1}) + caseless + "\x00" + marker + "\x02\x04\x02\x04" + marker
	for contents, want := range map[string]string{avro: `"ID" is left out`, "country,2019\nNO,1\n": "set header = true"} {
		path := filepath.Join(t.TempDir(), "in")
		cases.Write(t, path, contents)
		table, err := endpoint.Infer(t.Context(), os.LookupEnv, endpoint.InferRequest{Source: path})
		if err != nil || !strings.Contains(strings.Join(table.Notes, "\n"), want) {
			t.Errorf("got %+v, %v, without %q", table, err, want)
		}
	}
}

// The join has 40 billion pairs, so the test ends only if it is cut short.
func TestCancellingStopsAJoinWithinItsStep(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.csv")
	cases.Write(t, path, numberedLines("n", 200_000, strconv.Itoa))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	result, err := reprise.Query(ctx, fmt.Sprintf("SELECT sum(a.n %% 7 * b.n) FROM '%s' a, '%[1]s' b", path), reprise.QueryOptions{Workers: 1})
	if err == nil {
		err = result.WriteCSV(io.Discard)
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
