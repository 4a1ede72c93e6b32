package crash_test

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/reprise/reprise/tests/servers"
)

func TestSIGKILL(t *testing.T) {
	binary := servers.Binary(t)
	t.Run("until the end", func(t *testing.T) { killUntilEnd(t, binary) })
	t.Run("following", func(t *testing.T) { killFollowing(t, binary) })
}

// pause sleeps for a seeded share of a duration.
func pause(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Float64() * float64(longest)))
}

// reference runs unbroken, and returns the result and about how long a step
// takes on this machine, which scales the instants of the kills.
func (h host) reference() (want result, step time.Duration) {
	h.Helper()
	began := time.Now()
	h.succeeded(h.start("run", "shop.sql", "--until", "end", "--workers", "1"))
	step = time.Since(began) / time.Duration(h.status().Steps)
	want = h.published()
	want.requireVariety(h.T)
	h.forget()
	return want, step
}

func (h host) forget() {
	h.Helper()
	must(h.T, os.RemoveAll(h.State))
	must(h.T, os.RemoveAll(h.sinkPath()))
}

// killUntilEnd kills each run soon after it has written a step or, one time in
// four, while it starts or recovers. Once a run gets to the end, all starts anew.
func killUntilEnd(t *testing.T, binary string) {
	// A step is megabytes, so it takes long rows to have many.
	h := newHost(t, binary, newShop(scaled(20_000, 15_000), 1500, 5000).install(t, 100))
	want, step := h.reference()
	random, count := rand.New(rand.NewPCG(3, 4)), tally{places: map[string]bool{}}
	kills := scaled(110, 12)
	for ; count.kills < kills; h.forget() {
		for shown := (output{}); ; shown = count.record(h, shown, want) {
			size := h.journalSize()
			p := h.startRun(random, "--until", "end")
			if random.IntN(4) == 0 {
				pause(random, 3*step)
			} else {
				h.awaitStep(p, size)
				pause(random, step)
			}
			if !h.kill(p) {
				break
			}
		}
		h.requireResult(want)
	}
	count.requireSpread(t, scaled(12, 2))
}

// killFollowing appends to the input, at any byte, while the runs that follow
// it are killed.
func killFollowing(t *testing.T, binary string) {
	kills := scaled(130, 16)
	s := newShop(100*kills, 300, 0)
	want, _ := newHost(t, binary, s.install(t, 100)).reference()
	h := newHost(t, binary, s.install(t, 1))
	random, count := rand.New(rand.NewPCG(5, 6)), tally{places: map[string]bool{}}
	halfLines := 0
	for shown := (output{}); count.kills < kills; shown = count.record(h, shown, want) {
		// Each life gets one share of the input, in four parts, and one source lags.
		feed := func(quarters int) {
			share := (float64(count.kills) + float64(quarters)/4) / float64(kills+2)
			s.grow(t, h.folder, "orders.jsonl", 0.01+share)
			s.grow(t, h.folder, "payments.jsonl", 0.01+share-random.Float64()/float64(4*kills+8))
		}
		size := h.journalSize()
		feed(1)
		p := h.startRun(random)
		if random.IntN(4) > 0 {
			h.awaitStep(p, size)
		}
		for quarter := range random.IntN(4) {
			feed(2 + quarter)
			pause(random, 8*time.Millisecond)
		}
		if !h.kill(p) {
			t.Fatalf("the run stopped following:\n%s", &p.stderr)
		}
		if info, err := os.Stat(h.folder + "/orders.jsonl"); err == nil && s.inputs["orders.jsonl"][info.Size()-1] != '\n' {
			halfLines++
		}
	}
	s.growAll(t, h.folder, 1)
	h.succeeded(h.startRun(random, "--until", "end"))
	h.requireResult(want)
	count.requireSpread(t, kills/2)
	if 2*halfLines < kills {
		t.Errorf("only %d kills fell while a line was half written", halfLines)
	}
}
