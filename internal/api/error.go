package api

import (
	"context"
	"errors"
	"fmt"
)

// ErrorName is the kind of a failure, as Kilo names it.
type ErrorName string

// The kinds of failure.
const (
	ProviderError ErrorName = "APIError"
	AuthError     ErrorName = "ProviderAuthError"
	OverflowError ErrorName = "ContextOverflowError"
	AbortedError  ErrorName = "MessageAbortedError"
	LengthError   ErrorName = "MessageOutputLengthError"
	FilterError   ErrorName = "ContentFilterError"
	UnknownError  ErrorName = "UnknownError"
)

// Error is why a turn did not finish.
type Error struct {
	Name ErrorName `json:"name"`
	Data ErrorData `json:"data"`
}

// ErrorData holds an Error's details.
type ErrorData struct {
	Message     string `json:"message"`
	ProviderID  string `json:"providerID,omitempty"`
	StatusCode  int    `json:"statusCode,omitempty"`
	IsRetryable *bool  `json:"isRetryable,omitempty"`
}

func (e *Error) Error() string { return e.Data.Message }

// NeedsSignIn reports whether a credential was missing or refused.
func (e *Error) NeedsSignIn() bool {
	const unauthorized, forbidden = 401, 403
	return e.Name == AuthError || e.Data.StatusCode == unauthorized || e.Data.StatusCode == forbidden
}

// NewError returns an Error with only a message.
func NewError(name ErrorName, message string) *Error {
	return &Error{Name: name, Data: ErrorData{Message: message}}
}

// AsError returns err in the form in which front ends report it.
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) {
		return NewError(AbortedError, "interrupted; `kilogo run --continue \"go on\"` picks the session up again")
	}
	return NewError(UnknownError, err.Error())
}

// Errorf is fmt.Errorf for an error that is also kind, without saying so in its message.
func Errorf(kind error, format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), kind}
}

type classified struct {
	error
	kind error
}

func (c classified) Unwrap() []error { return []error{c.error, c.kind} }
