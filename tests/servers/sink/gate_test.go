//go:build servers

package sink

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise/reprise/tests/servers"
)

// A gate stands between a client and the broker, and can act at a chosen request.
// It puts its own address in the broker's answers, so that clients stay on it.
type gate struct {
	address, broker string
	down, mute      atomic.Bool  // it hangs up; it never answers
	fencings        atomic.Int64 // requests for a producer id
	trap            atomic.Pointer[trap]
	editor          atomic.Pointer[editor]
}

// A trap springs once, at the next request of a kind: before the broker has it,
// or once the broker has answered. If spring returns false the connection is cut.
type trap struct {
	kind     kmsg.Key
	answered bool
	spring   func() bool
}

// An editor may change each answer. If it returns false the connection is cut instead.
type editor func(kmsg.Response) bool

func (g *gate) edit(e editor) { g.editor.Store(&e) }

// edited returns the answer to pass on, or nil.
func (g *gate) edited(request, response []byte) []byte {
	edit := g.editor.Load()
	if edit == nil {
		return response
	}
	answer, head := kmsg.ResponseForKey(int16(binary.BigEndian.Uint16(request[4:]))), 8
	if answer.SetVersion(int16(binary.BigEndian.Uint16(request[6:]))); answer.IsFlexible() && answer.Key() != kmsg.ApiVersions.Int16() {
		head++ // for no tags
	}
	if answer.ReadFrom(response[head:]) != nil { // The broker does not have that version.
		return response
	} else if !(*edit)(answer) {
		return nil
	}
	response = answer.AppendTo(bytes.Clone(response[:head]))
	binary.BigEndian.PutUint32(response, uint32(len(response)-4))
	return response
}

func newGate(t *testing.T) *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	g := &gate{address: listener.Addr().String(), broker: servers.Brokers(t)[0]}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go g.serve(client)
		}
	}()
	return g
}

// at sets the trap, and returns a channel that is closed once it has sprung.
func (g *gate) at(kind kmsg.Key, answered bool, spring func() bool) <-chan struct{} {
	sprung := make(chan struct{})
	g.trap.Store(&trap{kind, answered, sync.OnceValue(func() bool {
		defer close(sprung)
		return spring()
	})})
	return sprung
}

func (g *gate) passes(kind kmsg.Key, answered bool) bool {
	if set := g.trap.Load(); set != nil && set.kind == kind && set.answered == answered && g.trap.CompareAndSwap(set, nil) {
		return set.spring()
	}
	return !g.down.Load()
}

func (g *gate) serve(client net.Conn) {
	defer client.Close()
	broker, err := net.Dial("tcp", g.broker)
	if err != nil {
		return
	}
	defer broker.Close()
	for request := readFrame(client); request != nil; request = readFrame(client) {
		kind := kmsg.Key(binary.BigEndian.Uint16(request[4:]))
		if g.mute.Load() {
			continue
		}
		if !g.passes(kind, false) {
			return
		}
		if kind == kmsg.InitProducerID {
			g.fencings.Add(1)
		}
		_, _ = broker.Write(request) // a failure shows in the read
		response := readFrame(broker)
		if response == nil || !g.passes(kind, true) {
			return
		}
		if response = g.edited(request, response); response == nil {
			return
		}
		_, _ = client.Write(bytes.ReplaceAll(response, onTheWire(g.broker), onTheWire(g.address)))
	}
}

func readFrame(from io.Reader) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(from, frame[4:]); err != nil {
		return nil
	}
	return frame
}

func onTheWire(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}
