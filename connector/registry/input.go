package registry

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// An Input reads a topic's messages into one list of columns, whatever schemas
// they name. It is safe for concurrent use, and waits out outages.
type Input struct {
	registry *Registry
	topic    string
	version  int
	codec    format.Codec
	columns  []vector.Field
	health   connector.Health

	asking    sync.Mutex // so that workers do not all ask for one id
	compiling sync.Mutex
	compiled  map[uint32]compiled
}

// compiled is how to read the messages of one id, or why they are bad.
type compiled struct {
	input  format.MessageInput
	reason string
}

// Input returns one version's reader of a topic's messages.
func (r *Registry) Input(topic string, version int, codec format.Codec, columns []vector.Field, health connector.Health) *Input {
	return &Input{registry: r, topic: topic, version: version, codec: codec, columns: columns, health: health, compiled: map[uint32]compiled{}}
}

// reading tells this version's absences in a partition from all others. So a replay asks
// again for an id that was unknown, and takes in its records if the registry has it by now.
func (in *Input) reading(from *Origin) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return from.Partition + uint64(in.version-1)*odd
}

// resolve returns an id's pin, once that decides what becomes of a partition's
// records up to the offset last. With no partition, an absence is not pinned.
func (in *Input) resolve(ctx context.Context, id uint32, from *Origin, last int64) (pin, error) {
	pins, path := in.registry.Pins, in.registry.idPath(in.topic, id)
	decides := func(p pin) bool { return p.found || from != nil && last < p.absentBefore(in.reading(from)) }
	known, err := pins.get(path)
	if err != nil || decides(known) {
		return known, err
	}
	err = connector.Retry(ctx, in.health, func() error {
		in.asking.Lock()
		defer in.asking.Unlock()
		if known, err = pins.get(path); err != nil || decides(known) {
			return err
		}
		answer, err := in.registry.fetch(ctx, id)
		if err != nil || !answer.found && from == nil {
			return err
		}
		known, err = pins.settle(path, func(old pin) pin {
			if answer.absences = old.absences; answer.found {
				return answer
			}
			return old.withAbsence(absence{in.reading(from), from.End})
		})
		return err
	})
	return known, err
}

func (in *Input) compile(p pin) compiled {
	in.compiling.Lock()
	defer in.compiling.Unlock()
	c, done := in.compiled[p.id]
	if done {
		return c
	}
	if p.kind != in.codec.Type() {
		c.reason = fmt.Sprintf("the value's schema, %d, is %s and not %s; check the option format", p.id, strings.ToLower(p.kind), strings.ToLower(in.codec.Type()))
	} else if input, err := in.codec.Input(&p.schema, in.columns); err != nil {
		c.reason = fmt.Sprintf("the value's schema, %d, cannot be used: %s", p.id, strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "\n", "; ")), " "))
	} else {
		c.input = input
	}
	in.compiled[p.id] = c
	return c
}

// Offers yields the columns of the topic's schemas, from the cheapest to get:
// those that some of its messages name, those that were pinned, and its newest.
// It yields nothing unless one of the messages can be read.
func (in *Input) Offers(ctx context.Context, messages iter.Seq[[]byte]) iter.Seq2[[]vector.Field, error] {
	return func(yield func([]vector.Field, error) bool) {
		pins, offered := in.registry.Pins, false
		offer := func(p pin, err error, message []byte) (more bool) {
			if err != nil {
				yield(nil, err)
				return false
			}
			if !p.found || in.compile(p).input == nil {
				return true
			}
			offered = true
			return yield(in.compile(p).input.Offered(message), nil)
		}
		offerPinned := func(id uint32, message []byte) bool {
			p, err := pins.get(in.registry.idPath(in.topic, id))
			return offer(p, err, message)
		}
		for message := range messages {
			if id, framed := ID(message); framed && !offerPinned(id, message[HeaderBytes:]) {
				return
			}
		}
		ids, err := pins.ids(in.registry.folder(in.topic))
		if !offered || slices.ContainsFunc(ids, func(id uint32) bool { return !offerPinned(id, nil) }) {
			return
		}
		var newest pin
		if err == nil {
			newest, err = in.newest(ctx)
		}
		offer(newest, err, nil)
	}
}

// newest returns the pin of the latest schema of the topic's values, if it has one.
func (in *Input) newest(ctx context.Context) (pin, error) {
	var id uint32
	var exists bool
	err := connector.Retry(ctx, in.health, func() (err error) {
		id, exists, err = in.registry.latest(ctx, in.topic)
		return err
	})
	if !exists {
		return pin{}, err
	}
	return in.resolve(ctx, id, nil, 0)
}
