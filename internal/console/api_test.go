package console

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/tests/harness"
)

func TestReading(t *testing.T) {
	s := newSite(t)
	expect[failure](s, http.StatusNotFound, "GET /api/status", "")
	s.correct()
	if history := expect[reprise.History](s, http.StatusOK, "GET /api/history", ""); !strings.Contains(history.Versions[1].SQL, "id * 2") {
		t.Errorf("the history is %+v", history)
	}
	type rejected struct {
		Rows []reprise.Rejected
		More bool
	}
	some, all := expect[rejected](s, http.StatusOK, "GET /api/rejected?limit=2", ""), expect[rejected](s, http.StatusOK, "GET /api/rejected?limit=3", "")
	if len(some.Rows) != 2 || !some.More || all.More || all.Rows[0].Raw != strings.Repeat("é", maxRawBytes/2)+"…" {
		t.Errorf("the rows set aside are %+v, and %+v", some, all)
	}

	why := expect[struct{ Records []struct{ Line int } }](s, http.StatusOK, "GET /api/why?sink=sales&version=v2&where=amount=8", "")
	if len(why.Records) != 1 || why.Records[0].Line != 4 {
		t.Errorf("the records behind a row are %+v", why)
	}

	if third := expect[reprise.Explanation](s, http.StatusOK, "GET /api/why?sink=sales&nth=3", ""); third.Matches != 10 || third.Records[0].Line != 3 {
		t.Errorf("the third row is %+v", third)
	}

	const pair = "?from=v1&to=v2"
	compared := func(query string) (status int) {
		harness.Await(s.t, "the console", func() bool {
			response, _ := s.send("GET /api/diff"+query, "")
			status = response.StatusCode
			return status != http.StatusAccepted
		})
		return status
	}
	type summary struct {
		Computed time.Time
		Diff     reprise.Diff
	}
	compared(pair)
	first := expect[summary](s, http.StatusOK, "GET /api/diff"+pair, "")
	page := expect[reprise.Page](s, http.StatusOK, "GET /api/diff/rows"+pair+"&sink=sales&change=changed&since=2026-01-01T03:00:00Z&offset=1&limit=2", "")
	if first.Diff.Sinks["sales"].Changed != 10 || page.Total != 8 || len(page.Rows) != 2 || *page.Rows[0].After[2] != "8" {
		t.Errorf("the diff is %+v, with the page %+v", first.Diff.Sinks["sales"], page)
	}
	if status := compared("?from=v1&to=v9"); status != http.StatusBadRequest {
		t.Errorf("an unknown version gave %d", status)
	}
	kept := expect[summary](s, http.StatusOK, "GET /api/diff"+pair, "")
	s.send("POST /api/diff"+pair, "")
	compared(pair)
	if again := expect[summary](s, http.StatusOK, "GET /api/diff"+pair, ""); !kept.Computed.Equal(first.Computed) || again.Computed.Equal(first.Computed) {
		t.Errorf("it was computed at %s, kept from %s, and refreshed at %s", first.Computed, kept.Computed, again.Computed)
	}

	for _, c := range [][3]string{
		{"GET /api/diff", "", "name the versions"},
		{"GET /api/diff/rows" + pair + "&sink=sails", "", "sails"},
		{"GET /api/diff/rows" + pair + "&sink=sales&since=noon", "", "since=noon"},
		{"GET /api/rejected?limit=1001", "", "from 1 to 1000"},
		{"GET /api/why?sink=sales&where=id", "", "column=value"},
		{"GET /api/effects?kind=odd", "", "not a kind"},
		{"POST /api/effects/release", `{"kind":["missed"]}`, "unknown field"},
		{"POST /api/rollback", `{} {}`, "more follows"},
		{"POST /api/promote", `{"version":"` + strings.Repeat("v", maxBodyBytes), "limit of 1 MiB"},
	} {
		if told := expect[failure](s, http.StatusBadRequest, c[0], c[1]); !strings.Contains(told.Message, c[2]) {
			t.Errorf("%s gave %+v", c[0], told)
		}
	}
}

func TestStatusIsShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for cost, want := range map[time.Duration]int{time.Millisecond: 60, 200 * time.Millisecond: 12, 2 * time.Second: 5} {
			var readings int
			cache := statusCache{read: func(context.Context) (*reprise.Status, error) {
				readings++
				time.Sleep(cost)
				return nil, nil
			}}
			for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
				cache.current(t.Context())
			}
			if readings != want {
				t.Errorf("a minute of asking made %d readings of %s each, not %d", readings, cost, want)
			}
		}
	})
}

func TestAScrapeDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := httptest.NewRecorder()
		metricsHandler(func(context.Context) (*reprise.Status, error) {
			time.Sleep(time.Hour)
			return nil, reprise.ErrNoPipeline
		}).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		if answer.Code != http.StatusServiceUnavailable {
			t.Errorf("a scrape during a stall gave %d", answer.Code)
		}
		time.Sleep(time.Hour)
	})
}

func TestSeriesIsBounded(t *testing.T) {
	var s series
	for i := range int64(2 * (maxSamples + 10)) {
		s.add(time.UnixMilli(1+i/2), &reprise.Status{Sinks: map[string]reprise.SinkStatus{"sales": {Rows: i / 2}}})
	}
	all, last := s.after(0), s.after(maxSamples+9)
	if len(all) != maxSamples || all[0].Time != 11 || len(last) != 1 || last[0].Sinks["sales"].Rows != maxSamples+9 {
		t.Errorf("%d samples are kept, from %+v to %+v", len(all), all[0], last)
	}
}
