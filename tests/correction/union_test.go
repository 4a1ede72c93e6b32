package correction

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/internal/correct"
)

// united makes the sink the union of a query over events and the same over a second source.
func united(query string) []edit {
	const counts = `SELECT epoch(window_start) - 1577836800 AS start, epoch(window_end) - 1577836800 AS stop, k, count(*) AS n
FROM TUMBLE(events, ts, INTERVAL '10' SECOND) WHERE v > 0 GROUP BY window_start, window_end, k`
	return []edit{
		{"CREATE SINK", `CREATE SOURCE backups (k VARCHAR, ts TIMESTAMP, v BIGINT, WATERMARK FOR ts AS ts)
WITH (connector = 'file', path = 'more/*.jsonl', format = 'json', idle_timeout = '1000 days');
CREATE SINK`},
		{counts, "SELECT start, stop, k, n * 1 AS n FROM (" + fmt.Sprintf(query, "events") + " UNION ALL " + fmt.Sprintf(query, "backups") + ")"},
	}
}

func correctUnion(t *testing.T, query string, story func(*site, correct.Policy)) {
	for _, policy := range []correct.Policy{correct.Swap, correct.Restate, correct.Forward} {
		t.Run(string(policy), func(t *testing.T) {
			s := counting(t, united(query)...)
			s.edit("2.sql", append(united(query), edit{"n * 1", "n * 7"})...)
			story(s, policy)
		})
	}
}

func TestAUnionOfRowsIsCutAtAnOffsetInEachSource(t *testing.T) {
	correctUnion(t, "SELECT epoch(ts) - 1577836800 AS start, 0 AS stop, k, v AS n FROM %s", func(s *site, policy correct.Policy) {
		s.append("more/0.jsonl", lines("b@2 b@12"))
		s.append("more/1.jsonl", lines("c@3 c@4 c@13"))
		s.feed("1.sql", "a@1 a@11")
		s.do(reprocess("2.sql", timestamp(10)), promote("v2", policy))
		s.append("more/1.jsonl", lines("c@14"))
		s.append("more/2.jsonl", lines("d@15"))
		s.feed("2.sql", "a@16")
		s.finish("2.sql")
		corrected := "a[11,0)=7 b[12,0)=7 c[13,0)=7"
		if policy == correct.Forward {
			corrected = "a[11,0)=1 b[12,0)=1 c[13,0)=1"
		}
		s.expect("a[1,0)=1 b[2,0)=1 c[3,0)=1 c[4,0)=1 " + corrected + " c[14,0)=7 d[15,0)=7 a[16,0)=7")
	})
}

func TestAUnionOfWindowsIsCutWhereItsSlowerBranchStands(t *testing.T) {
	const query = `SELECT epoch(window_start) - 1577836800 AS start, 0 AS stop, k, count(*) AS n
FROM TUMBLE(%s, ts, INTERVAL '10' SECOND) GROUP BY window_start, k`
	correctUnion(t, query, func(s *site, policy correct.Policy) {
		s.append("more/0.jsonl", lines("b@2 b@12"))
		s.feed("1.sql", "a@1 a@11 a@21 a@31")
		s.expect("a[0,0)=1 b[0,0)=1")
		s.do(reprocess("2.sql", "now"), promote("v2", policy))
		s.append("more/0.jsonl", lines("b@13"))
		s.finish("2.sql")
		s.expect("a[0,0)=1 b[0,0)=1 a[10,0)=7 b[10,0)=14 a[20,0)=7 a[30,0)=7")
	})
}
