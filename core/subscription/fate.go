package subscription

import (
	"context"
	"fmt"
	"slices"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
)

// Outcome is what became of an event for one subscription.
type Outcome string

// The outcomes.
const (
	Delivered    Outcome = "delivered"
	Pending      Outcome = "pending"
	GivenUp      Outcome = "given_up"
	BeforeStart  Outcome = "before_start"
	EndedFirst   Outcome = "ended_first"  // the subscription ended before it got there
	Unauthorized Outcome = "unauthorized" // today; whether it was delivered earlier is not known
	Skipped      Outcome = "skipped"      // it was passed while it was not authorized
)

// Fate is an outcome with its circumstances.
type Fate struct {
	Subscription Subscription
	Outcome      Outcome
	GiveUp       GiveUp // if GivenUp
}

// Settled returns the stored subscriptions. If a live one is short of the position, it first gives the
// process that delivers the time to save its progress.
func (s *Service) Settled(ctx context.Context, through event.Position) ([]Subscription, error) {
	all, err := s.All(ctx)
	if err != nil || !slices.ContainsFunc(s.live(all), func(sub Subscription) bool { return sub.Progress.Done.Position < through }) {
		return all, err
	}
	if err := clock.Sleep(ctx, s.config.Clock, 2*saveDelay); err != nil {
		return nil, err
	}
	return s.All(ctx)
}

// Fates tells what became of an event for each of the subscriptions that are of its type. No row is
// kept for a delivery, so that is inferred from a subscription's position and its give-ups.
func (s *Service) Fates(ctx context.Context, all []Subscription, e event.Entry) ([]Fate, error) {
	giveUps, err := s.giveUpsAt(ctx, e.Position)
	if err != nil {
		return nil, err
	}
	var fates []Fate
	for _, sub := range all {
		if sub.Name != e.Name {
			continue
		}
		fate := Fate{Subscription: sub}
		giveUp, gaveUp := giveUps[sub.ID]
		switch ahead := e.Position > sub.Progress.Done.Position; {
		case gaveUp && giveUp.stands(sub):
			fate.Outcome, fate.GiveUp = GivenUp, giveUp
		case !s.selects(sub, e):
			fate.Outcome = Unauthorized
		case e.Position <= sub.Start && sub.Earlier.After < e.Position && e.Position <= sub.Earlier.Through:
			fate.Outcome = Delivered
		case e.Position <= sub.Start:
			fate.Outcome = BeforeStart
		case ahead && sub.Live(s.config.Clock.Now()):
			fate.Outcome = Pending
		case ahead:
			fate.Outcome = EndedFirst
		case sub.Progress.LastDelivery.Before(e.Recorded):
			fate.Outcome = Skipped
		default:
			fate.Outcome = Delivered
		}
		fates = append(fates, fate)
	}
	return fates, nil
}

// passed returns the last unbroken stretch that the subscription has been through.
func (s Subscription) passed() Stretch {
	latest := Stretch{s.Start, s.Progress.Done.Position}
	switch {
	case latest.After == latest.Through:
		return s.Earlier
	case latest.After <= s.Earlier.Through && s.Earlier.After <= latest.Through:
		return Stretch{min(latest.After, s.Earlier.After), max(latest.Through, s.Earlier.Through)}
	}
	return latest
}

// Standing leaves out the give-ups that a rewind or a replay has come back for.
func Standing(giveUps []GiveUp, all []Subscription) []GiveUp {
	return slices.DeleteFunc(slices.Clone(giveUps), func(g GiveUp) bool {
		sub, found := find(all, g.Subscription)
		return found && !g.stands(sub)
	})
}

// stands reports whether the give-up may still be the last word on its event.
func (g GiveUp) stands(sub Subscription) bool {
	return !g.Time.IsZero() && (g.Position <= sub.Start || g.Position <= sub.Progress.Lost.Position && !g.Time.Before(sub.Began))
}

// giveUpsAt returns them by subscription. Those of deleted subscriptions stay, so their number has no limit.
func (s *Service) giveUpsAt(ctx context.Context, p event.Position) (map[string]GiveUp, error) {
	for limit := 8; ; limit *= 4 {
		giveUps, err := s.config.Store.GiveUps(ctx, p-1, limit)
		if err != nil {
			return nil, fmt.Errorf("list give-ups: %w", err)
		}
		at := map[string]GiveUp{}
		for _, g := range giveUps {
			if g.Position == p {
				at[g.Subscription] = g
			}
		}
		if len(at) < limit {
			return at, nil
		}
	}
}

func (s *Service) selects(sub Subscription, e event.Entry) bool {
	selection, err := s.config.Catalog.Select(sub.Owner, sub.Name, sub.Arguments)
	return err == nil && selection.Includes(e)
}
