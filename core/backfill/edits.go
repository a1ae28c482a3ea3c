package backfill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	// editWindow is how long after it was written an edit can still make a message count.
	editWindow = time.Hour
	// editDelay is how long an edit may take to arrive. It covers the two heartbeats in which a dead link is noticed.
	editDelay = 2 * time.Minute
)

// The rare cases of edits, beyond those in docs/guarantees.md:
//   - An edit that is made while a session has no link counts when the session resumes, however late.
//   - A message older than the look-back whose edit is not is recovered as an edit, ahead of later messages.
//   - An edit to a message that is older than events that cleanup has removed is a gap.
//   - An edit that a gap has reported may still become an event, when a pass next looks for edits.
//   - A pass that finds a message before the gateway brings it first searches for edits, once for each conversation.
//     That misses an edit made while the pass reads further pages.
//   - History does not say when a tag was added. If a pass is the first to see an edited message, the tag counts
//     from when the message was written. Otherwise a thread's day begins at the edit.
//   - A message that was refused for a guest's quota is judged anew after a restart, or after 4,096 other refusals.
//   - If fetching a guest's partial edit fails once, that is a gap, and further partial edits to it are ignored.

// OfferEdit is Offer for a message that was changed; see [message.Listener.Edit]. Only with [feature.Followups]
// can that make it an event.
func (s *Service) OfferEdit(ctx context.Context, m message.Message, partial bool) {
	heardUntil := s.config.Discord.Now()
	if lostAt := s.lostAt.Load(); lostAt != nil { // a session that resumes is bringing what it missed
		heardUntil = *lostAt
	}
	// The clock cannot tell the pin of an old edit from an edit that has waited out a freeze, and it may be wrong.
	// Only what the gateway has told since proves that an update is no news.
	fresh := editedSince(m, heardUntil.Add(-editDelay))
	if !fresh && !editedSince(m, message.ID(s.told.Load()).Time().Add(-editDelay)) {
		return
	}
	a := inbox.Arrival{Message: m, Edit: true, Partial: partial, Late: !fresh}
	if l := s.route(ctx, &a); l != nil && m.ID > message.ID(l.start.Load()) {
		l.gate.offer(ctx, a)
	}
}

// editedSince reports whether a message was edited after a time, and while it was young enough.
func editedSince(m message.Message, since time.Time) bool {
	return m.Edited.After(since) && m.Edited.Sub(m.ID.Time()) < editWindow
}

// loadStart finds where the lane's mark stood when it first took edits. An older message may have tagged the bot all
// along, and mending a typo must not revive it. The id is kept as the one mark of a scope of its own.
func (l *lane) loadStart(ctx context.Context, marks []Mark) error {
	if !l.Scope.Features.Has(feature.Followups) {
		return nil
	}
	stored, err := l.Store.Marks(ctx, l.startScope())
	if err != nil {
		return err
	}
	l.start.Store(uint64(unknown))
	if len(stored) > 0 {
		l.start.Store(uint64(stored[0].Last))
	}
	var whole Mark
	if i := slices.IndexFunc(marks, func(m Mark) bool { return m.Conversation == 0 }); i >= 0 {
		whole = marks[i]
	}
	return l.lowerStart(ctx, whole.Last)
}

// lowerStart keeps the start at or below the scope's mark, which moves back if it was set by a wrong clock.
func (l *lane) lowerStart(ctx context.Context, mark message.ID) error {
	if uint64(mark) >= l.start.Load() {
		return nil
	}
	if err := l.Store.SaveMarks(ctx, l.startScope(), []Mark{{Last: mark, Confirmed: mark.Time()}}, nil); err != nil {
		return fmt.Errorf("save where edits begin: %w", err)
	}
	l.start.Store(uint64(mark))
	return nil
}

func (l *lane) startScope() string { return "edits:" + l.scope }

// editsHeardUntil returns the time up to which no edit was missed for lack of a link.
func (p *pass) editsHeardUntil() time.Time { return p.marks[0].Last.Time().Add(-editDelay) }

// editedAfter returns the id after which an edit that was missed may have made a message count.
func (p *pass) editedAfter() message.ID {
	if !p.Scope.Features.Has(feature.Followups) {
		return unknown
	}
	return max(message.IDBefore(p.editsHeardUntil().Add(-editWindow)), message.ID(p.start.Load()))
}

// search is one reading of a conversation for edits.
type search struct {
	session int
	until   message.ID // it has seen the edits before this
}

// recoverEdits finds what was edited during an outage in a conversation that has a message young enough.
// Once is enough for a session that keeps its link, however often another conversation fails the pass.
func (p *pass) recoverEdits(ctx context.Context, c conversation, mark message.ID, since moment) error {
	if !since.outage || c.forum || min(c.last, mark) <= p.editedAfter() {
		return nil
	}
	if earlier := p.reread[c.id]; since.linked && earlier.session == since.session {
		p.searched = min(p.searched, earlier.until) // the link may have died unnoticed since
		return nil
	}
	err := p.readEdits(ctx, c, p.editedAfter(), mark)
	if err == nil && since.linked {
		p.reread[c.id] = search{since.session, message.IDBefore(p.began.Add(-slack))}
	}
	return err
}

// mayOvertakeEdit reports whether a page may hold an event that was written after an edit which is not recorded yet.
// That edit may be behind a dead link, on its way from the gateway, or newer than the search after an outage.
func (p *pass) mayOvertakeEdit(page []message.Message, since moment) bool {
	if !p.Scope.Features.Has(feature.Followups) {
		return false
	}
	safe := p.Inbox.JudgedThrough()
	switch {
	case since.outage:
		safe = min(p.searched, max(since.newest, message.IDBefore(p.began.Add(-slack))))
	case p.gate.now().outage: // one has begun during this pass, so the inbox may be judging a later session
		safe = 0
	}
	return slices.ContainsFunc(page, func(m message.Message) bool {
		reason := p.Scope.Judge(m)
		return m.ID > safe && (reason == "" || reason.Unsettled())
	})
}

// readEdits reads the hour before a mark again.
func (p *pass) readEdits(ctx context.Context, c conversation, after, mark message.ID) error {
	const unread = "a message may have been edited, and its history cannot be read"
	if !c.readable || p.LookBack == 0 {
		return p.gap(ctx, c.id, 0, unread)
	}
	var old []message.Message
	var arrivals []inbox.Arrival
	for after < mark {
		page, err := p.after(ctx, c.id, after)
		if refused(err) {
			return p.gap(ctx, c.id, 0, unread)
		}
		if err != nil {
			return err
		}
		p.locate(c, page)
		for _, m := range page {
			switch isEdit := editedSince(m, p.editsHeardUntil()); {
			case m.ID > mark:
			case isEdit && message.IDBefore(m.Edited) <= p.horizon():
				old = append(old, m)
			case isEdit:
				arrivals = append(arrivals, inbox.Arrival{Message: m, Edit: true})
			default:
				// A pass behind a dead link may have read talk without knowing of the tag before it. Other talk was
				// judged rightly or reported as lost, and would now come behind later messages.
				depends, err := p.Inbox.DependsOnEdits(ctx, m, arrivals)
				if err != nil {
					return err
				}
				if depends {
					arrivals = append(arrivals, inbox.Arrival{Message: m})
				}
			}
		}
		if len(page) < message.PageSize {
			break
		}
		after = page[len(page)-1].ID
	}
	return p.recordEdits(ctx, c, old, arrivals)
}

// recordEdits commits the events among some arrivals, and a gap for those among edits from before the horizon.
func (p *pass) recordEdits(ctx context.Context, c conversation, old []message.Message, arrivals []inbox.Arrival) error {
	missed, err := p.Inbox.Lacks(ctx, old)
	if err == nil && missed {
		err = p.gap(ctx, c.id, 0, "an edit is older than the look-back")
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
