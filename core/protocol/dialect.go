// Package protocol holds the vocabulary of MCP Events: its two dialects, its errors, and the
// shapes of its requests, results and envelopes.
//
// This package is for users of the library.
package protocol

// Extension is the key under which the SEP dialect declares the capability.
const Extension = "io.modelcontextprotocol/events"

// Dialect is one of the two published forms of MCP Events. The zero value behaves as Draft.
type Dialect string

// The dialects.
const (
	Draft Dialect = "draft" // the working group's draft: ChatGPT, the Vercel AI SDK
	SEP   Dialect = "sep"   // SEP-3415: the official TypeScript SDK
)

// Rules is everything in which the dialects differ.
type Rules struct {
	// OpaqueWebhookID says that an event's webhook-id must not be derivable from its eventId.
	OpaqueWebhookID bool
	// StrictUnsubscribe says that unsubscribing the unknown is NotFound and not a success.
	StrictUnsubscribe bool

	codes map[Kind]int
}

var dialects = map[Dialect]Rules{
	Draft: {
		codes: map[Kind]int{
			InvalidParams: -32602, Unavailable: -32603,
			NotFound: -32011, Forbidden: -32012, ResourceExhausted: -32013, Unsupported: -32014, CallbackEndpoint: -32015,
		},
	},
	SEP: {
		OpaqueWebhookID:   true,
		StrictUnsubscribe: true,
		codes: map[Kind]int{
			InvalidParams: -32602, Unavailable: -32603,
			NotFound: -32023, Forbidden: -32024, ResourceExhausted: -32025, Unsupported: -32026, CallbackEndpoint: -32027,
		},
	},
}

// Rules returns the dialect's row of the table of differences.
func (d Dialect) Rules() Rules {
	if d == SEP {
		return dialects[SEP]
	}
	return dialects[Draft]
}

// KindOf returns the kind that a JSON-RPC error code has in either dialect, or "" if it has none.
func KindOf(code int) Kind {
	for _, rules := range dialects {
		for kind, known := range rules.codes {
			if known == code {
				return kind
			}
		}
	}
	return ""
}
