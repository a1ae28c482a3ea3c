// Package receipt shows a trusted person where each of their messages stands: by a reaction of the bot, and by a
// quiet line when a message has to wait or was refused.
//
// The store is the truth. Hooks only say where to look, and one goroutine looks a little later, so that a quick
// answer costs no request. No promise rests on a receipt: under load the oldest are shed.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package receipt

import (
	"context"
	"log/slog"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	// gatherDelay is how long news waits for more, and the least time between two passes over the store.
	gatherDelay = time.Second
	// answerGrace is how long an agent that is seen to have a message may take to answer it without a sign.
	answerGrace = time.Second
	// patience is how long a message may wait for an agent without a sign.
	patience = 10 * time.Second
	// freshness is the age up to which a message gets its first sign, or a line.
	freshness = time.Hour

	callTimeout = 10 * time.Second
)

// Discord is what receipts ask of Discord.
type Discord interface {
	message.Reactor
	message.Sender
	message.Clock
}

// Config is what a Service needs. Every field is required.
type Config struct {
	Scope         inbox.Scope
	News          *News
	Log           *event.Log
	Replies       reply.Store
	Documents     document.Store
	Subscriptions *subscription.Service
	Tracker       *report.Tracker
	Discord       Discord
	// Alive reports whether a worker, this one included, may be running.
	Alive func(worker string) bool
	// Shared says that other workers hand out and answer events too, and tell News nothing.
	Shared bool
	Clock  clock.Clock
	Logger *slog.Logger
}

// service is the state of one Run. Only its goroutine uses it.
type service struct {
	Config
	board
	pace    pace
	started time.Time
	loaded  bool
	read    event.Position           // how far the log has been read; zero before the first pass
	refused map[inbox.Reason]refusal // those that are owed a line

	lineTries int // failed sends in a row
}

// Run keeps the signs true until ctx ends. Run one per store at a time.
func Run(ctx context.Context, config Config) {
	s := &service{Config: config, started: config.Clock.Now(), refused: map[inbox.Reason]refusal{}}
	for failures := 0; ctx.Err() == nil; {
		if err := s.round(ctx); err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			failures++
			s.Logger.Debug("receipts paused", "error", err)
			_ = clock.Sleep(ctx, s.Clock, gatherDelay+retry.Backoff(failures)) // the loop sees the end of ctx
		}
	}
	// A store that is away must not hold up a stop. What is not saved costs a few repeated requests.
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), s.Clock, time.Second)
	defer cancel()
	_ = s.save(ctx)
}

// round is one pass, and the requests up to the next.
func (s *service) round(ctx context.Context) error {
	if !s.loaded {
		if err := s.load(ctx); err != nil {
			return err
		}
	}
	stirred, grown := s.News.stirred.Next(), s.Log.Grown()
	if err := s.pass(ctx); err != nil {
		return err
	}
	return s.work(ctx, stirred, grown)
}

// work makes requests at their pace, and returns when the next pass is due. With nothing to do it sets no timer.
func (s *service) work(ctx context.Context, stirred, grown <-chan struct{}) error {
	passAt := s.nextLook()
	if soonest := s.Clock.Now().Add(gatherDelay); !passAt.IsZero() && passAt.Before(soonest) {
		passAt = soonest
	}
	for ctx.Err() == nil {
		now := s.Clock.Now()
		if wake.Fired(stirred) || wake.Fired(grown) {
			passAt, stirred, grown = earlier(passAt, now.Add(gatherDelay)), nil, nil
		}
		if !passAt.IsZero() && !now.Before(passAt) {
			break
		}
		var err error
		switch request := s.nextRequest(); {
		case request == nil:
			if err = s.save(ctx); err == nil {
				s.await(ctx, passAt, stirred, grown)
			}
		case now.Before(s.pace.next):
			s.await(ctx, earlier(passAt, s.pace.next), stirred, grown)
		default:
			s.pace.spend(now)
			err = request(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// await returns at a time unless that is zero, when a channel is closed, or when ctx ends.
func (s *service) await(ctx context.Context, until time.Time, stirred, grown <-chan struct{}) {
	var passed <-chan struct{}
	if !until.IsZero() {
		var stop func() bool
		passed, stop = clock.After(s.Clock, until.Sub(s.Clock.Now()))
		defer stop()
	}
	select {
	case <-passed:
	case <-stirred:
	case <-grown:
	case <-ctx.Done():
	}
}

func (s *service) fresh(written time.Time) bool { return s.Discord.Now().Sub(written) < freshness }

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
