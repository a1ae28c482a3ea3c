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

const lookalikeReason = "the bot has a message with this text that the store does not know, " +
	"so a restored backup may have forgotten this post; this call did not send it"

// reviewPost keeps a restored backup from repeating a post. A post references nothing, so a message with its text
// proves neither that it was sent nor that it was not, and the operator decides.
func (c *call) reviewPost(ctx context.Context, entry Entry) error {
	if part := entry.next(); part == nil || part.State != Pending || c.mayRetry || !c.mayHaveForgotten(entry.Message) {
		return nil
	}
	found, err := c.search(ctx, entry.Question, func(m message.Message) (wanted, enough bool) {
		wanted = m.Reference == nil && slices.ContainsFunc(entry.Parts, func(p Part) bool { return p.State == Pending && p.readsAs(m) })
		return wanted, m.ID.Time().After(c.SureSince().Add(recallSlack))
	})
	for _, m := range found {
		if known, err := c.knows(ctx, m.ID); err != nil {
			return err
		} else if !known {
			return c.update(ctx, holdBack)
		}
	}
	if err != nil && message.FaultOf(err).Code != unknownChannel {
		return tool.RefuseFault(message.FaultOf(err))
	}
	return nil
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
