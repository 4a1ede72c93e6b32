package store

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/vector"
	"github.com/reprise/reprise/vector/vectortest"
)

func randomBlockRows(seed uint64) *vector.Batch {
	r := rand.New(rand.NewPCG(seed, 0))
	b := &vector.Batch{Len: 2 + r.IntN(40)}
	rising := vector.New(vector.Of(vector.Timestamp))
	for row := range b.Len {
		rising.Grow()
		rising.Ints[row] = 1e15 + int64(row)*100 - r.Int64N(120)
		if seed%3 == 0 {
			b.Weights = append(b.Weights, int8(2*r.IntN(2)-1))
		}
	}
	b.Columns = vectortest.Columns(r, b.Len)
	b.Order = []*vector.Vector{rising, b.Columns[0]}
	return b
}

func TestBlocksReadBackAsTheyWerePacked(t *testing.T) {
	var packer Packer
	for seed := range uint64(300) {
		want, backfill := randomBlockRows(seed), seed%2 == 0
		version := &Version{files: disktest.New(), path: "/v1"}
		step := Start(0, 1)
		writer, err := version.NewWriter(step, false)
		if err != nil {
			t.Fatal(err)
		}
		step.Number, step.Backfill, step.Time = 1, backfill, int64(seed)
		if err := writer.Commit(&Commit{Step: step, Blocks: [][]Block{{packer.Pack(want, step.Time, backfill)}}}); err != nil {
			t.Fatal(err)
		}
		got := want.Like()
		origin, err := version.Output(0).Read(1, got)
		if err != nil || origin.First != 0 || origin.Backfill != backfill || origin.Time != step.Time || got.Len != want.Len || !slices.Equal(got.Weights, want.Weights) {
			t.Fatalf("seed %d: read %d rows from %d, with weights %v: %v", seed, got.Len, origin.First, got.Weights, err)
		}
		for row := range want.Len {
			if vector.CompareRows(got.Columns, row, want.Columns, row) != 0 || vector.CompareRows(got.Order, row, want.Order, row) != 0 {
				t.Fatalf("seed %d: row %d changed", seed, row)
			}
		}
	}
}

func TestDigestsSeeRowsAndTheirOrderButNotBlocks(t *testing.T) {
	var packer Packer
	for seed := range uint64(300) {
		all := randomBlockRows(seed)
		head, tail := all.Like(), all.Like()
		head.AppendRange(all, 0, all.Len/2)
		tail.AppendRange(all, all.Len/2, all.Len)
		extent := func(batches ...*vector.Batch) (e Extent) {
			for _, b := range batches {
				e = e.WithBlock(packer.Pack(b, 0, false))
			}
			return e
		}
		whole := extent(all)
		if whole != extent(head, tail) || whole == extent(tail, head) {
			t.Fatalf("seed %d: whole %v, split %v, swapped %v", seed, whole, extent(head, tail), extent(tail, head))
		}
		if all.Order[0].Ints[0]++; whole == extent(all) {
			t.Fatalf("seed %d: a changed value left the digest as it was", seed)
		}
	}
}
