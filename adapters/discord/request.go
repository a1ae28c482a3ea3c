package discord

import (
	"context"
	"encoding/json"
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
	// tokenless marks a route that has its credential in the path. The bot token stays at home, so a
	// 401 says nothing about it, and the bot's global limit does not apply.
	tokenless bool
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
	b := bucketOf(r.method, r.path)
	if err := c.admit(ctx, r, b); err != nil {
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
		discordgo.WithContext(ctx), discordgo.WithClient(&http.Client{Transport: ex}),
		func(config *discordgo.RequestConfig) {
			if r.tokenless {
				config.Request.Header.Del("Authorization")
			}
		})

	if date, err := http.ParseTime(ex.header.Get("Date")); err == nil {
		c.skew.Observe(date, asked, time.Now())
	}
	wait := c.limits.observe(b, ex.status, ex.header, body)
	if err == nil {
		c.blocks.clear()
		return body, nil
	}
	fault := classify(r, ex, body, err)
	switch fault.Kind {
	case message.RateLimited:
		fault.Wait = wait
	case message.Unauthorized:
		c.refuseToken()
	case message.Refused:
		c.blocks.clear()
	case message.Unreached:
		if fault.Status != 0 {
			c.blocks.note(asked)
			fault.Wait = c.blocks.wait()
		}
	}
	return nil, fault
}

// admit waits for the request's turn, unless it is known that Discord would refuse it.
func (c *Client) admit(ctx context.Context, r call, b bucket) error {
	if err := c.barred(r, b); err != nil || r.tokenless {
		return err
	}
	if c.pace.Wait(ctx) != nil {
		return &message.Fault{Kind: message.Unreached, Detail: "the call ended before its turn came"}
	}
	return c.barred(r, b)
}

func (c *Client) barred(r call, b bucket) error {
	if c.tokenGood.Err() != nil {
		return &message.Fault{Kind: message.Unauthorized}
	}
	if wait := c.limits.wait(b, !r.tokenless); wait > 0 {
		return &message.Fault{Kind: message.RateLimited, Wait: wait}
	}
	if wait := c.blocks.wait(); wait > 0 {
		const detail = "its edge network or a proxy keeps turning requests away, so they are paused"
		return &message.Fault{Kind: message.Unreached, Wait: wait, Detail: detail}
	}
	return nil
}
