package diag

import (
	"errors"
	"slices"
	"strings"
	"syscall"
)

// Error names the class, so that it can be the target of [errors.Is].
func (c Class) Error() string {
	switch c {
	case Invalid:
		return "invalid"
	case Refused:
		return "refused"
	default:
		return "failed"
	}
}

// A Record is a place in the input.
type Record struct {
	// Partition is a file's name, or that of a partition of a topic or a log.
	Partition string `json:"partition"`
	// Line counts from 1, and is 0 where there are no lines.
	Line   int64 `json:"line,omitempty"`
	Offset int64 `json:"offset"`
}

// A Report is an error as a program sees it. Its text has all of the parts, laid out for people.
type Report struct {
	Class Class `json:"class"`
	// Message is the cause, without the parts below.
	Message string `json:"message"`
	// File, Line and Column are the place in SQL, if there is one. Both numbers count from 1.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Record is the place in the input, if one record has stopped a pipeline.
	Record *Record `json:"record,omitempty"`
	Hint   string  `json:"hint,omitempty"`
	Ways   []Way   `json:"ways,omitempty"`

	cause error
}

func (r *Report) Error() string {
	if r.cause == nil {
		return r.Message
	}
	return r.cause.Error()
}

// Unwrap returns the error that is reported.
func (r *Report) Unwrap() error { return r.cause }

// Is reports whether the target is the report's class.
func (r *Report) Is(target error) bool { return target == r.Class }

// Reported returns [ReportOf] an error, or nil for none.
func Reported(err error) error {
	if err == nil {
		return nil
	}
	return ReportOf(err)
}

// ReportOf takes an error apart.
func ReportOf(err error) *Report {
	e, ok := errors.AsType[*Error](err)
	if !ok && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		return ReportOf(New(Failed, "%w", err).WithHint("nothing is lost, and the work can go on once the disk has room"))
	} else if !ok {
		return &Report{Class: Failed, Message: err.Error(), cause: err}
	}
	r := Report{Message: e.Message, Record: e.Record, Hint: e.Hint}
	if e.parts != nil {
		r = *e.parts
	} else if e.Span.File != nil {
		r.File = e.Span.File.Name
		r.Line, r.Column = e.Span.Position()
	}
	// What was wrapped around the error stays around its message.
	r.Class, r.Message, r.Ways, r.cause = e.Class, strings.Replace(err.Error(), e.Error(), r.Message, 1), slices.Concat(r.Ways, e.Ways), err
	return &r
}

// Retell returns an error that has a report's parts and its cause, and the given text.
func (r *Report) Retell(text string) *Error {
	return &Error{Class: r.Class, Message: text, Cause: r.cause, parts: r}
}

// Redact returns an error with replacements made in its text and in every part.
func Redact(err error, hide *strings.Replacer) error {
	if err == nil {
		return nil
	}
	text := hide.Replace(err.Error())
	if text == err.Error() {
		return err
	}
	r := ReportOf(err)
	r.Message, r.File, r.Hint = hide.Replace(r.Message), hide.Replace(r.File), hide.Replace(r.Hint)
	for i, way := range r.Ways {
		r.Ways[i] = Way{hide.Replace(way.Goal), hide.Replace(way.Command)}
	}
	if at := r.Record; at != nil {
		r.Record = &Record{hide.Replace(at.Partition), at.Line, at.Offset}
	}
	return r.Retell(text)
}

// Told is an error on its way to another process, as JSON. The zero value is none.
type Told struct {
	Error  string  `json:",omitempty"`
	Report *Report `json:",omitempty"`
}

// Tell prepares an error, or nil, for that.
func Tell(err error) Told {
	if err == nil {
		return Told{}
	}
	return Told{err.Error(), ReportOf(err)}
}

// Err returns the error again.
func (t Told) Err() error {
	if t.Report == nil {
		return nil
	}
	return t.Report.Retell(t.Error)
}

// Shorten keeps the first so many characters of a text, and marks any cut with dots.
func Shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}
