package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"

	wire "github.com/parquet-go/parquet-go/format"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/fit"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// GroupRows is the most rows in a row group that is written.
const GroupRows = 100_000

type packer struct {
	columns []vector.Field
	description
	root     *node
	encoders sync.Pool
}

// NewPacker returns a writer of Parquet files that have the given columns.
func NewPacker(columns []vector.Field) (format.Packer, error) {
	p := &packer{columns: columns, description: describe(columns), encoders: sync.Pool{New: func() any { return &encoder{} }}}
	var err error
	if p.root, _, err = parseSchema(p.elements); err == nil {
		_, err = fit.Match(p.root.typ.Fields, columns)
	}
	return p, err
}

func (*packer) Extension() string { return ".parquet" }

func (*packer) GroupRows() int { return GroupRows }

func (p *packer) Container() format.Container { return NewContainer(p.columns) }

func (*packer) AppendHeader(dst []byte) []byte { return append(dst, magic...) }

// AppendGroup notes the group's entry in the footer, with offsets from its own start.
func (p *packer) AppendGroup(dst []byte, columns []*vector.Vector) (data, note []byte) {
	e := p.encoders.Get().(*encoder)
	defer p.encoders.Put(e)
	e.data, e.start, e.paths, e.group = dst, len(dst), p.paths, rowGroup{Rows: int64(columns[0].Len())}
	for i, column := range columns {
		e.shred(p.root.children[i], column, nil)
	}
	data, e.data = e.data, nil
	return data, marshal(&e.group)
}

func (p *packer) AppendFooter(dst []byte, groups []format.Group) ([]byte, error) {
	f := footer{
		Version: 1, Schema: p.elements, Groups: make([]rowGroup, len(groups)), CreatedBy: "reprise",
		Orders: slices.Repeat([]wire.ColumnOrder{{Value: &wire.TypeDefinedOrder{}}}, len(p.paths)),
	}
	for i, group := range groups {
		if _, err := unmarshal(group.Note, &f.Groups[i]); err != nil {
			return nil, fmt.Errorf("the note of a row group is damaged: %w", err)
		}
		f.Rows += group.Rows
		for _, c := range f.Groups[i].Chunks {
			if c.Detail.DataOffset += group.Offset; c.Detail.DictionaryOffset.Valid {
				c.Detail.DictionaryOffset.V += group.Offset
			}
		}
	}
	encoded := marshal(&f)
	if len(encoded) > MaxFooterBytes {
		return nil, unsupported("the Parquet footer would have %d bytes, and the limit is %d MiB", len(encoded), MaxFooterBytes>>20).WithHint("lower part_rows")
	}
	return append(binary.LittleEndian.AppendUint32(append(dst, encoded...), uint32(len(encoded))), magic...), nil
}

func (p *packer) Check(columns []*vector.Vector) error {
	bound, _ := vector.FromBig(powerOfTen(vector.MaxPrecision))
	for i, column := range columns {
		if !mayNotFit(column.Type) {
			continue
		}
		if problem := check(column, 0, column.Len(), bound); problem != "" {
			return fmt.Errorf("column %s: %s", p.columns[i].Name, problem)
		}
	}
	return nil
}

func mayNotFit(t vector.Type) bool {
	return t.Kind == vector.HugeInt || t.Kind == vector.Interval ||
		slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return mayNotFit(f.Type) })
}

// check says why some value in rows [from, to) cannot be stored, or returns "".
func check(v *vector.Vector, from, to int, bound vector.Int128) (problem string) {
	for row := from; row < to && problem == ""; row++ {
		switch kind := v.Type.Kind; {
		case v.IsNull(row):
		case kind == vector.HugeInt && !within(v.Wides[row], bound):
			problem = fmt.Sprintf("Parquet holds at most 38 digits, so not %s; cast it to VARCHAR", text.Append(nil, v, row))
		case kind == vector.Interval && !storable(v.Wides[row].Period()):
			problem = fmt.Sprintf("Parquet's INTERVAL has no negative parts, and only whole milliseconds up to 1193 hours, so it cannot hold '%s'; "+
				"cast it to VARCHAR, or write epoch_us of it", text.Append(nil, v, row))
		case v.Layout() == vector.Spans:
			problem = check(v.Children[0], int(v.Spans[row].Start), int(v.Spans[row].End), bound)
		default:
			for i := 0; i < len(v.Children) && problem == ""; i++ {
				problem = check(v.Children[i], row, row+1, bound)
			}
		}
	}
	return problem
}

func storable(p vector.Period) bool {
	return p.Months >= 0 && p.Days >= 0 && p.Micros >= 0 && p.Micros%vector.Millisecond == 0 && p.Micros/vector.Millisecond <= math.MaxUint32
}
