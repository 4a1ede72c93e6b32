package correction

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/correct"
)

func TestARefusalInPlaceNamesAWayThatWorks(t *testing.T) {
	csv := edit{"format = 'json', marks", "format = 'csv', marks"}
	s := counting(t, csv)
	s.edit("2.sql", csv, count("7 AS extra, 2 * count(*)"))
	s.feed("1.sql", "a@1 a@11")
	said := s.refuses(command{verb: "reprocess", subject: "2.sql", inPlace: true}, "its columns would change")
	if !strings.Contains(said, "reprise reprocess") || !strings.Contains(said, "then reprise promote v2 --corrections counts=swap") {
		t.Errorf("it does not say how to make v2: %s", said)
	}
	s.do(reprocess("2.sql", ""), promote("v2", correct.Swap))
	s.expect("a[0,10)=2")
}

func TestASinkThatComesAndGoesMissesNoRow(t *testing.T) {
	t.Parallel()
	for _, policy := range []correct.Policy{correct.Swap, correct.Restate, correct.Forward} {
		t.Run(string(policy), func(t *testing.T) {
			s := counting(t, edit{"SINK counts", "SINK other"}, edit{"out/counts", "out/other"})
			s.edit("2.sql")
			s.feed("1.sql", "a@1 a@11")
			s.do(reprocess("2.sql", ""), promote("v2", policy))
			s.expect("a[0,10)=1")
			s.do(rollback())
			s.feed("1.sql", "a@12 a@21 a@31")
			s.expect("a[0,10)=1")
			s.do(promote("v2", policy))
			s.finish("2.sql")
			s.expect("a[0,10)=1 a[10,20)=2 a[20,30)=1 a[30,40)=1")
			if other := s.messages("other"); len(other) != 3 {
				t.Errorf("the sink that is gone has %v", other)
			}
		})
	}
}

func TestARestatementUnderANewKeyRemovesEveryOldRowFirst(t *testing.T) {
	s := counting(t, sinkOption("key = 'start, k'"))
	s.edit("2.sql", sinkOption("key = 'stop, k'"), count("2 * count(*)"))
	s.feed("1.sql", "a@1 a@11 a@21")
	s.do(reprocess("2.sql", ""), promote("v2", correct.Restate))
	s.finish("2.sql")
	s.expect("a[0,10)=2 a[10,20)=2 a[20,30)=2")
}
