package reply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const historyClosed = 160002 // Discord's code

const lookalikeReason = "the bot has a message with this text that the store does not know, " +
	"so a restored backup may have forgotten this post; this call did not send it"

// reviewPost keeps a restored backup from repeating a post. A post references nothing, so a message with its text
// proves neither that it was sent nor that it was not, and the operator decides.
func (c *call) reviewPost(ctx context.Context, entry Entry) error {
	if part := entry.next(); part == nil || part.State != Pending || c.mayRetry || !c.mayHaveForgotten(entry.Message) {
		return nil
	}
	// The search begins at the question itself, so that a history that can be read is seldom empty.
	from, readable := entry.Question, false
	from.Message--
	found, err := c.search(ctx, from, func(m message.Message) (wanted, enough bool) {
		readable = true
		wanted = m.Reference == nil && slices.ContainsFunc(entry.Parts, func(p Part) bool { return p.State == Pending && p.readsAs(m) })
		return wanted, m.ID.Time().After(c.SureSince().Add(recallSlack))
	})
	for _, m := range found {
		if err := c.awaitTwins(ctx, m); err != nil {
			return err
		}
		if known, err := c.knows(ctx, m.ID); err != nil {
			return err
		} else if !known {
			return c.update(ctx, holdBack)
		}
	}
	if err == nil && !readable {
		err = c.checkEmpty(ctx, entry.Question)
	}
	if err != nil && message.FaultOf(err).Code != unknownChannel {
		return tool.RefuseFault(message.FaultOf(err))
	}
	return nil
}

// checkEmpty makes sure that nothing follows a question. Without the permission to read history Discord shows an
// empty one, and unlike a reply, a post would go through.
func (c *call) checkEmpty(ctx context.Context, question Question) error {
	ctx, cancel := clock.WithTimeout(ctx, c.config.Clock, callBudget)
	defer cancel()
	latest, err := c.config.History.Latest(ctx, question.Channel, 1)
	switch {
	case err != nil:
		return err
	case len(latest) == 0:
		return &message.Fault{Kind: message.Refused, Code: historyClosed}
	case latest[0].ID > question.Message:
		return &message.Fault{Kind: message.Unreached, Detail: "the conversation changed while it was searched"}
	}
	return nil
}

// awaitTwins waits while another key is sending a message's text. The message may be that one, whose id is not on
// record yet.
func (c *call) awaitTwins(ctx context.Context, m message.Message) error {
	for {
		reading, cancel := clock.WithTimeout(ctx, c.config.Clock, storeBudget)
		entries, err := c.keyed.UnsettledEntries(reading)
		if cancel(); err != nil {
			return fmt.Errorf("read the reply ledger: %w", err)
		}
		twin := slices.ContainsFunc(entries, func(e Entry) bool {
			part := e.next()
			return e.Channel == c.entry.Channel && e.Ref() != c.key.Ref && part.State == Sending && part.readsAs(m) && c.underway(*part)
		})
		switch {
		case !twin:
			return nil
		case c.budget.Spent():
			return tool.Refuse(tool.DiscordUnavailable, "Discord is slow, and another post with this text is still on its way")
		case clock.Sleep(c.open, c.config.Clock, watchPeriod) != nil:
			return stopping()
		}
	}
}

func (c *call) knows(ctx context.Context, id message.ID) (bool, error) {
	ctx, cancel := clock.WithTimeout(ctx, c.config.Clock, storeBudget)
	defer cancel()
	_, err := c.keyed.EntryOfMessage(ctx, id)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return false, fmt.Errorf("read the reply ledger: %w", err)
	}
	return err == nil, nil
}

func holdBack(e *Entry) error {
	part := e.next()
	if part == nil || part.State != Pending || part.Released {
		return errUnchanged
	}
	part.State, part.Reason = Uncertain, lookalikeReason
	return nil
}

// readsAs allows for the white space that Discord trims.
func (p Part) readsAs(m message.Message) bool {
	return strings.TrimSpace(p.Text) == strings.TrimSpace(m.Text)
}
