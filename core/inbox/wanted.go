package inbox

import (
	"context"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// wanted leaves out what Config.WantedSince does not want. History and edits also bring messages that were
// refused before there was a subscriber, and those stay refused.
func (in *Inbox) wanted(ctx context.Context, candidates []candidate, fromHistory bool) (kept []candidate, err error) {
	if in.config.WantedSince == nil {
		return candidates, nil
	}
	since := map[string]time.Time{}
	for _, c := range candidates {
		name := c.event.Name
		if _, asked := since[name]; !asked {
			if since[name], err = in.config.WantedSince(ctx, name); err != nil {
				return nil, err
			}
		}
		switch {
		case since[name].IsZero():
			in.unwanted.add(c)
			in.refuse(c.Message, NoSubscriber)
		case (fromHistory || c.Edit) && in.predates(c, since[name]):
			in.refuse(c.Message, NoSubscriber)
		default:
			kept = append(kept, c)
		}
	}
	return kept, nil
}

// predates reports whether a message was written before an earlier reading of the local clock. That clock
// may have been set back since, and today's skew then makes the reading too late. In doubt the message is kept.
func (in *Inbox) predates(c candidate, since time.Time) bool {
	now := in.config.Clock.Now()
	skew := in.config.DiscordClock.Now().Sub(now)
	if !c.Time.Before(since.Add(skew).Truncate(time.Millisecond)) {
		return false
	}
	inDoubt := since.After(now) || !c.Time.Before(since.Truncate(time.Millisecond))
	return !inDoubt || in.unwanted.covers(c)
}

// unwanted remembers, by event type, the newest message that came while there was no subscriber.
type unwanted struct {
	mu     sync.Mutex
	newest map[string]message.ID
}

func (u *unwanted) add(c candidate) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.newest == nil {
		u.newest = map[string]message.ID{}
	}
	u.newest[c.event.Name] = max(u.newest[c.event.Name], c.ID)
}

func (u *unwanted) covers(c candidate) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return c.ID <= u.newest[c.event.Name]
}
