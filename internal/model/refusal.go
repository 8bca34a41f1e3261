package model

import (
	"errors"
	"fmt"
)

// Refusal is an answer of no: trying again unchanged will not help. Its text is
// a whole sentence for a person, with the cause and what to do next. Any other
// error is a fault, and may pass.
type Refusal struct {
	Reason string
	// Input names the form field at fault, if one is.
	Input string
}

func (r *Refusal) Error() string { return r.Reason }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...)}
}

// RefuseInput returns a Refusal that a form shows beside the named input.
func RefuseInput(input, format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...), Input: input}
}

// Refused reports whether err is or wraps a Refusal.
func Refused(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}
