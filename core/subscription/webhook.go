package subscription

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// webhook is what stays the same from one attempt to the next.
type webhook struct {
	id   string
	body []byte
}

func (s *Service) control(c protocol.Control) (webhook, error) {
	body, err := protocol.Encode(c)
	return webhook{id: "msg_" + string(c.Type) + "_" + random.Text(s.config.Random), body: body}, err
}

func (s *Service) envelope(sub Subscription, e event.Entry) (webhook, error) {
	envelope := s.config.Log.Envelope(e)
	if sub.OwesGap() {
		envelope.Cursor = s.cursorFor(sub, e.Point)
	}
	body, err := protocol.Encode(envelope)
	if !sub.Dialect.Rules().OpaqueWebhookID {
		return webhook{id: e.ID, body: body}, err
	}
	// With the position alone, a restored store would give a new event the id of one already
	// delivered, and the receiver would drop it as a repeat.
	mac := hmac.New(sha256.New, []byte(sub.Salt))
	fmt.Fprint(mac, e.Position, e.Check)
	return webhook{id: fmt.Sprintf("msg_%x", mac.Sum(nil)[:16]), body: body}, err
}

// post signs anew and makes one attempt.
func (s *Service) post(ctx context.Context, sub Subscription, w webhook) (callback.Outcome, error) {
	now := s.config.Clock.Now()
	headers, err := signature.Sign(w.id, now, w.body, sub.Secrets(now)...)
	if err != nil {
		return callback.Outcome{}, fmt.Errorf("sign a webhook: %w", err)
	}
	return s.config.Poster.Post(ctx, callback.Request{URL: sub.URL, Subscription: sub.ID, Headers: headers, Body: w.body}), nil
}
