package servers

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy forwards loopback connections to a server, and can stage an outage of it.
// A Kafka client learns the broker's own address, so it stays on the proxy only if its dialer sends it there.
type Proxy struct {
	listener net.Listener
	target   string

	mutex sync.Mutex
	alive context.Context // ends with each outage
	cut   context.CancelFunc
}

// NewProxy starts a proxy to the address target, which runs until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{listener: listener, target: target}
	p.Up()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.forward(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Down()
		running.Wait()
	})
	return p
}

// Addr returns the address to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Down cuts every connection, and hangs up on new ones. The port stays taken, so that nothing else can answer on it.
func (p *Proxy) Down() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.cut()
}

// Up ends an outage.
func (p *Proxy) Up() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.alive == nil || p.alive.Err() != nil {
		p.alive, p.cut = context.WithCancel(context.Background())
	}
}

func (p *Proxy) forward(client net.Conn) {
	defer client.Close()
	p.mutex.Lock()
	ctx, cancel := context.WithCancel(p.alive)
	p.mutex.Unlock()
	defer cancel()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		cancel()
	}
	go relay(server, client)
	go relay(client, server)
	<-ctx.Done()
}
