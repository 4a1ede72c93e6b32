//go:build servers

package sink

import (
	"os"
	"testing"

	"github.com/reprise/reprise/connector/connectortest"
)

func TestTheSinkOfALostFolderIsAdopted(t *testing.T) {
	adopts := func(p *pipeline) {
		p.warm().kill()
		must(p, os.RemoveAll(p.path(".reprise")))

		input := p.path("in.jsonl")
		must(p, os.Rename(input, input+".kept"))
		p.append(connectortest.Numbered(1, 10)...)
		mentions(p, p.run(4, "--adopt", "--state", "short"), "holds 10 rows, and this SQL and input give only 9")
		p.append(connectortest.Numbered(10, 20)...)
		mentions(p, p.run(4, "--adopt", "--state", "shifted"), "the last of the 10 rows")
		must(p, os.Remove(input))
		rows := connectortest.Numbered(0, 10)
		rows[4].Name = "edited"
		p.append(rows...)
		mentions(p, p.run(4, "--adopt", "--state", "edited"), "is not what this SQL and input give")
		must(p, os.Rename(input+".kept", input))

		// A server refuses only after steps have been taken, and those must be no obstacle.
		mentions(p, p.run(4), "--adopt")
		following := p.start("run", "p.sql", "--adopt")
		for range 2 {
			p.feed(5)
			p.catchesUp()
		}
		following.kill()
		mentions(p, following.output(), "goes on after the 10 rows")
		p.feed(5)
		p.run(0)
		p.feed(5)
		p.run(0, "--adopt")
		p.catchesUp()
	}
	onEachServer(t, adopts)
	t.Run("s3", func(t *testing.T) { adopts(toS3(t).pipeline) })
}

func TestAnAdoptionIsKeptWithTheRemoteState(t *testing.T) {
	p := toS3(t)
	p.feed(5)
	p.run(0, "--state", "lost")
	p.run(0, "--adopt", "--remote", p.url+"/state")
	p.feed(5)
	p.run(0, "--state", "elsewhere", "--remote", p.url+"/state")
	p.catchesUp()
}

func TestATopicThatWasSwappedIsNotAdopted(t *testing.T) {
	p := toKafka(t)
	p.feed(3)
	p.run(0)
	p.fix("SELECT name, n FROM input WHERE n <> 1")
	p.do(0, "promote", "v2", "--yes", "--corrections", "swap")
	mentions(t, p.run(4, "--adopt", "--state", "new"), "has output of v2")
}
