package blob

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// patience is how long a server may take to start its answer, and again to finish any but an object's contents.
	patience = 20 * time.Second
	// maxAnswerBytes is several times a page of a listing with the longest keys.
	maxAnswerBytes = 32 << 20
)

// A setback is a failure that may pass. Its words hold no address, and nothing that a server has echoed.
type setback string

func (s setback) Error() string { return string(s) }

const errCutOff = setback("the connection was lost")

// A careful transport judges answers before the client sees them, those of a service for roles
// too. The client takes a status of 200 for success, though S3 can follow it with an error. It
// would then report a write that was never made, or a listing that ends early.
type careful struct{ http.RoundTripper }

func (c careful) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.RoundTripper.RoundTrip(request)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCutOff // The client would put the URL in its own words for this.
	} else if err != nil {
		return nil, err
	}
	succeeded := response.StatusCode/100 == 2
	if succeeded && request.Method == http.MethodGet && request.URL.RawQuery == "" {
		response.Body = contents{response.Body}
		return response, nil
	}
	body, err := readAnswer(response.Body)
	if err != nil {
		return nil, err
	}
	root, code := rootOf(body), ""
	if root == "Error" || root == "ErrorResponse" { // from S3, or from the service for roles
		code = codeIn(body)
	} else if !succeeded {
		body = nil // A proxy's page may repeat the request, with its session token.
	}
	switch {
	case succeeded && root == "Error", passes(response.StatusCode), slices.Contains(passingCodes(), code):
		return nil, setback(strings.TrimSpace(fmt.Sprintf("the server answered %d %s", response.StatusCode, code)))
	case succeeded && request.URL.Query().Has("list-type") && root != "ListBucketResult":
		return nil, setback("the server's answer is not a listing")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func readAnswer(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	defer time.AfterFunc(patience, func() { _ = body.Close() }).Stop()
	data, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil {
		return nil, errCutOff
	}
	return data, nil
}

// rootOf returns the name of the first element, or "" if the text is not XML.
func rootOf(text []byte) string {
	for decoder := xml.NewDecoder(bytes.NewReader(text)); ; {
		token, err := decoder.RawToken()
		if err != nil {
			return ""
		} else if element, is := token.(xml.StartElement); is {
			return element.Name.Local
		}
	}
}

var errorCode = regexp.MustCompile(`<Code>([A-Za-z.]{1,64})</Code>`)

func codeIn(text []byte) string {
	if match := errorCode.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// passes reports whether a status says to try again. A conflict is that of two conditional writes at once.
func passes(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status == http.StatusConflict
}

// passingCodes say to try again though their status, 400 or 403, does not.
func passingCodes() []string {
	return []string{
		"RequestTimeout", "IncompleteBody", "RequestTimeTooSkewed", "ExpiredToken", "TokenRefreshRequired",
		"Throttling", "ThrottlingException", "KMS.ThrottlingException", "IDPCommunicationError",
	}
}

// contents is an object's. Whatever breaks it off may pass, such as the errors of HTTP/2, which have no type.
type contents struct{ io.ReadCloser }

func (c contents) Read(data []byte) (int, error) {
	n, err := c.ReadCloser.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", errCutOff, err)
	}
	return n, err
}
