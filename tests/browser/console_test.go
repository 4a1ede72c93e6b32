//go:build servers

package browser_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reprise/reprise/internal/cli/demo"
	"github.com/reprise/reprise/tests/browser"
	"github.com/reprise/reprise/tests/harness"
	"github.com/reprise/reprise/tests/servers"
)

// Each of these would add an element of the class "injected" if it were taken for markup.
const (
	inData   = `</script><img class=injected src=x>`
	inSQL    = `<!--<script></style><b class=injected>`
	inReason = `<svg class=injected onload=alert(1)>`
	inBadRow = `<iframe class=injected>`
)

const (
	secret   = "c3dvcmRmaXNoLXN3b3JkZmlzaC1zd29yZGZpc2gh"
	hours    = 600 // more than a report has room for
	pipeline = `-- ` + inSQL + `
CREATE SOURCE orders (ts TIMESTAMP, shop VARCHAR, status VARCHAR, amount BIGINT, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH (connector = 'file', path = 'orders.jsonl', format = 'json');
CREATE SINK revenue WITH (connector = 'file', path = 'out', format = 'csv') AS
SELECT window_start, shop, sum(amount) AS net FROM TUMBLE(orders, ts, INTERVAL '1' HOUR)
WHERE %s = 'paid' GROUP BY ALL;
CREATE EFFECT payout WITH (connector = 'webhook', url = '${PAYOUT_URL}', secret = 'whsec_` + secret + `', key = 'window_start, shop') AS
SELECT * FROM revenue WHERE net > 100;
`
)

// A shop is a running pipeline, and a browser's tab.
type shop struct {
	*testing.T
	folder   string
	receiver *demo.Receiver
	tab      context.Context
}

func (s shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shop) command(arguments ...string) *exec.Cmd {
	command := exec.Command(servers.Binary(s), arguments...)
	command.Dir, command.Env = s.folder, append(os.Environ(), "PAYOUT_URL="+s.receiver.URL, "REPRISE_TOKEN=")
	return command
}

func (s shop) run(status int, arguments ...string) {
	s.Helper()
	harness.Run(s, s.command(arguments...), status)
}

func (s shop) write(name, text string) {
	s.Helper()
	file, err := os.OpenFile(filepath.Join(s.folder, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	s.must(err)
	_, err = file.WriteString(text)
	s.must(err)
	s.must(file.Close())
}

func (s shop) do(steps ...chromedp.Action[chromedp.Void]) {
	s.Helper()
	s.must(chromedp.Do(s.tab, steps...))
}

func (s shop) holds(condition string) {
	s.Helper()
	if held, err := chromedp.Run(s.tab, chromedp.Evaluate[bool](condition)); err != nil || !held {
		s.Fatalf("%s does not hold: %v", condition, err)
	}
}

// showsAsText also checks that a telephone's screen is wide enough for the page.
func (s shop) showsAsText(texts ...string) {
	s.Helper()
	s.do(browser.See(texts...))
	s.holds(`!document.querySelector(".injected")`)
	s.holds(`document.documentElement.scrollWidth <= innerWidth`)
}

// published checks the sink, in which all hours but the last few have one sum.
func (s shop) published(net string) {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.folder, "out", "current", "part-000000.csv"))
	s.must(err)
	if rows := strings.Count(string(text), ","+net+"\n"); rows != hours {
		s.Fatalf("the sink has %d rows with the sum %s, want %d", rows, net, hours)
	}
}

// orders has 10 paid and 5 PAID in each hour. Then come one that is worth a payout and is PAID, and a bad row.
func orders() string {
	var lines strings.Builder
	order := func(hour int, status string, amount int64) {
		at := time.Date(2026, time.March, 1, hour, 0, 0, 0, time.UTC).Format(time.DateTime)
		fmt.Fprintf(&lines, `{"ts":%q,"shop":"%s\u202e","status":%q,"amount":%d}`+"\n", at, inData, status, amount)
	}
	for hour := range hours {
		order(hour, "paid", 10)
		order(hour, "PAID", 5)
	}
	order(hours, "PAID", 9007199254740993)
	order(hours+2, "declined", 1)
	return lines.String() + inBadRow + "\n"
}

func TestReviewOfACorrection(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	s := shop{T: t, folder: t.TempDir()}
	var err error
	s.receiver, err = demo.NewReceiver()
	s.must(err)
	defer s.receiver.Close()
	tab, closeBrowser, err := browser.Open(ctx)
	s.must(err)
	defer closeBrowser()
	s.tab = tab
	s.do(chromedp.EmulateViewport(390, 844))
	s.must(chromedp.Listen(tab, func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			t.Errorf("the page threw: %v", thrown.ExceptionDetails.Exception.Description)
		}
	}))

	s.write("shop.sql", fmt.Sprintf(pipeline, "status"))
	s.write("fixed.sql", fmt.Sprintf(pipeline, "lower(status)"))
	s.write("orders.jsonl", "")
	s.run(0, "run", "shop.sql", "--until", "caught-up") // effects are live only for input that comes after the first start
	s.write("orders.jsonl", orders())
	s.run(3, "run", "shop.sql", "--until", "caught-up")
	link, stop, err := browser.Serve(s.command("run", "shop.sql", "--http", "0"))
	s.must(err)
	defer func() { s.must(stop()) }()
	s.run(3, "reprocess", "fixed.sql", "--reason", inReason)

	address, token, _ := strings.Cut(link, "#token=")
	s.do(chromedp.Navigate(address+"#token=wrong"), browser.See("That token was not accepted"),
		chromedp.SendKeys("input", token+kb.Enter))
	s.showsAsText("v1 is live", "v2 has caught up", "0 late, 1 bad", inBadRow)
	s.holds(`!location.href.includes("token")`)

	s.do(browser.Press("Correction"))
	s.reviews("1 to 10 of 601.")
	s.do(chromedp.Focus(".frame.pickable"), chromedp.KeyEvent(kb.Home+kb.Enter), browser.See("2026-03-01 00:00:00 to 2026-03-01 03:00:00", "1 to 3 of 3."))
	s.do(browser.Press("Why?"))
	s.showsAsText("In v2 it comes from 2 records", "orders.jsonl:2", `"shop":"`+inData)
	s.do(browser.Press("v1"), browser.See("In v1 it comes from 1 record"), browser.Press("Close"))

	s.do(browser.Press("Promote v2"), browser.See("Make v2 live?", "600 changed, 1 added"), chromedp.KeyEvent(kb.Enter), chromedp.WaitNotPresent("dialog"))
	s.published("10")
	s.confirms("Promote v2", "Make v2 live?", "Promote", "v2 is live")
	s.published("15")

	s.do(browser.Press("List missed"))
	s.showsAsText("Idempotency key")
	s.holds(`document.querySelector("dialog").innerText.includes("9007199254740993")`)
	s.do(browser.Press("Close"))
	s.paid(0)
	s.confirms("Release missed", "Release 1 effect?", "Release", "Released 1 effect")
	s.paid(1)

	s.confirms("Roll back to v1", "Make v1 live?", "Roll back", "v1 is live")
	s.published("10")

	s.run(1, "diff", "v1", "v2", "--html", "report.html", "--max-changed", "5")
	s.do(chromedp.Navigate("file://" + filepath.Join(s.folder, "report.html")))
	s.reviews("The gate does not hold", "1 to 10 of 501. This report leaves out 100 more rows.")
	s.holds(`!document.documentElement.outerHTML.includes("` + secret + `")`)
	s.holds(`performance.getEntriesByType("resource").length === 0`)
}

// reviews looks through the comparison, which is the same in the console and in a report.
func (s shop) reviews(texts ...string) {
	s.Helper()
	s.showsAsText(append(texts, "Affected span", inReason, inData+`\u202e`, "+3,000", "+9,007,199,254,743,993")...)
	s.holds(`[...document.querySelectorAll("del, ins")].slice(0, 2).map((cell) => cell.textContent).join() === "10,15"`)
	s.holds(`[...document.querySelectorAll(".sql mark")].map((mark) => mark.textContent).join("") === "lower()"`)
	s.holds(`document.querySelectorAll(".ring").length === 2`) // the last bucket has one hour of its three
	s.showsAsText(inSQL)
	s.do(browser.Press("Next"), browser.See("11 to 20 of"), browser.Press("Added"), browser.See("1 to 1 of 1.", "9007199254740993"), browser.Press("All"))
}

func (s shop) confirms(label, question, answer, outcome string) {
	s.Helper()
	s.do(browser.Press(label), browser.See(question), browser.Press(answer), browser.See(outcome), browser.Press("Close"))
}

func (s shop) paid(want int64) {
	s.Helper()
	if requests, _ := s.receiver.Totals(); requests != want {
		s.Fatalf("the receiver has had %d requests, want %d", requests, want)
	}
}
