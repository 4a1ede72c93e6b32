package engine

import (
	"slices"
	"sync"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/store"
)

// health is what a run is waiting out. It tells the user, and through the
// state folder, the status command.
type health struct {
	config Config
	posts  bool // unless the folder is another process's

	mutex    sync.Mutex
	problems []store.Problem
}

// newHealth returns that of the process which holds a folder's lock.
func newHealth(config Config) *health { return &health{config: config.local(), posts: true} }

// clear forgets what was being waited out.
func (h *health) clear() error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.problems = nil
	return store.SetProblems(h.config.Files, h.config.State, nil)
}

func (h *health) list() []store.Problem {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.Clone(h.problems)
}

// of returns where one source, lookup or sink of a program reports.
func (h *health) of(p *Program, subject string) connector.Health {
	return func(problem error) { h.set(subject, p.redact(problem)) }
}

// Outages returns what tells of a subject's outages in the log alone.
func (c Config) Outages(subject string) connector.Health {
	h := &health{config: c}
	return func(problem error) { h.set(subject, problem) }
}

func (h *health) set(subject string, problem error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	at := slices.IndexFunc(h.problems, func(p store.Problem) bool { return p.Subject == subject })
	switch {
	case problem == nil && at < 0:
		return
	case problem == nil:
		h.problems = slices.Delete(h.problems, at, at+1)
		h.config.Notify(subject + " works again")
	case at < 0:
		h.problems = append(h.problems, store.Problem{Subject: subject, Since: h.config.Now().UnixMicro(), Message: problem.Error()})
		h.config.Notify(subject + " is unavailable, and will be retried: " + problem.Error())
	default:
		h.problems[at].Message = problem.Error()
	}
	if !h.posts {
		return
	}
	if err := store.SetProblems(h.config.Files, h.config.State, h.problems); err != nil {
		h.config.Notify("status cannot be told of that: " + err.Error())
	}
}
