// Package registry reads and writes messages in Confluent's wire format, whose
// schemas are in a schema registry. It pins the registry's answers on disk, so
// that the same messages give the same rows without it.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/text"
)

const (
	// HeaderBytes is the length of what a message starts with: a zero and a big-endian id.
	HeaderBytes    = 5
	requestTimeout = 15 * time.Second
	maxAnswerBytes = 16 << 20
	// maxReferences is how many other schemas one may need, directly or not.
	maxReferences = 1000
)

// Config is how to reach a registry, and log in.
type Config struct {
	// URL may hold a user and a password.
	URL                       string
	Username, Password, Token string
	// CAFile has PEM certificates. Without it the system's roots are trusted.
	CAFile string
	// Pins is where answers are kept. If it is nil they are only remembered.
	Pins *Pins
}

// A Registry is safe for concurrent use. A failure that may pass is a [connector.Unavailable].
type Registry struct {
	Config
	// address tells it from other registries. It holds no secret.
	address string
	client  func() (*sr.Client, error)
}

// New returns a registry, which is not contacted until a pin is missing.
func New(config Config) *Registry {
	r := &Registry{Config: config, address: config.URL}
	if parsed, err := url.Parse(config.URL); err == nil {
		if parsed.User != nil && r.Username == "" {
			r.Username = parsed.User.Username()
			r.Password, _ = parsed.User.Password()
		}
		parsed.User = nil
		r.address = strings.TrimRight(parsed.String(), "/")
	}
	if r.Pins == nil {
		r.Pins = OpenPins(nil, "", true)
	}
	r.client = sync.OnceValues(r.connect)
	return r
}

// ID returns the id of the schema that a message names, if it is in the wire format.
func ID(message []byte) (id uint32, framed bool) {
	if len(message) < HeaderBytes || message[0] != 0 {
		return 0, false
	}
	return binary.BigEndian.Uint32(message[1:]), true
}

func (r *Registry) connect() (*sr.Client, error) {
	roots, err := connector.Roots("registry_ca", r.CAFile)
	if err != nil {
		return nil, err
	}
	// Requests are rare, so no connection is kept, and there is nothing to close.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}}
	client := &http.Client{Transport: bounded{transport}, Timeout: requestTimeout, CheckRedirect: checkRedirect}
	options := []sr.ClientOpt{sr.URLs(r.address), sr.UserAgent("reprise"), sr.HTTPClient(client)}
	if r.Token != "" {
		options = append(options, sr.BearerToken(r.Token))
	} else if r.Username != "" {
		options = append(options, sr.BasicAuth(r.Username, r.Password))
	}
	return sr.NewClient(options...)
}

var errRedirect = errors.New("the schema registry redirects in a loop, from https to http, or in a way that drops the request; set registry to its final address")

// checkRedirect refuses what the library would follow: it sends the login to the same host without TLS, and turns a POST into a GET.
func checkRedirect(next *http.Request, before []*http.Request) error {
	const maxRedirects = 10
	if first := before[0]; len(before) > maxRedirects || next.Method != first.Method || first.URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errRedirect
	}
	return nil
}

// bounded limits the size of answers.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// said reports whether the registry itself answered with one of the errors. A
// bare status does not count, since a proxy or another server can give any.
func said(err error, answers ...*sr.Error) bool {
	if refusal, is := errors.AsType[*sr.ResponseError](err); is {
		for _, answer := range answers {
			if refusal.ErrorCode == answer.Code {
				return true
			}
		}
	}
	return false
}

// explain says what was being done, and whether waiting or which option can help.
func explain(doing string, err error) error {
	advise := func(advice string) error { return fmt.Errorf("cannot %s: %s", doing, advice) }
	if refusal, is := errors.AsType[*sr.ResponseError](err); is {
		answer := fmt.Sprintf("the schema registry answered with status %d", refusal.StatusCode)
		switch status := refusal.StatusCode; {
		case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
			return &connector.Unavailable{Cause: advise(answer)}
		case status == http.StatusUnauthorized, status == http.StatusForbidden:
			return advise(answer + "; check registry_username and registry_password, or registry_token, and their permissions")
		case refusal.ErrorCode == 0 || refusal.ErrorCode == http.StatusNotFound:
			return advise(answer + "; check that the option registry is the root of its API")
		default:
			return advise(answer + ": " + printable(refusal.Message))
		}
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return advise("the schema registry's certificate is not trusted; check registry_ca, and the host name in registry")
	}
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return advise(fmt.Sprintf("the schema registry's answer is longer than the limit of %d MiB", maxAnswerBytes>>20))
	}
	if errors.Is(err, errRedirect) {
		return advise(errRedirect.Error())
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return advise("the schema registry does not speak TLS; start registry with http://")
	}
	if failure, is := errors.AsType[*url.Error](err); is {
		err = failure.Err // without the URL
	} else if !connector.IsNetworkFailure(err) && !errors.Is(err, context.Canceled) {
		return advise("the answer is not a schema registry's; check the option registry")
	}
	return &connector.Unavailable{Cause: fmt.Errorf("cannot %s: the schema registry cannot be reached: %w", doing, err)}
}

var echoedLogin = regexp.MustCompile(`\b(Basic|Bearer) [\w.~+/=-]{8,}`)

// printable returns the start of a server's message, fit for a terminal and a log.
func printable(message string) string {
	const longest = 600
	message = echoedLogin.ReplaceAllString(message, "$1 [hidden]")
	return string(text.AppendJSONString(nil, strings.ToValidUTF8(message[:min(len(message), longest)], "")))
}
