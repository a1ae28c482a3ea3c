package inbox

import (
	"cmp"
	"context"
	"slices"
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
	// maxProlonged is how many events with progress a conversation remembers.
	maxProlonged = 16
)

// TypingConfig is what Typing needs.
type TypingConfig struct {
	Typist       message.Typist
	Ledger       *reply.Ledger
	Clock        clock.Clock   // nil is the system's
	DiscordClock message.Clock // nil is Clock
}

// Typing shows the bot as typing while the agent works on a conversation's latest event, or reports progress
// on any. It is a courtesy, so its failures are ignored.
type Typing struct {
	config TypingConfig
	open   context.Context
	close  context.CancelFunc
	loops  sync.WaitGroup

	mu      sync.Mutex
	awaited map[message.ID]*conversation // by channel
}

// conversation is what a channel's indicator stands for.
type conversation struct {
	latest    awaited   // the event that was delivered last
	prolonged []awaited // replaced, never changed in place
	cleared   bool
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
	t := &Typing{config: config, awaited: map[message.ID]*conversation{}}
	t.open, t.close = context.WithCancel(context.Background())
	return t
}

// Delivered says that an agent has the event. It does not block.
func (t *Typing) Delivered(e protocol.Envelope) {
	channel := addressOf(e.Data).Channel
	if channel == 0 || t.config.DiscordClock.Now().Sub(e.Timestamp.Time) > freshness {
		return
	}
	t.note(channel, func(c *conversation) {
		if c.latest.eventID != e.EventID {
			c.latest = awaited{e.EventID, t.config.Clock.Now().Add(typingCap)}
		}
	})
}

// Prolong says that an agent still works on an event, however old. It does not block.
func (t *Typing) Prolong(q reply.Question) {
	t.note(q.Channel, func(c *conversation) {
		others := slices.DeleteFunc(slices.Clone(c.prolonged), func(a awaited) bool { return a.eventID == q.EventID })
		others = others[max(0, len(others)-maxProlonged+1):]
		c.prolonged = append(others, awaited{q.EventID, t.config.Clock.Now().Add(typingCap)})
	})
}

// Said takes an entry that the ledger has settled. Any message of the bot clears Discord's indicator, which must
// come back if the work goes on. It does not block.
func (t *Typing) Said(e reply.Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.awaited[e.Channel]; c != nil && (e.Key != "" || len(c.prolonged) > 0) {
		c.cleared = true
	}
}

func (t *Typing) note(channel message.ID, change func(*conversation)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open.Err() != nil {
		return
	}
	if t.awaited[channel] == nil {
		t.awaited[channel] = &conversation{}
		t.loops.Go(func() { t.show(channel) })
	}
	change(t.awaited[channel])
}

func (t *Typing) show(channel message.ID) {
	var last awaited
	// It looks often and types seldom, so that the next question need not wait for the period to end.
	for due := (time.Time{}); clock.Sleep(t.open, t.config.Clock, typingDelay) == nil; {
		t.mu.Lock()
		current := *t.awaited[channel]
		t.awaited[channel].cleared = false
		t.mu.Unlock()
		now := t.config.Clock.Now()
		if current.cleared || current.latest != last && last.eventID != "" && t.config.Ledger.Answered(t.open, last.eventID) {
			due = now // the bot's message has cleared the indicator
		}
		if last = current.latest; now.Before(due) {
			continue
		}
		working := func(a awaited) bool { return now.Before(a.until) && !t.config.Ledger.Answered(t.open, a.eventID) }
		over := !working(current.latest) && !slices.ContainsFunc(current.prolonged, working)
		if !over {
			err := t.config.Typist.Type(t.open, channel)
			due, over = now.Add(typingPeriod), err != nil && message.FaultOf(err).Kind == message.Refused
		}
		if over && t.end(channel, current) {
			return
		}
	}
}

// end forgets the channel, unless more work has come meanwhile.
func (t *Typing) end(channel message.ID, last conversation) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.awaited[channel]; c.latest != last.latest || !slices.Equal(c.prolonged, last.prolonged) {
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
