package engine

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

func comma(n int64) string { return humanize.Comma(n) }

// describeCut returns "" for a cut that no time can name.
func describeCut(prefix string, cut *store.Cut) string {
	if cut == nil || cut.ByOffset() || cut.Time == vector.MinTime || cut.Time == vector.MaxTime {
		return ""
	}
	return prefix + formatTime(cut.Time)
}

func formatTime(micros int64) string {
	if micros == vector.MinTime || micros == vector.MaxTime {
		return ""
	}
	return string(text.AppendTimestamp(nil, micros))
}

func unixSeconds(micros int64) float64 { return float64(micros) / 1e6 }

func wallTime(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
