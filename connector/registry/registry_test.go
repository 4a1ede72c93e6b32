package registry_test

import (
	"context"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/avro"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A server is a registry that can be made to answer with a bare status.
type server struct {
	*srfake.Registry
	status, requests atomic.Int64
}

func newServer(t *testing.T) *server {
	s := &server{Registry: srfake.New()}
	t.Cleanup(s.Close)
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		s.requests.Add(1)
		status := int(s.status.Load())
		if status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	})
	return s
}

// schemaOf returns a record whose fields are strings.
func schemaOf(names ...string) sr.Schema {
	for i, name := range names {
		names[i] = fmt.Sprintf(`{"name":%q,"type":"string"}`, name)
	}
	return sr.Schema{Schema: `{"type":"record","name":"R","fields":[` + strings.Join(names, ",") + `]}`}
}

func message(id uint32, values ...string) []byte {
	data := binary.BigEndian.AppendUint32([]byte{0}, id)
	for _, value := range values {
		data = append(binary.AppendVarint(data, int64(len(value))), value...)
	}
	return data
}

var columns = []vector.Field{{Name: "a", Type: vector.Of(vector.Varchar)}, {Name: "b", Type: vector.Of(vector.Integer)}}

// A process has the pins in a folder, and has remembered nothing yet.
func process(address, folder string) *registry.Registry {
	return registry.New(registry.Config{URL: address, Pins: registry.OpenPins(disk.System(), filepath.Join(folder, "schemas"), false)})
}

// read shows messages that are the last of a partition, from an offset on.
func read(ctx context.Context, r *registry.Registry, health connector.Health, offset int64, messages ...[]byte) (string, error) {
	var data []byte
	var spans []vector.Span
	from, rows := registry.Origin{Partition: 7, End: offset + int64(len(messages))}, format.NewRows(columns)
	for i, m := range messages {
		spans, from.Offsets = append(spans, vector.Span{Start: int32(len(data)), End: int32(len(data) + len(m))}), append(from.Offsets, offset+int64(i))
		data = append(data, m...)
	}
	data = append(data, make([]byte, format.Padding)...)[:len(data)]
	if err := r.Input("orders", 1, avro.Codec{}, columns, health).NewDecoder().Decode(ctx, data, spans, from, rows); err != nil {
		return "", err
	}
	shown := make([]string, len(messages))
	for row := range shown {
		shown[row] = string(text.AppendRow(nil, columns, rows.Columns, row))
	}
	for _, bad := range rows.Bad {
		shown[bad.Row] = bad.Reason
	}
	return strings.Join(shown, "\n"), nil
}

// expect checks that each message's row, or reason, holds some text.
func expect(t *testing.T, r *registry.Registry, offset int64, messages [][]byte, want ...string) {
	t.Helper()
	got, err := read(t.Context(), r, func(problem error) { panic(problem) }, offset, messages...)
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(got, "\n") {
		if !strings.Contains(line, want[i]) {
			t.Errorf("message %d: got %s, want %s", i, line, want[i])
		}
	}
}

func TestMixedSchemasAreReadAgainWithoutTheRegistry(t *testing.T) {
	s, folder := newServer(t), t.TempDir()
	s.SeedSchema("orders-value", 1, 1, schemaOf("a"))
	s.SeedSchema("orders-value", 2, 2, schemaOf("b", "a"))
	s.SeedSchema("other", 1, 3, sr.Schema{Schema: `syntax = "proto3"; message M {}`, Type: sr.TypeProtobuf})
	s.SeedSchema("inner", 1, 4, sr.Schema{Schema: `{"type":"enum","name":"x.E","symbols":["ONLY"]}`})
	s.SeedSchema("middle", 1, 5, sr.Schema{Schema: `{"type":"record","name":"x.M","fields":[{"name":"e","type":"E"}]}`, References: []sr.SchemaReference{{Name: "x.E", Subject: "inner", Version: 1}}})
	s.SeedSchema("orders-value", 3, 6, sr.Schema{
		Schema:     `{"type":"record","name":"R","fields":[{"name":"m","type":"x.M"},{"name":"a","type":"x.E"}]}`,
		References: []sr.SchemaReference{{Name: "x.M", Subject: "middle", Version: 1}, {Name: "x.E", Subject: "inner", Version: 1}},
	})
	messages := [][]byte{message(2, "5", "two"), message(1, "one"), []byte("{}"), message(9), message(2, "five", ""), message(3), nil, message(6, "", ""), message(1, "last"), message(1 << 31)}
	want := []string{"two", "one", `starts with "{"`, "had no schema 9", "column b: ", "is protobuf and not avro", "only 0 bytes", "ONLY", "last", "had no schema"}
	expect(t, process(s.URL(), folder), 0, messages, want...)
	s.Close()
	expect(t, process(s.URL()+"/", folder), 0, messages, want...)
}

func TestAnUnknownIDStaysBadOnlyForTheRecordsThatWereThere(t *testing.T) {
	s, folder := newServer(t), t.TempDir()
	early := message(1, "x")
	expect(t, process(s.URL(), folder), 0, [][]byte{early, early}, "had no schema 1", "had no schema 1")
	s.SeedSchema("orders-value", 1, 1, schemaOf("a"))
	expect(t, process(s.URL(), folder), 0, [][]byte{early, early}, "had no schema 1", "had no schema 1")
	for range 2 {
		expect(t, process(s.URL(), folder), 1, [][]byte{early, message(1, "late")}, "had no schema 1", "late")
	}
}

func TestPinsWinAndBelongToOneRegistry(t *testing.T) {
	first, second, folder := newServer(t), newServer(t), t.TempDir()
	first.SeedSchema("orders-value", 1, 1, schemaOf("a"))
	second.SeedSchema("orders-value", 1, 1, schemaOf("b"))
	messages := [][]byte{message(1, "x")}
	expect(t, process(first.URL(), folder), 0, messages, "a=x")
	expect(t, process(second.URL(), folder), 0, messages, "column b: ")
	first.Reset()
	first.SeedSchema("orders-value", 1, 1, schemaOf("b"))
	expect(t, process(strings.Replace(first.URL(), "//", "//user:secret@", 1), folder), 0, messages, "a=x")
}

func TestOnlyTheRegistrysOwnWordMakesABadRow(t *testing.T) {
	s, folder := newServer(t), t.TempDir()
	s.SeedSchema("orders-value", 1, 1, schemaOf("a"))
	for status, want := range map[int64]string{404: "root of its API", 401: "registry_password", 200: "not a schema registry's"} {
		s.status.Store(status)
		if _, err := read(t.Context(), process(s.URL(), folder), func(problem error) { panic(problem) }, 0, message(1, "x")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("status %d: got %v, want %s", status, err, want)
		}
	}
	s.status.Store(http.StatusServiceUnavailable)
	var reports []error
	got, err := read(t.Context(), process(s.URL(), folder), func(problem error) { reports = append(reports, problem); s.status.Store(0) }, 0, message(1, "x"))
	if err != nil || !strings.Contains(got, "a=x") || len(reports) != 2 || reports[1] != nil {
		t.Errorf("after an outage: got %s and %v, and the reports %v", got, err, reports)
	}
	s.Close()
	ctx, stop := context.WithCancel(t.Context())
	if _, err := read(ctx, process(s.URL(), folder), func(error) { stop() }, 0, message(2)); !errors.Is(err, context.Canceled) {
		t.Errorf("with the registry gone: got %v", err)
	}
}

func TestLoggingIn(t *testing.T) {
	s := newServer(t)
	s.SeedSchema("orders-value", 1, 1, schemaOf("a"))
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user+password != "annsecret" && request.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.Handler().ServeHTTP(w, request)
	}))
	defer secure.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(0, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	for config, want := range map[registry.Config]string{
		{URL: secure.URL, CAFile: authority, Username: "ann", Password: "secret"}:       "<nil>",
		{URL: strings.Replace(secure.URL, "//", "//ann:secret@", 1), CAFile: authority}: "<nil>",
		{URL: secure.URL, CAFile: authority, Token: "token"}:                            "<nil>",
		{URL: secure.URL, CAFile: authority, Token: "other"}:                            "registry_token",
		{URL: secure.URL, Token: "token"}:                                               "registry_ca",
		{URL: strings.Replace(s.URL(), "http", "https", 1)}:                             "does not speak TLS",
	} {
		_, got, err := registry.New(config).Columns(t.Context(), []format.Codec{avro.Codec{}}, message(1))
		if !strings.Contains(fmt.Sprint(err), want) || err == nil && got[0].Name != "a" {
			t.Errorf("%+v: got %v and %v, want %s", config, got, err, want)
		}
	}
}

func TestASchemaIsRegisteredOnce(t *testing.T) {
	s, folder := newServer(t), t.TempDir()
	s.SeedSchema("other", 1, 40, schemaOf("z"))
	subject := registry.Subject{Topic: "out", Shown: "out", Type: "AVRO", Schema: &format.Schema{Text: schemaOf("a").Schema}}
	first := must(process(s.URL(), folder).Header(t.Context(), subject))
	before := s.requests.Load()
	registered, _ := s.GetSchema("out-value", 1)
	if again := must(process(s.URL(), folder).Header(t.Context(), subject)); string(again) != string(first) || string(first) != string(message(uint32(registered.ID))) || s.requests.Load() != before {
		t.Errorf("got %x and then %x for the id %d, after %d more requests", first, again, registered.ID, s.requests.Load()-before)
	}
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, `{"error_code":409,"message":"TYPE_MISMATCH at /fields/0"}`, http.StatusConflict)
		return true
	})
	subject.IsKey = true
	if _, err := process(s.URL(), folder).Header(t.Context(), subject); err == nil || !strings.Contains(err.Error(), "not compatible with those that the registry has for out-key") {
		t.Errorf("got %v", err)
	}
}

func TestARedirectCannotTakeTheLoginOutOfTLS(t *testing.T) {
	plain := newServer(t)
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL(), http.StatusTemporaryRedirect))
	defer secure.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(0, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	r := registry.New(registry.Config{URL: secure.URL, CAFile: authority, Token: "secret"})
	if _, err := read(t.Context(), r, nil, 0, message(1, "x")); err == nil || !strings.Contains(err.Error(), "from https to http") || plain.requests.Load() > 0 {
		t.Errorf("got %v after %d requests without TLS", err, plain.requests.Load())
	}
}

func TestALoginThatIsEchoedIsNotShown(t *testing.T) {
	echoing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error_code":42201,"message":"got %s"}`, r.Header.Get("Authorization")), http.StatusUnprocessableEntity)
	}))
	defer echoing.Close()
	r := registry.New(registry.Config{URL: echoing.URL, Username: "user", Password: "secret"})
	if _, err := read(t.Context(), r, nil, 0, message(1, "x")); err == nil || !strings.Contains(err.Error(), "got Basic [hidden]") {
		t.Errorf("got %v", err)
	}
}
