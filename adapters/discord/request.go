package discord

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/earshot-mcp/earshot/core/message"
)

// call is one REST request.
type call struct {
	method, path string
	query        url.Values
	body         []byte
	// once marks a call that cannot be tried again. It gets a connection of its own, since an idle
	// one may have died unnoticed, and a failure on it would leave the outcome in doubt.
	once bool
}

// request makes a call and decodes the answer. Errors are a *message.Fault.
func request[Answer any](ctx context.Context, c *Client, r call) (Answer, error) {
	var answer Answer
	body, err := c.do(ctx, r)
	if err == nil && json.Unmarshal(body, &answer) != nil {
		err = unreadable()
	}
	return answer, err
}

// unreadable is a success that makes no sense. It omits the decoder's error, which can quote the payload.
func unreadable() error {
	return &message.Fault{Kind: message.Uncertain, Status: http.StatusOK, Detail: "the answer is not in the documented form"}
}

// do makes a call and returns the body of a successful answer.
func (c *Client) do(ctx context.Context, r call) ([]byte, error) {
	b := bucket{r.method, r.path}
	if err := c.admit(ctx, b); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.request)
	defer cancel()
	ex := &exchange{transport: c.pooled}
	if r.once {
		ex.transport = c.fresh
	}
	target := c.base + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	// A limiter that discordgo kept would sleep without regard to the context, and grow for ever.
	unlimited := discordgo.NewRatelimiter().LockBucket("")
	asked := time.Now()
	body, err := c.api.RequestWithLockedBucket(r.method, target, "application/json", r.body, unlimited, 0,
		discordgo.WithContext(ctx), discordgo.WithClient(&http.Client{Transport: ex}))

	if date, err := http.ParseTime(ex.header.Get("Date")); err == nil {
		c.skew.Observe(date, asked, time.Now())
	}
	wait := c.limits.observe(b, ex.status, ex.header, body)
	if err == nil {
		return body, nil
	}
	fault := classify(ex, body, err)
	switch fault.Kind {
	case message.RateLimited:
		fault.Wait = wait
	case message.Unauthorized:
		c.refuseToken()
	}
	return nil, fault
}

// admit waits for the request's turn, unless it is known that Discord would refuse it.
func (c *Client) admit(ctx context.Context, b bucket) error {
	if err := c.barred(b); err != nil {
		return err
	}
	if c.pace.Wait(ctx) != nil {
		return &message.Fault{Kind: message.Unreached, Detail: "the call ended before its turn came"}
	}
	return c.barred(b)
}

func (c *Client) barred(b bucket) error {
	if c.tokenGood.Err() != nil {
		return &message.Fault{Kind: message.Unauthorized}
	}
	if wait := c.limits.wait(b); wait > 0 {
		return &message.Fault{Kind: message.RateLimited, Wait: wait}
	}
	return nil
}

// classify never wraps err: discordgo's errors hold the token and the answer's body.
func classify(ex *exchange, body []byte, err error) *message.Fault {
	fault := &message.Fault{Kind: message.Uncertain, Status: ex.status}
	switch {
	case ex.status == 0:
		if !ex.connected.Load() {
			fault.Kind = message.Unreached
		}
		fault.Detail = "the request failed"
		if failed, ok := errors.AsType[*url.Error](err); ok {
			fault.Detail = failed.Err.Error()
		}
	case ex.status < http.StatusMultipleChoices:
		fault.Detail = "the answer was cut short, too large or of an unexpected kind"
	case ex.status == http.StatusUnauthorized:
		fault.Kind = message.Unauthorized
	case ex.status == http.StatusTooManyRequests:
		fault.Kind = message.RateLimited
	case ex.status >= http.StatusBadRequest && ex.status < http.StatusInternalServerError:
		fault.Kind = message.Refused
	}
	var refusal discordgo.APIErrorMessage
	if json.Unmarshal(body, &refusal) == nil {
		fault.Code = refusal.Code
	}
	return fault
}
