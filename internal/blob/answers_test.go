package blob_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
)

const sessionToken = "the-session-token"

// answering returns a bucket whose server gives every request one answer. In its body, TOKEN repeats that of the request.
func answering(t *testing.T, status int, body string) *blob.Bucket {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, strings.ReplaceAll(body, "TOKEN", r.Header.Get("X-Amz-Security-Token")))
	}))
	t.Cleanup(server.Close)
	variables := map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_SESSION_TOKEN": sessionToken,
	}
	bucket, err := blob.Open("s3://bucket/prefix", func(name string) (string, bool) { return variables[name], true })
	if err != nil {
		t.Fatal(err)
	}
	return bucket
}

// These are answers that Amazon's servers and proxies give, and that the test server cannot be made to.
func TestNoFailurePassesForSuccess(t *testing.T) {
	failure := func(code string) string {
		return `<?xml version="1.0" encoding="UTF-8"?>` + "\n  <Error><Code>" + code + "</Code><Region>eu-west-1</Region></Error>"
	}
	for _, c := range []struct {
		status     int
		body, says string
		passes     bool
	}{
		{200, failure("InternalError"), "200 InternalError", true},
		{200, "<html>Down for maintenance</html>", "the server's answer", true},
		{503, failure("SlowDown"), "503 SlowDown", true},
		{409, failure("ConditionalRequestConflict"), "409", true},
		{400, failure("KMS.ThrottlingException"), "Throttling", true},
		{403, failure("RequestTimeTooSkewed"), "Skewed", true},
		{502, "<html>TOKEN</html>", "502", true},
		{400, "<html>TOKEN</html>", "400", false},
		{400, failure("AuthorizationHeaderMalformed"), "another region", false},
		{403, failure("AccessDenied"), "denied", false},
	} {
		bucket := answering(t, c.status, c.body)
		_, writing := bucket.Put(t.Context(), "key", blob.Absent, []byte("data"))
		var listing error
		for _, listing = range bucket.List(t.Context(), "", "") {
			break
		}
		for _, err := range []error{writing, listing} {
			_, passes := errors.AsType[*connector.Unavailable](err)
			if text := fmt.Sprint(err); passes != c.passes || !strings.Contains(text, c.says) || strings.Contains(text, sessionToken) || strings.Contains(text, "http://") {
				t.Errorf("%d %s: got %v, which may pass: %v", c.status, c.body, err, passes)
			}
		}
	}
}

func TestAServiceForRolesIsWaitedFor(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer server.Close()
	// The client reads these from the process's own environment.
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL)
	variables := map[string]string{"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-east-1", "AWS_CONTAINER_CREDENTIALS_FULL_URI": server.URL}
	bucket, err := blob.Open("s3://bucket", func(name string) (string, bool) { return variables[name], true })
	if err == nil {
		_, _, err = bucket.Get(t.Context(), "key")
	}
	if _, passes := errors.AsType[*connector.Unavailable](err); !passes {
		t.Errorf("got %v", err)
	}
}
