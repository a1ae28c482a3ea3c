package protocol

import "fmt"

// Kind is the meaning of an error, whatever code a dialect gives it. It is an error itself, so
// errors.Is(err, protocol.Forbidden) works.
type Kind string

// The kinds of error.
const (
	InvalidParams     Kind = "invalid_params"
	NotFound          Kind = "not_found"
	Forbidden         Kind = "forbidden"
	ResourceExhausted Kind = "resource_exhausted"
	Unsupported       Kind = "unsupported"
	CallbackEndpoint  Kind = "callback_endpoint"
	Unavailable       Kind = "unavailable" // a passing fault of the server
)

func (k Kind) Error() string { return string(k) }

// Errorf returns an error of this kind. The message reaches the client.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Error is a refusal whose message and data are fit to show to the client.
type Error struct {
	Kind    Kind      `json:"kind"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data,omitzero"`
}

// ErrorData is the data member of an error.
type ErrorData struct {
	Kind   string `json:"kind,omitempty"`   // NotFound: "event" or "subscription"
	Reason Reason `json:"reason,omitempty"` // CallbackEndpoint
	Limit  string `json:"limit,omitempty"`  // ResourceExhausted
	Max    int    `json:"max,omitempty"`    // ResourceExhausted
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

// With sets the data and returns e.
func (e *Error) With(data ErrorData) *Error {
	e.Data = data
	return e
}

// In returns the error as the dialect writes it.
func (e *Error) In(d Dialect) WireError {
	return WireError{Code: d.Rules().codes[e.Kind], Message: e.Message, Data: e.Data}
}

// WireError is a JSON-RPC error object.
type WireError struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data,omitzero"`
}

// Reason says why a callback failed, and passes on nothing of what it answered.
type Reason string

// The reasons.
const (
	ConnectionRefused Reason = "connection_refused"
	Timeout           Reason = "timeout"
	TLSError          Reason = "tls_error"
	HTTP4xx           Reason = "http_4xx"
	HTTP5xx           Reason = "http_5xx"
	ChallengeFailed   Reason = "challenge_failed"
)

// UnknownEvent returns the error for a name that is not in the catalog.
func UnknownEvent() *Error {
	return NotFound.Errorf("no event has that name; events/list gives the names").With(ErrorData{Kind: "event"})
}
