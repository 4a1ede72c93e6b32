package work

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALowerRateDoesNotPayForRowsTakenAtTheHigher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle()
		throttle.Set(1_000_000)
		time.AfterFunc(1010*time.Millisecond, func() { throttle.Set(100) })
		began := time.Now()
		for _, rows := range []int{5_000_000, 300} {
			if err := throttle.Wait(t.Context(), rows); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took < 3900*time.Millisecond || took > 4100*time.Millisecond {
			t.Errorf("a second at the first rate and three at the second took %v", took)
		}
	})
}
