package exec

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/operator"
	"github.com/reprise/reprise/internal/operator/changelog"
	"github.com/reprise/reprise/internal/operator/interval"
	"github.com/reprise/reprise/internal/operator/lookup"
	"github.com/reprise/reprise/internal/operator/order"
	"github.com/reprise/reprise/internal/operator/over"
	"github.com/reprise/reprise/internal/operator/process"
	"github.com/reprise/reprise/internal/operator/scalar"
	"github.com/reprise/reprise/internal/operator/union"
	"github.com/reprise/reprise/internal/operator/window"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// Build returns the operators of a pipeline, with no state. One step's results
// for a sink may take about resultBytes while they are sorted.
func Build(pipeline *plan.Pipeline, workers int, resultBytes int64) *Graph {
	return BuildShard(pipeline, workers, resultBytes, state.Shard{}, nil)
}

// BuildShard is [Build] for one of several shards.
func BuildShard(pipeline *plan.Pipeline, workers int, resultBytes int64, shard state.Shard, exchange Exchange) *Graph {
	g := newGraph(pipeline, workers)
	if shard.Count > 1 {
		g.shard, g.exchange = shard, exchange
	}
	for _, s := range pipeline.Sinks {
		input := g.build(s.Input)
		merge := order.NewMerge(vector.TypesOf(s.Columns), input.order, workers)
		merge.Limit(s.Name, resultBytes)
		input.receivers = append(input.receivers, merge.Push)
		g.sinks = append(g.sinks, sink{merge, input})
	}
	return g
}

func newGraph(pipeline *plan.Pipeline, workers int) *Graph {
	g := &Graph{
		pipeline: pipeline,
		workers:  workers,
		lookups:  map[*plan.Lookup][]*lookup.Join{},
		built:    map[uint64]*edge{},
		rejected: make([][]Rejection, workers),
	}
	for i, source := range pipeline.Sources {
		g.sources = append(g.sources, &edge{order: SourceOrder(), source: i, watermark: new(int64)})
		g.tallyComputed(source, g.sources[i])
	}
	return g
}

// build returns the edge that leaves a node.
func (g *Graph) build(node plan.Node) *edge {
	id := plan.ID(node)
	if g.built[id] == nil {
		if scan, ok := node.(*plan.Scan); ok {
			g.built[id] = g.buildScan(scan)
		} else {
			g.built[id] = g.buildOperator(node, id)
		}
	}
	return g.built[id]
}

func (g *Graph) buildScan(scan *plan.Scan) *edge {
	source := g.sources[slices.Index(g.pipeline.Sources, scan.Source)]
	out := &edge{columns: scan.Columns, order: source.order, source: source.source, watermark: source.watermark}
	picked := operator.PerWorker(g.workers, func() *vector.Batch { return &vector.Batch{} })
	source.receivers = append(source.receivers, func(worker int, b *vector.Batch) {
		columns := vector.Pick(picked[worker].Columns[:0], b.Columns, scan.Picks)
		*picked[worker] = *b
		picked[worker].Columns = columns
		out.emit(worker, picked[worker])
	})
	return out
}

func (g *Graph) buildOperator(node plan.Node, id uint64) *edge {
	out := &edge{columns: node.Output().Columns}
	wiring := operator.Wiring{
		Workers: g.workers, Emit: out.emit, Reject: g.rejecter(out), Spill: &g.spill,
		AtEdge: func() bool { return g.AtEdge }, Abandoned: &g.Abandoned, Linker: g.linker(node, id), Shard: g.shard,
	}
	var inputs []*edge
	for _, input := range plan.Inputs(node) {
		in := g.build(input)
		inputs = append(inputs, in)
		wiring.Inputs = append(wiring.Inputs, operator.Input{Order: in.order, Reject: g.inputRejecter(in)})
	}
	op := g.newOperator(node, wiring)
	out.order, out.source, out.derived, out.watermark = op.Order(), inputs[0].source, inputs[0].derived, inputs[0].watermark
	out.united = inputs[0].united
	stateful, isStage := op.(operator.Stateful)
	if isStage {
		out.derived, out.watermark = true, new(int64)
		g.stages = append(g.stages, &stage{Stateful: stateful, id: id, inputs: inputs, watermark: out.watermark})
	} else if united, ok := node.(*plan.Union); ok {
		g.unite(united, out)
	}
	for i, in := range inputs {
		if isStage && g.exchange != nil {
			in.receivers = append(in.receivers, g.route(node, i))
		} else {
			in.receivers = append(in.receivers, g.inPortions(node, g.receiver(node, i, op)))
		}
	}
	return out
}

func (g *Graph) newOperator(node plan.Node, wiring operator.Wiring) operator.Operator {
	switch node := node.(type) {
	case *plan.Filter:
		return scalar.NewFilter(node.Condition, wiring)
	case *plan.Project:
		return scalar.NewProject(node.Exprs, wiring)
	case *plan.GroupAggregate:
		return changelog.NewGroups(node, wiring)
	case *plan.TopN:
		return changelog.NewTop(node, wiring)
	case *plan.Sorted:
		return order.NewSorted(node, wiring)
	case *plan.Retained:
		return changelog.NewRetained(node, wiring)
	case *plan.Entries:
		return changelog.NewEntries(node, wiring)
	case *plan.Union:
		return union.New(node, wiring)
	case *plan.Unnest:
		return scalar.NewUnnest(node, wiring)
	case *plan.Process:
		return process.New(node, wiring)
	case *plan.Over:
		return over.New(node, wiring)
	case *plan.LookupJoin:
		join := lookup.New(node, wiring)
		g.lookups[node.Lookup] = append(g.lookups[node.Lookup], join)
		return join
	case *plan.WindowAggregate:
		if node.Whole {
			return window.NewWhole(node, wiring)
		}
		return window.New(node, wiring)
	case *plan.Windows:
		return window.NewAssign(node, wiring)
	case *plan.Sessions:
		return window.NewSessionRows(node, wiring)
	case *plan.ShapedAggregate:
		return window.NewShaped(node, wiring)
	case *plan.SessionAggregate:
		return window.NewSession(node, wiring)
	case *plan.HistoryJoin:
		return interval.NewHistory(node, wiring)
	case *plan.IntervalJoin:
		return interval.New(node, wiring)
	default:
		panic(fmt.Sprintf("no operator for %T", node))
	}
}
