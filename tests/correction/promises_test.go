package correction

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
)

// requireDeterminism replays every version under another schedule. At times it also runs the whole input
// twice from nothing, and must if the model cannot say what the sinks should hold.
func (s *story) requireDeterminism() {
	s.reschedule()
	if s.verify(); s.live.isModelled() && !s.chance(20) {
		return
	}
	filed := s.live.pipeline
	filed.sinks = slices.DeleteFunc(slices.Clone(filed.sinks), func(q query) bool { return q.to != toFile })
	var outputs [2]map[string]string
	for i := range outputs {
		s.reschedule()
		fresh := *s.site
		fresh.Files, fresh.Remote, fresh.Objects, fresh.spread, fresh.Socket = disktest.New(), "", nil, false, ""
		fresh.do(run(s.file(filed), source.End))
		for _, q := range filed.sinks {
			if q.kind != unmodelled {
				continue
			}
			if got, want := s.holds(q.name), fresh.holds(q.name); !slices.Equal(got, want) {
				s.Fatalf("sink %s holds\n%.900s\nand a fresh run gives\n%.900s", q.name, fmt.Sprint(got), fmt.Sprint(want))
			}
			s.tally.add("family")
		}
		outputs[i] = fresh.output()
		maps.DeleteFunc(outputs[i], func(name, _ string) bool { return !isResult(name) })
	}
	if s.tally.add("fresh run"); !maps.Equal(outputs[0], outputs[1]) {
		s.Fatalf("two fresh runs differ:\n%v\n%v", outputs[0], outputs[1])
	}
}

func isResult(name string) bool {
	return filepath.Ext(name) == ".csv" || filepath.Ext(name) == ".jsonl"
}

// noteShown requires that no byte which a reader could have seen in a sink has changed since. A crash may hide some for a time.
func (s *story) noteShown() {
	for name, text := range s.output() {
		// A power cut can leave holes in what was not yet synced.
		text, _, _ = strings.Cut(text, "\x00")
		switch before := s.seen[name]; {
		case !isResult(name), strings.Contains(name, "/current/"), strings.HasPrefix(before, text):
		case strings.HasPrefix(text, before):
			s.seen[name] = text
		default:
			s.Fatalf("%s has had\n%s\nand now has\n%s", name, before, text)
		}
	}
}

// requireNothingTakenBack requires that what each sink shows in the end has all that it ever showed there.
func (s *story) requireNothingTakenBack() {
	s.noteShown()
	output := s.output()
	for _, q := range s.live.sinks {
		if q.to != toFile {
			continue
		}
		folder := filepath.Join(q.name, filepath.Base(s.shown(q.name))) + "/"
		for name, text := range s.seen {
			if strings.HasPrefix(name, folder) && output[name] != text {
				s.Fatalf("%s has had\n%s\nand ends with\n%s", name, text, output[name])
			}
		}
	}
}

// requireNothingVanished requires that the live version lists each late or bad row once, with its place and its bytes, and no other row.
func (s *story) requireNothingVanished() {
	listed := map[*event]bool{}
	for r, err := range engine.ReadRejected(s.Config, "") {
		s.check(err)
		var found *event
		for file, rows := range s.input.files {
			for _, e := range rows {
				if name := s.name(file); e.line() == strings.TrimSuffix(r.Raw, "\n")+"\n" && int64(e.offset) == *r.Offset && strings.HasPrefix(name, r.Source) && strings.HasSuffix(r.File, filepath.Base(name)) {
					found = e
				}
			}
		}
		if found == nil || listed[found] || r.Reason == "" {
			s.Fatalf("%+v is not in the input, is listed twice, or has no reason", r)
		}
		listed[found] = true
		s.tally.add(r.Kind + " row")
	}
	// A version that starts partway keeps the list of an earlier one, whose rules were others.
	if s.live.partial {
		return
	}
	for file, rows := range s.input.files {
		for _, e := range rows {
			if must, may := s.live.setsAside(e, s.isAnswers(file)); listed[e] && !may || !listed[e] && must {
				s.Fatalf("%+v is listed as set aside: %t", *e, listed[e])
			}
		}
	}
}

// tamper changes the input that was read, the lookup or the SQL behind a stopped pipeline's back, and requires a refusal that changes nothing.
func (s *story) tamper() {
	file, output := s.file(s.live.pipeline), s.output()
	name, old, changed := file, "v >= ", "v <> "
	switch draw := s.random.IntN(3); {
	case draw == 0 && !s.live.logged:
		name, old, changed = s.name(s.random.IntN(len(s.input.files))), `"id":`, `"ID":`
	case draw == 1 && s.live.any(func(q query) bool { return q.lookup }):
		name, old, changed = "rates.csv", "\na,", "\na,9"
	}
	s.Logf("%s is tampered with", name)
	text, err := os.ReadFile(s.path(name))
	s.check(err)
	s.check(os.WriteFile(s.path(name), []byte(strings.Replace(string(text), old, changed, 1)), 0o600))
	err = s.try(s.Context(), run(file, source.CaughtUp))
	if diag.ClassOf(err) != diag.Refused || !strings.Contains(err.Error(), filepath.Base(name)) || !maps.Equal(output, s.output()) {
		s.Fatalf("got %v, want a refusal that names %s and changes nothing", err, name)
	}
	s.check(os.WriteFile(s.path(name), text, 0o600))
	s.tally.add("tampering with " + filepath.Ext(name))
}

// requireOnlyLiveEffects requires that, of what no person released, the receiver got just the rows of whichever version was live, less the backfill.
func (s *story) requireOnlyLiveEffects(sink int) {
	q := s.live.sinks[sink]
	messages, err := s.outside.acted()
	s.check(err)
	live := slices.DeleteFunc(slices.Clone(messages), func(m record) bool { return m["reprise_mode"] != "live" || m["reprise_change"] != "" })
	if len(live) < len(messages) && !s.released {
		s.Fatalf("nothing was released, and the receiver has %v", messages)
	}
	sent := map[string]bool{}
	for _, m := range live {
		sent[m.pick(q.keyColumns()...)] = true
	}
	s.requireOneOf(q, s.accounts[q.name].sent, func(owned *share) []string {
		want := slices.DeleteFunc(owned.results(&s.input, s.computer(sink)), func(r result) bool {
			always, maybe := s.isBackfill(r)
			return always || maybe && !sent[r.pick(q.keyColumns()...)]
		})
		return compare(live, want, resultColumns(), false)
	})
}

// isBackfill says whether a result is of the input that was there at the first start. For a window that depends on whether more had come when it closed.
func (s *story) isBackfill(r result) (always, maybe bool) {
	if r.from != nil {
		always = slices.Index(s.input.files[r.from.file], r.from) < s.initial[r.from.file]
		return always, always
	}
	for file, count := range s.initial {
		maybe = maybe || r.final <= s.input.files[file][count-1].clock
	}
	return r.owner.number == 1 && r.final <= r.owner.closed(&s.input, r.owner.sinks[len(r.owner.sinks)-1], s.initial), maybe
}
