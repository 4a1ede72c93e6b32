package source

import "github.com/reprise/reprise/internal/diag"

// How much of a source's start is searched for a row that decodes.
const (
	probeRows       = 1000
	probePartitions = 100
	// It is read in chunks that double from the first size to the second.
	probeBytes    = 4 << 10
	maxProbeBytes = 256 << 10
)

func (r *Reader) probeAll() error {
	for _, s := range r.streams {
		if err := r.probe(s); err != nil {
			return err
		}
	}
	return nil
}

// probe stops a source of which nothing at the start decodes, before any of it
// is set aside: that is a wrong schema, and not bad luck.
func (r *Reader) probe(s *stream) error {
	var first *diag.Error
	for tried, i := 0, 0; !s.probed && i < len(s.partitions) && tried < probePartitions; i++ {
		p := s.partitions[i]
		trial := &partition{PartitionState: p.PartitionState, stream: s}
		trial.rewind()
		example, err := r.sample(trial)
		if trial.rewind(); err != nil {
			return err
		}
		if example != nil {
			if tried++; first == nil {
				first = example
			}
		}
	}
	if s.probed || first == nil {
		return nil
	}
	return first
}

// sample reads the start of a partition until a row decodes. If rows were read
// and none did, it returns the error to give.
func (r *Reader) sample(p *partition) (example *diag.Error, err error) {
	s := p.stream
	for rows, size := 0, probeBytes; rows < probeRows && !s.probed; size = min(2*size, maxProbeBytes) {
		c := p.claim(size, p.End, r.Until == End)
		if c == nil {
			break
		}
		r.loaders.of(0, s.Source).load(c, p.Index, p.Name)
		c.loaded = true
		if err := p.place(); err != nil {
			return nil, err
		}
		if rows, s.probed = rows+c.len(), len(c.rows.Bad) < c.len(); example == nil && len(c.rows.Bad) > 0 {
			_, line := c.Record(c.rows.Records[c.rows.Bad[0].Row])
			example = diag.New(diag.Failed, "no row at the start of source %s fits its columns", s.Name).
				WithHint("%s:%d: %s", p.Name, line, c.rows.Bad[0].Reason).
				WithWay("after mending CREATE SOURCE "+s.Name, r.Command)
		}
	}
	return example, nil
}
