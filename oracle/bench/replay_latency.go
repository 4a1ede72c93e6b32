package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// maxSlowdown is by how much a replay may multiply the live p99.
const maxSlowdown = 2

// replayLatency measures one pipeline's latency by itself, and then while it replays its history at the default settings.
// No history that is quick to make lasts for the whole measurement. So replays follow each other, and only rows sent during one count.
func (b flatBench) replayLatency(ctx context.Context, name string) error {
	topic, err := b.fillTopic(ctx)
	if err != nil {
		return err
	}
	timed := min(b.input.rows, maxTimedRows)
	orders, err := b.liveOrders(b.input.rows, 2*warmUpRows+2*timed*b.runs)
	if err != nil {
		return err
	}
	var alone, beside []arrival
	var replays [][2]time.Time
	err = b.relay(ctx, name, topic, nil, func(ctx context.Context, r *relay) (err error) {
		// The first warm-up waits behind the history.
		for warmUp := range slices.Chunk(orders[:2*warmUpRows], warmUpRows) {
			if _, err := r.send(ctx, warmUp); err != nil {
				return err
			}
			// Writing the history back later would stall every sync, and flatter the ratio.
			syscall.Sync()
		}
		// A few stalls decide a p99, so the two take turns, and each is pooled.
		for turn := range slices.Chunk(orders[2*warmUpRows:], 2*timed) {
			quiet, err := r.send(ctx, turn[:timed])
			if err != nil {
				return err
			}
			var group errgroup.Group
			sending, stop := context.WithCancel(ctx)
			group.Go(func() (err error) {
				replays, err = b.keepReplaying(sending, name+fixed+".sql", replays)
				return err
			})
			busy, err := r.send(ctx, turn[timed:])
			stop()
			if err := errors.Join(err, group.Wait()); err != nil {
				return err
			}
			alone, beside = append(alone, quiet...), append(beside, busy...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	all := len(beside)
	beside = slices.DeleteFunc(beside, func(a arrival) bool {
		return !slices.ContainsFunc(replays, func(span [2]time.Time) bool { return a.due.After(span[0]) && a.due.Before(span[1]) })
	})
	if len(beside) == 0 {
		return errors.New("no order was sent during a replay")
	}
	with, without := delaysOf(beside), delaysOf(alone)
	ratio := with.p99.Seconds() / without.p99.Seconds()
	printRow(fmt.Sprintf("%s, during %d replays of %d rows, against none", name, len(replays), b.input.rows),
		fmt.Sprintf("%d at %d/s", b.runs*timed*len(beside)/all, rowsPerSecond), with, without,
		fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("p99 at most %dx", maxSlowdown), verdict(ratio <= maxSlowdown))
	return removeResults(b.input.folder())
}

// keepReplaying builds and drops one version after another, and adds to spans when each began and had caught up.
func (b flatBench) keepReplaying(ctx context.Context, file string, spans [][2]time.Time) (_ [][2]time.Time, err error) {
	for version := 2 + len(spans); ctx.Err() == nil && err == nil; version++ {
		began := time.Now()
		if _, err := b.command("reprocess", file); err != nil {
			return nil, err
		}
		spans = append(spans, [2]time.Time{began, time.Now()})
		_, err = b.command("drop", fmt.Sprint("v", version), "--yes")
	}
	return spans, err
}
