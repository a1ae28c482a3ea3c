package subscription

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	if errors.Is(err, protocol.ResourceExhausted) {
		var failed error
		if r.displaces, failed = s.failingRival(ctx, r); failed != nil {
			return protocol.SubscribeResult{}, failed
		}
	}
	if !errors.Is(err, errUnverified) && r.displaces == nil {
		return result, err
	}
	// The start comes first, so that "now" includes what happens during the challenge.
	start, err := s.config.Log.Resume(ctx, r.replay, r.selection)
	if err == nil && r.displaces != nil {
		start, err = s.inherit(ctx, r, start)
	}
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
	var sub Subscription
	err = s.change(ctx, func(all []Subscription) (change Change, err error) {
		now := s.config.Clock.Now().Truncate(time.Millisecond)
		old, _ := find(all, r.id)
		if !old.Live(now) {
			if change, err = s.makeRoom(all, r, now); err != nil {
				return Change{}, err
			}
		}
		if start == nil && (!old.Live(now) || old.Secret != r.secret) {
			return Change{}, errUnverified
		}
		latest := s.notes.over(old)
		if s.proves(r, latest) {
			latest.Reported = latest.Progress.Lost.Position
		}
		if old.Live(now) {
			sub = latest.refreshed(r, now)
			result = s.result(sub, r.replay.Cursor != nil || !s.answered.has(sub.ID, sub.Progress.Lost))
			result.DeliveryStatus = sub.deliveryStatus()
			stored := sub
			stored.Progress = old.Progress // only the sender writes that
			return Change{Save: []Subscription{stored}}, nil
		}

		sub = begin(r, start.Point, random.Text(s.config.Random), now)
		sub.Earlier = latest.passed()
		if start.Truncated || latest.mayHide(start.Position) {
			sub = sub.bornOwing()
		}
		result = s.result(sub, true)
		change.Save = append(change.Save, sub)
		return change, nil
	})
	if err != nil {
		return protocol.SubscribeResult{}, err
	}
	if result.Truncated {
		s.answered.add(sub.ID, sub.Progress.Lost)
	}
	if result.DeliveryStatus == nil {
		s.config.Logger.Info("subscribed", "subscription", r.id, "name", r.selection.Name, "host", r.host, "truncated", result.Truncated)
		if r.displaces != nil {
			s.config.Logger.Warn("a new callback took the place of a failing one", "subscription", r.id, "old", r.displaces.ID)
		}
	}
	return result, nil
}

// makeRoom returns what must change for one more subscription to live, or refuses it.
func (s *Service) makeRoom(all []Subscription, r request, now time.Time) (Change, error) {
	change, live := Change{Delete: evictions(all, r.id, now)}, s.live(all)
	if rival, ok := s.yielded(r.displaces, live); ok {
		change.Save = []Subscription{rival}
		live = slices.DeleteFunc(live, func(sub Subscription) bool { return sub.ID == rival.ID })
	}
	return change, checkRoom(live, r.selection.Name, s.config.MaxRecipients, s.config.RevokeCommand)
}

// result describes a subscription. If tell is set, it reports a loss that is owed.
func (s *Service) result(sub Subscription, tell bool) protocol.SubscribeResult {
	result := protocol.SubscribeResult{
		ID:            sub.ID,
		RefreshBefore: protocol.Time{Time: sub.Expires},
		Cursor:        s.cursorFor(sub, sub.Progress.Done),
	}
	if tell && sub.OwesGap() {
		result.Cursor, result.Truncated = s.config.Log.Cursor(sub.Progress.Lost).String(), true
	}
	return result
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
