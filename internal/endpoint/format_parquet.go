package endpoint

import (
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/parquet"
	"github.com/reprise/reprise/vector"
)

func readParquet(_ *options, columns []vector.Field) reading {
	return reading{container: parquet.NewContainer(columns)}
}

func packParquet(*options) func([]vector.Field) (format.Packer, error) { return parquet.NewPacker }
