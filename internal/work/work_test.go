package work

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 3, 50} {
		for _, n := range []int{0, 1, 7, 1000} {
			visits, busy := make([]int, n), make([]atomic.Bool, max(workers, 1))
			err := Each(workers, n, func(worker, index int) error {
				if busy[worker].Swap(true) {
					return errors.New("two tasks share a worker")
				}
				visits[index]++
				busy[worker].Store(false)
				return nil
			})
			for index, count := range visits {
				if err != nil || count != 1 {
					t.Fatalf("%d workers: index %d of %d had %d visits, with %v", workers, index, n, count, err)
				}
			}
		}
	}
}

func TestEachStopsAtAnError(t *testing.T) {
	failure := errors.New("failure")
	for _, workers := range []int{1, 4} {
		var started atomic.Int64
		err := Each(workers, 1000, func(int, int) error {
			started.Add(1)
			return failure
		})
		if !errors.Is(err, failure) || started.Load() > int64(workers) {
			t.Errorf("%d workers started %d tasks, and returned %v", workers, started.Load(), err)
		}
	}
}

func TestAPanicBecomesAnErrorThatNamesItsLine(t *testing.T) {
	for _, workers := range []int{1, 4} {
		var none []error
		err := Each(workers, 4, func(_, index int) error { return none[index] })
		if err == nil || !strings.Contains(err.Error(), "index out of range") || !strings.Contains(err.Error(), "work_test.go:") {
			t.Errorf("%d workers: got %v", workers, err)
		}
	}
}
