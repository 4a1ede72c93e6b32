package correct

import (
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
	"github.com/reprise/reprise/vector"
)

// A key's last value may be anywhere in a changelog, so what is past the horizon is not
// removed but compacted. What stays of a key is its last row, unless that deletes it, and
// its first, if that takes back a row of an earlier version.
//
// A version that takes over state goes on from its parent's rows, so a result may be a chain of
// many logs. Those of dropped versions are compacted together, and most are left with no row.

const (
	// passKeys bounds the memory of a compaction. With more keys it reads the log several times.
	passKeys = 1 << 20
	// A block of compacted rows is closed at whichever comes first.
	compactedRows  = 16 << 10
	compactedBytes = 4 << 20
)

var errHurried = errors.New("a compaction was given up")

// compactable compacts the live version's changelogs as far as a mark, where that is
// worth it, and returns what the catalog is then to say.
func (p *Past) compactable(mark store.Mark, r Retention) (map[string]store.Compacted, error) {
	compacted := map[string]store.Compacted{}
	for i, shape := range p.Live.Shapes {
		sink := shape.Sink.Name
		if !shape.Node.Output().Updating {
			continue
		}
		to, err := p.firstEnd(sink, min(mark.Rows[i], safeRow(p.Catalog().Current(sink), r)))
		if err == nil {
			to, err = p.Live.OutputBoundary(i, to)
		}
		if err != nil {
			return nil, err
		}
		// Waiting for as many new rows as were kept makes the work proportional to the log.
		if old := p.Compacted(p.Live.Number, sink); to-old.To <= old.To-old.From {
			continue
		}
		stay, err := p.staying(sink, view.View{{Version: p.Live.Number, To: to}}, r.Hurried)
		if errors.Is(err, errHurried) {
			continue
		} else if err != nil {
			return nil, err
		}
		compacted[sink] = store.Compacted{From: to - int64(len(stay[0])), To: to}
		if err := p.compact(shape, compacted[sink], stay[0]); err != nil {
			return nil, err
		}
	}
	return compacted, nil
}

// compactDropped compacts the logs with which the live version's changelogs begin, as far as they are before a time.
// Nothing is removed before [Book.Sweep].
func (p *Past) compactDropped(before int64, hurried func() bool) error {
	for i, shape := range p.Live.Shapes {
		if !shape.Node.Output().Updating {
			continue
		}
		sink := shape.Sink.Name
		chain, err := p.settledChain(sink, p.Live.Origin.Sinks[i].Kept, before)
		if err == nil && slices.ContainsFunc(chain, func(s store.Span) bool { return !p.Compacted(s.Version, sink).Ends }) {
			err = p.compactChain(sink, chain, hurried)
		}
		if err != nil && !errors.Is(err, errHurried) {
			return err
		}
	}
	return nil
}

// settledChain returns the first spans of a changelog that are of dropped versions, are
// before a time, and are only ever needed all together.
func (p *Past) settledChain(sink string, chain view.View, before int64) (view.View, error) {
	if end := slices.IndexFunc(chain, func(s store.Span) bool {
		remains := p.Catalog().Entry(s.Version).Remains
		return remains == nil || !p.Compacted(s.Version, sink).Ends && remains.Logs[sink].Clock >= before
	}); end >= 0 {
		chain = chain[:end]
	}
	results, err := p.resultsHeld(sink)
	for _, result := range results {
		// Any that has rows of the chain begins with its first.
		if len(chain) == 0 || len(result) == 0 || result[0].Version != chain[0].Version {
			continue
		}
		shared := 0
		for shared < min(len(chain), len(result)) && result[shared].Version == chain[shared].Version && result[shared].To == chain[shared].To {
			shared++
		}
		chain = chain[:shared]
	}
	return chain, err
}

func (p *Past) compactChain(sink string, chain view.View, hurried func() bool) error {
	stay, err := p.staying(sink, chain, hurried)
	if err != nil {
		return err
	}
	compacted := map[int]store.Compacted{}
	for i, span := range chain {
		c := store.Compacted{From: span.To - int64(len(stay[i])), To: span.To, Ends: true}
		if c == p.Compacted(span.Version, sink) {
			continue
		}
		if compacted[span.Version] = c; len(stay[i]) == 0 {
			continue
		}
		shape, err := p.Shape(span.Version, sink)
		if err == nil {
			err = p.compact(shape, c, stay[i])
		}
		if err != nil {
			return err
		}
	}
	return p.Update(func(catalog *store.Catalog) error {
		for version, c := range compacted {
			entry := catalog.Entry(version)
			if setCompacted(entry, sink, c); c.From == c.To {
				delete(entry.Remains.Logs, sink)
			}
			entry.Remains.Swept = false
		}
		return nil
	})
}

func setCompacted(entry *store.Entry, sink string, c store.Compacted) {
	if entry.Compacted == nil {
		entry.Compacted = map[string]store.Compacted{}
	}
	entry.Compacted[sink] = c
}

// firstEnd returns the first row of the live version's log, up to a limit, at which some
// result ends or goes on. The rows before it are only ever needed all together.
func (p *Past) firstEnd(sink string, limit int64) (int64, error) {
	results, err := p.resultsHeld(sink)
	for _, span := range slices.Concat(results...) {
		if span.Version == p.Live.Number && span.To != store.Open {
			limit = min(limit, span.To)
		}
	}
	return limit, err
}

// staying returns the rows that stay of each of some spans, which begin their logs and follow one another.
func (p *Past) staying(sink string, chain view.View, hurried func() bool) ([][]int64, error) {
	var stay []int64
	for part, parts := uint64(0), uint64(1); part < parts; part++ {
		rows, fits, err := p.netRows(sink, chain, part, parts, hurried)
		if err != nil {
			return nil, err
		}
		if stay = append(stay, rows...); !fits {
			stay, part, parts = nil, ^uint64(0), 2*parts // the next part is 0
		}
	}
	slices.Sort(stay)
	bySpan, before := make([][]int64, len(chain)), int64(0)
	for i, span := range chain {
		end, _ := slices.BinarySearch(stay, before+span.To)
		for row := range end {
			stay[row] -= before
		}
		bySpan[i], stay, before = stay[:end], stay[end:], before+span.To
	}
	return bySpan, nil
}

// compact durably writes the rows that stay of a log's start.
func (p *Past) compact(shape *view.Shape, c store.Compacted, stay []int64) (err error) {
	compactor, err := p.Store.Version(shape.Version).NewCompactor(shape.Index, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, compactor.Close()) }()
	block, bytes := vector.NewBatch(vector.TypesOf(shape.Columns), shape.Order), int64(0)
	picked, rows := block.Like(), []int32(nil)
	return p.eachBlock(shape.Sink.Name, view.View{{Version: shape.Version, To: c.To}}, func(b *vector.Batch, from store.Provenance) (bool, error) {
		for rows = rows[:0]; len(stay) > 0 && stay[0] < from.First+int64(b.Len); stay = stay[1:] {
			rows = append(rows, int32(stay[0]-from.First))
		}
		if len(rows) == 0 {
			return len(stay) > 0, nil
		}
		// Each piece owns its strings until the block is packed.
		picked = picked.Like()
		picked.Take(b, rows)
		if picked.Own(); len(picked.Weights) == 0 {
			picked.Weights = slices.Repeat([]int8{1}, picked.Len)
		}
		block.AppendRange(picked, 0, picked.Len)
		if bytes += picked.Bytes(); block.Len < compactedRows && bytes < compactedBytes && len(stay) > 0 {
			return true, nil
		}
		err := compactor.Append(block, from)
		block.Reset()
		bytes = 0
		return len(stay) > 0, err
	})
}

// netRows returns the places in a chain of the rows that stay, for one part of the keys, if those fit in memory.
// The number of parts is a power of two.
func (p *Past) netRows(sink string, chain view.View, part, parts uint64, hurried func() bool) (rows []int64, fits bool, err error) {
	standing := map[xxh3.Uint128]int64{}
	var key []byte
	err = p.eachBlock(sink, chain, func(b *vector.Batch, from store.Provenance) (bool, error) {
		if hurried() {
			return false, errHurried
		}
		for row := range b.Len {
			key = state.AppendKey(key[:0], b.Order[1:], row)
			hash, number := xxh3.Hash128(key), from.First+int64(row)
			if hash.Hi&(parts-1) != part {
				continue
			}
			if len(b.Weights) == 0 || b.Weights[row] > 0 {
				standing[hash] = number
			} else if _, stands := standing[hash]; stands {
				delete(standing, hash)
			} else {
				rows = append(rows, number)
			}
		}
		fits = len(standing) <= passKeys
		return fits, nil
	})
	for _, number := range standing {
		rows = append(rows, number)
	}
	return rows, fits, err
}

// eachBlock lends the blocks of a chain, with their places in it, while visit returns true.
func (p *Past) eachBlock(sink string, chain view.View, visit func(*vector.Batch, store.Provenance) (bool, error)) error {
	more, before := true, int64(0)
	for _, span := range chain {
		if more && p.Stored(sink, view.View{span}) > 0 {
			r, err := p.OpenSpan(sink, span, nil, true)
			if err != nil {
				return err
			}
			for more && err == nil {
				var b *vector.Batch
				var from store.Provenance
				if b, from, err = r.Next(0); b == nil {
					break
				}
				from.First += before
				more, err = visit(b, from)
			}
			if err := errors.Join(err, r.Close()); err != nil {
				return err
			}
		}
		before += span.To
	}
	return nil
}

// keptLeg returns the leg that sends a new outlet a span of earlier results, as that is now stored.
func (p *promotion) keptLeg(sink string, span store.Span) store.Leg {
	c := p.Compacted(span.Version, sink)
	span.From = max(span.From, c.From)
	return store.Leg{Span: span, Mode: store.Replay, Writer: p.Version, Compacted: c.To}
}
