package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

const secret = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZSB0ZXN0cw=="

// private is a configuration in which everything that must not be shown has "private" in it.
func private(address string) Config {
	return Config{URL: address + "/hooks/private-path?key=private%2Fquery", Secret: secret, Headers: http.Header{"authorization": {"Bearer private-token"}}}
}

func expectDiscreet(t *testing.T, err error) {
	t.Helper()
	text := err.Error()
	if strings.Contains(text, "priv") || strings.Contains(text, secret[6:14]) || strings.Contains(text, "127.0.0.1") || !utf8.ValidString(text) || len(text) > 2*maxExcerpt {
		t.Errorf("the error is %q", text)
	}
}

func deliver(t *testing.T, c Config) error {
	r := New(c)
	defer r.Close()
	return r.Deliver(t.Context(), connector.Delivery{ID: "msg_1", Effect: "payout", Action: "send", Mode: "live", Data: json.RawMessage("{}")})
}

func TestRequests(t *testing.T) {
	verifier, _ := standard.NewWebhook(secret)
	bodies := make(chan string, 1)
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, verifier.Verify(body, r.Header)); err != nil {
			t.Error(err)
		}
		bodies <- strings.Join([]string{r.Method, r.Header.Get("Webhook-Id"), r.Header.Get("Authorization"), r.Header.Get("Content-Type"), string(body)}, " ")
		fmt.Fprint(w, "thanks")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	r := New(private(server.URL))
	defer r.Close()
	for _, c := range [][4]string{
		{"send", `{"n":1}`, ``, `"data":{"n":1},"previous":null`},
		{"amend", `{"n":2}`, `{"n":1}`, `"data":{"n":2},"previous":{"n":1}`},
		{"retract", ``, `{"n":2}`, `"data":{"n":2},"previous":{"n":2}`},
	} {
		d := connector.Delivery{ID: "msg_1", Effect: `pay"out`, Action: c[0], Mode: "live", Time: time.Unix(1, 5e8), Data: []byte(c[1]), Previous: []byte(c[2])}
		if err := r.Deliver(t.Context(), d); err != nil {
			t.Fatal(err)
		}
		want := `POST msg_1 Bearer private-token application/json {"type":"pay\"out.` + c[0] + `","timestamp":"1970-01-01T00:00:01.5Z","mode":"live",` + c[3] + "}"
		if got := <-bodies; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	if connections.Load() != 1 {
		t.Errorf("%d connections", connections.Load())
	}
}

func TestNoSecretAndAPasswordInTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "private" || r.Header.Get("Webhook-Signature") != "" || r.Header.Get("Webhook-Timestamp") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	if err := deliver(t, Config{URL: strings.Replace(server.URL, "//", "//me:private@", 1)}); err != nil {
		t.Error(err)
	}
}

func TestResponses(t *testing.T) {
	for _, c := range []struct {
		status           int
		retryAfter, want string
	}{
		{204, "", "accepted"}, {302, "", "parked"}, {307, "", "parked"}, {400, "5", "parked"}, {410, "", "parked"},
		{408, "", "retried"}, {425, "", "retried"}, {500, "soon", "retried"}, {503, "-1", "retried"},
		{429, "7", "7s"}, {503, "99999999999999999999", "1h0m0s"},
		{503, "Fri, 01 Jan 2500 00:00:00 GMT", "1h0m0s"}, {429, "Mon, 01 Jan 2001 00:00:00 GMT", "retried"},
	} {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
			fmt.Fprintln(w, "\xff\x1b[0m", r.Host, r.URL, r.URL.Query().Get("key"), "private-token", secret, strings.Repeat("é private-token", 10_000))
		}))
		err, got := deliver(t, private(server.URL)), "accepted"
		server.Close()
		if err != nil {
			expectDiscreet(t, err)
			got = "retried"
		}
		if busy, ok := errors.AsType[*connector.Busy](err); ok {
			got = busy.For.String()
		} else if _, ok := errors.AsType[*connector.Unacceptable](err); ok {
			got = "parked"
		}
		if got != c.want || requests.Load() != 1 || err != nil && !strings.Contains(err.Error(), fmt.Sprint(c.status)) {
			t.Errorf("%+v: %s after %d requests: %v", c, got, requests.Load(), err)
		}
	}
}

func TestNoResponse(t *testing.T) {
	stall := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	stalling := httptest.NewServer(http.HandlerFunc(stall))
	defer stalling.Close()
	dropping := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer dropping.Close()
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	for want, address := range map[string]string{
		"within 50ms": stalling.URL, "closed the connection": dropping.URL, "certificate": untrusted.URL,
		"does not speak TLS": strings.Replace(dropping.URL, "http", "https", 1),
	} {
		c := private(address)
		if address == stalling.URL {
			c.Timeout = 50 * time.Millisecond
		}
		err := deliver(t, c)
		if _, ok := errors.AsType[*connector.Unavailable](err); !ok || !strings.Contains(err.Error(), want) {
			t.Fatalf("want %q, got %v", want, err)
		}
		expectDiscreet(t, err)
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []Config{
		{URL: "private"}, {URL: "ftp://private"}, {URL: "http:///private"}, {URL: "http://private:x"}, {URL: "http://private:70000"},
		{URL: "http://private/%zz"}, {URL: "http://private/?a b"}, {Timeout: -1},
		{Secret: "private="}, {Secret: "whsec_"}, {Secret: "whsec_private!"},
		{Headers: http.Header{"private name": {"x"}}}, {Headers: http.Header{"A": {"private\r\n"}}}, {Headers: http.Header{"WEBHOOK-ID": {"private"}}},
	} {
		c.URL = cmp.Or(c.URL, "https://private")
		err := Check(c)
		if err == nil || diag.ClassOf(err) != diag.Invalid {
			t.Fatalf("%+v: %v", c, err)
		}
		expectDiscreet(t, err)
	}
}

func TestParseHeaders(t *testing.T) {
	for text, want := range map[string]http.Header{
		" ":                                {},
		`{"x-a": "1; B: 2", "C": ""}`:      {"X-A": {"1; B: 2"}, "C": {""}},
		"a: 1\r\n\nB:2\na: 3":              {"A": {"1", "3"}, "B": {"2"}},
		"Accept: a, b; q=1; B: 2,C:u:p":    {"Accept": {"a, b; q=1"}, "B": {"2"}, "C": {"u:p"}},
		"Link: http://a/x, https://b; C:/": {"Link": {"http://a/x, https://b"}, "C": {"/"}},
		"private":                          nil,
		"Bearer private: x":                nil,
		`{"A": 1}`:                         nil,
		`{"A": null}`:                      nil,
		`{"A": "private`:                   nil,
		"A: 1; Content-Type: private":      nil,
	} {
		got, err := ParseHeaders(text)
		if !reflect.DeepEqual(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: %v, %v", text, got, err)
		} else if err != nil {
			expectDiscreet(t, err)
		}
	}
}

func FuzzParseHeaders(f *testing.F) {
	f.Add("A: 1; B: 2, 3\nC:")
	f.Add(`{"A": "1"}`)
	f.Fuzz(func(t *testing.T, text string) {
		headers, err := ParseHeaders(text)
		if err != nil && diag.ClassOf(err) != diag.Invalid || checkHeaders(headers) != nil {
			t.Errorf("%q: %v, %v", text, headers, err)
		}
	})
}
