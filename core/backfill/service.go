package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Discord is what backfill asks of Discord.
type Discord interface {
	message.History
	message.Directory
	message.Locator
	message.Clock
}

// Config is what a Service needs. Logger is optional.
type Config struct {
	Scope   inbox.Scope
	Inbox   *inbox.Inbox
	Store   Store
	Discord Discord
	Clock   clock.Clock // nil is the system's
	// LookBack is how old a message may be and still be recovered after an outage. With zero no
	// history is read, and a conversation that moved during an outage is a gap.
	LookBack time.Duration
	Logger   *slog.Logger
}

// Service stands between the gateway and the inbox. Tell it what the gateway does, and call Run.
type Service struct {
	config Config
	// DMs and the guild catch up apart, so that a large guild never delays a DM.
	dm, guild *lane
	lanes     []*lane
	lostAt    atomic.Pointer[time.Time] // on Discord's clock; nil while the gateway has its link
	told      atomic.Uint64             // the id of the session's latest message, or of its beginning
}

// Open returns a Service. Call it before the gateway connects: on the first start it stores marks at now.
func Open(ctx context.Context, config Config) (*Service, error) {
	required := need.Fields{"Inbox": config.Inbox != nil, "Store": config.Store != nil, "Discord": config.Discord != nil}
	if err := required.Check("backfill.Config"); err != nil {
		return nil, err
	}
	config.Clock = need.Clock(config.Clock)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	s := &Service{config: config}
	s.dm = s.addLane("dm", tool.DMEvent, message.Place{Kind: message.Direct})
	if guild := config.Scope.Guild; guild != 0 {
		s.guild = s.addLane("guild", tool.MentionEvent, message.Place{Kind: message.InGuild, Guild: guild})
	}
	for _, l := range s.lanes {
		if err := l.begin(ctx); err != nil {
			return nil, fmt.Errorf("store the first marks: %w", err)
		}
	}
	return s, nil
}

// ScopeOf names the scope whose marks cover the events of a name.
func ScopeOf(scope inbox.Scope, name string) string {
	if name == tool.MentionEvent {
		return "guild:" + scope.Guild.String()
	}
	return "dm:" + scope.Author.String()
}

func (s *Service) addLane(kind, name string, place message.Place) *lane {
	l := &lane{Config: s.config, scope: ScopeOf(s.config.Scope, name), name: name, place: place, gate: newGate(s.config)}
	l.closed, l.reread = map[message.ID]time.Time{}, map[message.ID]search{}
	l.Logger = l.Logger.With("scope", kind)
	s.lanes = append(s.lanes, l)
	return l
}

// Up says that the gateway is connected. It comes before any message of a new session.
func (s *Service) Up(resumed bool) {
	s.lostAt.Store(nil)
	if !resumed {
		s.told.Store(uint64(message.IDBefore(s.config.Discord.Now())))
	}
	for _, l := range s.lanes {
		l.gate.up(resumed)
	}
}

// Down says that the gateway has lost its link.
func (s *Service) Down() {
	s.lostAt.CompareAndSwap(nil, new(s.config.Discord.Now()))
	for _, l := range s.lanes {
		l.gate.down()
	}
}

// Offer passes a live message to the inbox, after what was missed before it in its conversation.
func (s *Service) Offer(ctx context.Context, m message.Message) {
	s.told.Store(uint64(m.ID))
	a := inbox.Arrival{Message: m}
	if l := s.route(ctx, &a); l != nil {
		l.gate.offer(ctx, a)
	} else {
		s.config.Inbox.Offer(ctx, a.Message) // which counts the refusal
	}
}

// route fills in a message's place if that matters, and returns its lane, or nil if it cannot be an event.
func (s *Service) route(ctx context.Context, a *inbox.Arrival) *lane {
	reason := s.config.Scope.JudgeArrival(*a)
	if reason == inbox.UnknownPlace {
		// If this fails the place stays unknown, and the inbox goes on asking.
		a.Place, _ = s.config.Discord.Place(ctx, a.Channel)
		reason = s.config.Scope.JudgeArrival(*a)
	}
	switch {
	case reason != "" && !reason.Unsettled():
		return nil
	case a.Place.Kind == message.InGuild, a.Place.Kind == 0 && s.guild != nil && !s.mayBeDM(a.Channel):
		return s.guild
	}
	return s.dm
}

// mayBeDM reports whether a conversation of unknown place belongs at the gate of the author's DM.
func (s *Service) mayBeDM(channel message.ID) bool {
	if direct := message.ID(s.dm.directID.Load()); direct != 0 {
		return channel == direct
	}
	return s.dm.gate.now().behind
}

// Run makes a pass after each new session, and every five minutes, until ctx ends. Faults of Discord
// are waited out. It fails closed: it returns when the store fails, or with event.ErrFull.
func (s *Service) Run(ctx context.Context) (err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	results := make(chan error)
	for _, l := range s.lanes {
		go func() { results <- l.run(running) }()
	}
	for range s.lanes {
		if failed := <-results; running.Err() == nil {
			err = errors.Join(err, failed)
		}
		stop()
	}
	return err
}
