package inbox

import (
	"context"
	"fmt"
	"time"
)

// What guests, the guild's members other than the author, may take up.
const (
	guestRate   = 20 // mentions in a minute, each
	guestShare  = 20 // a twentieth of the capacity, each
	guestsShare = 2  // half of it, together
)

// judgeGuest returns why one more mention is too much, or "".
func judgeGuest(usage Usage, capacity int) Reason {
	switch {
	case usage.InSpan >= guestRate:
		return GuestRate
	case capacity > 0 && usage.Held >= capacity/guestShare:
		return GuestShare
	case capacity > 0 && usage.All >= capacity/guestsShare:
		return GuestsShare
	}
	return ""
}

// ration leaves out the mentions that are beyond their guest's quota.
func (in *Inbox) ration(ctx context.Context, candidates []candidate) (kept []candidate, err error) {
	var guests []candidate // those kept, which the store has not counted yet
	for _, c := range candidates {
		if c.event.Source == "" {
			kept = append(kept, c)
			continue
		}
		repeat, err := in.holds(ctx, c.event.ID)
		if err != nil {
			return nil, err
		}
		after, until := c.Time.Add(-time.Minute), c.Time
		if c.Edit { // or tags that are edited in, the newest message first, would never meet the rate
			until = until.Add(time.Minute)
		}
		usage, err := in.config.Store.Usage(ctx, c.event.Source, after, until)
		if err != nil {
			return nil, fmt.Errorf("count a guest's mentions: %w", err)
		}
		for _, earlier := range guests {
			repeat = repeat || earlier.ID == c.ID
			if usage.All++; earlier.event.Source == c.event.Source {
				if usage.Held++; earlier.Time.After(after) && !earlier.Time.After(until) {
					usage.InSpan++
				}
			}
		}
		switch reason := judgeGuest(usage, in.config.Log.Capacity()); {
		case repeat:
		case reason != "":
			in.refuse(c.Message, reason)
		default:
			kept, guests = append(kept, c), append(guests, c)
		}
	}
	return kept, nil
}
