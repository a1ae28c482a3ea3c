package takeover

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// fate is what has become of an event. discord-mcp delivers in any order, and a subscription here is
// one position, so the log holds one run of events for each fate, in this order. Starting before the
// owed ones then repeats nothing, and neither does a rewind to the lost ones reach the delivered.
type fate int

const (
	delivered fate = iota
	lost           // nobody got it, and no live subscription waits for it
	owed
)

// inherited is one event, with all its rows.
type inherited struct {
	event.Entry
	payload    inbox.Payload
	authorized bool
	deliveries map[string]Delivery // by subscription
	fate       fate
}

func (d Delivery) waiting() bool   { return d.State == "pending" || d.State == "sending" }
func (d Delivery) abandoned() bool { return d.State == "failed" || d.State == "cancelled" }
func (d Delivery) delivered() bool { return d.State == "delivered" }

func (p *plan) takeEvents(rows []Delivery) error {
	byID := map[string]*inherited{}
	for _, row := range rows {
		if p.foreign[row.Subscription] {
			continue
		}
		e, err := p.inherit(row)
		if err != nil {
			return fmt.Errorf("%w: event %.80q: %w", ErrDamaged, row.ID, err)
		}
		e = cmp.Or(byID[e.ID], e)
		byID[e.ID], e.deliveries[row.Subscription] = e, row
	}
	for _, e := range byID {
		// The others get a whole retention, so that cleanup cannot overtake the sender or the operator.
		if e.fate = p.fateOf(e); e.fate != delivered || e.Recorded.After(p.Now) {
			e.Recorded = p.Now
		}
	}
	p.events = slices.SortedFunc(maps.Values(byID), func(a, b *inherited) int {
		return cmp.Or(cmp.Compare(a.fate, b.fate), cmp.Compare(a.payload.Message, b.payload.Message))
	})
	for i, e := range p.events {
		e.Point = event.Point{Position: event.Position(i + 1), Check: random.Int64(p.Random)}
		for _, row := range e.deliveries {
			if e.fate == lost || row.abandoned() && p.isLive(row.Subscription) {
				p.giveUp(e, row)
			}
		}
	}
	return nil
}

// inherit completes an envelope. Its errors quote nothing of it.
func (p *plan) inherit(row Delivery) (e *inherited, err error) {
	if !row.waiting() && !row.abandoned() && !row.delivered() {
		return nil, errors.New("its state is unknown")
	}
	var envelope struct {
		EventID string
		Data    inbox.Payload
	}
	if json.Unmarshal(row.Envelope, &envelope) != nil {
		return nil, errors.New("its body is not an envelope")
	}
	e = &inherited{payload: envelope.Data, deliveries: map[string]Delivery{}}
	e.Recorded = row.Created
	if e.Event, e.authorized, err = p.Scope.Inherit(envelope.Data); err == nil && e.ID != envelope.EventID {
		err = errors.New("its eventId is not that of its message")
	}
	return e, err
}

func (p *plan) fateOf(e *inherited) fate {
	result := lost
	for _, row := range e.deliveries {
		if row.waiting() && e.authorized && p.isLive(row.Subscription) {
			return owed
		}
		if row.delivered() {
			result = delivered
		}
	}
	return result
}

func (p *plan) isLive(id string) bool {
	return slices.ContainsFunc(p.live, func(sub subscription.Subscription) bool { return sub.ID == id })
}

func (p *plan) giveUp(e *inherited, row Delivery) {
	giveUp := subscription.GiveUp{Subscription: row.Subscription, Position: e.Position, EventID: e.ID, Status: row.Status, Time: p.Now}
	if row.Status != 0 {
		giveUp.Reason = callback.Outcome{Status: row.Status}.Reason()
	}
	p.giveUps = append(p.giveUps, giveUp)
}
