// Package effects tests effects from the side of their receiver. Its harness is shared with the tests against DuckDB.
package effects

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Secret is what every request must be signed with.
const Secret = "whsec_c2lnbmVkIGZvciB0aGUgdGVzdHMgYWxvbmUu" //nolint:gosec // it protects nothing

// A Row has the columns of any effect in these tests.
type Row struct {
	Start  string  `json:"window_start"`
	End    string  `json:"window_end"`
	ID     int     `json:"id"`
	K      string  `json:"k"`
	N      int     `json:"n"`
	Amount float64 `json:"amount"`
}

// A Request is one attempt at a delivery.
type Request struct {
	Type, Mode     string
	Data, Previous Row

	Key      string      `json:"-"`
	Path     string      `json:"-"`
	Header   http.Header `json:"-"`
	Arrived  time.Time   `json:"-"`
	Accepted bool        `json:"-"`
}

// Answers that are no HTTP status.
const (
	Drop       = -1 // close the connection
	ActAndDrop = -2 // accept the request, and close the connection without saying so
	Stall      = -3 // wait until the sender gives up
)

// A Receiver is an HTTP server on loopback that checks and records every request.
type Receiver struct {
	URL string

	t        *testing.T
	mutex    sync.Mutex
	answer   func(Request) int
	requests []Request
}

// NewReceiver starts a receiver that accepts everything.
func NewReceiver(t *testing.T) *Receiver {
	r := &Receiver{t: t}
	r.Always(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Answer sets what chooses each answer. It is called for one request at a time.
func (r *Receiver) Answer(answer func(Request) int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.answer = answer
}

// Always gives every request the same answer.
func (r *Receiver) Always(answer int) { r.Answer(func(Request) int { return answer }) }

func (r *Receiver) serve(w http.ResponseWriter, in *http.Request) {
	body, err := io.ReadAll(in.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the sender was killed
	}
	request := Request{Key: in.Header.Get("webhook-id"), Path: in.URL.RequestURI(), Header: in.Header, Arrived: time.Now()}
	verifier, err := standard.NewWebhook(Secret)
	if err == nil {
		err = verifier.Verify(body, in.Header)
	}
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		r.t.Errorf("%v: %s", err, body)
	}
	r.mutex.Lock()
	answer := r.answer(request)
	request.Accepted = answer == http.StatusOK || answer == ActAndDrop
	r.requests = append(r.requests, request)
	r.mutex.Unlock()
	if answer == Stall {
		<-in.Context().Done()
	}
	if answer < 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(answer)
	_, _ = io.WriteString(w, "the receiver says "+http.StatusText(answer)) // the sender may have gone
}

// Requests returns every attempt so far, in order.
func (r *Receiver) Requests() []Request {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clip(r.requests)
}

// Acted returns what a receiver that deduplicates has acted on: the first accepted request under each key.
func (r *Receiver) Acted() (acted []Request) {
	seen := map[string]bool{}
	for _, request := range r.Requests() {
		if request.Accepted && !seen[request.Key] {
			seen[request.Key], acted = true, append(acted, request)
		}
	}
	return acted
}
