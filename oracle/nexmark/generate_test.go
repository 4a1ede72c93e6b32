package nexmark_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/tests/cases"
)

const (
	// Each round has one person, three auctions and then bids, as in Nexmark.
	eventsPerRound, auctionsPerRound = 50, 3
	eventsPerSpell                   = 1000
	// No two events share a time, so an order by time leaves DuckDB no choice.
	spacing = 50 * time.Millisecond
	// disorder is within the watermarks' delay, so no row is late.
	disorder = 3900 * time.Millisecond
	firstID  = 1000
)

type record map[string]any

// A site makes the records of an auction site, and counts those that others can name.
type site struct {
	*rand.Rand
	persons, auctions int
}

// generate writes two files for each source, and the lookup. Events come in three
// spells, which cross the hours at which q14's parts of the day change, and midnight.
func generate(t *testing.T, folder string) {
	type event struct {
		source  string
		arrival time.Time
		record  record
	}
	s := &site{Rand: rand.New(rand.NewPCG(22, 0))}
	var events []event
	for _, hour := range []int{18, 19, 23} {
		for i := range eventsPerSpell {
			at := time.Date(2024, time.February, 29, hour, 59, 33, 0, time.UTC).Add(time.Duration(i) * spacing)
			e := event{arrival: at.Add(time.Duration(s.Int64N(int64(disorder))))}
			switch turn := i % eventsPerRound; {
			case turn == 0:
				e.source, e.record = "persons", s.person()
			case turn <= auctionsPerRound:
				e.source, e.record = "auctions", s.auction(at)
			default:
				e.source, e.record = "bids", s.bid()
			}
			e.record["ts"], e.record["extra"] = at, s.words(s.IntN(4))
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.arrival.Compare(b.arrival) })
	files := map[string][]record{}
	for _, e := range events {
		name := fmt.Sprintf("%s/%d.jsonl", e.source, s.IntN(2))
		files[name] = append(files[name], e.record)
	}
	for id := range 80 { // of 100, so that some bids find no label
		files["labels.jsonl"] = append(files["labels.jsonl"], record{"id": id, "label": s.words(2)})
	}
	for name, records := range files {
		var text strings.Builder
		for _, r := range records {
			if err := json.NewEncoder(&text).Encode(r); err != nil {
				t.Fatal(err)
			}
		}
		cases.Write(t, filepath.Join(folder, name), text.String())
	}
}

func (s *site) person() record {
	id := firstID + s.persons
	s.persons++
	return record{
		"id": id, "name": s.oneOf("Ada", "Björn", "Chen", "Dara") + " " + s.oneOf("Ito", "Núñez", "O'Hara", "Patel"),
		"email": fmt.Sprintf("user%d@example.com", id), "credit_card": fmt.Sprintf("%016d", s.Int64N(1e16)),
		"city": s.oneOf("Salem", "Franklin", "Fairview"), "state": s.oneOf("OR", "ID", "CA", "WA", "NV"),
	}
}

func (s *site) auction(at time.Time) record {
	id, opening, seller := firstID+s.auctions, s.price(), s.recent(s.persons, 6)
	s.auctions++
	if s.IntN(4) == 0 { // Two dealers each sell more than the 10 items that q6 keeps.
		seller = firstID + s.IntN(2)
	}
	return record{
		"id": id, "item": s.words(1), "description": s.words(3), "initial_bid": opening, "reserve": opening + s.price(),
		"expires": at.Add(time.Duration(20+s.IntN(200)) * spacing), "seller": seller, "category": 10 + s.IntN(5),
	}
}

func (s *site) bid() record {
	parameter := s.oneOf("", "&channel_id=", "&old_channel_id=")
	if parameter != "" {
		parameter += fmt.Sprint(s.IntN(1000), s.oneOf("", "&page=2"))
	}
	return record{
		"auction": s.recent(s.auctions, 12), "bidder": s.recent(s.persons, 40), "price": s.price(),
		"channel": s.oneOf("Apple", "Google", "Facebook", "Baidu", "partner", "newsletter"),
		"url":     fmt.Sprintf("https://example.com/%x/%x/%x/item?from=list%s", s.IntN(256), s.IntN(256), s.IntN(256), parameter),
	}
}

// recent picks one of the latest IDs, and favours the newest. It may pick one that is yet to come.
func (s *site) recent(made, reach int) int {
	return firstID + max(0, made-s.IntN(1+s.IntN(reach)))
}

// price has two digits and up to six zeros, so prices span every range and often tie.
func (s *site) price() int {
	price := 10 + s.IntN(90)
	for range s.IntN(7) {
		price *= 10
	}
	return price
}

func (s *site) words(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = s.oneOf("clock", "bicycle", "lamp", "café", "Chair", "rare,", `12"`)
	}
	return strings.Join(words, " ")
}

func (s *site) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }
