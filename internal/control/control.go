// Package control carries requests to the process that owns a state folder,
// over a socket that only the folder's owner can use.
//
// A connection carries one request and one reply, both in JSON. Hanging up
// cancels the request.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/work"
)

const (
	socketName = "socket"
	// maxPathBytes is a little below what any system allows in a socket's address.
	maxPathBytes = 100
	// MaxRequestBytes is well above the largest SQL file, even when that is escaped.
	MaxRequestBytes = 64 << 20
)

// ErrNobody means that no process is listening, and ErrHungUp that it ended before it replied.
var (
	ErrNobody = errors.New("no process is listening")
	ErrHungUp = errors.New("the running process ended before it replied")
)

var errLongRequest = diag.New(diag.Invalid, "the request is longer than the limit of %d MiB", MaxRequestBytes>>20)

// A Handler carries out a request. Calls may overlap.
type Handler func(ctx context.Context, verb string, arguments json.RawMessage) (any, error)

type request struct {
	Verb      string
	Arguments json.RawMessage
}

type reply struct {
	Result json.RawMessage `json:",omitempty"`
	diag.Told
}

// withAddress calls use with a short path to a name in a folder.
func withAddress(folder, name string, use func(path string) error) error {
	if path := filepath.Join(folder, name); len(path) <= maxPathBytes && path[0] != '@' {
		return use(path)
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	short, err := os.MkdirTemp("", "reprise")
	if err != nil {
		return err
	}
	link := filepath.Join(short, "s")
	if err = os.Symlink(folder, link); err == nil {
		err = use(filepath.Join(link, name))
	}
	return errors.Join(err, os.RemoveAll(short))
}

// listen binds in a private folder, so that the socket is never open to others, even for an instant.
func listen(folder string) (listener *net.UnixListener, err error) {
	private := filepath.Join(folder, "socket.new")
	if err := errors.Join(os.RemoveAll(private), os.Mkdir(private, 0o700)); err != nil {
		return nil, err
	}
	err = withAddress(private, "s", func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	})
	if err == nil {
		listener.SetUnlinkOnClose(false)
		if err = os.Chmod(filepath.Join(private, "s"), 0o600); err == nil {
			err = os.Rename(filepath.Join(private, "s"), filepath.Join(folder, socketName))
		}
	}
	if err = errors.Join(err, os.RemoveAll(private)); err != nil && listener != nil {
		err = errors.Join(err, listener.Close())
	}
	return listener, err
}

// Serve answers requests in a folder whose lock the caller holds, until stop is
// called. That cancels the requests under way, and waits for them.
func Serve(folder string, handle Handler) (stop func(), err error) {
	listener, err := listen(folder)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	group.Go(func() {
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				group.Go(func() { answer(ctx, conn, handle) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			}
		}
	})
	return func() {
		cancel()
		_, _ = os.Remove(filepath.Join(folder, socketName)), listener.Close() // one that is left is harmless
		group.Wait()
	}, nil
}

func answer(serving context.Context, conn net.Conn, handle Handler) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(serving)
	defer cancel()
	defer context.AfterFunc(serving, func() { _ = conn.SetDeadline(time.Now().Add(time.Second)) })()
	var asked request
	limited := &io.LimitedReader{R: conn, N: MaxRequestBytes}
	if json.NewDecoder(limited).Decode(&asked) != nil {
		if limited.N == 0 {
			_ = json.NewEncoder(conn).Encode(reply{Told: diag.Tell(errLongRequest)}) // the client may be gone
		}
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	var answered reply
	err := work.Guard(func() error {
		result, err := handle(ctx, asked.Verb, asked.Arguments)
		if err == nil {
			answered.Result, err = json.Marshal(result)
		}
		return err
	})()
	if err != nil && ctx.Err() != nil || errors.Is(err, ErrHungUp) {
		return
	}
	answered.Told = diag.Tell(err)
	_ = json.NewEncoder(conn).Encode(answered) // the client may be gone
}

// Call has the process that serves a folder carry out a request.
func Call(ctx context.Context, folder, verb string, arguments json.RawMessage) (json.RawMessage, error) {
	var conn net.Conn
	err := withAddress(folder, socketName, func(path string) (err error) {
		conn, err = (&net.Dialer{}).DialContext(ctx, "unix", path)
		return err
	})
	if errors.Is(err, os.ErrPermission) {
		return nil, diag.New(diag.Failed, "only the owner of %s may control its pipeline", folder)
	} else if err != nil {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("%w: %w", ErrNobody, err))
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var answered reply
	asked, err := json.Marshal(request{verb, arguments})
	if len(asked) > MaxRequestBytes {
		return nil, errLongRequest
	} else if err != nil {
		return nil, err
	}
	if _, err = conn.Write(asked); err == nil {
		err = json.NewDecoder(conn).Decode(&answered)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, ErrHungUp
	}
	return answered.Result, answered.Err()
}
