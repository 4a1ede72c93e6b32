package webhook

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"unicode"
)

const (
	maxExcerpt = 500 // bytes of a response that an error shows
	// shortestPart is the shortest piece of a URL or of a header's value that could be a token.
	shortestPart = 8
	hidden       = "[hidden]"
)

// secrets is the texts that no error may hold. Receivers often echo a request.
type secrets []string

func secretsOf(c Config, request *http.Request) (all secrets) {
	address := request.URL
	password, _ := address.User.Password()
	whole := []string{c.URL, address.String(), address.Host, address.Hostname(), address.RawQuery, password, c.Secret, strings.TrimPrefix(c.Secret, secretPrefix)}
	if len(address.Path) > 1 {
		whole = append(whole, address.Path, address.EscapedPath())
	}
	parts := append(strings.Split(address.Path, "/"), address.User.Username())
	for _, values := range address.Query() {
		parts = append(parts, values...)
	}
	for _, values := range request.Header {
		for _, value := range values {
			whole = append(whole, value)
			parts = append(parts, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t,;=\"", r) })...)
		}
	}
	for _, text := range append(whole, slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestPart })...) {
		if text != "" {
			quoted, _ := json.Marshal(text) // any string can be marshalled
			all = append(all, text, string(quoted[1:len(quoted)-1]), strings.ReplaceAll(text, "/", `\/`), url.QueryEscape(text), html.EscapeString(text))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// excerpt returns the start of a text on one line, in valid UTF-8, without the
// secrets. A text that was cut may end in the first part of one.
func (s secrets) excerpt(text string, cut bool) string {
	var out []byte
	at, hiddenUntil := 0, 0
	for ; at < len(text) && len(out) < maxExcerpt; at++ {
		inside := at < hiddenUntil
		for _, secret := range s {
			if strings.HasPrefix(text[at:], secret) || cut && strings.HasPrefix(secret, text[at:]) {
				hiddenUntil = max(hiddenUntil, at+len(secret))
			}
		}
		if at >= hiddenUntil {
			out = append(out, text[at])
		} else if !inside {
			out = append(out, hidden...)
		}
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(string(out), "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if at < len(text) {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}

// explain says why a request got no response. The library's own messages name addresses.
func (s secrets) explain(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "cannot reach the receiver: its host name is unknown"
		}
		return "cannot reach the receiver: looking up its host name failed"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the receiver's certificate is for another host"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return "the receiver closed the connection without answering"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the receiver does not speak TLS, though its url starts with https"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	return "cannot reach the receiver: " + s.excerpt(err.Error(), false)
}
