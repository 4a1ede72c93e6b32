//go:build servers

package postgres

import (
	"bytes"
	"testing"

	"github.com/reprise/reprise/internal/room"
	"github.com/reprise/reprise/vector"
)

func TestLookupOfNativeTypes(t *testing.T) {
	t.Parallel()
	d, of := newDatabase(t), vector.Of
	d.run(`CREATE TYPE part AS (b bytea, at timestamptz); CREATE DOMAIN price AS numeric;
		CREATE TABLE t ("ID" uuid, exact price, digits numeric, code char(5), doc json, spans interval[], part part, amounts numeric[], x float8, secret text);
		INSERT INTO t VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 12345678901234567.80, 0.12345678901234567890123, 'ab', E'{\r\n"a": "x\\ny"\n}',
			'{-1 mon +2 days}', ('\x0102', '0044-03-15 12:00+00 BC'), '{0.12345678901234567890123}', 0.30000000000000004, 'unused'), (NULL, 1, 2, '', '{}', '{}', NULL, '{}', 'NaN', '')`)
	columns := []vector.Field{field("id", vector.Varchar), {Name: "Exact", Type: vector.DecimalOf(20, 2)}, field("digits", vector.Varchar),
		field("code", vector.Varchar), {Name: "doc", Type: vector.StructOf(field("a", vector.Varchar))}, {Name: "spans", Type: vector.ListOf(of(vector.Interval))},
		{Name: "part", Type: vector.StructOf(field("B", vector.Blob), field("at", vector.Timestamp))}, {Name: "amounts", Type: vector.ListOf(of(vector.Varchar))},
		field("x", vector.Double), field("absent", vector.Null), field("secret", vector.Null)}
	contents, err := ReadLookup(t.Context(), d.url, "T", "t", columns)
	must(t, err)
	want := `{"id":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","Exact":12345678901234567.80,"digits":"0.12345678901234567890123","code":"ab",` +
		`"doc":{"a":"x\ny"},"spans":["-1 month 2 days"],"part":{"B":"\\x01\\x02","at":"0044-03-15 (BC) 12:00:00"},` +
		`"amounts":["0.12345678901234567890123"],"x":0.30000000000000004}` + "\n" +
		`{"id":null,"Exact":1.00,"digits":"2","code":"","doc":{"a":null},"spans":[],"part":null,"amounts":[],"x":"NaN"}` + "\n"
	if used := columns[:9]; sortedLines(used, decode(t, used, contents)) != want {
		t.Errorf("got\n%swant\n%s", sortedLines(used, decode(t, used, contents)), want)
	}

	d.run("UPDATE t SET secret = 'changed' WHERE exact > 1; CREATE VIEW v AS TABLE t")
	settings := "?TimeZone=Asia/Tokyo&DateStyle=German&IntervalStyle=iso_8601&bytea_output=escape&extra_float_digits=-5&client_encoding=LATIN1"
	again, err := ReadLookup(t.Context(), d.url+settings, "public.v", "v", columns)
	if must(t, err); !bytes.Equal(again, contents) {
		t.Errorf("equal contents gave\n%sand\n%s", contents, again)
	}
}

func TestLookupErrors(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.run(`CREATE TABLE t (merchant text, "Fee" int, "FEE" int); CREATE VIEW endless AS SELECT generate_series(1, 1e12) AS n;
		CREATE VIEW broken AS SELECT 1 / (n - 3) AS n FROM generate_series(1, 5) AS n`)
	read := func(table, column string) error {
		_, err := lookup{shown: table, columns: []vector.Field{field(column, vector.BigInt)}, limit: room.Limit{Usual: 1 << 20, Cost: 1}}.read(t.Context(), d.url, table)
		return err
	}
	must(t, read("t", "Fee"))
	fails(t, read("t", "merchnt"), "failed", "merchant")
	fails(t, read("t", "fee"), "failed", "letter case")
	fails(t, read("nowhere.t", "n"), "failed", "no table or view nowhere.t")
	fails(t, read("a b", "n"), "invalid", "not a table's name")
	fails(t, read("broken", "n"), "failed", "division by zero")
	fails(t, read("endless", "n"), "failed", "the limit is 1 MiB")

	d.run("INSERT INTO t VALUES (NULL), (NULL)")
	if contents, err := ReadLookup(t.Context(), d.url, "t", "t", nil); err != nil || string(contents) != "{}\n{}\n" {
		t.Errorf("with no columns: %q, %v", contents, err)
	}
}
