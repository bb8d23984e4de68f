package llm

import "time"

// Failure is the kind of a provider's error, as far as it changes what happens next.
type Failure int

// The kinds of failure.
const (
	Rejected  Failure = iota // the same request would fail again
	Transient                // worth another try: overload, a rate limit, a cut or silent stream
	Auth                     // the credential is missing or refused
	Overflow                 // the request does not fit the model's window
	BadImage                 // an image in the request is refused
)

// RewordAdvice follows a content filter's refusal, which recurs for as long as its cause is in the history.
const RewordAdvice = "take the turn back with `kilogo undo --conversation` and reword it, or choose another model"

// Error is a provider's failure. Message names the cause and the next step, and holds no secret.
type Error struct {
	Failure    Failure
	Message    string
	Provider   string        // whose credential is missing, if that is known before any request
	Status     int           // HTTP status; 0 if there was none
	RetryAfter time.Duration // the wait that the server asked for
	Window     int           // the model's window in tokens, if an Overflow named it
}

func (e *Error) Error() string { return e.Message }
