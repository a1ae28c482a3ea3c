package scenario

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

const tag, strangersDM = "<@10> ", 49

// guild is a small Discord: the author's DM and one guild.
type guild struct {
	mu          sync.Mutex
	channels    []message.Channel
	threads     []message.Channel
	messages    []message.Message
	faults      map[message.ID]*message.Fault // of reading history
	dmClosed    bool
	surveyed    func() // unless nil, it runs once, just after the channels have been listed
	requests    int
	lookups     int // of one message, or of a venue
	lookupFault error
	placeFaults atomic.Int64  // how many of the next calls of Place fail
	ahead       time.Duration // how wrong Now is, for as long as the count of requests stays at aheadAt
	aheadAt     int
}

func (g *guild) Now() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.requests == g.aheadAt {
		return time.Now().Add(g.ahead)
	}
	return time.Now()
}

func newGuild() *guild {
	return &guild{channels: []message.Channel{{ID: channelID}}, faults: map[message.ID]*message.Fault{}}
}

func (g *guild) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// write adds a message to history alone. In the guild it mentions the bot, unless it is "chatter".
func (g *guild) write(channel, author message.ID, text string) (m message.Message) {
	time.Sleep(time.Millisecond)
	m = message.Message{ID: message.IDBefore(time.Now()) + 1, Channel: channel, Time: time.Now(), Author: message.Author{ID: author}, Text: text}
	if channel != dmID && text != "chatter" {
		m.Text, m.Mentions = tag+text, []message.ID{botID}
	}
	g.change(func() {
		g.messages = append(g.messages, m)
		for _, list := range [][]message.Channel{g.channels, g.threads} {
			if i := slices.IndexFunc(list, func(c message.Channel) bool { return c.ID == channel }); i >= 0 {
				list[i].Last = m.ID
			}
		}
	})
	return m
}

func answer[T any](g *guild, f func() T) (result T, _ error) {
	g.change(func() { g.requests, result = g.requests+1, f() })
	return result, nil
}

func (g *guild) After(_ context.Context, channel, after message.ID) (page []message.Message, err error) {
	g.change(func() {
		if g.requests++; g.faults[channel] != nil {
			err = g.faults[channel]
		}
		for _, m := range g.messages {
			if m.Channel == channel && m.ID > after && len(page) < message.PageSize {
				page = append(page, m)
			}
		}
	})
	return page, err
}

func (g *guild) Latest(context.Context, message.ID, int) ([]message.Message, error) {
	panic("backfill reads forward")
}

func (g *guild) Place(_ context.Context, channel message.ID) (message.Place, error) {
	if g.placeFaults.Add(-1) >= 0 {
		return message.Place{}, badGateway
	}
	if channel == dmID || channel == strangersDM {
		return message.Place{Kind: message.Direct}, nil
	}
	return message.Place{Kind: message.InGuild, Guild: guildID}, nil
}

func (g *guild) Message(_ context.Context, _, id message.ID) (m message.Message, err error) {
	g.change(func() {
		g.lookups++
		switch i := slices.IndexFunc(g.messages, func(m message.Message) bool { return m.ID == id }); {
		case g.lookupFault != nil:
			err = g.lookupFault
		case i < 0:
			err = &message.Fault{Kind: message.Refused, Status: 404, Code: 10008}
		default:
			m = g.messages[i]
		}
	})
	return m, err
}

func (g *guild) Venue(_ context.Context, channel message.ID) (venue message.Venue, err error) {
	g.change(func() {
		g.lookups++
		if venue, err = message.InChannel, g.lookupFault; slices.ContainsFunc(g.threads, func(c message.Channel) bool { return c.ID == channel }) {
			venue = message.InThread
		}
	})
	if err != nil {
		return 0, err
	}
	return venue, nil
}

func (g *guild) Direct(context.Context, message.ID) (dm message.Channel, err error) {
	g.change(func() {
		if g.requests++; g.dmClosed {
			err = &message.Fault{Kind: message.Refused}
		}
		dm.ID = dmID
		for _, m := range g.messages {
			if m.Channel == dmID {
				dm.Last = m.ID
			}
		}
	})
	return dm, err
}

func (g *guild) Roles(context.Context, message.ID) (map[message.ID]message.Permissions, error) {
	return answer(g, func() map[message.ID]message.Permissions {
		return map[message.ID]message.Permissions{guildID: message.ViewChannel | message.ReadHistory}
	})
}

func (g *guild) MemberRoles(context.Context, message.ID, message.ID) ([]message.ID, error) {
	return answer(g, func() []message.ID { return nil })
}

func (g *guild) Channels(context.Context, message.ID) ([]message.Channel, error) {
	return answer(g, func() []message.Channel {
		listed := slices.Clone(g.channels)
		if g.surveyed != nil {
			g.surveyed()
			g.surveyed = nil
		}
		return listed
	})
}

func (g *guild) ActiveThreads(context.Context, message.ID) ([]message.Channel, error) {
	return answer(g, func() []message.Channel {
		return slices.DeleteFunc(slices.Clone(g.threads), func(c message.Channel) bool { return !c.Archived.IsZero() })
	})
}

func (g *guild) ArchivedThreads(_ context.Context, channel message.ID, private bool, _ message.Channel) (message.Threads, error) {
	return answer(g, func() message.Threads {
		return message.Threads{Threads: slices.DeleteFunc(slices.Clone(g.threads), func(c message.Channel) bool {
			return private || c.Parent != channel || c.Archived.IsZero()
		})}
	})
}
