// Package socket is both ends of the worker's private API, which the server calls: JSON over HTTP on a Unix
// socket. contracts/openapi describes it.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package socket

import (
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// ownerHeader holds the server's owner, percent-encoded, since an owner may be any text.
const ownerHeader = "Earshot-Owner"

// botHeader holds the id of the bot that the server expects, if it expects one.
const botHeader = "Earshot-Bot"

// maxRequest leaves room for an MCP request of 1 MiB to grow when it is encoded again.
const maxRequest = 4 << 20

// maxPolls is how many polls the worker answers at once.
const maxPolls = 2

// maxPieces is how many pieces of files the worker downloads or holds at once.
const maxPieces = 3

// maxUploads is how many calls with large files the worker reads or holds at once.
const maxUploads = 3

const (
	routeList        = "/v1/events/list"
	routeSubscribe   = "/v1/events/subscribe"
	routeUnsubscribe = "/v1/events/unsubscribe"
	routePoll        = "/v1/events/poll"
	routeStream      = "/v1/events/stream"
	routeTrusted     = "/v1/events/trusted"
	routeLocate      = "/v1/tools/locate"
	routeContext     = "/v1/tools/context"
	routeAttachment  = "/v1/tools/attachment"
	routeHealth      = "/v1/health"
	routeReply       = "/v1/tools/reply"
	routeSay         = "/v1/tools/say"
)

// eventsRequest is a call of an events/* method.
type eventsRequest[P any] struct {
	Caller protocol.Caller `json:"caller"`
	Params P               `json:"params"`
}

type none struct{}

type locateRequest struct {
	EventID string `json:"event_id"`
}

// failure is the body of every answer but 200. One of the first three members is set.
type failure struct {
	Error   *protocol.Error `json:"error,omitempty"`
	Refusal *tool.Refusal   `json:"refusal,omitempty"`
	Denial  *grant.Error    `json:"denial,omitempty"`
	// OtherBot says why Error is Forbidden.
	OtherBot bool `json:"other_bot,omitempty"`
}

// otherBotError marks the refusal of a server that expects another bot.
type otherBotError struct{ error }

func (e otherBotError) Unwrap() error { return e.error }

// noRouteError marks the answer of a worker that is older than the route.
type noRouteError struct{ error }

func (e noRouteError) Unwrap() error { return e.error }
