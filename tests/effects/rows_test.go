package effects

import (
	"fmt"
	"time"
)

// windows counts each key's rows in windows of some seconds.
func windows(size int, where string) string {
	return fmt.Sprintf(`SELECT window_start, window_end, k, count(*) AS n, sum(v) AS amount
FROM TUMBLE(events, ts, INTERVAL '%d' SECOND) WHERE %s GROUP BY window_start, window_end, k`, size, where)
}

// seconds returns an event time in the measure of [Event].
func seconds(timestamp string) int {
	for _, layout := range []string{time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		if at, err := time.Parse(layout, timestamp); err == nil {
			return int(at.Sub(Epoch()).Seconds())
		}
	}
	panic("not a time: " + timestamp)
}

// String gives a window as a[0,10)=2, with its count, and a single row as a#7.
func (r Row) String() string {
	if r.Start == "" {
		return fmt.Sprintf("%s#%d", r.K, r.ID)
	}
	return fmt.Sprintf("%s[%d,%d)=%d", r.K, seconds(r.Start), seconds(r.End), r.N)
}
