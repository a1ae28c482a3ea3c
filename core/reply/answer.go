package reply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/patience"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	// After callBudget a call begins no wait and no part. With sendBudget it stays under the minute
	// after which MCP clients give up.
	callBudget  = 25 * time.Second
	sendBudget  = 20 * time.Second
	storeBudget = 10 * time.Second
	// beginWithin is less than the time for which cleanup keeps the reply of an event that it has removed.
	beginWithin = time.Minute
	watchPeriod = 50 * time.Millisecond // while another worker is sending
	// rollLag is how long Config.Alive may take to learn that a worker is back.
	rollLag = 2 * time.Second
)

// errUnchanged leaves an update without a commit.
var errUnchanged = errors.New("the entry is unchanged")

// call is one flight's way through the parts of an entry.
type call struct {
	*Ledger
	budget *patience.Budget
	key    flightKey
	files  []message.File
	// fresh is the entry to store if the ledger has none, or one whose text is still free. Once it
	// is stored it loses its parts, so that two calls cannot keep replacing each other's text.
	fresh Entry
	entry Entry // as last seen
	// mayRetry says that the call began after a release, and so has searched history for that part.
	mayRetry bool
	acted    bool // it has stored the entry, or tried a part
}

func (l *Ledger) newCall(key flightKey, fresh Entry, files []message.File) *call {
	for i := range fresh.Parts {
		fresh.Parts[i].Nonce = fresh.nonce(i)
	}
	return &call{Ledger: l, budget: patience.For(l.config.Clock, callBudget), key: key, fresh: fresh, files: files}
}

func (c *call) run(ctx context.Context) (delivery, error) {
	err := c.review(ctx)
	if err == nil {
		err = c.sendParts(ctx)
	}
	if err != nil {
		return delivery{}, c.entry.withPartsSent(err)
	}
	if c.entry.State() != Pending {
		receipt := c.entry.receipt()
		kind := cmp.Or(c.entry.Kind, tool.Reply)
		c.config.Logger.Info(string(kind), "event", c.entry.EventID, "status", receipt.Status, "reason", receipt.Reason)
	}
	return delivery{c.entry, !c.acted}, nil
}

// sendParts sends the parts in order, and stops at the first one that is failed or uncertain.
func (c *call) sendParts(ctx context.Context) error {
	for {
		more, err := c.advance(ctx)
		switch {
		case err != nil || !more || c.entry.next() == nil:
			return err
		case c.open.Err() != nil:
			return stopping()
		case c.budget.Spent():
			return tool.Refuse(tool.DiscordUnavailable, "Discord is slow, and the reply is not complete yet")
		}
	}
}

// advance works on the first part that is not sent, and reports whether the call may go on.
func (c *call) advance(ctx context.Context) (more bool, err error) {
	// The timer starts before the claim, so a process that freezes in between sends nothing late.
	budget := sendBudget + message.Outgoing{With: &message.Enclosure{Files: c.files}}.UploadTime()
	sendCtx, cancel := clock.WithTimeout(ctx, c.config.Clock, budget)
	defer cancel()
	claimed, err := c.claim(ctx, c.config.Clock.Now().Add(budget))
	if err != nil {
		return false, err
	}
	switch part := c.entry.next(); {
	case claimed:
		c.acted = true
		return c.send(ctx, sendCtx, *part)
	case part != nil && part.State == Sending:
		return true, clock.Sleep(ctx, c.config.Clock, watchPeriod)
	}
	return false, nil
}

// claim commits the next part as Sending if it is pending. That commit is the only right to send.
func (c *call) claim(ctx context.Context, deadline time.Time) (claimed bool, err error) {
	err = c.update(ctx, func(e *Entry) error {
		switch part := e.next(); {
		case part == nil, part.State == Pending && e.moot():
			return errUnchanged
		case e.released() && !c.mayRetry:
			return releasedEarly()
		case part.State == Pending:
			part.State, part.Reason, part.Released = Sending, "", false
			part.Worker, part.Deadline = c.config.Worker, deadline.Truncate(time.Millisecond)
			claimed, c.mayRetry = true, false
		case part.State == Sending && c.abandoned(*part) && !c.justClaimed(*part, deadline):
			part.State, part.Reason = Uncertain, AbandonedReason
		default:
			return errUnchanged
		}
		return nil
	})
	return claimed, err
}

// abandoned reports whether nobody will record the outcome of a part that is Sending. This worker's
// own part is, since its only flight for this text is the one that asks.
func (l *Ledger) abandoned(p Part) bool {
	return p.Abandoned(l.config.Clock.Now(), func(worker string) bool {
		return worker != l.config.Worker && l.config.Alive != nil && l.config.Alive(worker)
	})
}

// justClaimed reports whether another worker's claim is newer than what is known of that worker, which may have come
// back from a freeze. The same content has the same budget, so the deadline of a claim made now tells the age.
func (l *Ledger) justClaimed(p Part, deadline time.Time) bool {
	return l.shared() && p.Worker != l.config.Worker && deadline.Sub(p.Deadline).Abs() < rollLag
}

func (c *call) send(ctx, sendCtx context.Context, claim Part) (more bool, err error) {
	id, sendErr := c.config.Sender.Send(sendCtx, c.entry.outgoing(claim, c.files))
	err = c.update(ctx, func(e *Entry) error {
		switch part := e.part(claim.Nonce); {
		case part == nil:
			return errUnchanged
		case sendErr == nil:
			part.markSent(id, false)
		case part.State == Sent:
			part.Reconciled = true
		case part.Worker != claim.Worker || !part.Deadline.Equal(claim.Deadline): // another attempt has it now
		case part.unsettled():
			part.markFault(message.FaultOf(sendErr))
		case e.released():
			part.Worker, part.Deadline = "", time.Time{}
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	part := c.entry.next()
	if sendErr == nil || part == nil || part.Nonce != claim.Nonce {
		return true, nil
	}
	if part.State != Pending {
		return false, nil
	}
	if c.entry.released() {
		return false, releasedEarly()
	}
	if fault := message.FaultOf(sendErr); !c.budget.Wait(c.open, fault) {
		return false, tool.RefuseFault(fault)
	}
	return true, nil
}

// outdated asks the wall clock too, because the monotonic one stands still while a machine sleeps.
func (c *call) outdated() bool {
	now, began := c.config.Clock.Now(), c.fresh.Created
	return max(now.Sub(began), now.Sub(began.Round(0))) > beginWithin
}

// update changes this call's entry, or refuses if the ledger holds other content.
func (c *call) update(ctx context.Context, apply func(*Entry) error) error {
	ctx, cancel := clock.WithTimeout(ctx, c.config.Clock, storeBudget)
	defer cancel()
	var seen Entry
	began := false
	err := change(ctx, c.config.Store, c.key.Ref, c.fresh.quota(), func(e *Entry) error {
		if began = !e.fixed() && len(c.fresh.Parts) > 0 && (c.mayRetry || !e.released()); began {
			if c.outdated() {
				return tool.Refuse(tool.WorkerUnavailable, "the worker was held up for too long to begin the reply")
			}
			*e = c.begin(*e)
		}
		if len(e.Parts) == 0 {
			return tool.Refuse(tool.WorkerUnavailable, "the worker was held up until cleanup had removed the record of this message")
		}
		if !c.owns(*e) {
			return c.fresh.changed()
		}
		err := apply(e)
		seen = *e
		seen.Parts = slices.Clone(e.Parts)
		return err
	})
	// This is told after an error too: the commit may have gone through.
	if seen.State() == Failed && seen.Key == "" && c.config.Failed != nil {
		c.config.Failed(seen.Position)
	}
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, ErrQuota):
		return c.fresh.quota().refusal()
	case errors.Is(err, errUnchanged):
	case err != nil:
		return fmt.Errorf("update the reply ledger: %w", err)
	default:
		c.fresh.Parts, c.acted = nil, c.acted || began
		c.settled(seen)
	}
	c.entry = seen
	return nil
}

// owns reports whether a stored entry has this call's content.
func (c *call) owns(e Entry) bool { return len(e.Parts) > 0 && e.content() == c.key.content }

// begin returns what takes the place of an entry of which nothing has left. The same content keeps its cuts and
// nonces, and an ask its buttons and its end.
func (c *call) begin(stored Entry) Entry {
	if c.owns(stored) && stored.Parts[0].Nonce != "" { // an imported reply has none
		stored.Question = c.fresh.Question
		return stored
	}
	fresh := c.fresh
	fresh.Parts = slices.Clone(fresh.Parts)
	return fresh
}
