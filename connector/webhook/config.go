// Package webhook delivers effects as HTTP requests that follow Standard Webhooks.
package webhook

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/reprise/reprise/internal/diag"
)

// What a [Config] gets for a zero.
const (
	DefaultTimeout     = 30 * time.Second
	DefaultConnections = 16
)

const secretPrefix = "whsec_"

// Config describes a receiver. No error quotes its URL, secret or headers.
type Config struct {
	// URL is where requests are posted, by http or https.
	URL string
	// Secret is "whsec_" and a key in base64. With none, requests are not signed.
	Secret string
	// Headers are added to each request.
	Headers http.Header
	// Timeout bounds one attempt.
	Timeout time.Duration
	// Connections is how many are kept open between requests.
	Connections int
}

// Check reports what is wrong with a configuration, without connecting.
func Check(c Config) error {
	address, err := url.Parse(c.URL)
	switch {
	case err != nil:
		return diag.New(diag.Invalid, "the webhook's url is not a valid URL").WithHint("write it as https://host/path, with special characters percent-encoded")
	case address.Scheme != "http" && address.Scheme != "https":
		return diag.New(diag.Invalid, "the webhook's url must start with https:// or http://")
	case address.Hostname() == "":
		return diag.New(diag.Invalid, "the webhook's url names no host").WithHint("write it as https://host/path")
	case strings.Contains(address.RawQuery, " "):
		return diag.New(diag.Invalid, "the webhook's url has a space in its query").WithHint("write a space as %%20")
	case c.Timeout < 0 || c.Connections < 0:
		return diag.New(diag.Invalid, "the webhook's timeout and connections cannot be negative")
	}
	if port, err := strconv.ParseUint(address.Port(), 10, 16); address.Port() != "" && (err != nil || port == 0) {
		return diag.New(diag.Invalid, "the port in the webhook's url must be from 1 to 65535")
	}
	if _, err := standard.NewWebhook(c.Secret); c.Secret != "" && (err != nil || !strings.HasPrefix(c.Secret, secretPrefix)) {
		return diag.New(diag.Invalid, "the webhook's secret must be %s followed by a key in base64", secretPrefix).
			WithHint("to make one: echo %s$(openssl rand -base64 32)", secretPrefix)
	}
	return checkHeaders(c.Headers)
}

const token = "[-!#$%&'*+.^_`|~0-9A-Za-z]+"

var (
	headerName = regexp.MustCompile("^" + token + "$")
	// nextHeader finds a separator before a name. A URL's scheme is no name.
	nextHeader = regexp.MustCompile(`[;,][ \t]*` + token + `:(?:$|[^/]|/$|/[^/])`)
)

func checkHeaders(headers http.Header) error {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !headerName.MatchString(name) {
			return diag.New(diag.Invalid, "one of the webhook's headers has a name that HTTP does not allow").
				WithHint("a name is letters, digits and hyphens, with no spaces")
		}
		switch name := strings.ToLower(name); name {
		case standard.HeaderWebhookID, standard.HeaderWebhookTimestamp, standard.HeaderWebhookSignature,
			"content-type", "content-length", "content-encoding", "transfer-encoding", "connection", "upgrade", "trailer", "host":
			return diag.New(diag.Invalid, "the webhook's headers cannot set %s, which is Reprise's to set", name).WithHint("leave that header out")
		}
		if strings.ContainsFunc(strings.Join(headers[name], ""), func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
			return diag.New(diag.Invalid, "one of the webhook's headers has a line break or another control character in its value")
		}
	}
	return nil
}

// ParseHeaders reads a JSON object of strings, or "Name: value" pairs. Pairs are
// separated by newlines, or by a semicolon or comma that another "Name:" follows.
func ParseHeaders(text string) (http.Header, error) {
	headers := http.Header{}
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		var object map[string]*string
		if json.Unmarshal([]byte(text), &object) != nil || slices.Contains(slices.Collect(maps.Values(object)), nil) {
			return nil, malformedHeaders("the webhook's headers are not a JSON object whose values are strings")
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			headers.Add(name, strings.Trim(*object[name], " \t"))
		}
	} else {
		for i, pair := range splitPairs(text) {
			name, value, ok := strings.Cut(pair, ":")
			if !ok {
				return nil, malformedHeaders("the webhook's header number " + strconv.Itoa(i+1) + " has no colon")
			}
			headers.Add(name, strings.TrimSpace(value))
		}
	}
	if err := checkHeaders(headers); err != nil {
		return nil, err
	}
	return headers, nil
}

func splitPairs(text string) (pairs []string) {
	for line := range strings.Lines(text) {
		for line = strings.TrimSpace(line); line != ""; {
			pair, rest := line, ""
			if at := nextHeader.FindStringIndex(line); at != nil {
				pair, rest = line[:at[0]], line[at[0]+1:]
			}
			pairs, line = append(pairs, pair), strings.TrimSpace(rest)
		}
	}
	return pairs
}

func malformedHeaders(problem string) error {
	return diag.New(diag.Invalid, "%s", problem).WithHint(`write them as 'Name: value; Other: value' or '{"Name": "value"}'`)
}
