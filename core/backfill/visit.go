package backfill

import (
	"context"
	"math"
	"slices"

	"github.com/earshot-mcp/earshot/core/message"
)

// unknown, as the last message of a conversation, says that it may have moved.
const unknown message.ID = math.MaxUint64

// visit brings one conversation up to date, and then lets its live messages through.
func (p *pass) visit(ctx context.Context, c conversation, since moment) (err error) {
	p.visited[c.id] = true
	mark, known := p.marks[c.id]
	if !known {
		mark = Mark{Conversation: c.id, Last: p.marks[0].Last}
	}
	switch {
	case c.readable && mark.covers(c.last):
	case c.readable && p.LookBack == 0 && c.unlisted:
		p.visited[c.id] = false // without a read, only the archives can tell whether it moved
	case c.readable && p.LookBack == 0:
		err = p.skip(ctx, c, &mark, since.outage, true, "MCP_EVENTS_BACKFILL is 0")
	case c.readable:
		if err = p.read(ctx, c, &mark, since.outage); !refused(err) {
			break
		}
		c.readable = false
		err = p.skip(ctx, c, &mark, since.outage, known || !c.unlisted, "Discord refuses its history")
	default:
		// Only a conversation that was readable once has a mark.
		_, parentKnown := p.marks[c.parent]
		err = p.skip(ctx, c, &mark, since.outage, known || c.parent != 0 && parentKnown, "its history can no longer be read")
	}
	if err != nil {
		return err
	}

	switch keep := !c.unlisted && c.visible && (known || c.readable); {
	case keep && mark != p.marks[c.id]:
		p.marks[c.id], p.save[c.id] = mark, mark
	case !keep && known:
		p.forget = append(p.forget, c.id)
	}
	p.gate.open(since, c.id)
	return nil
}

// skip moves a mark over history that is not read. After an outage that is a gap, if the history was owed.
func (p *pass) skip(ctx context.Context, c conversation, mark *Mark, outage, owed bool, why string) error {
	if c.last <= mark.Last {
		return nil
	}
	if !outage {
		// The link may have died unnoticed, so the gateway vouches only for the time up to the previous pass.
		mark.Last = max(mark.Last, min(c.last, message.IDBefore(p.marks[0].Confirmed)))
		return nil
	}
	if mark.Last = c.last; c.last == unknown {
		mark.Last = message.IDBefore(p.began)
	}
	if owed {
		return p.gap(ctx, c, why)
	}
	return nil
}

// read records a conversation's history from its mark to its end.
func (p *pass) read(ctx context.Context, c conversation, mark *Mark, outage bool) error {
	var horizon message.ID
	if outage { // otherwise history is only a check on the gateway, and never old
		horizon = message.IDBefore(p.began.Add(-p.LookBack))
	}
	for {
		page, err := ask(ctx, p, func() ([]message.Message, error) { return p.Discord.After(ctx, c.id, mark.Last) })
		if err != nil {
			return err
		}
		if err := p.record(ctx, c, page, horizon); err != nil {
			return err
		}
		if len(page) > 0 {
			mark.Last = page[len(page)-1].ID
		}
		if len(page) < message.PageSize {
			mark.Confirmed = p.began.Add(-slack)
			return nil
		}
		mark.Last = max(mark.Last, horizon)
		// A long history is saved as it goes, so that restarts cannot keep it from ending.
		p.marks[c.id], p.save[c.id] = *mark, *mark
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
}

// record commits the events of a page, and a gap for those that lie before the horizon.
func (p *pass) record(ctx context.Context, c conversation, page []message.Message, horizon message.ID) error {
	for i := range page {
		page[i].Place = p.place // history does not tell
	}
	split := slices.IndexFunc(page, func(m message.Message) bool { return m.ID > horizon })
	if split < 0 {
		split = len(page)
	}
	missed, err := p.Inbox.Lacks(ctx, page[:split])
	if err == nil && (missed || split == message.PageSize) { // what follows a whole page is skipped unseen
		err = p.gap(ctx, c, "the outage was longer than MCP_EVENTS_BACKFILL")
	}
	if err != nil {
		return err
	}
	tooOld, err := p.Inbox.Recover(ctx, page[split:])
	if err == nil && tooOld {
		err = p.gap(ctx, c, "messages are older than events that cleanup has removed")
	}
	return err
}

// gap tells subscribers of a loss, once in a pass, and the operator of each.
func (p *pass) gap(ctx context.Context, c conversation, why string) error {
	if !p.gapped {
		if err := p.Inbox.Gap(ctx, p.name); err != nil {
			return err
		}
		p.gapped = true
	}
	p.Logger.Warn("gap recorded", "channel", c.id, "reason", why)
	return nil
}
