package oracle_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// This file is a model of the rules of time and order. It is written for
// clarity, a row at a time, and shares no code with the engine. Times are seconds.

const (
	beforeAll = math.MinInt32
	nullKey   = math.MaxInt32 // so it sorts last
	voters    = 64
)

type modelRow struct {
	source, partition, line int
	time, key               int
	timeless, spoiled       bool // it has no time; another of its columns is bad
	watermark               int
}

func (r *modelRow) String() string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("%c%d:%d", 'a'+r.source, r.partition, r.line)
}

type modelSource struct {
	delay, maxJump int
	partitions     [][]*modelRow
}

// A model collects what a pipeline must publish and set aside.
type model struct {
	output   []string
	setAside map[*modelRow]string
	order    []*modelRow // every row that was read
}

// read returns the sources' good rows in merged order, with their watermarks.
func (m *model) read(sources ...modelSource) (merged []*modelRow) {
	var queues [][]*modelRow
	for _, s := range sources {
		for _, rows := range s.partitions {
			s.keepClock(rows)
			queues = append(queues, rows)
		}
	}
	for {
		if queues = slices.DeleteFunc(queues, func(q []*modelRow) bool { return len(q) == 0 }); len(queues) == 0 {
			return merged
		}
		// The queues are by source and partition, so the first of equals wins.
		next := 0
		for i, queue := range queues {
			if queue[0].watermark < queues[next][0].watermark {
				next = i
			}
		}
		row := queues[next][0]
		queues[next], m.order = queues[next][1:], append(m.order, row)
		if row.timeless || row.spoiled {
			m.setAside[row] = "bad"
		} else {
			merged = append(merged, row)
		}
	}
}

func (s modelSource) keepClock(rows []*modelRow) {
	clock := beforeAll
	for i, row := range rows {
		if !row.timeless && (row.time <= clock+s.maxJump || supported(row.time-s.maxJump, rows[i+1:])) {
			clock = max(clock, row.time)
		}
		if row.watermark = clock - s.delay; clock == beforeAll {
			row.watermark = beforeAll
		}
	}
}

// supported reports whether at least half of the next rows reach a time. A row
// with no time takes a seat, and abstains.
func supported(time int, following []*modelRow) bool {
	balance := 0
	for _, row := range following[:min(len(following), voters)] {
		if !row.timeless && row.time >= time {
			balance++
		} else if !row.timeless {
			balance--
		}
	}
	return balance >= 0
}

// admit sets aside the rows whose watermark has reached their deadline.
func (m *model) admit(rows []*modelRow, deadline func(time int) int) (admitted []*modelRow) {
	for _, row := range rows {
		if row.watermark >= deadline(row.time) {
			m.setAside[row] = "late"
		} else {
			admitted = append(admitted, row)
		}
	}
	return admitted
}

func keyText(key int) string {
	if key == nullKey {
		return ""
	}
	return fmt.Sprint(key)
}

func (m *model) copyRows(s modelSource) {
	for _, row := range m.read(s) {
		m.output = append(m.output, fmt.Sprintf("%v,%s", row, keyText(row.key)))
	}
}

// countWindows gives each window's end, key and number of rows.
func (m *model) countWindows(s modelSource, size int) {
	const origin = 946857600 // 2000-01-03
	end := func(time int) int { return time - ((time-origin)%size+size)%size + size }
	counts := map[[2]int]int{}
	for _, row := range m.admit(m.read(s), end) {
		counts[[2]int{end(row.time), row.key}]++
	}
	for _, group := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		m.output = append(m.output, fmt.Sprintf("%d,%s,%d", group[0], keyText(group[1]), counts[group]))
	}
}

// join pairs rows of one key whose right time, less the left, is in [lower, upper].
func (m *model) join(left, right modelSource, kind string, lower, upper int) {
	type result struct {
		final       int
		left, right *modelRow
	}
	var results []result
	rows, paired := m.admit(m.read(left, right), func(time int) int { return time + 1 }), map[*modelRow]bool{}
	for _, l := range rows {
		for _, r := range rows {
			if gap := r.time - l.time; l.source == 0 && r.source == 1 && l.key == r.key && l.key != nullKey && lower <= gap && gap <= upper {
				results, paired[l], paired[r] = append(results, result{max(l.time, r.time), l, r}), true, true
			}
		}
	}
	for _, row := range rows {
		switch {
		case paired[row]:
		case row.source == 0 && (kind == "LEFT" || kind == "FULL"):
			results = append(results, result{row.time + max(upper, 0), row, nil})
		case row.source == 1 && (kind == "RIGHT" || kind == "FULL"):
			results = append(results, result{row.time + max(-lower, 0), nil, row})
		}
	}
	identity := func(row *modelRow) []int {
		if row == nil {
			return []int{nullKey}
		}
		return []int{row.partition, row.line}
	}
	slices.SortFunc(results, func(a, b result) int {
		return cmp.Or(a.final-b.final, slices.Compare(identity(a.left), identity(b.left)), slices.Compare(identity(a.right), identity(b.right)))
	})
	for _, r := range results {
		m.output = append(m.output, fmt.Sprintf("%v,%v", r.left, r.right))
	}
}
