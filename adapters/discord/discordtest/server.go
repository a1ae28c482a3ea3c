package discordtest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// Options are the settings that a Server starts with. The zero value works.
type Options struct {
	// Token is the bot token, without "Bot ". It has a default.
	Token string
	// HeartbeatInterval is announced in Hello. The default is Discord's 41.25 s.
	HeartbeatInterval time.Duration
	// MessageContent switches on the application's privileged intent. REST then
	// shows all text, and so does a gateway session that asks for the intent.
	// SetMessageContent changes it later.
	MessageContent bool
	// GlobalLimit answers 429 past 50 requests in one second.
	GlobalLimit bool
	// Now is Discord's clock, seen in ids, timestamps and the Date header. The
	// default is time.Now. It must not call the Server.
	Now func() time.Time
}

// Server is a running simulator. Its exported fields never change.
type Server struct {
	URL         string // REST base without a version; ends in /api
	Token       string // without "Bot "
	BotID       string
	AuthorID    string // a human, and the default author of a Post
	DMChannelID string // between the author and the bot
	GuildID     string // also the id of its @everyone role
	ChannelID   string // a text channel in the guild
	BotRoleID   string // the bot's managed role in the guild

	opts      Options
	socketURL string
	http      *http.Server
	running   sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // made by a waiter, closed by the next change
	closed  bool
	ids     snowflakes
	world
	gateway
	rest
	fileHost
}

// New starts a simulator on a free loopback port. The default world is a year
// old, so that messages can be back-dated within it.
func New(opts Options) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the Discord simulator: %w", err)
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &Server{
		URL:       "http://" + listener.Addr().String() + "/api",
		Token:     cmp.Or(opts.Token, "simulated.discord.bot-token"),
		opts:      opts,
		socketURL: "ws://" + listener.Addr().String(),
		world:     newWorld(),
		gateway:   newGateway(opts),
		rest:      newREST(),
		fileHost:  fileHost{uploads: map[string]*upload{}},
	}
	s.messageContent = opts.MessageContent
	born := opts.Now().AddDate(-1, 0, 0)
	s.BotID = s.addUser("earshot", true, born)
	s.AuthorID = s.addUser("author", false, born)
	s.DMChannelID = s.dmWith(s.AuthorID, born).id
	g := s.addGuild("guild", born)
	s.GuildID, s.BotRoleID = g.id, g.botRoles[0]
	s.ChannelID = s.AddChannel(Channel{Name: "general", At: born})

	mux := http.NewServeMux()
	mux.HandleFunc("/gateway/", s.serveGateway)
	mux.HandleFunc("/gateway", s.serveGateway)
	mux.HandleFunc("/resume/", s.serveGateway)
	mux.HandleFunc("/resume", s.serveGateway)
	mux.Handle(downloadPattern, s.serveDownload(false))
	s.routeREST(mux)
	s.http = &http.Server{Handler: mux}
	s.running.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

// Close drops every connection, held requests included, and stops the server.
// What was recorded stays readable.
func (s *Server) Close() {
	s.lock()
	s.closed = true
	for c := range s.conns {
		s.strike(c, Cut)
	}
	if s.elsewhere != nil {
		_ = s.elsewhere.Close()
	}
	s.unlock()
	_ = s.http.Close()
	s.running.Wait()
}

// lock and unlock surround a change; unlock wakes the waiters. Readers use mu
// directly, or a condition would wake itself.
func (s *Server) lock() { s.mu.Lock() }

func (s *Server) unlock() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	s.mu.Unlock()
}

// Wait returns once done reports true, or with the context's error. It asks
// again after every change in the simulator, and done may read the Server.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("wait on the Discord simulator: %w", ctx.Err())
		}
	}
}

// WaitReady waits until a connection has a session, so that what is posted
// next is dispatched to it.
func (s *Server) WaitReady(ctx context.Context) error {
	return s.Wait(ctx, func() bool { return s.Stats().Live > 0 })
}

func mustFind[T any](in map[string]*T, kind, id string) *T {
	found := in[id]
	if found == nil {
		panic(fmt.Sprintf("discordtest: no %s has the id %q", kind, id))
	}
	return found
}
