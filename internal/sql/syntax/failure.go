package syntax

import "github.com/reprise/reprise/internal/diag"

// A Failure is the panic that carries an error out of a recursive walk over
// SQL. The first error ends the walk, so no step in between has to check.
type Failure struct{ Err *diag.Error }

// Fail abandons the walk with err.
func Fail(err *diag.Error) { panic(Failure{err}) }

// Recover turns a [Failure] into *err. It must be deferred directly.
func Recover(err *error) {
	switch caught := recover().(type) {
	case nil:
	case Failure:
		*err = caught.Err
	default:
		panic(caught)
	}
}

// Unsupported abandons the walk over something that is valid elsewhere.
func Unsupported(span diag.Span, what, alternative string) {
	Fail(diag.At(span, "%s is not supported", what).WithHint("%s", alternative))
}
