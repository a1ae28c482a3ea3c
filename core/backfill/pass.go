package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/internal/patience"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	// slack is how long a message may take to show in history and in last_message_id.
	slack = 5 * time.Second
	// callPatience is how long one call waits out limits before the pass goes on without it.
	callPatience = 20 * time.Second
)

// pass is one walk over the conversations of a scope.
type pass struct {
	*lane
	since   moment
	started time.Time // on the local clock
	began   time.Time // the same on Discord's clock

	marks    map[message.ID]Mark
	save     map[message.ID]Mark // not stored yet
	forget   []message.ID
	listed   map[message.ID]conversation
	visited  map[message.ID]bool
	strays   map[message.ID]bool // read, though no list has shown them yet
	served   map[message.ID]int  // the session in which a conversation was last read for its held messages
	reported message.ID          // this pass has recorded a gap since this id was made
	searched message.ID          // how far the oldest search for edits reached that this pass relies on
	fault    error               // the first fault of Discord
}

// conversation is a channel or thread, and what the bot may do in it.
type conversation struct {
	id, parent, last  message.ID
	visible, readable bool
	venue             message.Venue // zero if no list has told
	// forum says that it holds only threads, and that last is the newest of them.
	forum bool
	// unlisted says that no list has it, so that last is unknown and no mark is kept for it.
	unlisted bool
}

// pass returns a *message.Fault if something is left to read, and any other error if the store failed.
func (l *lane) pass(ctx context.Context, since moment) error {
	p := &pass{
		lane: l, since: since, started: l.Clock.Now(), began: l.Discord.Now(),
		marks: map[message.ID]Mark{}, save: map[message.ID]Mark{},
		listed: map[message.ID]conversation{}, visited: map[message.ID]bool{}, served: map[message.ID]int{},
		strays: map[message.ID]bool{}, searched: unknown,
	}
	marks, err := l.Store.Marks(ctx, l.scope)
	if err != nil {
		return fmt.Errorf("read the marks: %w", err)
	}
	for _, mark := range marks {
		p.marks[mark.Conversation] = mark
	}

	walk := p.walkGuild
	if l.place.Kind == message.Direct {
		walk = p.walkDirect
	}
	thorough, err := walk(ctx)
	if err = p.note(err); err != nil {
		return err
	}
	if p.fault == nil {
		p.save[0] = p.passed(thorough)
	}
	return cmp.Or(p.flush(ctx), p.fault)
}

// passed returns the scope's mark after a complete pass. One that left out archived threads or edits relied on
// the gateway, whose link may have died unnoticed; only a later pass can vouch for it.
func (p *pass) passed(thorough bool) Mark {
	began := p.began.Add(-slack)
	if thorough {
		return Mark{Last: max(p.marks[0].Last, min(p.searched, message.IDBefore(began))), Confirmed: began}
	}
	return Mark{Last: p.vouched(), Confirmed: began}
}

// vouched returns the id up to which the gateway surely had its link: that of the previous pass, if the
// worker has run for long enough since to have noticed a dead one.
func (p *pass) vouched() message.ID {
	if p.watched < noticeTime {
		return p.marks[0].Last
	}
	return max(p.marks[0].Last, message.IDBefore(p.marks[0].Confirmed))
}

func (p *pass) walkDirect(ctx context.Context) (thorough bool, err error) {
	if p.direct.ID == 0 || p.LookBack == 0 {
		direct, err := ask(ctx, p, func() (message.Channel, error) { return p.Discord.Direct(ctx, p.Scope.Author) })
		if refused(err) {
			p.Logger.Warn("cannot open the DM with MCP_EVENTS_AUTHOR_ID", "error", err)
			// The DM keeps its mark, which is the only record of its id.
			var known []conversation
			for id := range p.marks {
				if id != 0 {
					known = append(known, conversation{id: id, last: unknown, visible: true, readable: true})
				}
			}
			return p.since.outage, p.visitAll(ctx, known)
		}
		if err != nil {
			return false, err
		}
		p.direct = direct
		p.directID.Store(uint64(direct.ID))
	}
	// Reading costs no more than asking whether the DM is idle.
	dm := conversation{id: p.direct.ID, last: unknown, visible: true, readable: true}
	if p.LookBack == 0 {
		dm.last = p.direct.Last
	}
	return p.since.outage, p.visit(ctx, dm, p.since)
}

// visitAll reads the conversations that this pass has not read yet.
func (p *pass) visitAll(ctx context.Context, conversations []conversation) error {
	for _, c := range conversations {
		p.listed[c.id] = c
	}
	for _, c := range conversations {
		if err := p.serveWaiting(ctx); err != nil {
			return err
		}
		if !p.visited[c.id] {
			if err := p.note(p.visit(ctx, c, p.since)); err != nil {
				return err
			}
		}
	}
	return nil
}

// serveWaiting reads ahead of their turn the conversations in which live messages are held.
func (p *pass) serveWaiting(ctx context.Context) error {
	now := p.gate.now()
	for _, id := range now.waiting {
		if p.place.Kind == message.Direct || p.served[id] == now.session {
			continue
		}
		p.served[id] = now.session
		c, listed := p.listed[id]
		if !listed {
			c = conversation{id: id, visible: true, readable: true, unlisted: true}
		}
		if c.readable || now.session != p.since.session {
			c.last, c.visible, c.readable = unknown, true, true // the list is older than the held message
		}
		if err := p.note(p.visit(ctx, c, now)); err != nil {
			return err
		}
	}
	return nil
}

// visitVanished reads for the last time what has a mark but is in no list: it was archived, deleted or
// hidden from the bot.
func (p *pass) visitVanished(ctx context.Context) error {
	var vanished []conversation
	for _, id := range slices.Sorted(maps.Keys(p.marks)) {
		if _, listed := p.listed[id]; id != 0 && !listed {
			vanished = append(vanished, conversation{id: id, last: unknown, visible: true, readable: true, unlisted: true})
		}
	}
	return p.visitAll(ctx, vanished)
}

// note keeps a fault of Discord for the end of the pass, so that one conversation holds up no other.
// It returns any other error.
func (p *pass) note(err error) error {
	if !errors.As(err, new(*message.Fault)) {
		return err
	}
	p.fault = cmp.Or(p.fault, err)
	return nil
}

func (p *pass) flush(ctx context.Context) error {
	if len(p.save) == 0 && len(p.forget) == 0 {
		return nil
	}
	if err := p.Store.SaveMarks(ctx, p.scope, slices.Collect(maps.Values(p.save)), p.forget); err != nil {
		return fmt.Errorf("save the marks: %w", err)
	}
	clear(p.save)
	p.forget = nil
	return p.lowerStart(ctx, p.marks[0].Last)
}

// ask calls Discord. Its error is the context's, or a *message.Fault.
func ask[T any](ctx context.Context, p *pass, call func() (T, error)) (T, error) {
	answer, err := patience.Call(ctx, patience.For(p.Clock, callPatience), call)
	if err == nil || refused(err) {
		p.setClock()
	}
	if err != nil {
		return answer, cmp.Or[error](ctx.Err(), message.FaultOf(err))
	}
	return answer, nil
}

func refused(err error) bool { return err != nil && message.FaultOf(err).Kind == message.Refused }
