//go:build servers

package changes

import (
	"encoding/binary"
	"fmt"
	"math/big"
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
	"github.com/reprise/reprise/tests/cases"
	"github.com/reprise/reprise/tests/changes"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

const partitions = 3

// A site is a folder in which the real binary runs.
type site struct {
	*testing.T
	folder   string
	registry *srfake.Registry
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, folder: t.TempDir(), registry: srfake.New()}
	t.Cleanup(s.registry.Close)
	return s
}

// topic returns a new one, and the options that name it.
func (s *site) topic(policy string) (name, options string) {
	name = servers.Topic(s, partitions, map[string]string{"cleanup.policy": policy})
	return name, fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s'", servers.Brokers(s)[0], name)
}

func (s *site) produce(records ...*kgo.Record) {
	if err := servers.Client(s).ProduceSync(s.Context(), records...).FirstErr(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), servers.Binary(s), args...)
	command.Dir = s.folder
	return command
}

// expect runs a command, and returns what it printed to standard output and to standard error.
func (s *site) expect(status int, args ...string) (output, told string) {
	s.Helper()
	return harness.Run(s, s.command(args...), status)
}

func (s *site) query(status int, sql string, want ...string) (told string) {
	s.Helper()
	output, told := s.expect(status, "query", "--format", "csv", sql)
	cases.SameLines(s, sql, slices.Sorted(slices.Values(strings.Fields(output)[1:])), want)
	return told
}

func (s *site) standing(sink string) []string {
	log, _ := os.ReadFile(filepath.Join(s.folder, sink, "current", "part-000000.csv")) // it may not be there yet
	return changes.Standing(string(log))
}

// records returns what a topic keeps of some events: each deletion is followed by a tombstone, or has only that left.
func records(topic string, h changes.History, encode func(changes.Event) (key, value []byte)) (all []*kgo.Record) {
	for _, e := range h {
		key, value := encode(e)
		if e.Op != "d" || e.Cents%2 == 0 {
			all = append(all, &kgo.Record{Topic: topic, Partition: int32(e.ID % partitions), Key: key, Value: value})
		}
		if e.Op == "d" {
			all = append(all, &kgo.Record{Topic: topic, Partition: int32(e.ID % partitions), Key: key})
		}
	}
	return all
}

func inJSON(e changes.Event) (key, value []byte) { return []byte(e.Key()), []byte(e.Value()) }

func TestAHistoryThroughKillsAndACorrection(t *testing.T) {
	s, h := newSite(t), changes.NewHistory(3, 600)
	topic, in := s.topic("compact")
	sql := fmt.Sprintf(`CREATE SOURCE rates (%s) WITH (%s, format = 'debezium-json', horizon = 'forever');
		CREATE SINK copy WITH (connector = 'file', path = 'copy', format = 'csv') AS %s;
		CREATE SINK totals WITH (connector = 'file', path = 'totals', format = 'csv') AS %s;`, changes.Columns, in, changes.TableQuery, changes.TotalsQuery)
	cases.Write(t, s.folder+"/p.sql", sql)
	for part := range 3 {
		from, to := part*len(h)/4, (part+1)*len(h)/4
		s.produce(records(topic, h[from:to], inJSON)...)
		running := s.command("run", "p.sql", "--checkpoint-interval", []string{"1h", "10ms"}[part%2])
		if err := running.Start(); err != nil {
			t.Fatal(err)
		}
		connectortest.Eventually(t, func() error {
			if got := s.standing("copy"); !slices.Equal(got, h[:to].Table()) {
				return fmt.Errorf("got %q, want %q", got, h[:to].Table())
			}
			return nil
		})
		_, _ = running.Process.Kill(), running.Wait() // it fails for being killed
	}
	s.produce(records(topic, h[3*len(h)/4:], inJSON)...)
	s.expect(0, "run", "p.sql", "--until", "caught-up")
	cases.SameLines(t, "copy", s.standing("copy"), h.Table())
	cases.SameLines(t, "totals", s.standing("totals"), h.Totals())
	s.expect(0, "verify")
	if plan, _ := s.expect(0, "check", "p.sql"); !strings.Contains(plan, "Unbounded: keeps the last row of each key") {
		t.Error(plan)
	}

	cases.Write(t, s.folder+"/p.sql", sql+"CREATE SINK north WITH (connector = 'file', path = 'north', format = 'csv') AS "+changes.TableQuery+" WHERE region = 'north'")
	s.expect(0, "reprocess", "p.sql")
	s.expect(0, "promote", "v2", "--yes")
	cases.SameLines(t, "north", s.standing("north"), slices.DeleteFunc(h.Table(), func(row string) bool { return !strings.Contains(row, "north") }))

	address := "kafka://" + servers.Brokers(t)[0] + "/" + topic
	s.query(0, "FROM '"+address+"'", h.Table()...)
	if starter, _ := s.expect(0, "init", address, "--output", "-"); !strings.Contains(starter, "rate DECIMAL(10,2),\n  day DATE,\n  PRIMARY KEY (id)") {
		t.Error(starter)
	}
}

func TestEventsInAvro(t *testing.T) {
	const (
		keySchema   = `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`
		valueSchema = `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
			{"name":"id","type":"long"},{"name":"region","type":"string"},{"name":"rate","type":{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}},
			{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}]},{"name":"after","type":["null","Value"]},
			{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"ts_ms","type":"long"}]}},{"name":"op","type":"string"}]}`
	)
	s, h := newSite(t), changes.NewHistory(4, 200)
	topic, in := s.topic("delete")
	s.registry.SeedSchema(topic+"-key", 1, 1, sr.Schema{Schema: keySchema})
	s.registry.SeedSchema(topic+"-value", 1, 2, sr.Schema{Schema: valueSchema})
	schemas := []*avro.Schema{1: avro.MustParse(keySchema), 2: avro.MustParse(valueSchema)}
	framed := func(id uint32, value map[string]any) []byte {
		encoded, err := schemas[id].AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, id), value)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	s.produce(records(topic, h, func(e changes.Event) (key, value []byte) {
		event := map[string]any{"before": nil, "source": map[string]any{"ts_ms": e.Millis}, "op": e.Op,
			"after": map[string]any{"id": e.ID, "region": e.Region, "rate": big.NewRat(e.Cents, 100), "day": e.Day}}
		if e.Op == "d" {
			event["before"], event["after"] = event["after"], nil
		}
		return framed(1, map[string]any{"id": e.ID}), framed(2, event)
	})...)
	s.query(0, fmt.Sprintf("CREATE SOURCE rates (%s) WITH (%s, format = 'debezium-avro', registry = '%s'); %s",
		changes.Columns, in, s.registry.URL(), changes.TotalsQuery), h.Totals()...)
	s.expect(0, "init", "kafka://"+servers.Brokers(t)[0]+"/"+topic, "--registry", s.registry.URL(), "--output", "p.sql")
	if s.expect(0, "run", "p.sql", "--until", "caught-up"); !strings.Contains(s.read("p.sql"), "PRIMARY KEY (id)") {
		t.Error(s.read("p.sql"))
	}
}

func (s *site) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.folder, name))
	if err != nil {
		s.Fatal(err)
	}
	return string(text)
}

func TestWhatASinkWritesIsReadBack(t *testing.T) {
	s, h := newSite(t), changes.NewHistory(5, 200)
	var events strings.Builder
	for _, e := range h {
		events.WriteString(e.Value() + "\n")
	}
	cases.Write(t, s.folder+"/events", events.String())
	sql, readers := "CREATE SOURCE rates ("+changes.Columns+") WITH (connector = 'file', path = 'events', format = 'debezium');", []string{}
	for _, format := range []string{"'json'", "'avro', registry = '" + s.registry.URL() + "'", "'protobuf', registry = '" + s.registry.URL() + "'"} {
		// A key of one number, of bare text, and of several columns.
		for _, key := range []string{"id", "name", "name, rate, day"} {
			_, out := s.topic("compact")
			const columns = "id BIGINT, region VARCHAR, rate DECIMAL(10,2), day DATE, name VARCHAR"
			sql += fmt.Sprintf(`CREATE SINK s%d WITH (%s, format = %s) AS
				SELECT %s FROM (SELECT *, printf(['{%%d', '"%%d"', '{"x":%%d}', '%%d'][id %% 4 + 1], id) AS name FROM rates) QUALIFY row_number() OVER (PARTITION BY %s ORDER BY id) = 1;`,
				len(readers), out, format, "id, region, rate, day, name", key)
			readers = append(readers, fmt.Sprintf("CREATE SOURCE rates (%s, PRIMARY KEY (%s)) WITH (%s, format = %s);", columns, key, out, format))
		}
	}
	cases.Write(t, s.folder+"/p.sql", sql)
	s.expect(0, "run", "p.sql", "--until", "end")
	for _, reader := range readers {
		s.query(0, reader+changes.TableQuery, h.Table()...)
	}
}

func TestKeysThatValuesLack(t *testing.T) {
	s := newSite(t)
	topic, in := s.topic("delete")
	var all []*kgo.Record
	for _, pair := range []string{
		`1={"v":"a"}`, `{"id":2}={"v":"b"}`, `{"schema":{"type":"int32"},"payload":3}={"v":"c"}`, `9={"id":4,"v":"d"}`, `"5"={"v":"e"}`,
		`5`, `x`, `{"di":1}`, `6=[]`, `{"id":"y"}={}`,
	} {
		key, value, hasValue := strings.Cut(pair, "=")
		if all = append(all, &kgo.Record{Topic: topic, Key: []byte(key)}); hasValue {
			all[len(all)-1].Value = []byte(value)
		}
	}
	s.produce(append(all, &kgo.Record{Topic: topic})...)
	told := s.query(3, "CREATE SOURCE t (id INTEGER PRIMARY KEY, v VARCHAR) WITH ("+in+"); FROM t", "1,a", "2,b", "3,c", "4,d")
	for _, want := range []string{`nor its key, "x", gives id as INTEGER`, `nor its key, "{\"di\":1}"`, `the value starts with "["`, "in the record's key: column id", "id is missing or NULL"} {
		if !strings.Contains(told, want) {
			t.Errorf("%q is not in\n%s", want, told)
		}
	}
	s.query(3, "CREATE SOURCE t (k VARCHAR METADATA FROM 'key' PRIMARY KEY, v VARCHAR) WITH ("+in+"); SELECT count(*), max(v) FROM t", "6,e")
}
