package inbox

import (
	"bytes"
	"encoding/json"
	"sync/atomic"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// address is the members of a Payload that say who wrote where, and to whom.
type address struct {
	Channel      message.ID `json:"channel_id"`
	Guild        message.ID `json:"guild_id"`
	MentionedBot message.ID `json:"mentioned_bot_id"`
	Author       message.ID `json:"author_id"`
}

// addressOf decodes a payload's address. That of a damaged one is zero, which no scope covers.
func addressOf(data []byte) (a address) {
	if json.Unmarshal(data, &a) != nil {
		return address{}
	}
	return a
}

// lastAddress remembers the payload that it decoded last. Readers that keep up all ask about the same one.
type lastAddress struct{ last atomic.Pointer[decoded] }

type decoded struct {
	data    []byte
	address address
}

func (l *lastAddress) of(data []byte) address {
	last := l.last.Load()
	if last == nil || !bytes.Equal(last.data, data) {
		last = &decoded{bytes.Clone(data), addressOf(data)}
		l.last.Store(last)
	}
	return last.address
}

// authorized reads a stored event, and reports whether today's scope still covers it.
func (s Scope) authorized(e event.Event) (p Payload, ok bool) {
	if json.Unmarshal(e.Data, &p) != nil {
		return p, false
	}
	return p, s.covers(e.Name, address{Channel: p.Channel, Guild: p.Guild, MentionedBot: p.MentionedBot, Author: p.Author})
}

func (s Scope) covers(name string, a address) bool {
	switch name {
	case tool.DMEvent:
		return a.Author == s.Author
	case tool.MentionEvent:
		return a.Guild == s.Guild && a.MentionedBot == s.Bot && s.mayMention(a.Author)
	}
	return false
}
