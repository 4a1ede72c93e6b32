package console

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/tests/harness"
)

// settled requires the state in which an action comes to rest.
func (s *site) settled(id string, want actionState) (view actionView) {
	s.t.Helper()
	harness.Await(s.t, "the console", func() bool {
		view = expect[actionView](s, http.StatusOK, "GET /api/actions/"+id, "")
		return view.State != preparing && view.State != working
	})
	if view.State != want {
		s.t.Fatalf("the %s is %s, not %s, with %+v and %+v", view.Act, view.State, want, view.Result, view.Failure)
	}
	return view
}

func (s *site) preview(path, body string) actionView {
	s.t.Helper()
	return s.settled(expect[actionView](s, http.StatusAccepted, "POST /api/"+path, body).ID, waiting)
}

func (s *site) confirm(view actionView, want actionState) actionView {
	s.t.Helper()
	expect[actionView](s, http.StatusOK, "POST /api/actions/"+view.ID+"/confirm", "")
	return s.settled(view.ID, want)
}

// shows requires the live version, and the last amount in the sink.
func (s *site) shows(version, amount string) {
	s.t.Helper()
	parts, err := filepath.Glob(filepath.Join(s.folder, "out", "current", "*.csv"))
	check(s.t, err)
	rows, err := os.ReadFile(parts[len(parts)-1])
	check(s.t, err)
	if live := expect[reprise.Status](s, http.StatusOK, "GET /api/status", "").LiveVersion; live != version || !strings.HasSuffix(string(rows), ","+amount+"\n") {
		s.t.Fatalf("%s is live, and the sink holds\n%s", live, rows)
	}
}

func TestActsWaitForTheirConfirmation(t *testing.T) {
	s := newSite(t)
	s.correct()
	replaced, calledOff := s.preview("promote", `{"version":"v2"}`), s.preview("promote", `{"version":"v2"}`)
	expect[actionView](s, http.StatusOK, "POST /api/actions/"+calledOff.ID+"/cancel", "")
	for _, view := range []actionView{replaced, calledOff} {
		expect[failure](s, http.StatusConflict, "POST /api/actions/"+view.ID+"/confirm", "")
	}
	promotion := s.preview("promote", `{"version":"v2"}`)
	var shown reprise.Promotion
	if check(t, json.Unmarshal(promotion.Preview, &shown)); shown.Sinks["sales"].Diff.Changed != 10 {
		t.Errorf("the preview is %s", promotion.Preview)
	}
	s.shows("v1", "10")
	s.confirm(promotion, done)
	s.shows("v2", "20")
	expect[failure](s, http.StatusConflict, "POST /api/actions/"+promotion.ID+"/confirm", "")
	expect[failure](s, http.StatusConflict, "POST /api/actions/"+promotion.ID+"/cancel", "")

	held := expect[struct {
		Effects []reprise.Effect
		More    bool
	}](s, http.StatusOK, "GET /api/effects?effect=large&kind=held&limit=4", "")
	release := s.preview("effects/release", `{"kinds":["held"],"where":"id > 7"}`)
	if len(held.Effects) != 4 || !held.More || s.received.Load() != 0 {
		t.Errorf("%d were sent unasked, and these are held: %+v", s.received.Load(), held)
	}
	if s.confirm(release, done); s.received.Load() != 3 {
		t.Errorf("%d effects were sent, after the preview %s", s.received.Load(), release.Preview)
	}
	s.confirm(s.preview("rollback", ""), done)
	s.shows("v1", "10")
}

func TestStaleConfirmationIsRefused(t *testing.T) {
	s := newSite(t)
	s.correct()
	s.reprocess(3)
	stale := s.preview("promote", `{"version":"v2"}`)
	_, err := reprise.Attach(s.options).Promote(t.Context(), "v3", reprise.PromoteOptions{})
	check(t, err)
	if why := s.confirm(stale, failed).Failure.Message; !strings.Contains(why, "v3 has become live") {
		t.Errorf("it failed because %s", why)
	}
	s.shows("v3", "30")

	// A preview holds the folder of a stopped pipeline, so closing must end it.
	s.preview("rollback", "")
	s.server.Close()
	if status, err := reprise.Attach(s.options).Status(t.Context()); err != nil || status.LiveVersion != "v3" {
		t.Errorf("closing left %+v and %v", status, err)
	}
}
