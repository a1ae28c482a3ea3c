package backfill

import (
	"context"
	"math"
	"slices"

	"github.com/earshot-mcp/earshot/core/inbox"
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
	if c.visible || known {
		if err := p.recoverEdits(ctx, c, mark.Last, since); err != nil {
			return err
		}
	}
	_, parentKnown := p.marks[c.parent]
	switch {
	case c.readable && c.forum: // its posts are read as threads; its mark only tells of a loss if it closes
		mark.Last = max(mark.Last, min(c.last, p.marks[0].Last))
	case c.readable && mark.covers(c.last):
	case c.readable && p.LookBack == 0 && c.unlisted:
		err = p.visitUnread(ctx, &c, &mark, since.outage)
	case c.readable && p.LookBack == 0:
		err = p.skip(ctx, c, &mark, since.outage, "MCP_EVENTS_BACKFILL is 0")
	case c.readable:
		if err = p.read(ctx, c, &mark, since); refused(err) {
			c.readable = false
			err = p.skip(ctx, c, &mark, since.outage, "Discord refuses its history")
		}
	case c.visible: // the gateway would have told of its messages
		err = p.skip(ctx, c, &mark, since.outage, "the bot may view it, but not read its history")
	case known || c.parent != 0 && parentKnown: // only what the bot could once view has a mark
		err = p.skip(ctx, c, &mark, since.outage, "the bot can no longer view it")
	}
	if err != nil {
		return err
	}

	if c.unlisted && c.readable {
		p.strays[c.id] = true
	}
	switch keep := !c.unlisted && c.visible; {
	case keep:
		delete(p.closed, c.id)
		if mark != p.marks[c.id] {
			p.marks[c.id], p.save[c.id] = mark, mark
		}
	case c.readable && p.marks[c.id].Last > p.marks[0].Last:
		// Without its mark a thread that is revived would be read from before what a gap has skipped.
	case known && (c.readable || since.outage || !p.lingers(c.id)):
		delete(p.closed, c.id)
		p.forget = append(p.forget, c.id)
	}
	if since.behind && c.visible && !c.readable {
		// Were the mark lost in a crash, what it has skipped could be read later, behind the live messages.
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	p.gate.open(since, c.id)
	return nil
}

// visitUnread handles a conversation that is in no list while backfill is off. If it is an archived thread,
// the archives tell whether it moved. Discord is asked only whether it has closed to the bot instead.
func (p *pass) visitUnread(ctx context.Context, c *conversation, mark *Mark, outage bool) error {
	err := p.checkReadable(ctx, *c)
	if refused(err) {
		c.readable = false
		return p.skip(ctx, *c, mark, outage, "Discord refuses its history")
	}
	p.visited[c.id] = false
	return err
}

// read records a conversation's history from its mark to its end.
func (p *pass) read(ctx context.Context, c conversation, mark *Mark, since moment) error {
	for searched := false; ; {
		page, err := p.page(ctx, c, mark.Last)
		if err != nil {
			return err
		}
		p.locate(c, page)
		// Once only, or a busy conversation could outrun its searches for ever.
		if !searched && p.mayOvertakeEdit(page, since) {
			searched = true
			if err := p.readEdits(ctx, c, p.editedAfter(), mark.Last); err != nil {
				return err
			}
		}
		var horizon message.ID
		if since.outage { // otherwise history is only a check on the gateway, and never old
			horizon = p.horizon()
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

// horizon returns the id up to which an outage's messages are too old to recover.
func (p *pass) horizon() message.ID {
	return message.IDBefore(p.began.Add(-p.LookBack - slack)) // Discord's time is only roughly known
}

// locate adds what history does not tell.
func (p *pass) locate(c conversation, page []message.Message) {
	for i := range page {
		page[i].Place, page[i].Venue = p.place, c.venue
	}
}

// record commits the events of a page, and a gap for those that lie before the horizon.
func (p *pass) record(ctx context.Context, c conversation, page []message.Message, horizon message.ID) error {
	split := slices.IndexFunc(page, func(m message.Message) bool { return m.ID > horizon })
	if split < 0 {
		split = len(page)
	}
	var old []message.Message
	var arrivals []inbox.Arrival
	for i, m := range page {
		switch {
		case i >= split:
			arrivals = append(arrivals, inbox.Arrival{Message: m})
		case m.ID > p.editedAfter() && editedSince(m, horizon.Time()):
			// Left out now, it would be found by the next search for edits, behind later messages.
			arrivals = append(arrivals, inbox.Arrival{Message: m, Edit: true})
		default:
			old = append(old, m)
		}
	}
	missed, err := p.Inbox.Lacks(ctx, old)
	if err == nil && (missed || split == message.PageSize) { // what follows a whole page is skipped unseen
		err = p.gap(ctx, c.id, horizon, "the outage was longer than MCP_EVENTS_BACKFILL")
	}
	if err != nil {
		return err
	}
	tooOld, err := p.Inbox.RecoverArrivals(ctx, arrivals)
	if err == nil && tooOld {
		err = p.gap(ctx, c.id, 0, "messages are older than events that cleanup has removed")
	}
	return err
}
