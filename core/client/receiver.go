package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// Receiver decides on the requests to a callback. The fields after OnEvent are optional.
//
// By returning nil a callback says that it has stored the message for good. After an error or a panic
// nothing changes, and the server tries again. A Receiver neither drops repeats nor sorts.
type Receiver struct {
	Store   Store
	OnEvent func(context.Context, Subscription, Event) error

	OnGap func(context.Context, Subscription, Gap) error
	// OnTerminated runs before the record is deleted, so a subscription made in it needs another key.
	OnTerminated func(context.Context, Subscription, Termination) error
	// OnError hears why a request was not accepted. Anybody can cause such a call.
	OnError func(error)

	ValidatePayload Validator
	// StrictID refuses an event whose webhook-id is not its eventId, which only the draft dialect promises.
	StrictID bool
}

// Webhook is one POST to a callback.
type Webhook struct {
	Key     string // the routing key
	ID      string // X-MCP-Subscription-Id
	Headers signature.Headers
	Body    []byte
}

// Answer is the response to a Webhook.
type Answer struct {
	Status    int    // of HTTP
	Challenge string // to echo, with 200
	Err       error  // why it was not accepted; not for the sender
}

var accepted = Answer{Status: 204}

func malformed(err error) Answer    { return Answer{Status: 400, Err: err} }
func unauthorized(err error) Answer { return Answer{Status: 401, Err: err} }
func later(err error) Answer        { return Answer{Status: 503, Err: err} }

var errPending = errors.New("the server has not confirmed the subscription yet")

// Receive verifies a request, hands its message to the application, and moves the cursor.
func (r Receiver) Receive(ctx context.Context, hook Webhook, now time.Time) (answer Answer) {
	defer func() {
		if cause := recover(); cause != nil {
			answer = later(fmt.Errorf("panic: %v", cause))
		}
		if answer.Err != nil && r.OnError != nil {
			r.OnError(answer.Err)
		}
	}()
	if hook.Key == "" || hook.ID == "" {
		return unauthorized(errors.New("the routing key or X-MCP-Subscription-Id is missing"))
	}
	record, err := r.find(ctx, hook.Key)
	switch {
	case errors.Is(err, ErrNotFound):
		return unauthorized(err)
	case err != nil:
		return later(err)
	case record.ID != "" && record.ID != hook.ID:
		return unauthorized(errors.New("the routing key belongs to another subscription"))
	}
	if err := signature.Verify(record.Secret, hook.Headers, hook.Body, now); err != nil {
		return unauthorized(err)
	}
	var body members
	if json.Unmarshal(hook.Body, &body) != nil || body == nil {
		return malformed(errors.New("the body is not a JSON object"))
	}
	if body["type"] != nil {
		return r.control(ctx, record, hook.Headers.ID, body)
	}
	return r.event(ctx, record, hook, body, now)
}

// find spares the store the keys that no record can have, since a stranger chooses them.
func (r Receiver) find(ctx context.Context, key string) (Record, error) {
	if err := (need.Fields{"Store": r.Store != nil}).Check("client.Receiver"); err != nil {
		return Record{}, err
	}
	if !validKey(key) {
		return Record{}, ErrNotFound
	}
	return r.Store.Get(ctx, key)
}

func (r Receiver) control(ctx context.Context, record Record, messageID string, body members) Answer {
	switch kind := protocol.ControlType(body.text("type")); {
	case kind == protocol.Verification && body.text("challenge") != "":
		return Answer{Status: 200, Challenge: body.text("challenge")}

	case kind == protocol.Gap && body.text("cursor") != "":
		if record.Status != Active {
			return later(errPending)
		}
		gap := Gap{MessageID: messageID, Cursor: body.text("cursor")}
		if err := tell(ctx, r.OnGap, record, gap); err != nil {
			return later(err)
		}
		return r.patch(ctx, record, Patch{Cursor: &gap.Cursor, Truncated: new(true)})

	case kind == protocol.Terminated && body.cause() != nil:
		if record.ID == "" {
			return later(errPending)
		}
		err := tell(ctx, r.OnTerminated, record, Termination{MessageID: messageID, Cause: body.cause()})
		if err == nil {
			err = r.Store.Delete(ctx, record.Key)
		}
		if err != nil {
			return later(err)
		}
		return accepted
	}
	return malformed(errors.New("the body is not a well-formed verification, gap or terminated"))
}

func (r Receiver) event(ctx context.Context, record Record, hook Webhook, body members, now time.Time) Answer {
	switch expired := !record.RefreshBefore.IsZero() && !now.Before(record.RefreshBefore); {
	case record.Status != Active, expired && record.Renewing: // a replay can outrun the result, and 410 would lose it
		return later(errPending)
	case expired:
		return Answer{Status: 410, Err: errors.New("the subscription has expired")}
	}
	e, next, err := body.event(record.Name, hook.Body)
	if err == nil && r.StrictID && e.ID != hook.Headers.ID {
		err = errors.New("webhook-id is not the eventId")
	}
	if err == nil && r.ValidatePayload != nil {
		err = r.ValidatePayload(record.Definition, e.Data)
	}
	if err != nil {
		return malformed(err)
	}
	if r.OnEvent == nil {
		return later(errors.New("the Receiver has no OnEvent"))
	}
	if err := r.OnEvent(ctx, record.Subscription, e); err != nil {
		return later(err)
	}
	if next.value == nil {
		return accepted
	}
	return r.patch(ctx, record, Patch{Cursor: next.value})
}

func tell[M any](ctx context.Context, callback func(context.Context, Subscription, M) error, record Record, message M) error {
	if callback == nil {
		return nil
	}
	return callback(ctx, record.Subscription, message)
}

// patch accepts the message even if the callback has unsubscribed, and leaves alone a subscription
// that has taken the key since.
func (r Receiver) patch(ctx context.Context, record Record, patch Patch) Answer {
	_, err := r.Store.Update(ctx, record.Key, func(current *Record) error {
		if !record.sameAs(*current) {
			return ErrNotFound
		}
		return patch.Apply(current)
	})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return later(err)
	}
	return accepted
}
