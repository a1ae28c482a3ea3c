package reply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/patience"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	unknownChannel = 10003 // Discord's code
	maxSearches    = 256   // unfinished ones that are remembered
	forgotten      = "the bot had already answered this message, and the store had forgotten it; this call's text was not sent"
)

// search is a walk through history after one question.
type search struct {
	after message.ID
	found []message.Message
}

// Echo takes a live message. If it is the bot's own and bears the nonce of a part whose outcome is
// not on record, that part is sent.
func (l *Ledger) Echo(ctx context.Context, m message.Message) {
	if m.Author.ID != l.config.Bot || m.Nonce == "" {
		return
	}
	ctx, cancel := clock.WithTimeout(ctx, l.config.Clock, storeBudget)
	defer cancel()
	entries, err := unsettled(ctx, l.config.Store)
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Channel == m.Channel && e.part(m.Nonce) != nil }); i >= 0 {
		var after Entry
		settled := false
		err = change(ctx, l.config.Store, entries[i].Ref(), Quota{}, func(e *Entry) error {
			part := e.part(m.Nonce)
			if part == nil || !part.unsettled() {
				return errUnchanged
			}
			settled = part.State == Uncertain || part.Worker != l.config.Worker && l.abandoned(*part)
			part.markSent(m.ID, settled)
			after, after.Parts = *e, slices.Clone(e.Parts)
			return nil
		})
		if err == nil {
			l.settled(after)
		}
		if err == nil && settled {
			l.config.Logger.Info("reply settled", "event", entries[i].EventID)
		}
	}
	if err != nil && !errors.Is(err, errUnchanged) {
		l.config.Logger.Warn("cannot note the echo of a reply", "error", err) // history is evidence too
	}
}

// Answered reports whether a reply to the event has been attempted. A failing store counts as yes.
func (l *Ledger) Answered(ctx context.Context, eventID string) bool {
	attempted, err := l.Attempted(ctx, eventID)
	return attempted || err != nil
}

// Attempted reports whether a part of a reply to the event may have left.
func (l *Ledger) Attempted(ctx context.Context, eventID string) (bool, error) {
	entry, err := l.config.Store.Reply(ctx, eventID)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return entry.fixed(), err
}

// review consults history where the ledger may not know everything: about a part in doubt, and
// before sending anything to a question that a restored backup may have forgotten answering, or whose
// reply the operator has released.
func (c *call) review(ctx context.Context) error {
	reading, cancel := clock.WithTimeout(ctx, c.config.Clock, storeBudget)
	entry, err := load(reading, c.config.Store, c.key.Ref)
	if cancel(); err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("read the reply ledger: %w", err)
	}
	if c.mayRetry = entry.released(); c.mayRetry && c.underway(*entry.next()) {
		return releasedEarly()
	}
	if !entry.fixed() {
		entry = c.begin(entry)
	}
	if !c.owns(entry) {
		return nil
	}
	switch c.entry = entry; {
	case entry.Key == "":
		return c.reviewReply(ctx, entry)
	case entry.Kind == tool.Post:
		return c.reviewPost(ctx, entry)
	}
	return nil
}

func (c *call) reviewReply(ctx context.Context, entry Entry) error {
	part, old := entry.next(), c.mayRetry || c.mayHaveForgotten(entry.Message)
	if part == nil || part.State == Failed || part.State == Pending && !old {
		return nil
	}

	found, err := c.search(ctx, entry.Question, func(m message.Message) (wanted, enough bool) {
		return m.Reference != nil && m.Reference.Message == entry.Message, false
	})
	// Nothing is sent blind, except to a channel that is gone. Without the permission to read it, history
	// is empty instead; Discord then refuses the reply too, for its reference.
	if err != nil && part.State == Pending && len(found) == 0 && message.FaultOf(err).Code != unknownChannel {
		return tool.RefuseFault(message.FaultOf(err))
	}
	if len(found) == 0 {
		return nil
	}
	if failed := c.adoptAll(ctx, found, old); failed != nil {
		return failed
	}
	if next := c.entry.next(); err != nil && next != nil && next.State == Pending {
		return tool.RefuseFault(message.FaultOf(err)) // the later parts may lie in what could not be read
	}
	return nil
}

func (c *call) adoptAll(ctx context.Context, found []message.Message, old bool) error {
	return c.update(ctx, func(e *Entry) error {
		// A worker that is sending at this moment will record the outcome itself.
		if part := e.next(); part != nil && part.State == Sending && !c.abandoned(*part) || !e.adopt(found, old) {
			return errUnchanged
		}
		return nil
	})
}

// search pages forward from the question, for the messages of the bot that judge wants. One that runs out of time
// is taken up by the next call. One that Discord refuses to go on with returns what it has found, beside the error.
func (c *call) search(
	ctx context.Context, question Question, judge func(message.Message) (wanted, enough bool),
) ([]message.Message, error) {
	key := c.key
	if key.Key == "" {
		key.content = content{} // any reply looks for the same messages
	}
	ctx, cancel := clock.WithTimeout(ctx, c.config.Clock, callBudget)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	c.mu.Lock()
	s := c.searches[key]
	delete(c.searches, key)
	c.mu.Unlock()

	for s.after = max(s.after, question.Message); ; {
		page, err := patience.Call(ctx, c.budget, func() ([]message.Message, error) {
			if err := (need.Fields{"History": c.config.History != nil}).Check("reply.Config"); err != nil {
				return nil, err
			}
			return c.config.History.After(ctx, question.Channel, s.after)
		})
		if err != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			if len(c.searches) >= maxSearches {
				clear(c.searches)
			}
			c.searches[key] = s
			if message.FaultOf(err).Kind == message.Refused {
				return s.found, err
			}
			return nil, err
		}
		var wanted, enough bool
		for _, m := range page {
			s.after = m.ID
			if wanted, enough = judge(m); wanted && m.Author.ID == c.config.Bot {
				s.found = append(s.found, m)
			}
		}
		if enough || len(page) < message.PageSize {
			return s.found, nil
		}
	}
}

// adopt applies the bot's answers from history, oldest first, and reports whether the entry changed.
// For an old question, an answer that is none of the parts means that nothing more may be sent.
func (e *Entry) adopt(found []message.Message, old bool) (changed bool) {
	var foreign []Part
	for _, m := range found {
		if slices.ContainsFunc(e.Parts, func(p Part) bool { return p.Message == m.ID }) {
			continue
		}
		if part := e.claimant(m); part != nil {
			part.markSent(m.ID, true)
			changed = true
		} else {
			foreign = append(foreign, Part{State: Sent, Message: m.ID, Reconciled: true, Reason: forgotten})
		}
	}
	if next := e.next(); old && len(foreign) > 0 && next != nil && next.State == Pending {
		e.Parts = append(slices.DeleteFunc(e.Parts, func(p Part) bool { return p.State != Sent }), foreign...)
		return true
	}
	return changed
}

// claimant returns the part that a message is, or nil. A part that the operator saw in Discord is sent but
// has no id. Its message may be gone or read differently, so it takes one that no part's text matches.
func (e Entry) claimant(m message.Message) (seen *Part) {
	for i := range e.Parts {
		switch p := &e.Parts[i]; {
		case p.Message != 0:
		case p.readsAs(m) && (i < len(e.Parts)-1 || m.Attachments == len(e.Files)):
			return p
		case p.State != Sent:
			return seen
		case seen == nil:
			seen = p
		}
	}
	return seen
}
