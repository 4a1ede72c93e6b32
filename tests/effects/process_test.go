//go:build !race

package effects

import (
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/engine"
)

func TestEachRowIsPaidOnceThroughCorrectionsAndKills(t *testing.T) {
	tellStories(t, 3, func(s *story) machine { return &processes{story: s} })
}

// Processes runs the binary, and kills it.
type processes struct {
	story    *story
	pipeline *Process
}

func (m *processes) config() engine.Config {
	return engine.Config{Options: engine.Options{State: m.story.Path(".reprise")}}
}

func (m *processes) do(c command, crash bool) bool {
	const killed, refused = -1, 4
	p := m.story.Start("", c.words()...)
	if !crash {
		return p.Wait(0, refused) == 0
	}
	select {
	case <-p.exited:
	case <-time.After(time.Duration(m.story.random.IntN(250)) * time.Millisecond):
	}
	if p.Signal(syscall.SIGKILL); m.running() {
		m.pipeline.Kill()
		m.pipeline = nil
	}
	return p.Wait(0, refused, killed) == 0
}

func (m *processes) follow(file string) { m.pipeline = m.story.Follow(file) }

func (m *processes) running() bool { return m.pipeline != nil }

func (m *processes) stop() bool {
	if !m.running() {
		return false
	}
	m.pipeline.Stop()
	m.pipeline = nil
	return true
}
