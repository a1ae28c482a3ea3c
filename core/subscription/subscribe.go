package subscription

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// errUnverified says that the request is more than a refresh, so its callback must prove itself first.
var errUnverified = errors.New("the callback has not been challenged")

// Subscribe implements events/subscribe. A plain refresh costs one commit and no challenge.
func (s *Service) Subscribe(ctx context.Context, caller protocol.Caller, params protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	r, err := s.parse(caller, params)
	if err == nil {
		err = s.config.checkDelivery()
	}
	if err != nil {
		return protocol.SubscribeResult{}, err
	}
	result, err := s.apply(ctx, r, nil)
	if !errors.Is(err, errUnverified) {
		return result, err
	}
	// The start comes first, so that "now" includes what happens during the challenge.
	start, err := s.config.Log.Resume(ctx, r.replay, r.selection)
	if err != nil {
		return protocol.SubscribeResult{}, err
	}
	if err := s.challenge(ctx, r); err != nil {
		return protocol.SubscribeResult{}, err
	}
	return s.apply(ctx, r, &start)
}

// apply stores the request. The limits are checked inside the change, so that two racing requests
// cannot both win. start is nil until the challenge has been passed.
func (s *Service) apply(ctx context.Context, r request, start *event.Start) (result protocol.SubscribeResult, err error) {
	err = s.change(ctx, func(all []Subscription) (Change, error) {
		now := s.config.Clock.Now().Truncate(time.Millisecond)
		old, _ := find(all, r.id)
		if !old.Live(now) {
			if err := checkRoom(s.live(all), r.selection.Name, s.config.MaxRecipients, s.config.RevokeCommand); err != nil {
				return Change{}, err
			}
		}
		if start == nil && (!old.Live(now) || old.Secret != r.secret) {
			return Change{}, errUnverified
		}

		latest := s.notes.over(old)
		if old.Live(now) {
			sub := old.refreshed(r, now)
			result = s.result(sub, latest.Progress.Done, false)
			if latest.OwesGap() {
				sub.Reported = latest.Progress.Lost.Position
				result = s.result(sub, latest.Progress.Lost, true)
			}
			result.DeliveryStatus = latest.deliveryStatus()
			return Change{Save: []Subscription{sub}}, nil
		}
		sub := begin(r, start.Point, random.Text(s.config.Random), now)
		sub.Earlier = latest.passed()
		// The subscriber's cursor may have passed a loss that it never heard of before it lapsed. Only
		// the last loss is stored, and others may lie anywhere after the last one that it did hear of.
		unheard := latest.OwesGap() && start.Position > max(latest.Start, latest.Progress.Told, latest.Reported)
		result = s.result(sub, start.Point, start.Truncated || unheard)
		return Change{Save: []Subscription{sub}, Delete: evictions(all, r.id, now)}, nil
	})
	if err != nil {
		return protocol.SubscribeResult{}, err
	}
	if result.DeliveryStatus == nil {
		s.config.Logger.Info("subscribed", "subscription", r.id, "name", r.selection.Name, "host", r.host, "truncated", result.Truncated)
	}
	return result, nil
}

func (s *Service) result(sub Subscription, at event.Point, truncated bool) protocol.SubscribeResult {
	return protocol.SubscribeResult{
		ID:            sub.ID,
		RefreshBefore: protocol.Time{Time: sub.Expires},
		Cursor:        s.config.Log.Cursor(at).String(),
		Truncated:     truncated,
	}
}

// Unsubscribe implements events/unsubscribe. Once it has returned, no new attempt starts.
func (s *Service) Unsubscribe(ctx context.Context, caller protocol.Caller, params protocol.UnsubscribeParams) error {
	selection, err := s.config.Catalog.Select(caller.Principal, params.Name, params.Arguments)
	if err != nil {
		return err
	}
	if mode := params.Delivery.Mode; mode != "" {
		if err := checkMode(mode); err != nil {
			return err
		}
	}
	// Loopback passes whatever the setting is today: the subscription may be older.
	if _, err := callback.ParseURL(params.Delivery.URL, true); err != nil {
		return protocol.InvalidParams.Errorf("delivery.url: %v", err)
	}
	id, err := identify(caller.Principal, params.Delivery.URL, selection)
	if err != nil {
		return err
	}
	ended, err := s.move(ctx, id, func(sub Subscription, now time.Time) (Subscription, bool) {
		return sub.ended(Unsubscribed, now), !sub.Ended() && now.Before(sub.Expires)
	})
	if err == nil && !ended && caller.Dialect.Rules().StrictUnsubscribe {
		return protocol.NotFound.Errorf("there is no such subscription").With(protocol.ErrorData{Kind: "subscription"})
	}
	return err
}

// move changes the state of one subscription, if it exists and step agrees.
func (s *Service) move(ctx context.Context, id string, step func(Subscription, time.Time) (Subscription, bool)) (moved bool, err error) {
	var next Subscription
	err = s.change(ctx, func(all []Subscription) (Change, error) {
		if sub, found := find(all, id); found {
			if next, moved = step(sub, s.config.Clock.Now()); moved {
				return Change{Save: []Subscription{next}}, nil
			}
		}
		return Change{}, nil
	})
	if err != nil {
		return false, fmt.Errorf("end a subscription: %w", err)
	}
	if moved {
		s.config.Logger.Info("subscription "+string(next.State), "subscription", id, "name", next.Name)
	}
	s.outwaitLag(ctx) // also if another call has just made the move
	return moved, nil
}
