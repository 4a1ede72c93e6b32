// Package blob reads and writes objects in S3, and in stores that speak its protocol.
// A failure that may pass is a [connector.Unavailable] error, and no call waits one out.
package blob

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// ErrConflict means that an object is not as a conditional request expects.
var ErrConflict = errors.New("it has been written by someone else")

// Absent is the tag of an object that does not exist.
const Absent = "absent"

// An Object is what a listing says of one.
type Object struct {
	// Key starts after the bucket's prefix.
	Key  string
	Size int64
	// Tag changes with its contents.
	Tag      string
	Modified time.Time
}

// A Store is a set of objects. The error for a missing one is fs.ErrNotExist.
type Store interface {
	// Get returns a whole object, and its tag.
	Get(ctx context.Context, key string) (data []byte, tag string, err error)
	// ReadAt fills data from an offset, of an object that has the tag unless that is empty.
	ReadAt(ctx context.Context, key, tag string, data []byte, offset int64) error
	// Put writes an object, if it has the tag or that is empty, and returns the new tag.
	// After an outage the write may have been made, or may yet be.
	Put(ctx context.Context, key, tag string, data []byte) (string, error)
	// List yields in order the objects whose keys have a prefix and are after a key. It stops at the first error.
	List(ctx context.Context, prefix, after string) iter.Seq2[Object, error]
	// Delete removes objects, which need not exist.
	Delete(ctx context.Context, keys ...string) error
}

// A Bucket is the [Store] under one prefix of an S3 bucket.
type Bucket struct {
	client       minio.Core
	name, prefix string
}

// String returns its URL.
func (b *Bucket) String() string { return strings.TrimSuffix(Scheme+b.name+"/"+b.prefix, "/") }

// bounded gives a request the time that a very slow link needs for its bytes.
func bounded(ctx context.Context, size int) (context.Context, context.CancelFunc) {
	const least, bytesPerSecond = 20 * time.Second, 128 << 10
	return context.WithTimeout(ctx, least+time.Duration(size/bytesPerSecond)*time.Second)
}

// Get implements [Store].
func (b *Bucket) Get(ctx context.Context, key string) (data []byte, tag string, err error) {
	const usualBytes = 16 << 20
	ctx, cancel := bounded(ctx, usualBytes)
	defer cancel()
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	if err == nil {
		defer body.Close()
		whole := bytes.NewBuffer(make([]byte, 0, max(info.Size, 0)+bytes.MinRead))
		_, err = whole.ReadFrom(body)
		data = whole.Bytes()
	}
	return data, info.ETag, b.explain("read", key, err)
}

// ReadAt implements [Store].
func (b *Bucket) ReadAt(ctx context.Context, key, tag string, data []byte, offset int64) error {
	if len(data) == 0 {
		return nil
	}
	ctx, cancel := bounded(ctx, len(data))
	defer cancel()
	var options minio.GetObjectOptions
	err := options.SetRange(offset, offset+int64(len(data))-1)
	if tag != "" {
		err = cmp.Or(err, options.SetMatchETag(tag))
	}
	if err != nil {
		return err
	}
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+key, options)
	if err != nil {
		return b.explain("read", key, err)
	}
	defer body.Close()
	if info.Size != int64(len(data)) {
		return fmt.Errorf("%s/%s lacks its bytes %d to %d: %w", b, key, offset, offset+int64(len(data))-1, ErrConflict)
	}
	_, err = io.ReadFull(body, data)
	return b.explain("read", key, err)
}

// Put implements [Store].
func (b *Bucket) Put(ctx context.Context, key, tag string, data []byte) (string, error) {
	ctx, cancel := bounded(ctx, len(data))
	defer cancel()
	// Signing the payload would hash it, and what is stored has checksums of its own.
	options := minio.PutObjectOptions{DisableContentSha256: true}
	if tag == Absent {
		options.SetMatchETagExcept("*")
	} else if tag != "" {
		options.SetMatchETag(tag)
	}
	info, err := b.client.PutObject(ctx, b.name, b.prefix+key, bytes.NewReader(data), int64(len(data)), "", "", options)
	if err == nil && info.ETag == "" { // The next write would have no condition.
		err = setback("the server's answer has no ETag")
	}
	if err = b.explain("write", key, err); tag != "" && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("cannot write %s/%s: %w", b, key, ErrConflict)
	}
	return info.ETag, err
}

// List implements [Store].
func (b *Bucket) List(ctx context.Context, prefix, after string) iter.Seq2[Object, error] {
	options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}
	if after != "" {
		options.StartAfter = b.prefix + after
	}
	return func(yield func(Object, error) bool) {
		for o := range b.client.ListObjectsIter(ctx, b.name, options) {
			if !yield(Object{strings.TrimPrefix(o.Key, b.prefix), o.Size, o.ETag, o.LastModified}, b.explain("list", prefix, o.Err)) || o.Err != nil {
				return
			}
		}
		// The client ends a cancelled listing as it does a whole one.
		if ctx.Err() != nil {
			yield(Object{}, ctx.Err())
		}
	}
}

// Delete implements [Store].
func (b *Bucket) Delete(ctx context.Context, keys ...string) error {
	results, err := b.client.RemoveObjectsWithIter(ctx, b.name, func(yield func(minio.ObjectInfo) bool) {
		for _, key := range keys {
			if !yield(minio.ObjectInfo{Key: b.prefix + key}) {
				return
			}
		}
	}, minio.RemoveObjectsOptions{})
	if err != nil {
		return b.explain("delete from", "", err)
	}
	for result := range results {
		if err := b.explain("delete", strings.TrimPrefix(result.ObjectName, b.prefix), result.Err); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return ctx.Err()
}

// explain sorts an error of the client. It returns nil for nil.
func (b *Bucket) explain(act, key string, err error) error {
	if err == nil {
		return nil
	}
	about := func(cause error) error {
		if failed, is := errors.AsType[*url.Error](cause); is {
			cause = failed.Err // The URL spells the path in a way in which a variable's value would not be found and hidden.
		}
		return fmt.Errorf("cannot %s %s: %w", act, strings.TrimSuffix(b.String()+"/"+key, "/"), cause)
	}
	switch reply := minio.ToErrorResponse(err); {
	case reply.Code == minio.NoSuchKey:
		return about(fs.ErrNotExist)
	case reply.Code == minio.NoSuchBucket:
		return diag.New(diag.Failed, "the bucket %s does not exist", b.name).WithWay("go on", "create it, or mend its name")
	case reply.StatusCode == http.StatusPreconditionFailed, reply.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return about(ErrConflict)
	case reply.StatusCode == 0 && mayPass(err):
		return &connector.Unavailable{Cause: about(err)}
	case reply.StatusCode == http.StatusMovedPermanently, reply.Code == minio.AuthorizationHeaderMalformed && reply.Region != "":
		return diag.New(diag.Failed, "the bucket %s is in another region", b.name).WithWay("go on", "set AWS_REGION to "+cmp.Or(reply.Region, "that"))
	case reply.StatusCode == http.StatusForbidden, reply.StatusCode == http.StatusUnauthorized:
		// The server's own words may quote the key's id.
		return diag.New(diag.Failed, "%w", about(errors.New("access is denied ("+reply.Code+")"))).WithHint(credentialsHint)
	default:
		return about(err)
	}
}
