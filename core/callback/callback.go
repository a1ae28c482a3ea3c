// Package callback describes one signed POST to a subscriber, and which URLs may receive one. Its port,
// [Poster], is implemented by adapters/webhook.
//
// This package is for users of the library.
package callback

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// Poster sends one request and never repeats it or follows a redirect. It bounds the wait and the
// size of the answer itself, and is safe for concurrent use.
type Poster interface {
	Post(ctx context.Context, request Request) Outcome
}

// Request is a signed webhook.
type Request struct {
	URL          string
	Subscription string // X-MCP-Subscription-Id
	Headers      signature.Headers
	Body         []byte
}

// Outcome is what came of one POST: an answer with a Status, or a Fault.
type Outcome struct {
	Status     int
	RetryAfter time.Duration // zero if the answer named none
	Body       []byte

	Fault Fault
}

// Fault says why there was no answer.
type Fault int

// The faults. After the first three the request cannot have reached the receiver.
const (
	Unreachable    Fault = iota + 1 // DNS, a refused connection, the address guard
	ConnectTimeout                  // no connection or TLS session in time
	BadTLS                          // the handshake or the certificate failed
	AnswerTimeout                   // connected, but no answer in time
	Broken                          // connected, but the link broke or the answer was not HTTP
)

// Accepted reports whether the receiver answered 2xx.
func (o Outcome) Accepted() bool { return o.Status >= 200 && o.Status < 300 }

// Connected reports whether the request may have reached the receiver.
func (o Outcome) Connected() bool {
	return o.Fault != Unreachable && o.Fault != ConnectTimeout && o.Fault != BadTLS
}

// Reason is the protocol's word for an outcome that was not accepted. The protocol has none for a
// redirect, which counts as http_4xx: like one, it needs mending on the subscriber's side.
func (o Outcome) Reason() protocol.Reason {
	switch {
	case o.Fault == ConnectTimeout || o.Fault == AnswerTimeout:
		return protocol.Timeout
	case o.Fault == BadTLS:
		return protocol.TLSError
	case o.Fault != 0:
		return protocol.ConnectionRefused
	case o.Status >= 500:
		return protocol.HTTP5xx
	default:
		return protocol.HTTP4xx
	}
}
