package discord

import (
	"cmp"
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
	contentType  string        // of the body, unless it is JSON
	uploadTime   time.Duration // is added to the call's deadline
	// minor marks a call that no reply depends on. It gets only what the others leave of each limit.
	minor bool
	// tokenless marks a route that has its credential in the path. The bot token stays at home, so a
	// 401 says nothing about it, and the bot's global limit does not apply. No answer to it holds up other calls.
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
	if r.tokenless {
		return c.doTokenless(ctx, r)
	}
	b := bucketOf(r.method, r.path)
	if err := c.admit(ctx, r, b); err != nil {
		return nil, err
	}
	asked := time.Now()
	ex, body, err := c.exchange(ctx, r)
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

func (c *Client) doTokenless(ctx context.Context, r call) ([]byte, error) {
	if wait := c.limits.waitTokenless(); wait > 0 {
		return nil, &message.Fault{Kind: message.RateLimited, Wait: wait}
	}
	ex, body, err := c.exchange(ctx, r)
	c.limits.observeTokenless(ex.status)
	if err != nil {
		return nil, classify(r, ex, body, err)
	}
	return body, nil
}

// exchange makes the request. Its error can hold secrets, and is only for classify.
func (c *Client) exchange(ctx context.Context, r call) (*exchange, []byte, error) {
	limited, cancel := context.WithTimeout(ctx, c.timing.request+r.uploadTime)
	defer cancel()
	ex := &exchange{transport: c.pooled}
	target := c.base + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	// A limiter that discordgo kept would sleep without regard to the context, and grow for ever.
	unlimited := discordgo.NewRatelimiter().LockBucket("")
	asked := time.Now()
	body, err := c.api.RequestWithLockedBucket(r.method, target, cmp.Or(r.contentType, "application/json"), r.body, unlimited, 0,
		discordgo.WithContext(limited), discordgo.WithClient(&http.Client{Transport: ex}),
		func(config *discordgo.RequestConfig) {
			if r.tokenless {
				config.Request.Header.Del("Authorization")
			}
		})
	if date, err := http.ParseTime(ex.header.Get("Date")); err == nil {
		c.skew.Observe(date, asked, time.Now())
	}
	if ex.status == 0 && ex.connected.Load() && ctx.Err() == nil {
		c.pooled.CloseIdleConnections() // what broke this connection may have broken those, and a send could be next
	}
	return ex, body, err
}

// admit waits for the request's turn, unless it is known that Discord would refuse it.
func (c *Client) admit(ctx context.Context, r call, b bucket) error {
	if err := c.barred(r, b); err != nil {
		return err
	}
	wait := c.pace.wait
	if r.minor {
		wait = c.pace.waitForSpare
	}
	if wait(ctx) != nil {
		return &message.Fault{Kind: message.Unreached, Detail: "the call ended before its turn came"}
	}
	return c.barred(r, b)
}

func (c *Client) barred(r call, b bucket) error {
	if c.tokenGood.Err() != nil {
		return &message.Fault{Kind: message.Unauthorized}
	}
	wait := c.limits.wait(b)
	if r.minor {
		wait = max(wait, c.limits.waitMinor(b))
	}
	if wait > 0 {
		return &message.Fault{Kind: message.RateLimited, Wait: wait}
	}
	if wait := c.blocks.wait(); wait > 0 {
		const detail = "its edge network or a proxy keeps turning requests away, so they are paused"
		return &message.Fault{Kind: message.Unreached, Wait: wait, Detail: detail}
	}
	return nil
}
