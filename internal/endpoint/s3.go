package endpoint

import (
	"errors"
	"strings"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/vector"
)

const (
	// listingRest is how long the live version goes without listing a prefix again.
	listingRest      = time.Second
	defaultPartEvery = 2 * vector.Second
)

// bucket returns the objects under a URL that the path option gives. It sends nothing.
func (o *options) bucket(url string) blob.Store {
	bucket, err := blob.Open(url, o.scope.LookupEnv)
	if err != nil {
		option, _ := o.find("path")
		placed := diag.At(option.ValueSpan, "%w", err)
		if cause, worded := errors.AsType[*diag.Error](err); worded {
			placed.Message, placed.Hint = cause.Message, cause.Hint
		}
		o.fail(placed)
		return nil
	}
	return bucket
}

// reachS3 gives a path its bucket.
func (o *options) reachS3(path *file.Path) {
	name, _, _ := strings.Cut(strings.TrimPrefix(path.Expanded, blob.Scheme), "/")
	if path.Objects = o.bucket(blob.Scheme + name); path.CheckPattern() != nil {
		_ = o.invalid("path", "is not a well-formed glob")
	}
	// The client's errors have the URL, which must not show what its variables hold.
	if matches := secret.Variable.FindAllStringIndex(path.Written, -1); matches != nil {
		end := matches[len(matches)-1][1]
		o.scope.Secrets.Add(strings.TrimRight(strings.TrimSuffix(path.Expanded, path.Written[end:]), "/"), path.Written[:end])
	}
}

// configureS3 completes a file sink whose path is a prefix.
func (s *Sink) configureS3(o *options, config file.SinkConfig) {
	store, every := o.bucket(s.Path.Expanded), time.Duration(o.duration("part_every", defaultPartEvery))*time.Microsecond
	if s.Destination.Policy == correct.Swap {
		_ = o.invalid("corrections", "needs a link to move, and S3 has none").WithHint("use 'restate' or 'forward', or give the new version another path")
	}
	s.connect = func(SinkSurroundings) connector.Sink { return file.NewObjectSink(config, store, every) }
}
