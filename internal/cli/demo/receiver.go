package demo

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// A Receiver stands in for a payment service. It pays once for each idempotency key.
type Receiver struct {
	URL string

	server   http.Server
	mutex    sync.Mutex
	requests int64
	paid     map[string]bool
}

// NewReceiver returns one that listens on the loopback interface.
func NewReceiver() (*Receiver, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Receiver{URL: "http://" + listener.Addr().String(), paid: map[string]bool{}}
	r.server.Handler, r.server.ReadHeaderTimeout = r, time.Minute
	go r.server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return r, nil
}

func (r *Receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requests, r.paid[request.Header.Get("webhook-id")] = r.requests+1, true
}

// Totals returns how many requests it has had, and how many payments it has made.
func (r *Receiver) Totals() (requests, payments int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.requests, int64(len(r.paid))
}

// Close stops it.
func (r *Receiver) Close() error { return r.server.Close() }
