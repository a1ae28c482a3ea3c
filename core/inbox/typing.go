package inbox

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
)

const (
	// typingDelay spares a quick answer the indicator, which would outlast it.
	typingDelay  = 250 * time.Millisecond
	typingPeriod = 8 * time.Second // Discord shows it for ten
	typingCap    = time.Minute
	// freshness is the age up to which somebody is probably still waiting for the answer.
	freshness = 2 * time.Minute
)

// TypingConfig is what Typing needs.
type TypingConfig struct {
	Typist       message.Typist
	Ledger       *reply.Ledger
	Clock        clock.Clock   // nil is the system's
	DiscordClock message.Clock // nil is Clock
}

// Typing shows the bot as typing while the agent works on a conversation's latest event. It is a
// courtesy, so its failures are ignored.
type Typing struct {
	config TypingConfig
	open   context.Context
	close  context.CancelFunc
	loops  sync.WaitGroup

	mu      sync.Mutex
	awaited map[message.ID]awaited // by channel
}

type awaited struct {
	eventID string
	until   time.Time
}

// NewTyping returns a Typing, which must be closed.
func NewTyping(config TypingConfig) *Typing {
	need.Fields{"Typist": config.Typist != nil, "Ledger": config.Ledger != nil}.Must("inbox.TypingConfig")
	config.Clock = need.Clock(config.Clock)
	config.DiscordClock = cmp.Or[message.Clock](config.DiscordClock, config.Clock)
	t := &Typing{config: config, awaited: map[message.ID]awaited{}}
	t.open, t.close = context.WithCancel(context.Background())
	return t
}

// Delivered says that an agent has the event. It does not block.
func (t *Typing) Delivered(e protocol.Envelope) {
	channel := addressOf(e.Data).Channel
	if channel == 0 || t.config.DiscordClock.Now().Sub(e.Timestamp.Time) > freshness {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	current, showing := t.awaited[channel]
	if current.eventID == e.EventID || t.open.Err() != nil {
		return
	}
	t.awaited[channel] = awaited{e.EventID, t.config.Clock.Now().Add(typingCap)}
	if !showing {
		t.loops.Go(func() { t.show(channel) })
	}
}

func (t *Typing) show(channel message.ID) {
	var last awaited
	// It looks often and types seldom, so that the next question need not wait for the period to end.
	for due := (time.Time{}); clock.Sleep(t.open, t.config.Clock, typingDelay) == nil; {
		t.mu.Lock()
		current := t.awaited[channel]
		t.mu.Unlock()
		now := t.config.Clock.Now()
		if current != last && !due.IsZero() && t.config.Ledger.Answered(t.open, last.eventID) {
			due = now // the bot's message has cleared the indicator
		}
		if last = current; now.Before(due) {
			continue
		}
		over := !now.Before(current.until) || t.config.Ledger.Answered(t.open, current.eventID)
		if !over {
			err := t.config.Typist.Type(t.open, channel)
			due, over = now.Add(typingPeriod), err != nil && message.FaultOf(err).Kind == message.Refused
		}
		if over && t.end(channel, current) {
			return
		}
	}
}

// end forgets the channel, unless another event has come meanwhile.
func (t *Typing) end(channel message.ID, last awaited) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.awaited[channel] != last {
		return false
	}
	delete(t.awaited, channel)
	return true
}

// Close stops all typing.
func (t *Typing) Close() {
	t.mu.Lock()
	t.close()
	t.mu.Unlock()
	t.loops.Wait()
}
