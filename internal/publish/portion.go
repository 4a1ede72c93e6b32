package publish

import (
	"errors"

	"github.com/reprise/reprise/connector"
)

// A portion is how many rows get through to a sink in one write. A server ends a transaction that
// takes too long, as under a quota or on a slow link, and the same one again would fare no better.
type portion struct {
	most   int // 0 for any number
	failed bool
}

// of returns how many of so many rows to write.
func (p *portion) of(rows int) int {
	if p.most == 0 {
		return rows
	}
	return min(rows, p.most)
}

// note takes in how a write ended. One failure is an outage. A second, though the sink was opened in between, is the write's own.
func (p *portion) note(rows int, err error) {
	_, failed := errors.AsType[*connector.Unavailable](err)
	if failed && p.failed {
		p.most = max(rows/4, 1)
	} else if err == nil && rows == p.most {
		p.most += p.most/8 + 1
	}
	p.failed = failed
}
