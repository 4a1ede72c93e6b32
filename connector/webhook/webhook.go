package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/reprise/reprise/connector"
)

// MaxRetryAfter is the longest wait that a receiver can ask for.
const MaxRetryAfter = time.Hour

// maxResponse is how much is read of a response's headers, and of its body.
const maxResponse = 64 << 10

// New returns a receiver that posts each delivery. It connects at the first one.
// If [Check] rejects the configuration, every delivery fails with that error.
func New(c Config) connector.Receiver {
	r := &receiver{timeout: cmp.Or(c.Timeout, DefaultTimeout)}
	if r.invalid = Check(c); r.invalid != nil {
		return r
	}
	connections := cmp.Or(c.Connections, DefaultConnections)
	r.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true,
		MaxIdleConns: connections, MaxIdleConnsPerHost: connections, IdleConnTimeout: time.Minute,
		TLSHandshakeTimeout: r.timeout, MaxResponseHeaderBytes: maxResponse,
		// Without pings, a dead HTTP/2 connection would be given every retry.
		HTTP2: &http.HTTP2Config{SendPingTimeout: r.timeout, PingTimeout: r.timeout},
	}
	// Check has parsed both the URL and the secret.
	r.template, _ = http.NewRequest(http.MethodPost, c.URL, nil)
	if c.Secret != "" {
		r.signer, _ = standard.NewWebhook(c.Secret)
	}
	headers := r.template.Header
	for name, values := range c.Headers {
		for _, value := range values {
			headers.Add(name, value)
		}
	}
	if user := r.template.URL.User; user != nil && headers.Get("Authorization") == "" {
		password, _ := user.Password()
		r.template.SetBasicAuth(user.Username(), password)
	}
	r.secrets = secretsOf(c, r.template)
	headers.Set("Content-Type", "application/json")
	headers.Set("User-Agent", cmp.Or(headers.Get("User-Agent"), "reprise"))
	return r
}

type receiver struct {
	invalid   error
	transport *http.Transport // used without a client, so it follows no redirect
	template  *http.Request
	signer    *standard.Webhook
	timeout   time.Duration
	secrets   secrets
}

func (r *receiver) Close() error {
	if r.transport != nil {
		r.transport.CloseIdleConnections()
	}
	return nil
}

func (r *receiver) Deliver(ctx context.Context, d connector.Delivery) error {
	if r.invalid != nil {
		return r.invalid
	}
	attempt, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	request, err := r.request(attempt, d)
	if err != nil {
		return err
	}
	response, err := r.transport.RoundTrip(request)
	switch {
	case err == nil:
		defer response.Body.Close()
		return r.judge(response)
	case ctx.Err() != nil:
		return ctx.Err()
	case attempt.Err() != nil:
		return &connector.Unavailable{Cause: fmt.Errorf("the receiver did not answer within %s", r.timeout)}
	}
	return &connector.Unavailable{Cause: errors.New(r.secrets.explain(err))}
}

func (r *receiver) request(ctx context.Context, d connector.Delivery) (*http.Request, error) {
	body, now := bodyOf(d), time.Now()
	request := r.template.WithContext(ctx)
	request.Header = maps.Clone(request.Header)
	request.Header["Webhook-Id"] = []string{d.ID}
	request.Header["Webhook-Timestamp"] = []string{strconv.FormatInt(now.Unix(), 10)}
	if r.signer != nil {
		signature, err := r.signer.Sign(d.ID, now, body)
		if err != nil {
			return nil, err
		}
		request.Header["Webhook-Signature"] = []string{signature}
	}
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return request, nil
}

func bodyOf(d connector.Delivery) []byte {
	data, previous := d.Data, d.Previous
	if len(previous) == 0 {
		previous = json.RawMessage("null")
	}
	if len(data) == 0 {
		data = previous
	}
	kind, _ := json.Marshal(d.Effect + "." + d.Action) // any string can be marshalled
	body := make([]byte, 0, 112+len(kind)+len(data)+len(previous))
	body = append(append(body, `{"type":`...), kind...)
	body = d.Time.UTC().AppendFormat(append(body, `,"timestamp":"`...), time.RFC3339Nano)
	body = append(append(body, `","mode":"`...), d.Mode...)
	body = append(append(body, `","data":`...), data...)
	body = append(append(body, `,"previous":`...), previous...)
	return append(body, '}')
}

// judge reads a response. Its status decides, whatever becomes of its body.
func (r *receiver) judge(response *http.Response) error {
	status, body := response.StatusCode, io.LimitReader(response.Body, maxResponse)
	if status/100 == 2 {
		// A connection is reused only once its response has been read.
		_, _ = io.Copy(io.Discard, body)
		return nil
	}
	problem := "the receiver answered " + strconv.Itoa(status)
	if name := http.StatusText(status); name != "" {
		problem += " " + name
	}
	if status/100 == 3 {
		return &connector.Unacceptable{Cause: errors.New(problem + "; redirects are not followed, so set url to the final address")}
	}
	text, err := io.ReadAll(body)
	if start := r.secrets.excerpt(string(text), err != nil || len(text) == maxResponse); start != "" {
		problem += ": " + start
	}
	cause := errors.New(problem)
	if status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooEarly && status != http.StatusTooManyRequests {
		return &connector.Unacceptable{Cause: cause}
	}
	if wait := retryAfter(response.Header.Get("Retry-After"), time.Now()); wait > 0 {
		return &connector.Busy{Cause: cause, For: wait}
	}
	return &connector.Unavailable{Cause: cause}
}

// retryAfter reads a number of seconds or a date. It gives 0 for anything else.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), MaxRetryAfter)
	}
	return 0
}
