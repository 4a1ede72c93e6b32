package engine

import (
	"math/bits"
	"time"
)

const (
	// While the live version is getting rows, a replay with no rate of its own takes at most
	// so many a second for each of its workers, or liveMultiple times as many as the live one.
	modestRate   = 125_000
	liveMultiple = 4
	paceInterval = time.Second
)

// A pace keeps a replay from taking the machine, and its brokers, from the live version.
type pace struct {
	least, rate int64
	at          time.Time
	liveRows    int64
}

func newPace(workers int, liveRows int64) *pace {
	least := int64(workers) * modestRate
	return &pace{least: least, rate: least, at: time.Now(), liveRows: liveRows}
}

// limit returns the rows a second that a replay may take, or 0 for any number, given how many the live version has had.
func (p *pace) limit(liveRows int64) int64 {
	if elapsed := time.Since(p.at); elapsed >= paceInterval {
		live := int64(float64(liveRows-p.liveRows) / elapsed.Seconds())
		// Powers of two keep the limit from changing all the time.
		if p.rate = max(p.least, int64(1)<<bits.Len64(uint64(liveMultiple*live))); liveRows == p.liveRows {
			p.rate = 0
		}
		p.at, p.liveRows = time.Now(), liveRows
	}
	return p.rate
}
