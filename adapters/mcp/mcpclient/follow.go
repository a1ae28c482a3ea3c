package mcpclient

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"iter"
	"net/http"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/clock"
)

// Follow yields a feed's events, gaps and cursors, by push or poll. It needs no callback and no store,
// and after a fault it resumes from its cursor. The loop's body may use the client, and leaving the
// loop ends the stream.
//
// An error is the last thing that it yields: that of ctx, [ErrClosed], a *[client.TerminatedError],
// or a refusal that waiting cannot mend.
//
// It retries network faults, HTTP 408, 429 and 5xx, Unavailable and ResourceExhausted, with waits from 200 ms to
// about 15 s. It polls again at once while hasMore makes progress, else after nextPollMs and at least 100 ms.
//
// A silent stream is given up after two heartbeat periods and 5 s, and any other wait after a minute
// ([client.ErrSilent]). Over HTTP/2, set SendPingTimeout on the HTTPClient, so that the dead connection is not used
// again. For a slow loop a stream holds up to 1,024 notifications or about 4 MiB. Past that it is closed, and
// resumed from the cursor when the loop has caught up.
func (c *Client) Follow(ctx context.Context, feed client.Feed) iter.Seq2[client.Update, error] {
	follower := client.Follower{Server: c.link, Clock: clock.System{}, Random: rand.Reader}
	return func(yield func(client.Update, error) bool) {
		ctx, release := c.link.bind(ctx)
		defer release()
		for update, err := range follower.Follow(ctx, feed) {
			if err != nil && ctx.Err() != nil {
				err = ended(ctx)
			}
			if !yield(update, err) {
				return
			}
		}
	}
}

// Stream implements client.FeedServer.
func (l *link) Stream(ctx context.Context, name string, params json.RawMessage, notify func(string, json.RawMessage)) error {
	_, err := l.do(ctx, request{name: name, notify: notify, send: func(ctx context.Context, session *sdk.Session) error {
		return callEvents(ctx, session, "events/stream", params)
	}})
	return err
}

// Lasting implements client.FeedServer.
func (*link) Lasting(err error) bool {
	if page, ok := errors.AsType[*StatusError](err); ok {
		return page.Status < 500 && page.Status != http.StatusRequestTimeout && page.Status != http.StatusTooManyRequests
	}
	return errors.As(err, new(*AuthError)) || errors.As(err, new(*tls.CertificateVerificationError)) ||
		errors.Is(err, ErrNoEvents) || errors.Is(err, ErrClosed)
}
