package engine

import "github.com/reprise/reprise/internal/store"

// Progress is how far a run, a replay or a verification has come. Counts start at the
// beginning of the input, not of the run.
type Progress struct {
	Rows, LateRows, BadRows int64
	// Offsets are done, out of the TotalOffsets known so far. They count bytes
	// in files, and records in topics.
	Offsets, TotalOffsets int64
	// CaughtUp says that there was nothing more to read.
	CaughtUp bool
	// Publishing says that the counts are of rows sent to sinks, and not of input.
	Publishing bool
	// Delivering says that Rows is how many released effects have yet to be delivered.
	Delivering bool
}

func progressOf(at, target *store.Step) Progress {
	progress := Progress{CaughtUp: at.Edge}
	for i, s := range at.Sources {
		progress.Rows, progress.LateRows, progress.BadRows = progress.Rows+s.Rows, progress.LateRows+s.LateRows, progress.BadRows+s.BadRows
		for _, p := range s.Partitions {
			progress.Offsets += p.Offset
		}
		for _, p := range target.Sources[i].Partitions {
			progress.TotalOffsets += p.End
		}
	}
	return progress
}

func (c Config) report(at, target *store.Step) {
	if c.Progress != nil {
		c.Progress(progressOf(at, target))
	}
}
