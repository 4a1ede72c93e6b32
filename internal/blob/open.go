package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// Scheme starts the URL of a bucket.
const Scheme = "s3://"

const credentialsHint = "credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, from AWS_PROFILE's file, or from the role of a pod or a container"

// Open returns the bucket and prefix of a URL, as the usual AWS variables say to reach them. It sends nothing.
func Open(location string, lookupEnv func(string) (string, bool)) (*Bucket, error) {
	env := func(name string) string {
		value, _ := lookupEnv(name)
		return value
	}
	rest, isS3 := strings.CutPrefix(location, Scheme)
	name, prefix, _ := strings.Cut(rest, "/")
	if !isS3 || s3utils.CheckValidBucketName(name) != nil {
		// It is not quoted, since a password may have been put in it.
		return nil, diag.New(diag.Invalid, "a place in S3 is written s3://BUCKET/PREFIX").WithHint("the server's address goes in AWS_ENDPOINT_URL, and " + credentialsHint)
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	endpoint, err := url.Parse(cmp.Or(env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, diag.New(diag.Invalid, "AWS_ENDPOINT_URL must be like https://HOST or http://HOST:PORT")
	}
	roots, err := connector.Roots("AWS_CA_BUNDLE", env("AWS_CA_BUNDLE"))
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.DisableCompression = &tls.Config{RootCAs: roots}, true
	transport.MaxIdleConnsPerHost, transport.ResponseHeaderTimeout = transport.MaxIdleConns, patience
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentialsOf(env), Secure: endpoint.Scheme == "https", Transport: careful{transport},
		Region: cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION")), MaxRetries: 1,
	})
	if err != nil {
		return nil, diag.New(diag.Invalid, "AWS_ENDPOINT_URL cannot be used: %w", err)
	}
	return &Bucket{*client, name, prefix}, nil
}

// credentialsOf asks a service for a role only if the environment names one.
func credentialsOf(env func(string) string) *credentials.Credentials {
	switch {
	case env("AWS_ACCESS_KEY_ID") != "":
		return credentials.NewStaticV4(env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY"), env("AWS_SESSION_TOKEN"))
	case cmp.Or(env("AWS_WEB_IDENTITY_TOKEN_FILE"), env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), env("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "":
		return credentials.NewIAM("")
	default:
		// A chain signs nothing if there is no such file, which suits a public bucket.
		return credentials.NewChainCredentials([]credentials.Provider{
			&credentials.FileAWSCredentials{Filename: env("AWS_SHARED_CREDENTIALS_FILE"), Profile: env("AWS_PROFILE")},
		})
	}
}

// mayPass reports whether a request got no verdict, for a reason that may pass.
func mayPass(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unsent := errors.AsType[*url.Error](err)
	_, setBack := errors.AsType[setback](err)
	return !untrusted && !errors.Is(err, http.ErrSchemeMismatch) && !errors.Is(err, context.Canceled) && (unsent || setBack || connector.IsNetworkFailure(err))
}

// CheckConditions refuses a store that makes a write whose condition does not hold, since two
// processes could then both take themselves for the owner. It writes and removes one object.
func CheckConditions(ctx context.Context, s Store) error {
	key := ".probe-" + rand.Text()
	first, err := s.Put(ctx, key, "", []byte("first"))
	if err != nil {
		return err
	}
	// Each must fail but the second, which makes the tag of the third stale.
	for i, tag := range []string{Absent, first, first} {
		_, err = s.Put(ctx, key, tag, []byte{'0' + byte(i)})
		if _, passing := errors.AsType[*connector.Unavailable](err); passing || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if honoured := errors.Is(err, ErrConflict) && i != 1 || err == nil && i == 1; !honoured {
			_ = s.Delete(ctx, key) // the refusal matters more
			return diag.New(diag.Refused, "%s does not honour conditional writes (If-None-Match and If-Match), so it cannot keep two processes from writing at once", s).
				WithWay("go on", "use a store that does, such as Amazon S3, or a newer release of this one")
		}
	}
	return s.Delete(ctx, key)
}
