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
	store  *store.Store // nil for a verification, which changes nothing

	mutex    sync.Mutex
	problems []store.Problem
}

// of returns where one source, lookup or sink of a program reports.
func (h *health) of(p *Program, subject string) connector.Health {
	return func(problem error) { h.set(subject, p.redact(problem)) }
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
	if h.store == nil {
		return
	}
	if err := h.store.SetProblems(h.problems); err != nil {
		h.config.Notify("status cannot be told of that: " + err.Error())
	}
}
