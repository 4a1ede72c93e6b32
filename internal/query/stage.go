package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/pipeline"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/internal/sql/bind"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/vector"
)

const (
	// queryCommand starts the ways forward that the reader offers, which a query has not.
	queryCommand = "reprise query"
	// outagePatience is how long a query that is to end waits for a server.
	outagePatience = 10 * time.Second
	// fewRows is the LIMIT up to which steps are small, so that little is read in vain.
	fewRows = 10_000
)

// A rowPlace identifies a row that was set aside.
type rowPlace struct{ source, place, identity string }

// Collect implements [bind.Host].
func (q *query) Collect(stage *bind.Stage) (*vector.Batch, error) {
	all := vector.NewBatch(vector.TypesOf(stage.Sinks[0].Columns), nil)
	return all, q.run(stage, false, func(batches []*vector.Batch) error {
		for _, b := range batches {
			all.AppendRange(b, 0, b.Len)
		}
		if all.Own(); all.Bytes() > q.config.Memory {
			return pipeline.TooLarge("joined tables", all.Bytes(), q.config.Memory)
		}
		return nil
	})
}

// run lends each step's rows to deliver, if it has any. Last says that no stage comes after this one.
func (q *query) run(stage *bind.Stage, last bool, deliver func([]*vector.Batch) error) (err error) {
	if err := q.confirmGuesses(stage.Sources); err != nil {
		return err
	}
	specs, err := endpoint.Each(stage.Sources, q.source)
	if err != nil {
		return err
	}
	growing, err := q.connectPipes(specs, stage.Follows)
	if err != nil {
		return err
	}
	config, spill := q.stageConfig(stage, specs), &scratchFile{}
	defer func() { err = errors.Join(err, source.CloseAll(config.Input.Sources), spill.Close()) }()
	once := pipeline.NewOnce(config, spill, stage.Offset, stage.Limit)
	defer context.AfterFunc(q.ctx, once.Abandon)()
	for i := range stage.Lookups {
		rows, err := q.lookupRows(stage, i)
		if err == nil {
			err = once.LoadLookup(i, rows)
		}
		if err != nil {
			return err
		}
	}
	take := func(yield pipeline.Yield) error {
		if err := q.report(yield.SetAside, specs, last); err != nil || len(yield.Batches) == 0 {
			return err
		}
		// BadRow may have cancelled the query, so as to get no row that came with a bad one.
		if err := context.Cause(q.ctx); err != nil && len(yield.SetAside) > 0 {
			return err
		}
		return deliver(yield.Batches)
	}
	// A pipe is read as it fills, and is complete once it has ended.
	if growing != nil {
		err = once.Run(growing.filling, source.Forever, take)
	}
	switch {
	case err != nil || once.Satisfied():
		return err
	case growing != nil && growing.failure() != nil:
		return growing.failure()
	case stage.Follows && growing == nil:
		err = once.Run(q.ctx, source.Forever, take)
	default:
		err = once.Run(q.ctx, source.End, take)
	}
	return cmp.Or(err, context.Cause(q.ctx))
}

func (q *query) source(s *plan.Source) (*endpoint.Source, error) {
	if s.Name == bind.OneRowSource {
		return endpoint.SourceOf(s, oneRow{}), nil
	}
	return q.scope.Source(s)
}

func (q *query) stageConfig(stage *bind.Stage, specs []*endpoint.Source) pipeline.Config {
	c := q.config
	with := endpoint.SourceSurroundings{
		Workers: c.Workers, Notify: c.Notify, Follows: true, ReadOnly: true, Once: true,
		HealthOf: func(subject string) connector.Health { return q.watch(subject, stage.Follows) },
	}
	input := source.Config{
		Command: queryCommand, Now: c.Now, Notify: c.Notify, Workers: c.Workers, ChunkBytes: c.ChunkBytes, StepBytes: c.StepBytes,
		CheckStart: func(ctx context.Context, index int, start source.Start) error {
			spec := specs[index]
			if slices.ContainsFunc(q.files, func(f *inferred) bool { return strings.EqualFold(f.name, spec.Name) && f.Columns == nil }) {
				return nil
			}
			return spec.CheckStart(ctx, with, start)
		},
	}
	if stage.Limit <= fewRows && plan.RowSources(stage.Sinks[0].Input) != nil {
		input.StepBytes = min(input.StepBytes, c.Workers*c.ChunkBytes)
	}
	var names []string
	for _, spec := range specs {
		input.Sources, names = append(input.Sources, spec.Open(with)), append(names, spec.Name)
	}
	return pipeline.Config{
		Plan: stage.Pipeline, Input: input, BatchRows: c.BatchRows, Memory: c.Memory, ResultBytes: c.ResultBytes,
		Lineages: names, Calling: pipeline.Calling{Context: q.ctx, HealthOf: with.HealthOf},
	}
}

// watch tells of an outage and, unless the query is to go on for ever, ends it if that lasts.
func (q *query) watch(subject string, patient bool) connector.Health {
	var mutex sync.Mutex
	var since time.Time
	tell := q.config.Outages(subject)
	return func(problem error) {
		mutex.Lock()
		defer mutex.Unlock()
		switch tell(q.secrets.Redact(problem)); {
		case problem == nil:
			since = time.Time{}
		case since.IsZero():
			since = time.Now()
		case !patient && time.Since(since) > outagePatience:
			q.cancel(fmt.Errorf("%s is unavailable: %w", subject, problem))
		}
	}
}

func (q *query) lookupRows(stage *bind.Stage, index int) (*vector.Batch, error) {
	if table := stage.Tables[index]; table != nil {
		rows, err := q.Collect(table)
		for i, column := range stage.Lookups[index].Stored {
			rows.Columns[i] = rows.Columns[i].Narrowed(column.Type)
		}
		return rows, err
	}
	lookup, err := q.scope.Lookup(stage.Lookups[index])
	if err != nil {
		return nil, err
	}
	contents, err := lookup.Read(q.ctx)
	if err == nil {
		err = lookup.CheckStart(contents)
	}
	if err != nil {
		return nil, err
	}
	return lookup.Decode(contents)
}

// report tells of rows that were set aside, each once, unless a sample is to blame for them.
func (q *query) report(rows []pipeline.SetAside, specs []*endpoint.Source, last bool) error {
	if len(rows) > 0 {
		if err := q.confirmSamples(); err != nil {
			return err
		}
	}
	for _, row := range rows {
		spec := specs[row.Source]
		if spec.Name == bind.OneRowSource && row.Partition >= 0 {
			return diag.New(diag.Failed, "%s", row.Reason)
		}
		place := rowPlace{spec.Address, row.Place, row.Identity + string(row.Values)}
		if q.reported[place] {
			continue
		}
		if row.Stops || q.options.BadRow == nil || row.Late && spec.Policy.StopOnLate || !row.Late && spec.Policy.StopOnBad {
			return diag.New(diag.Failed, "%s: %s", cmp.Or(row.Place, string(row.Raw)), row.Reason)
		}
		if q.badRows++; !last {
			q.reported[place] = true
		}
		q.options.BadRow(BadRow{Place: row.Place, Reason: row.Reason, Record: string(row.Raw), Late: row.Late})
	}
	return nil
}
