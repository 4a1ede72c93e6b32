//go:build servers

package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise/reprise/connector/connectortest"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const (
	firstSchema  = `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"shop","type":"string"}]}`
	secondSchema = `{"type":"record","name":"Order","fields":[{"name":"note","type":"string","default":"none"},{"name":"id","type":"long"},{"name":"shop","type":"string"}]}`
	password     = "open-sesame"
)

// A site is a folder in which the real binary reads one topic and writes another. Its registry can be cut off.
type site struct {
	*testing.T
	binary, folder, in, out string
	registry                *srfake.Registry
	proxy                   *servers.Proxy
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, binary: servers.Binary(t), folder: t.TempDir(), in: servers.Topic(t, 1, nil), out: servers.Topic(t, 1, nil), registry: srfake.New()}
	t.Cleanup(s.registry.Close)
	s.proxy = servers.NewProxy(t, strings.TrimPrefix(s.registry.URL(), "http://"))
	s.registry.SeedSchema(s.in+"-value", 1, 1, sr.Schema{Schema: firstSchema})
	return s
}

// write makes a file, in which IN and OUT stand for the topics' options, and REGISTRY for the registry's.
func (s *site) write(name, text string) {
	topic := fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = ", servers.Brokers(s)[0])
	text = strings.NewReplacer("(IN", "("+topic+"'"+s.in+"', horizon = 'source'", "(OUT", "("+topic+"'"+s.out+"'",
		"REGISTRY", "format = 'avro', registry = 'http://"+s.proxy.Addr()+"', registry_username = 'ann', registry_password = '"+password+"'").Replace(text)
	must(0, os.WriteFile(filepath.Join(s.folder, name), []byte(text), 0o600))
}

func (s *site) produce(values ...[]byte) {
	client := servers.Client(s)
	for _, value := range values {
		must(0, client.ProduceSync(s.Context(), &kgo.Record{Topic: s.in, Value: value}).FirstErr())
	}
}

func order(schema string, id int) []byte {
	return must(avro.MustParse(schema).Encode(map[string]any{"id": id, "shop": "a", "note": "gift"}))
}

func framed(id uint32, value []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), value...)
}

func (s *site) command(line string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), s.binary, strings.Fields(line)...)
	command.Dir = s.folder
	return command
}

// expect runs a command, and checks its status and that its output holds some texts.
func (s *site) expect(line string, status int, want ...string) {
	s.Helper()
	harness.Expect(s, s.command(line), status, want...)
}

// holds waits until a topic has these keys and values. Those with a schema's id are decoded as another consumer would.
func (s *site) holds(topic string, want ...string) {
	s.Helper()
	client := must(sr.NewClient(sr.URLs(s.registry.URL())))
	show := func(data []byte) string {
		if len(data) == 0 || data[0] != 0 {
			return string(data)
		}
		var value any
		must(avro.MustParse(must(client.SchemaByID(s.Context(), int(binary.BigEndian.Uint32(data[1:])))).Schema).Decode(data[5:], &value))
		return string(must(json.Marshal(value)))
	}
	connectortest.Eventually(s, func() error {
		var got []string
		for _, record := range servers.ReadCommitted(s.T, topic) {
			got = append(got, show(record.Key)+"="+show(record.Value))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func TestSchemaChangeThroughAKillAndWithoutTheRegistry(t *testing.T) {
	s := newSite(t)
	const sql = `CREATE SOURCE orders (id BIGINT, shop VARCHAR, note VARCHAR) WITH (IN, REGISTRY);
		CREATE SINK copy WITH (OUT, REGISTRY, key = 'id', corrections = 'restate') AS SELECT id, note FROM orders`
	s.write("p.sql", sql)
	s.produce(framed(1, order(firstSchema, 1)), []byte("{}"), nil, framed(70, order(firstSchema, 2)))
	s.expect("run p.sql --until caught-up", 1, "does not fit any schema", "no column note")
	s.registry.SeedSchema(s.in+"-value", 2, 2, sr.Schema{Schema: secondSchema})
	running := s.command("run p.sql")
	must(0, running.Start())
	want := []string{`{"id":1}={"id":1,"note":null}`}
	s.holds(s.out, want...)

	// A schema that is first met during an outage is waited for.
	s.proxy.Down()
	s.registry.SeedSchema(s.in+"-value", 3, 70, sr.Schema{Schema: strings.Replace(firstSchema, "Order", "Renamed", 1)})
	s.produce(framed(2, order(secondSchema, 3)), framed(70, order(firstSchema, 4)))
	connectortest.Eventually(t, func() error {
		if status := must(s.command("status").Output()); !bytes.Contains(status, []byte("cannot get schema 70")) {
			return fmt.Errorf("%s", status)
		}
		return nil
	})
	s.proxy.Up()
	want = append(want, `{"id":3}={"id":3,"note":"gift"}`, `{"id":4}={"id":4,"note":null}`)
	s.holds(s.out, want...)

	must(0, running.Process.Kill())
	_ = running.Wait() // it was killed
	s.proxy.Down()
	s.produce(framed(2, order(secondSchema, 5)))
	s.expect("run p.sql --until caught-up", 3)
	s.expect("verify", 0)
	s.expect("rejected", 0, "had no schema 70", "starts with")
	s.write("p.sql", sql+" WHERE id <> 3")
	s.expect("reprocess p.sql", 3, "6 rows (0 late, 1 bad)") // The schema that v1 lacked is known by now.
	s.expect("promote v2 --yes", 0)
	s.expect("run p.sql --until caught-up", 0)
	s.holds(s.out, append(want, `{"id":5}={"id":5,"note":"gift"}`, `{"id":3}=`, `{"id":2}={"id":2,"note":null}`)...)

	must(0, filepath.WalkDir(filepath.Join(s.folder, ".reprise"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(must(os.ReadFile(path)), []byte(password)) {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
}

func TestIncompatibleColumnsAreRefusedAndCanBeSwapped(t *testing.T) {
	s := newSite(t)
	const sql = "CREATE SOURCE orders (id BIGINT, shop VARCHAR) WITH (IN, REGISTRY); CREATE SINK copy WITH (OUT, REGISTRY, key = 'shop', corrections = '%s') AS SELECT %s AS id, shop FROM orders"
	s.write("p.sql", fmt.Sprintf(sql, "restate", "id"))
	s.produce(framed(1, order(firstSchema, 1)))
	s.expect("run p.sql --until caught-up", 0)
	s.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		asks := strings.HasPrefix(request.URL.Path, "/compatibility/subjects/"+s.out+"-value")
		if asks {
			fmt.Fprint(w, `{"is_compatible":false,"messages":["TYPE_MISMATCH"]}`)
		}
		return asks
	})
	s.write("p.sql", fmt.Sprintf(sql, "restate", "id::VARCHAR"))
	s.expect("reprocess p.sql", 0)
	s.expect("promote v2 --yes", 4, "not compatible", "TYPE_MISMATCH")
	s.expect("promote v2 --yes --corrections copy=swap", 0)
	s.expect("run p.sql --until caught-up", 0)
	s.holds(s.out, `a={"id":1,"shop":"a"}`)
	s.holds(s.out+"_v2", `a={"id":"1","shop":"a"}`)
}

func TestSchemaFileAndCSV(t *testing.T) {
	s := newSite(t)
	s.write("order.avsc", secondSchema)
	s.write("p.sql", "CREATE SOURCE orders (id BIGINT, note VARCHAR) WITH (IN, format = 'avro', schema = 'order.avsc'); CREATE SINK copy WITH (OUT, format = 'csv') AS SELECT id, note || ',\n' AS note FROM orders")
	s.produce(order(secondSchema, 1), []byte{})
	s.expect("run p.sql --until caught-up", 3)
	s.holds(s.out, "=1,\"gift,\n\"")
	s.write("order.avsc", strings.Replace(secondSchema, "none", "other", 1))
	s.expect("run p.sql --until caught-up", 4, "have changed: schema")
	s.expect("verify", 0)

	s.in, s.out = s.out, servers.Topic(t, 1, nil)
	s.produce([]byte(`2,"open`), []byte("3,x\n4,y"), []byte("5,z\r\n"))
	s.write("q.sql", "CREATE SOURCE lines (id BIGINT, shop VARCHAR) WITH (IN, format = 'csv'); CREATE SINK copy WITH (OUT, format = 'avro', schema = 'order.avsc', key = 'id') AS SELECT * FROM lines")
	s.expect("run q.sql --until caught-up --state other", 3)
	s.expect("rejected --state other", 0, "opens a quote", "more than one row")
	s.holds(s.out, "{\"id\":1}=\x0aother\x02\x0cgift,\n", "{\"id\":5}=\x0aother\x0a\x02z")
}
