package protocol

import (
	"context"
	"encoding/json"
)

// Webhook is the delivery mode in which the server posts events to a callback.
const Webhook = "webhook"

// Events is the server side of events/list, events/subscribe and events/unsubscribe. A refusal is
// an *Error; the text of any other error is not for the client.
type Events interface {
	List(ctx context.Context, caller Caller) ([]Definition, error)
	Subscribe(ctx context.Context, caller Caller, params SubscribeParams) (SubscribeResult, error)
	Unsubscribe(ctx context.Context, caller Caller, params UnsubscribeParams) error
}

// Caller is what a server knows about a request beside its params.
type Caller struct {
	// Principal comes from the server's own settings or authentication, never from the request.
	Principal string  `json:"principal"`
	Dialect   Dialect `json:"dialect"`
	// Grant names the authorization behind the call, if that can end before the principal does.
	Grant string `json:"grant,omitempty"`
}

// Definition is one entry of the catalog.
type Definition struct {
	Name          string          `json:"name"`
	Description   string          `json:"description"`
	Delivery      []string        `json:"delivery"`
	InputSchema   json.RawMessage `json:"inputSchema"`
	PayloadSchema json.RawMessage `json:"payloadSchema"`
}

// Delivery says where events go and how they are signed.
type Delivery struct {
	Mode   string `json:"mode,omitempty"`
	URL    string `json:"url"`
	Secret string `json:"secret,omitempty"`
}

// SubscribeParams are the params of events/subscribe, as yet unchecked.
type SubscribeParams struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Delivery  Delivery        `json:"delivery"`
	Cursor    *string         `json:"cursor"`
	MaxAgeMs  *float64        `json:"maxAgeMs,omitempty"`
	TTLMs     *float64        `json:"ttlMs,omitempty"`
}

// SubscribeResult is the result of events/subscribe.
type SubscribeResult struct {
	ID             string          `json:"id"`
	RefreshBefore  Time            `json:"refreshBefore"`
	Cursor         string          `json:"cursor"`
	Truncated      bool            `json:"truncated"`
	DeliveryStatus *DeliveryStatus `json:"deliveryStatus,omitempty"`
}

// DeliveryStatus tells a refreshing subscriber how deliveries have fared.
type DeliveryStatus struct {
	Active         bool    `json:"active"`
	LastDeliveryAt Time    `json:"lastDeliveryAt"`
	LastError      *Reason `json:"lastError"`
	FailedSince    Time    `json:"failedSince,omitzero"`
}

// UnsubscribeParams are the params of events/unsubscribe, as yet unchecked.
type UnsubscribeParams struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Delivery  Delivery        `json:"delivery"`
}
