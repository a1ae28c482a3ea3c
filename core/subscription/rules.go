package subscription

import (
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	maxStored     = 100
	secretOverlap = 5 * time.Minute
)

// begin returns the subscription for a request that found none, or a dead one.
func begin(r request, start event.Point, salt string, now time.Time) Subscription {
	return Subscription{
		ID:        r.id,
		Owner:     r.caller.Principal,
		Grant:     r.caller.Grant,
		Name:      r.selection.Name,
		Arguments: r.selection.Arguments,
		URL:       r.url,
		State:     Active,
		Dialect:   r.caller.Dialect,
		Began:     now,
		Expires:   now.Add(r.ttl),
		Secret:    r.secret,
		Salt:      salt,
		Start:     start.Position,
		Progress:  Progress{Done: start},
	}
}

// refreshed renews a live subscription. Its position is not the request's to change.
func (s Subscription) refreshed(r request, now time.Time) Subscription {
	s.Dialect, s.Grant, s.Expires = r.caller.Dialect, r.caller.Grant, now.Add(r.ttl)
	s.Refreshes++
	if r.secret != s.Secret {
		s.Secret, s.OldSecret, s.OldSecretUntil = r.secret, s.Secret, now.Add(secretOverlap)
	} else if !now.Before(s.OldSecretUntil) {
		s.OldSecret, s.OldSecretUntil = "", time.Time{}
	}
	return s
}

// ended puts the subscription in a final state and erases its secrets.
func (s Subscription) ended(state State, now time.Time) Subscription {
	s.State, s.Secret, s.OldSecret, s.OldSecretUntil = state, "", "", time.Time{}
	if now.Before(s.Expires) {
		s.Expires = now
	}
	return s
}

// Lapsed returns the subscription as if it had expired now.
func (s Subscription) Lapsed(now time.Time) Subscription { return s.ended(Expired, now) }

func (s Subscription) deliveryStatus() *protocol.DeliveryStatus {
	status := &protocol.DeliveryStatus{
		Active:         true, // failing deliveries never suspend a subscription
		LastDeliveryAt: protocol.Time{Time: s.Progress.LastDelivery},
		FailedSince:    protocol.Time{Time: s.Progress.FailedSince},
	}
	if s.Progress.LastError != "" {
		status.LastError = &s.Progress.LastError
	}
	return status
}

// checkRoom refuses one subscription too many.
func checkRoom(live []Subscription, name string, maxRecipients int, revokeCommand string) error {
	rivals := slices.DeleteFunc(slices.Clone(live), func(s Subscription) bool { return s.Name != name })
	if maxRecipients > 0 && len(rivals) >= maxRecipients {
		first := slices.MinFunc(rivals, byExpiry)
		var orRevoke string
		if revokeCommand != "" {
			orRevoke = ", as does `" + revokeCommand + " " + first.ID + "`"
		}
		return protocol.ResourceExhausted.Errorf(
			"%s already has its limit of recipients (%d): %s expires at %s unless it is refreshed, and events/unsubscribe with its URL frees it now%s",
			name, maxRecipients, first.ID, first.Expires.UTC().Format(time.RFC3339), orRevoke,
		).With(protocol.ErrorData{Limit: "recipients", Max: maxRecipients})
	}
	if len(live) >= maxStored {
		return protocol.ResourceExhausted.Errorf("the server already has its limit of %d live subscriptions", maxStored).
			With(protocol.ErrorData{Limit: "subscriptions", Max: maxStored})
	}
	return nil
}

// evictions returns the longest-dead subscriptions that must go for one with this id to be stored.
func evictions(all []Subscription, id string, now time.Time) (ids []string) {
	others := slices.DeleteFunc(slices.Clone(all), func(s Subscription) bool { return s.ID == id })
	slices.SortFunc(others, byExpiry)
	for _, s := range others {
		if len(others)-len(ids) >= maxStored && !s.Live(now) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func byExpiry(a, b Subscription) int { return a.Expires.Compare(b.Expires) }
