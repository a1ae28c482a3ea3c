package discordtest

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Route names a REST endpoint under <URL>/v10.
type Route string

// The routes that the simulator serves.
const (
	GetMe                   Route = "GET /users/@me"
	GetMyGuilds             Route = "GET /users/@me/guilds"
	GetApplication          Route = "GET /applications/@me"
	GetGateway              Route = "GET /gateway"
	GetGatewayBot           Route = "GET /gateway/bot"
	CreateDM                Route = "POST /users/@me/channels"
	GetChannel              Route = "GET /channels/{channel}"
	GetMessages             Route = "GET /channels/{channel}/messages"
	GetMessage              Route = "GET /channels/{channel}/messages/{message}"
	CreateMessage           Route = "POST /channels/{channel}/messages"
	PatchMessage            Route = "PATCH /channels/{channel}/messages/{message}"
	RemoveMessage           Route = "DELETE /channels/{channel}/messages/{message}"
	AddReaction             Route = "PUT /channels/{channel}/messages/{message}/reactions/{emoji}/@me"
	RemoveReaction          Route = "DELETE /channels/{channel}/messages/{message}/reactions/{emoji}/@me"
	AnswerClick             Route = "POST /interactions/{interaction}/{token}/callback"
	Typing                  Route = "POST /channels/{channel}/typing"
	GetArchivedThreads      Route = "GET /channels/{channel}/threads/archived/public"
	GetJoinedPrivateThreads Route = "GET /channels/{channel}/users/@me/threads/archived/private"
	GetGuild                Route = "GET /guilds/{guild}"
	GetGuildRoles           Route = "GET /guilds/{guild}/roles"
	GetGuildChannels        Route = "GET /guilds/{guild}/channels"
	GetGuildMember          Route = "GET /guilds/{guild}/members/{user}"
	GetActiveThreads        Route = "GET /guilds/{guild}/threads/active"
	// UnknownRoute is every other request, other API versions included. It gets 404.
	UnknownRoute Route = "unknown"
)

const (
	globalLimit = 50
	maxBody     = 1 << 20
)

// Request is one entry in the request log.
type Request struct {
	Route     Route
	Path      string
	ChannelID string
	Query     url.Values
	Body      string
	Time      time.Time // of its arrival
	Status    int       // 0 while it is held, and if it got no answer
}

type rest struct {
	requests   []Request
	counts     map[Route]int
	restFaults map[Route]*queue[Fault]
	hook       func(Request) Fault
	second     time.Time // when the global limit's window began
	inSecond   int
	listHidden bool
	limits

	sent        map[string][]Message // by channel, and all of them under ""
	replies     map[string][]Message // by the message they reference
	nonces      map[string]*message
	nonceWindow time.Duration
	noEcho      bool
	closedDMs   map[closedDM]int // the code that refuses

	clicks          map[string]*Click
	interactionsURL string
}

func newREST() rest {
	return rest{
		counts: map[Route]int{}, restFaults: map[Route]*queue[Fault]{},
		limits: limits{buckets: map[Route]*bucket{}},
		sent:   map[string][]Message{}, replies: map[string][]Message{},
		nonces: map[string]*message{}, nonceWindow: 2 * time.Minute,
		closedDMs: map[closedDM]int{}, clicks: map[string]*Click{},
	}
}

// Requests returns the log of the given routes, or of all, in order of arrival.
func (s *Server) Requests(routes ...Route) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []Request
	for _, r := range s.requests {
		if len(routes) == 0 || slices.Contains(routes, r.Route) {
			found = append(found, r)
		}
	}
	return found
}

// RequestCount is how many requests have arrived on a route, held ones included.
func (s *Server) RequestCount(route Route) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[route]
}

// call is a request as a handler sees it, with the lock held.
type call struct {
	*http.Request
	body []byte
}

type handler func(call) answer

type answer struct {
	status int
	body   any // encoded as JSON, unless nil
}

func ok(body any) answer { return answer{http.StatusOK, body} }

func refuse(status, code int, message string) answer {
	return answer{status, struct {
		Message string `json:"message"`
		Code    int    `json:"code"`
	}{message, code}}
}

func invalidForm(why string) answer {
	return refuse(http.StatusBadRequest, 50035, "Invalid Form Body: "+why)
}

var (
	invalidJSON        = refuse(http.StatusBadRequest, 50109, "The request body contains invalid JSON.")
	missingAccess      = refuse(http.StatusForbidden, 50001, "Missing Access")
	missingPermissions = refuse(http.StatusForbidden, 50013, "Missing Permissions")
	noContent          = answer{status: http.StatusNoContent}
	wrongChannel       = refuse(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
	validUserAgent     = regexp.MustCompile(`^DiscordBot \(.+, ?.+\)`)
)

// fault puts an answer in the form that is written, which faults share.
func (a answer) fault() Fault {
	if a.body == nil {
		return Fault{Status: a.status}
	}
	return Fault{Status: a.status, Body: string(encode(a.body)), Header: http.Header{"Content-Type": {"application/json"}}}
}

func (s *Server) routeREST(mux *http.ServeMux) {
	for route, handle := range map[Route]handler{
		GetMe:                   func(call) answer { return ok(s.users[s.BotID]) },
		GetMyGuilds:             s.getMyGuilds,
		GetApplication:          s.getApplication,
		GetGateway:              s.getGateway,
		GetGatewayBot:           s.getGatewayBot,
		CreateDM:                s.createDM,
		GetChannel:              s.inChannel(func(_ call, c *channel) answer { return ok(s.wireChannel(c)) }),
		GetMessages:             s.inChannel(s.getMessages),
		GetMessage:              s.inChannel(s.getMessage),
		CreateMessage:           s.inChannel(s.sending(s.createMessage)),
		PatchMessage:            s.onMessage(s.patchMessage),
		RemoveMessage:           s.onMessage(s.removeMessage),
		AddReaction:             s.onMessage(s.addReaction),
		RemoveReaction:          s.onMessage(removeReaction),
		AnswerClick:             s.answerClick,
		Typing:                  s.inChannel(s.sending(func(call, *channel) answer { return noContent })),
		GetArchivedThreads:      s.inChannel(s.getArchivedThreads),
		GetJoinedPrivateThreads: s.inChannel(s.getJoinedPrivateThreads),
		GetGuild:                s.inGuild(func(_ call, g *guild) answer { return ok(s.wireGuild(g)) }),
		GetGuildRoles:           s.inGuild(func(_ call, g *guild) answer { return ok(g.roles) }),
		GetGuildChannels:        s.inGuild(s.getGuildChannels),
		GetGuildMember:          s.inGuild(s.getGuildMember),
		GetActiveThreads:        s.inGuild(s.getActiveThreads),
	} {
		mux.Handle(strings.Replace(string(route), " ", " /api/v10", 1), s.serveREST(route, handle))
	}
	mux.Handle("/", s.serveREST(UnknownRoute, func(call) answer { return refuse(http.StatusNotFound, 0, "404: Not Found") }))
}

func (s *Server) serveREST(route Route, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(io.LimitReader(r.Body, bodyLimit(r)+1))
		if err != nil || int64(len(body)) > bodyLimit(r) {
			_, _ = io.Copy(io.Discard, r.Body) // or the client may meet a reset before it reads the answer
			respond(w, r, refuse(http.StatusRequestEntityTooLarge, 40005, "Request entity too large").fault())
			return
		}
		entry, fault := s.arrive(Request{
			Route: route, Path: r.URL.Path, ChannelID: r.PathValue("channel"),
			Query: r.URL.Query(), Body: string(body), Time: s.opts.Now(),
		})
		var result Fault
		if fault.AfterEffect {
			result = s.perform(route, handle, call{r, body})
		}
		if !outlast(r, fault.Hold) || fault.Drop {
			panic(http.ErrAbortHandler) // net/http closes the connection, and logs nothing
		}
		if fault.Status != 0 {
			result = fault
		} else if !fault.AfterEffect {
			result = s.perform(route, handle, call{r, body})
		}
		s.lock()
		s.requests[entry].Status = result.Status
		s.countInvalid(result.Status)
		s.unlock()
		w.Header().Set("Date", s.opts.Now().UTC().Format(http.TimeFormat))
		respond(w, r, result)
	}
}

func respond(w http.ResponseWriter, r *http.Request, result Fault) {
	if result.Status/100 == 3 {
		w.Header().Set("Location", r.URL.RequestURI())
	}
	maps.Copy(w.Header(), result.Header)
	w.WriteHeader(result.Status)
	_, _ = io.WriteString(w, result.Body)
}

// arrive logs a request and picks its fault.
func (s *Server) arrive(r Request) (entry int, fault Fault) {
	s.lock()
	entry, hook := len(s.requests), s.hook
	s.requests = append(s.requests, r)
	s.counts[r.Route]++
	fault, queued := s.restFaults[r.Route].take()
	s.unlock()
	if !queued && hook != nil {
		fault = hook(r)
	}
	return entry, fault
}

// outlast reports whether anyone is left to answer once the hold is over.
func outlast(r *http.Request, hold <-chan struct{}) bool {
	if hold == nil {
		return true
	}
	select {
	case <-hold:
		return true
	case <-r.Context().Done():
		return false
	}
}

func (s *Server) perform(route Route, handle handler, c call) Fault {
	s.lock()
	defer s.unlock()
	authorized := !s.tokenRevoked && c.Header.Get("Authorization") == "Bot "+s.Token
	switch ban := s.bannedUntil.Sub(s.opts.Now()); {
	case ban > 0:
		return RateLimitedPlain(ban)
	case !validUserAgent.MatchString(c.UserAgent()):
		return refuse(http.StatusForbidden, 40333, "A User-Agent of the form DiscordBot (url, version) is required").fault()
	case route == AnswerClick: // needs no bot token, and is outside the global limit
		return s.limited(route, handle, c)
	case !authorized && route != GetGateway && route != UnknownRoute:
		return refuse(http.StatusUnauthorized, 0, "401: Unauthorized").fault()
	}
	if wait := s.spendRequest(); wait > 0 {
		return RateLimited(wait, true)
	}
	return s.limited(route, handle, c)
}

// spendRequest returns how long a request past the global limit must wait.
func (s *Server) spendRequest() time.Duration {
	now := s.opts.Now()
	if now.Sub(s.second) >= time.Second {
		s.second, s.inSecond = now, 0
	}
	if s.inSecond++; s.opts.GlobalLimit && s.inSecond > globalLimit {
		return time.Second - now.Sub(s.second)
	}
	return 0
}

func (s *Server) inChannel(handle func(call, *channel) answer) handler {
	return func(r call) answer {
		c := s.channels[r.PathValue("channel")]
		switch {
		case c == nil || c.deleted:
			return refuse(http.StatusNotFound, 10003, "Unknown Channel")
		case !s.can(c, ViewChannel):
			return missingAccess
		}
		return handle(r, c)
	}
}

func (s *Server) inGuild(handle func(call, *guild) answer) handler {
	return func(r call) answer {
		g := s.guilds[r.PathValue("guild")]
		if g == nil {
			return refuse(http.StatusNotFound, 10004, "Unknown Guild")
		}
		return handle(r, g)
	}
}
