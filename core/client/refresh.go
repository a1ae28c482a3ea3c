package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/protocol"
)

type subscribeParams struct {
	Name      string            `json:"name"`
	Arguments json.RawMessage   `json:"arguments"`
	Delivery  protocol.Delivery `json:"delivery"`
	Cursor    *string           `json:"cursor"`
	MaxAgeMs  *int64            `json:"maxAgeMs,omitempty"`
	TTLMs     json.RawMessage   `json:"ttlMs,omitempty"` // absent and null differ
}

type subscribeResult struct {
	ID            string    `json:"id"`
	RefreshBefore time.Time `json:"refreshBefore"`
	Cursor        cursor    `json:"cursor"`
	Truncated     bool      `json:"truncated"`
}

// cursor is a member that leaves the stored cursor if it is absent, and clears it if it is null.
type cursor struct{ value *string }

func (c *cursor) UnmarshalJSON(data []byte) error {
	c.value = new(string)
	return json.Unmarshal(data, c.value)
}

// send subscribes as the stored record says, and stores the result. The caller has the key's turn.
// If the result cannot be stored, the error comes with a subscription that has its Truncated.
func (s *Subscriber) send(ctx context.Context, key string) (Subscription, error) {
	var inDoubt bool
	sent, err := s.config.Store.Update(ctx, key, func(r *Record) error {
		inDoubt, r.Renewing = r.Renewing, true
		return nil
	})
	if err != nil {
		return Subscription{}, err
	}
	began := s.config.Clock.Now()
	result, err := call[subscribeResult](ctx, s.config.Server, "events/subscribe", sent.Name, sent.params())
	if err == nil && result.ID == "" {
		err = fmt.Errorf("events/subscribe: %w: it has no id", ErrBadAnswer)
	}
	// What the server has said is stored even if the caller has left, since it may not say it again.
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), s.config.Clock, refreshTimeout)
	defer cancel()
	if err != nil {
		if refused(err) && !inDoubt {
			// Should this fail, late events get 503 in place of 410, which loses nothing.
			_, _ = s.config.Store.Update(ctx, key, func(r *Record) error {
				r.Renewing = false
				return nil
			})
		}
		return Subscription{}, err
	}
	record, err := s.config.Store.Update(ctx, key, func(r *Record) error { return r.confirm(result, sent, began) })
	switch {
	case errors.Is(err, ErrNotFound):
		// It was terminated meanwhile, and this request may have revived it on the server.
		return Subscription{}, errors.Join(err, s.cancel(ctx, sent))
	case err != nil:
		sent.Truncated = result.Truncated
		return sent.Subscription, fmt.Errorf("store the result: %w", err)
	}
	return record.Subscription, nil
}

func (r Record) params() subscribeParams {
	params := subscribeParams{
		Name: r.Name, Arguments: r.Arguments, MaxAgeMs: milliseconds(r.MaxAge),
		Delivery: protocol.Delivery{Mode: protocol.Webhook, URL: r.URL, Secret: string(r.Secret)},
	}
	if r.Cursor != "" {
		params.Cursor = &r.Cursor
	}
	if r.Lifetime == Indefinite {
		params.TTLMs = json.RawMessage("null")
	} else if r.Lifetime > 0 {
		params.TTLMs = strconv.AppendInt(nil, r.Lifetime.Milliseconds(), 10)
	}
	return params
}

func milliseconds(d *time.Duration) *int64 {
	if d == nil {
		return nil
	}
	return new(d.Milliseconds())
}

// confirm applies the result of a request that was made from sent.
func (r *Record) confirm(result subscribeResult, sent Record, began time.Time) error {
	patch := Patch{ID: &result.ID, Status: new(Active), RefreshBefore: &result.RefreshBefore, Cursor: result.Cursor.value, Truncated: &result.Truncated}
	if r.Moves != sent.Moves || r.Cursor != sent.Cursor { // a delivery knows better
		patch.Cursor, patch.Truncated = nil, new(result.Truncated || r.Truncated && !sent.Truncated)
	}
	r.Refreshed, r.Renewing = began, false
	return patch.Apply(r)
}
