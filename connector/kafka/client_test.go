package kafka

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/reprise/reprise/connector"
)

func TestOnlyAnIssuersPassingFailuresAreWaitedOut(t *testing.T) {
	for status, passes := range map[int]bool{400: false, 401: false, 408: true, 429: true, 503: true} {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		_, err := Cluster{TokenURL: issuer.URL}.token(t.Context())
		if _, waited := errors.AsType[*connector.Unavailable](err); err == nil || waited != passes {
			t.Errorf("status %d gives %v", status, err)
		}
		issuer.Close()
	}
}
