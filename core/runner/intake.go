package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
)

const (
	intakePage = 64
	maxHeld    = 50_000 // messages and replies in memory; further ones wait in the journal

	captionWait = 2 * time.Second
	// A message that arrives late is part of a backlog, and the rest of that may hold a /stop.
	lateAfter, backlogWait = 10 * time.Second, time.Second
)

// intake hands each new item of the journal to its lane.
func (r *runner) intake() {
	for r.ctx.Err() == nil && r.held() < maxHeld {
		items, err := r.Journal.Pending(r.taken, intakePage)
		if err != nil {
			r.unreadable(err)
			return
		}
		var refused []int64
		for _, item := range items {
			r.taken = item.Position
			if err := r.take(item); err != nil {
				r.Log.Printf("no reply to %q: %v", item.EventID, err)
				refused = append(refused, item.Position)
			}
		}
		if len(refused) > 0 {
			r.commit(Change{Marks: closing(refused...)})
		}
		if len(items) < intakePage {
			return
		}
	}
}

func (r *runner) held() (n int) {
	for _, l := range r.lanes {
		n += len(l.queue) + len(l.outgoing)
	}
	return n
}

// take returns why an item is not to be run, if it is not.
func (r *runner) take(item Item) error {
	var payload inbox.Payload
	malformed := json.Unmarshal(item.Data, &payload) != nil
	written := payload.Timestamp.Time
	switch {
	case item.Work.Reply != nil || len(item.Work.Messages) > 0: // it was judged before it began
	case malformed:
		return errors.New("it is not a Discord message")
	case !r.allows(item.Name, payload.Author):
		return fmt.Errorf("its author, %v, is not in %s", payload.Author, r.Names.Authors)
	case !written.IsZero() && written.Before(r.Since):
		return errors.New("it is from before the first start")
	}

	l := r.laneOf(payload.Channel)
	e := entry{position: item.Position, eventID: item.EventID, arrived: r.Clock.Now()}
	e.late = written.Before(r.started.Truncate(time.Millisecond)) || e.arrived.Sub(written).Abs() > lateAfter
	switch {
	case r.ctx.Err() != nil:
	case item.Work.Reply != nil:
		l.dispatch(outgoing{entry: e, work: item.Work})
	case len(item.Work.Messages) > 0:
		l.store(nil, l.cutShort(e, item.Work, interruptedLine))
	case r.Chat:
		e.kind, e.due = classify(payload), e.arrived.Add(e.delay(payload))
		l.accept(e)
	default:
		l.accept(e)
	}
	return nil
}

// delay returns how long a turn waits for another message to follow this one.
func (e entry) delay(payload inbox.Payload) time.Duration {
	switch {
	case blank(words(payload)):
		return captionWait
	case e.late:
		return backlogWait
	}
	return 0
}
