package query

import (
	"io"

	"github.com/reprise/reprise/internal/format/arrow"
)

// WriteArrow writes the rows as an Arrow IPC stream, and closes the result. If it
// follows its input, each step's rows are written as soon as they are known.
func (r *Result) WriteArrow(w io.Writer) error {
	defer r.Close()
	columns, list := r.Listed()
	stream, err := arrow.NewWriter(w, columns)
	if err != nil {
		return err
	}
	for batches, err := range r.steps {
		for i := 0; err == nil && i < len(batches); i++ {
			err = stream.Write(list(batches[i]))
		}
		if err == nil && r.Follows {
			err = stream.Flush()
		}
		if err != nil {
			return err
		}
	}
	return stream.Close()
}
