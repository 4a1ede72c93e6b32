package console

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/diag"
)

// How many rows a list has unless it is asked for more, and at most.
const defaultListed, maxListed = 100, 1000

// An endpoint returns what to answer with in JSON.
type endpoint func(*http.Request) (any, error)

// accepted is an answer that says that the work goes on.
type accepted struct{ body any }

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := e(r)
	if err != nil {
		fail(w, err)
	} else if pending, ok := body.(accepted); ok {
		respond(w, http.StatusAccepted, pending.body)
	} else {
		respond(w, http.StatusOK, body)
	}
}

func noEndpoint(r *http.Request) (any, error) {
	return nil, refusal(http.StatusNotFound, "the API has no "+r.Method+" "+r.URL.Path, "")
}

func respond(w http.ResponseWriter, status int, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // a client that has hung up cannot be told
}

// A failure is an error as the API tells it.
type failure struct {
	Message string        `json:"error"`
	Hint    string        `json:"hint,omitempty"`
	Ways    []reprise.Way `json:"ways,omitempty"`
	status  int
}

func (f *failure) Error() string { return f.Message }

func refusal(status int, message, hint string) error {
	return &failure{Message: message, Hint: hint, status: status}
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	report := diag.ReportOf(err)
	f := &failure{report.Message, report.Hint, report.Ways, http.StatusInternalServerError}
	switch {
	case errors.Is(err, reprise.ErrNoPipeline):
		f.status = http.StatusNotFound
	case report.Class == diag.Invalid:
		f.status = http.StatusBadRequest
	case report.Class == diag.Refused:
		f.status = http.StatusConflict
	}
	return f
}

func fail(w http.ResponseWriter, err error) {
	f := failureOf(err)
	respond(w, f.status, f)
}

// readBody takes no body as an empty one. It refuses an unknown field, since
// a misspelt filter would otherwise select everything.
func readBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && decoder.More() {
		err = errors.New("more follows its first value")
	}
	if _, long := errors.AsType[*http.MaxBytesError](err); long {
		return diag.New(diag.Invalid, "the body is longer than the limit of %d MiB", maxBodyBytes>>20)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return diag.New(diag.Invalid, "the body is not the JSON object that %s takes: %w", r.URL.Path, err)
	}
	return nil
}

// wholeNumber reads a parameter that may be absent.
func wholeNumber(r *http.Request, name string, absent, least, most int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, diag.New(diag.Invalid, "%s=%s is not a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

func limitOf(r *http.Request) (int, error) {
	limit, err := wholeNumber(r, "limit", defaultListed, 1, maxListed)
	return int(limit), err
}
