package limits

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/connector"
)

// embedArgument makes this test's binary a program that runs p.sql with one of [programs].
const embedArgument = "embed"

// programs pass the limits that only Go code can.
var programs = map[string]func() reprise.Options{
	"long name": func() reprise.Options {
		return withFunction(reprise.Pure(strings.Repeat("f", 64), "1", strings.ToUpper))
	},
	"long version": func() reprise.Options {
		return withFunction(reprise.Pure("f", strings.Repeat("1", 65), strings.ToUpper))
	},
	"endless timers": func() reprise.Options {
		type row struct{ ID int64 }
		type result struct{ N int64 }
		again := func(k *reprise.Key[int, result]) error {
			k.SetTimer(k.Time().Add(time.Second))
			return nil
		}
		return withFunction(reprise.Keyed("tick", "1", func(k *reprise.Key[int, result], _ row) error { return again(k) }, again))
	},
	"long record": func() reprise.Options {
		return reprise.Options{Connectors: reprise.Connectors{"own": {Source: longLog{}}}}
	},
}

func withFunction(f reprise.Function) reprise.Options {
	return reprise.Options{Functions: []reprise.Function{f}}
}

// longLog is a log of one record, in memory that cannot be written and so is not capped.
type longLog struct{}

func (longLog) Partitions(context.Context) ([]connector.Extent, error) {
	return []connector.Extent{{Partition: "0", End: 1}}, nil
}

func (longLog) Read(context.Context, string, int64, int) ([]connector.Record, error) {
	data, err := syscall.Mmap(-1, 0, 512*mib+1, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	return []connector.Record{{Data: data}}, err
}

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != embedArgument {
		os.Exit(m.Run())
	}
	p, err := reprise.Open("p.sql", programs[os.Args[2]]())
	if err == nil {
		_, err = p.Run(context.Background(), reprise.RunOptions{Until: reprise.End})
	}
	if fmt.Fprintln(os.Stderr, err); errors.Is(err, reprise.ErrInvalid) {
		os.Exit(invalid)
	} else if err != nil {
		os.Exit(failed)
	}
}

func embedded(program string, status int, says string, sql ...any) func(site) {
	return func(s site) {
		var err error
		s.program, err = os.Executable()
		s.must(err)
		s.write("in", "id,ts\n1"+oneTime)
		s.write("p.sql", sql...)
		s.exits(status, says, embedArgument, program)
		s.holds("")
	}
}

var embeddedLimits = []limit{
	{"a function's name", "63 characters; 64", trials{
		"a name":    embedded("long name", invalid, "up to 63", timed, sink(everything)),
		"a version": embedded("long version", invalid, "from 1 to 64", timed, sink(everything)),
	}},
	{"timers that one key's", "100,000", trials{
		"without end": embedded("endless timers", failed, "over 100000 more timers", timed, sink("SELECT n FROM tick(t PARTITION BY id, ts)")),
	}},
	{"a record of your own source", "512 MiB", trials{
		"just past": embedded("long record", failed, "over the limit of 512 MiB", "CREATE SOURCE t (id BIGINT) WITH (connector = 'own');", sink(everything)),
	}},
}
