package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	wire "github.com/parquet-go/parquet-go/format"

	"github.com/reprise/reprise/internal/room"
)

// These are the parts of the format's records that are used. A wide file's footer
// would take ten times the memory in the library's complete ones.
type (
	footer struct {
		Version    int32                `thrift:"1,required"`
		Schema     []wire.SchemaElement `thrift:"2,required"`
		Rows       int64                `thrift:"3,required"`
		Groups     []rowGroup           `thrift:"4,required"`
		CreatedBy  string               `thrift:"6,optional"`
		Orders     []wire.ColumnOrder   `thrift:"7,optional"`
		Encryption *struct {
			Standard *struct {
				Prefix []byte `thrift:"1,optional"`
			} `thrift:"1,optional"`
		} `thrift:"8,optional"`
	}
	rowGroup struct {
		Chunks []chunk `thrift:"1,required"`
		Bytes  int64   `thrift:"2,required"`
		Rows   int64   `thrift:"3,required"`
	}
	chunk struct {
		OtherFile string       `thrift:"1,optional"`
		Offset    int64        `thrift:"2,optional,writezero"`
		Detail    *chunkDetail `thrift:"3,optional"`
	}
	chunkDetail struct {
		Type             wire.Type             `thrift:"1,required"`
		Encodings        []wire.Encoding       `thrift:"2,required"`
		Path             []string              `thrift:"3,required"`
		Codec            wire.CompressionCodec `thrift:"4,required"`
		Values           int64                 `thrift:"5,required"`
		Bytes            int64                 `thrift:"6,required"`
		StoredBytes      int64                 `thrift:"7,required"`
		DataOffset       int64                 `thrift:"9,required"`
		DictionaryOffset thrift.Null[int64]    `thrift:"11,optional"`
		Statistics       *statistics           `thrift:"12,optional"`
	}
	statistics struct {
		Nulls    thrift.Null[int64]  `thrift:"3,optional"`
		Greatest thrift.Null[string] `thrift:"5,optional"`
		Least    thrift.Null[string] `thrift:"6,optional"`
	}
	pageHeader struct {
		Type        wire.PageType              `thrift:"1,required"`
		Bytes       int32                      `thrift:"2,required"`
		StoredBytes int32                      `thrift:"3,required"`
		Checksum    thrift.Null[int32]         `thrift:"4,optional"`
		Data        *dataHeader                `thrift:"5,optional"`
		Dictionary  *wire.DictionaryPageHeader `thrift:"7,optional"`
		DataV2      *wire.DataPageHeaderV2     `thrift:"8,optional"`
	}
	dataHeader struct {
		Values      int32         `thrift:"1,required"`
		Encoding    wire.Encoding `thrift:"2,required"`
		Definitions wire.Encoding `thrift:"3,required"`
		Repetitions wire.Encoding `thrift:"4,required"`
	}
)

// Limits on one Thrift record. A part is an element of a list, which may be stored in one byte and take hundreds.
const maxRecordDepth = 32

var (
	recordParts  = room.Limit{Usual: 8_000_000, Cost: 512}
	errManyParts = errors.New("it has too many parts")
)

// unmarshal decodes the record at the start of data, and returns its length. The
// record's strings point into data.
func unmarshal(data []byte, record any) (int, error) {
	protocol := &thrift.CompactProtocol{}
	// The decoder believes the sizes of lists, and recurses without limit.
	s := survey{Reader: protocol.NewReaderFromBytes(data)}
	if err := s.value(thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	return s.BytesRead(), thrift.NewDecoder(protocol.NewReaderFromBytes(data)).Decode(record)
}

func marshal(record any) []byte {
	data, _ := thrift.Marshal(&thrift.CompactProtocol{}, record) // writing to memory cannot fail
	return data
}

// A survey proves that a record holds all that it claims to.
type survey struct {
	thrift.Reader
	parts int64
}

func (s *survey) value(t thrift.Type, depth int) (err error) {
	if depth > maxRecordDepth {
		return errors.New("it is nested too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = s.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = s.ReadInt64()
	case thrift.DOUBLE:
		_, err = s.ReadFloat64()
	case thrift.BINARY:
		_, err = s.ReadBytes()
	case thrift.LIST, thrift.SET:
		var list thrift.List
		for list, err = s.ReadList(); err == nil && list.Size > 0; list.Size-- {
			if s.parts++; s.parts > recordParts.Most() {
				return errManyParts
			}
			err = s.value(list.Type, depth+1)
		}
	case thrift.STRUCT:
		err = s.fields(depth)
	default:
		err = fmt.Errorf("it has a field of the unknown type %d", t)
	}
	return err
}

func (s *survey) fields(depth int) error {
	for {
		field, err := s.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue // the type is the value
		}
		if err := s.value(field.Type, depth+1); err != nil {
			return err
		}
	}
}
