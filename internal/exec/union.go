package exec

import (
	"slices"

	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

// unite tells the edge of a row-by-row union which sources its rows come from.
func (g *Graph) unite(node *plan.Union, out *edge) {
	out.united = nil
	for _, source := range plan.RowSources(node) {
		out.united = append(out.united, slices.Index(g.pipeline.Sources, source))
	}
	out.watermark, g.unions = new(int64), append(g.unions, out)
}

// advanceUnions gives each row-by-row union the least of its sources' watermarks.
func (g *Graph) advanceUnions(watermarks []int64) {
	for _, union := range g.unions {
		*union.watermark = slices.Min(plan.Pick(watermarks, union.united))
	}
}

// locate returns the source and partition in the order key of a row that is not derived.
func (e *edge) locate(lane int64) (source, partition int) {
	if e.united == nil {
		return e.source, int(lane)
	}
	source, partition = vector.Lane(lane).Split(len(e.united))
	return e.united[source], partition
}
