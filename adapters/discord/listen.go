package discord

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gorilla/websocket"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	// maxResumes is how many resumes in a row may fail before the session is given up.
	maxResumes = 4
	// maxUnreached is how often in a row a session's own address may fail before the general one is tried too.
	maxUnreached = 4
	// spareStarts of the day's session starts are never spent: Discord resets the token of a bot that runs out.
	spareStarts = 20
	// flapFailures caps the backoff of a link that keeps dropping but does come up.
	flapFailures = 4
)

// Listener receives what the gateway tells.
type Listener = message.Listener

// Listen keeps the gateway connected. It returns nil when ctx ends, and otherwise a *FatalError.
// A callback that is still blocked a second after the end is left behind, and none follows it.
// Only one Listen may run at a time.
func (c *Client) Listen(ctx context.Context, l Listener) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.tokenGood, stop)()
	defer c.pooled.CloseIdleConnections()

	done := make(chan error, 1)
	go func() {
		defer stop()
		done <- (&gateway{Client: c, listener: l}).supervise(running)
	}()
	<-running.Done()
	var err error
	select {
	case err = <-done:
	case <-time.After(c.timing.farewell):
	}
	if err == nil && ctx.Err() == nil {
		return &FatalError{Code: http.StatusUnauthorized}
	}
	return err
}

// gateway is the state that outlasts a connection.
type gateway struct {
	*Client
	listener Listener
	session  *session // nil when there is none to resume
	content  contentIntent
}

// supervise connects again and again, until ctx ends or Discord refuses for good.
func (g *gateway) supervise(ctx context.Context) error {
	for failures := 0; ; failures++ {
		upSince, err := g.attempt(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if !upSince.IsZero() {
			failures = min(failures, flapFailures)
			if time.Since(upSince) >= g.timing.stable {
				failures = 0
			}
		}
		wait := jitter(min(g.timing.firstBackoff<<min(failures, 16), g.timing.lastBackoff))
		if errors.Is(err, errInvalidated) {
			wait = max(wait, jitter(g.timing.invalidated))
		}
		wait = max(wait, message.FaultOf(err).Wait)
		g.report(!upSince.IsZero(), err)
		if fatal := g.judge(err); fatal != nil {
			return fatal
		}
		if clock.Sleep(ctx, clock.System{}, wait) != nil {
			return nil
		}
	}
}

// attempt starts or resumes a session and runs it to its end. It returns when it came up, if it did.
func (g *gateway) attempt(ctx context.Context) (upSince time.Time, err error) {
	if g.session == nil {
		address, err := g.awaitStart(ctx)
		if err != nil {
			return time.Time{}, err
		}
		g.chooseContent(ctx)
		return g.connect(ctx, address)
	}
	// A gateway that cannot be reached says nothing about the session, so the session is kept.
	g.session.unreached++
	upSince, err = g.connect(ctx, g.session.URL)
	if g.session == nil || g.session.unreached < maxUnreached {
		return upSince, err
	}
	// The session's own host may be gone for good. The general one resumes it, or declares it invalid.
	budget, budgetErr := g.Budget(ctx)
	if budgetErr != nil {
		return time.Time{}, err
	}
	return g.connect(ctx, budget.Gateway)
}

func (g *gateway) connect(ctx context.Context, address string) (upSince time.Time, err error) {
	link, err := g.dial(ctx, address)
	if err != nil {
		return time.Time{}, err
	}
	conn := &connection{gateway: g, link: link}
	err = conn.run(ctx)
	return conn.upSince, err
}

// awaitStart waits until an Identify is safe, and returns the gateway's address. The count of
// starts is Discord's own, so it holds across restarts of the process.
func (g *gateway) awaitStart(ctx context.Context) (string, error) {
	wait := time.Until(g.identified.Add(g.timing.identifyGap))
	for {
		if err := clock.Sleep(ctx, clock.System{}, max(wait, 0)); err != nil {
			return "", err
		}
		budget, err := g.Budget(ctx)
		if err != nil {
			return "", err
		}
		if !budget.Spent() {
			return budget.Gateway, nil
		}
		wait = min(max(budget.ResetAfter, g.timing.identifyGap), longestLimit)
		g.log.Warn("gateway waits for the daily session starts to reset", "remaining", budget.Remaining, "wait", wait)
	}
}

func (g *gateway) report(wasUp bool, err error) {
	if !wasUp {
		g.log.Warn("gateway connection failed", "reason", err.Error())
		return
	}
	g.log.Warn("gateway down", "reason", err.Error())
	if g.listener.Down != nil {
		g.listener.Down(err.Error())
	}
}

// judge drops a session that cannot be resumed after err, and returns an error if nothing can follow.
func (g *gateway) judge(err error) error {
	code, _ := errors.AsType[closeCode](err)
	if code == closeDisallowedIntent && g.content.asked {
		g.contentRefused()
		return nil
	}
	if _, fatal := fatalCodes[int(code)]; fatal {
		return &FatalError{Code: int(code)}
	}
	switch code {
	case websocket.CloseNormalClosure, 4003, 4007, 4009:
		g.session = nil
	}
	if g.session != nil && g.session.resumes >= maxResumes {
		g.session = nil
	}
	return nil
}

// jitter returns between half of d and d.
func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2+1) }
