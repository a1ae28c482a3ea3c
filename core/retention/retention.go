// Package retention removes what has been kept long enough, in steps that leave the store free for others.
//
// This package is for users of the library.
package retention

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	period = time.Hour
	step   = 128
	// lag outlasts any call that found an event just before it went. Were its reply removed at once,
	// that call would find none and send another.
	lag = 2 * time.Minute
	// restFactor is how many times as long as a step took the store is then left alone.
	restFactor = 9
)

// Dependent removes at most limit records of the events up to and including a position, and counts them.
type Dependent func(ctx context.Context, through event.Position, limit int) (int, error)

// Config is what a Cleaner needs. The fields after Keep are optional.
type Config struct {
	Log           *event.Log
	Subscriptions subscription.Store
	Clock         clock.Clock // nil is the system's
	// Keep is how long an event stays after it was recorded, and a subscription after it ended.
	Keep time.Duration

	Dependents []Dependent
	Logger     *slog.Logger
}

// Cleaner applies the retention.
type Cleaner struct{ config Config }

// NewCleaner returns a Cleaner.
func NewCleaner(config Config) *Cleaner {
	need.Fields{"Log": config.Log != nil, "Subscriptions": config.Subscriptions != nil}.Must("retention.Config")
	config.Clock = need.Clock(config.Clock)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.Dependents = append(slices.Clone(config.Dependents), config.Subscriptions.PruneGiveUps)
	return &Cleaner{config}
}

// Run cleans up now and then every hour, until ctx ends. A failure is logged, and left to the next round.
func (c *Cleaner) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := c.sweep(ctx); err != nil && ctx.Err() == nil {
			c.config.Logger.Error("cleanup failed", "error", err)
		}
		_ = clock.Sleep(ctx, c.config.Clock, period) // the loop sees the end of ctx
	}
}

// Step removes some entries that are past retention, at once, and counts them.
func (c *Cleaner) Step(ctx context.Context) (int, error) { return c.config.Log.Prune(ctx, c.cutoff()) }

func (c *Cleaner) cutoff() time.Time { return c.config.Clock.Now().Add(-c.config.Keep) }

func (c *Cleaner) sweep(ctx context.Context) error {
	if err := c.repeat(ctx, func() (int, error) { return c.Step(ctx) }); err != nil {
		return err
	}
	if err := c.forgetSubscriptions(ctx); err != nil {
		return err
	}
	bounds, err := c.config.Log.Bounds(ctx)
	if err == nil {
		err = clock.Sleep(ctx, c.config.Clock, lag)
	}
	for _, prune := range c.config.Dependents {
		if err == nil {
			err = c.repeat(ctx, func() (int, error) { return prune(ctx, bounds.Floor.Position, step) })
		}
	}
	return err
}

func (c *Cleaner) repeat(ctx context.Context, remove func() (int, error)) error {
	for {
		began := c.config.Clock.Now()
		if removed, err := remove(); err != nil || removed == 0 {
			return err
		}
		if err := clock.Sleep(ctx, c.config.Clock, restFactor*c.config.Clock.Now().Sub(began)); err != nil {
			return err
		}
	}
}

func (c *Cleaner) forgetSubscriptions(ctx context.Context) error {
	return c.config.Subscriptions.ChangeSubscriptions(ctx, func(all []subscription.Subscription) (change subscription.Change, _ error) {
		for _, sub := range all {
			if sub.Expires.Before(c.cutoff()) {
				change.Delete = append(change.Delete, sub.ID)
			}
		}
		return change, nil
	})
}
