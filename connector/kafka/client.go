package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/reprise/reprise/connector"
)

// dialTimeout bounds a connection's setup, TLS handshake included.
const dialTimeout = 5 * time.Second

// client returns a client that connects when it is first used.
func (c Cluster) client(options ...kgo.Opt) (*kgo.Client, error) {
	all := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.ClientID("reprise"), kgo.DisableClientMetrics(), kgo.DialTimeout(dialTimeout)}
	if c.TLS || c.CAFile != "" || c.CertFile != "" {
		config, err := c.tlsConfig()
		if err != nil {
			return nil, err
		}
		all = append(all, kgo.Dialer(dialTLS(config)))
	}
	if c.SASL != "" {
		mechanism, err := c.mechanism()
		if err != nil {
			return nil, err
		}
		all = append(all, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(append(all, options...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot make a Kafka client; check the option brokers: %w", err)
	}
	return client, nil
}

func (c Cluster) tlsConfig() (*tls.Config, error) {
	roots, err := connector.Roots("tls_ca", c.CAFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}
	if c.CertFile != "" || c.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key must name a PEM certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

var errPlainPort = errors.New("it answers in plain text")

// dialTLS tells a plain port from a broker that is going down. Both hang up on
// a handshake, but only the first then answers a plain request.
func dialTLS(config *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		connection, err := (&tls.Dialer{Config: config}).DialContext(ctx, network, address)
		if (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) && answersPlainly(ctx, network, address) {
			return nil, errPlainPort
		}
		return connection, err
	}
}

// answersPlainly asks for the broker's versions, which tells it nothing secret.
func answersPlainly(ctx context.Context, network, address string) bool {
	connection, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return false
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	const correlation = 0x52505253
	if _, err := connection.Write(new(kmsg.RequestFormatter).AppendRequest(nil, kmsg.NewPtrApiVersionsRequest(), correlation)); err != nil {
		return false
	}
	var head [8]byte // a length, and the correlation
	_, err = io.ReadFull(connection, head[:])
	return err == nil && binary.BigEndian.Uint32(head[4:]) == correlation
}

func (c Cluster) mechanism() (sasl.Mechanism, error) {
	switch c.SASL {
	case "plain":
		return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha512Mechanism(), nil
	case "oauthbearer":
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := c.token(ctx)
			return oauth.Auth{Token: token}, err
		}), nil
	}
	return nil, errors.New("sasl must be 'plain', 'scram-sha-256', 'scram-sha-512' or 'oauthbearer'")
}

// token returns the bearer token for one login.
func (c Cluster) token(ctx context.Context) (string, error) {
	switch {
	case c.TokenFile != "":
		token, err := os.ReadFile(c.TokenFile)
		if err != nil {
			return "", fmt.Errorf("cannot read token_file: %w", err)
		}
		return strings.TrimSpace(string(token)), nil
	case c.TokenURL == "":
		return c.Token, nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	credentials := clientcredentials.Config{ClientID: c.Username, ClientSecret: c.Password, TokenURL: c.TokenURL, Scopes: strings.Fields(c.Scope)}
	token, err := credentials.Token(ctx)
	if err == nil {
		return token.AccessToken, nil
	}
	// The causes are left out, because they can repeat the URL or the request.
	if refusal, answered := errors.AsType[*oauth2.RetrieveError](err); answered {
		status := refusal.Response.StatusCode
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			return "", &connector.Unavailable{Cause: fmt.Errorf("token_url answered with status %d", status)}
		}
		return "", fmt.Errorf("token_url answered with status %d; check it, and username, password and scope", status)
	}
	if isNetworkFailure(err) {
		return "", &connector.Unavailable{Cause: errors.New("token_url cannot be reached")}
	}
	return "", errors.New("token_url gave no token; check that it is an OAuth token endpoint with a trusted certificate")
}

// classify marks a failure that may pass as [connector.Unavailable], and says
// which option to mend where waiting cannot help. Any other error, and nil, is
// returned as it is.
func classify(err error) error {
	if err == nil || has[*connector.Unavailable](err) {
		return err
	}
	if advice := adviceFor(err); advice != "" {
		return fmt.Errorf("%s: %w", advice, err)
	}
	if kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) || isNetworkFailure(err) ||
		errors.Is(err, kerr.BrokerNotAvailable) || errors.Is(err, kgo.ErrRecordTimeout) || errors.Is(err, kgo.ErrRecordRetries) {
		return &connector.Unavailable{Cause: err}
	}
	return err
}

func adviceFor(err error) string {
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "Kafka refused the login; check username and password, or the token"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return "Kafka does not offer this kind of login on that port; check sasl and brokers"
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed),
		errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return "Kafka denies this user the permission; grant it, or change username"
	case has[*tls.CertificateVerificationError](err):
		return "the broker's certificate is not trusted; check tls_ca, and the host names in brokers"
	case strings.Contains(err.Error(), "speaking to a tls endpoint"): // The client has no type for this.
		return "the broker expects TLS on that port; set tls = true"
	case errors.Is(err, errPlainPort), has[tls.RecordHeaderError](err):
		return "the broker does not speak TLS on that port; check tls and brokers"
	case operation != nil && operation.Op == "remote error":
		return "the broker refused the TLS connection; check tls_cert and tls_key"
	}
	return ""
}

// hungUpAtOnce reports whether a broker gave its versions and then hung up on the
// first request. It does that to a client that has not logged in.
func hungUpAtOnce(err error) bool {
	return has[*kgo.ErrFirstReadEOF](err) && strings.Contains(err.Error(), "SASL")
}

// isUnsupported reports whether a broker does not know a kind of request. The client has no type for this.
func isUnsupported(err error) bool {
	return err != nil && strings.Contains(err.Error(), "broker is too old")
}

func isNetworkFailure(err error) bool {
	return connector.IsNetworkFailure(err) || has[*kgo.ErrFirstReadEOF](err)
}

// has reports whether err is, or wraps, an error of type E.
func has[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
