package discordtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	intentGuilds         = 1 << 0
	intentGuildMembers   = 1 << 1
	intentPresences      = 1 << 8
	intentGuildMessages  = 1 << 9
	intentDirectMessages = 1 << 12
	intentMessageContent = 1 << 15
	knownIntents         = 1<<17 - 1 | 1<<20 | 1<<21 | 1<<24 | 1<<25

	dailyStarts = 1000
	// replayLimit bounds what a session keeps; a resume from further back gets op 9.
	replayLimit = 10_000
)

type session struct {
	id      string
	intents int
	conn    *conn // nil while it waits to be resumed
	seq     int
	recent  [][]byte // the dispatches that end at seq
	missed  int      // dispatches since it lost its connection
}

func (sess *session) wants(intent int) bool { return sess.intents&intent == intent }

// Dispatch sends any event to every session, whatever its intents. The data is
// encoded as JSON; pass a json.RawMessage to write it yourself.
func (s *Server) Dispatch(event string, data any) {
	s.lock()
	defer s.unlock()
	s.dispatch(0, event, data)
}

func (s *Server) dispatch(intent int, event string, data any) {
	var encoded []byte
	for _, sess := range s.sessions {
		if sess.wants(intent) {
			if encoded == nil {
				encoded = encode(data)
			}
			s.emit(sess, event, encoded)
		}
	}
}

func (s *Server) emit(sess *session, event string, data []byte) {
	sess.seq++
	payload := fmt.Appendf(nil, `{"t":%q,"s":%d,"op":0,"d":%s}`, event, sess.seq, data)
	if sess.recent = append(sess.recent, payload); len(sess.recent) > replayLimit {
		sess.recent = sess.recent[1:]
	}
	if sess.conn != nil {
		sess.conn.push(frame{websocket.TextMessage, payload})
	} else if sess.missed++; sess.missed > replayLimit {
		delete(s.sessions, sess.id)
	}
}

// release parts a connection from its session, unless another has resumed it since.
func (s *Server) release(c *conn, end bool) {
	if sess := c.session; sess != nil && (sess.conn == c || sess.conn == nil) {
		sess.conn = nil
		if end {
			delete(s.sessions, sess.id)
		}
	}
}

// SetSessionStarts sets how many identifies are left, and when they go back to
// 1,000. An identify with none left revokes the token, as Discord does.
func (s *Server) SetSessionStarts(remaining int, resetAfter time.Duration) {
	s.lock()
	defer s.unlock()
	s.stats.SessionStarts, s.startsReset = remaining, s.opts.Now().Add(resetAfter)
}

func (s *Server) refillStarts() {
	if now := s.opts.Now(); !now.Before(s.startsReset) {
		s.stats.SessionStarts, s.startsReset = dailyStarts, now.Add(24*time.Hour)
	}
}

// RevokeToken makes REST answer 401, and the next identify or resume get 4004.
func (s *Server) RevokeToken() {
	s.lock()
	defer s.unlock()
	s.tokenRevoked = true
}

// LastIdentify returns the data of the latest identify as JSON, or "".
func (s *Server) LastIdentify() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastIdentify
}

// credentials is the data of an identify or a resume.
type credentials struct {
	Token     string  `json:"token"`
	Intents   *int    `json:"intents"`
	Shard     *[2]int `json:"shard"`
	SessionID string  `json:"session_id"`
	Seq       int     `json:"seq"`

	Properties *struct{} `json:"properties"`
}

func (s *Server) authenticate(c *conn, data []byte) (in credentials, ok bool) {
	switch {
	case json.Unmarshal(data, &in) != nil:
		s.strike(c, CloseWith(closeUndecodable))
	case c.live():
		s.strike(c, CloseWith(closeAlreadyAuthenticated))
	case s.tokenRevoked || strings.TrimPrefix(in.Token, "Bot ") != s.Token:
		s.strike(c, CloseWith(closeBadToken))
	default:
		ok = true
	}
	return in, ok
}

func (s *Server) identify(c *conn, data []byte) {
	s.stats.Identifies++
	s.lastIdentify = string(data)
	in, ok := s.authenticate(c, data)
	if !ok {
		return
	}
	if code := s.startSession(in); code != 0 {
		s.strike(c, CloseWith(code))
		return
	}
	if s.faulted(c, AtIdentify) {
		return
	}
	sess := &session{id: "session-" + s.newID(time.Time{}), intents: *in.Intents, conn: c}
	s.sessions[sess.id], c.session = sess, sess
	s.emit(sess, "READY", encode(s.wireReady(sess)))
	if sess.wants(intentGuilds) {
		for _, g := range s.guildOrder {
			s.emit(sess, "GUILD_CREATE", encode(s.wireGuildCreate(g)))
		}
	}
}

// startSession spends a session start, and returns the code that refuses the identify, if any.
func (s *Server) startSession(in credentials) (closeCode int) {
	if s.refillStarts(); s.stats.SessionStarts <= 0 {
		s.tokenRevoked = true
		return closeBadToken
	}
	s.stats.SessionStarts--
	disallowed := intentGuildMembers | intentPresences
	if !s.messageContent {
		disallowed |= intentMessageContent
	}
	switch {
	case in.Properties == nil:
		return closeUndecodable
	case in.Intents == nil || *in.Intents&^knownIntents != 0:
		return closeBadIntents
	case *in.Intents&disallowed != 0:
		return closeDisallowedIntents
	case in.Shard != nil && (in.Shard[0] < 0 || in.Shard[0] >= in.Shard[1]):
		return closeBadShard
	}
	return 0
}

type wireReady struct {
	Version     int             `json:"v"`
	User        *wireUser       `json:"user"`
	SessionID   string          `json:"session_id"`
	ResumeURL   string          `json:"resume_gateway_url"`
	Guilds      list[wireNamed] `json:"guilds"`
	Application wireNamed       `json:"application"`
}

type wireNamed struct {
	ID          string `json:"id"`
	Unavailable bool   `json:"unavailable,omitempty"`
	Flags       int    `json:"flags,omitempty"`
}

func (s *Server) wireReady(sess *session) wireReady {
	w := wireReady{
		Version: 10, User: s.users[s.BotID], SessionID: sess.id,
		ResumeURL: s.socketURL + "/resume", Application: wireNamed{ID: s.BotID, Flags: s.applicationFlags()},
	}
	for _, g := range s.guildOrder {
		w.Guilds = append(w.Guilds, wireNamed{ID: g.id, Unavailable: true})
	}
	return w
}

func (s *Server) resume(c *conn, data []byte) {
	s.stats.Resumes++
	if !c.atResume {
		s.stats.StrayResumes++
	}
	in, ok := s.authenticate(c, data)
	if !ok {
		return
	}
	sess := s.sessions[in.SessionID]
	c.session = sess
	switch {
	case s.faulted(c, AtResume):
	case sess == nil || sess.seq-in.Seq > len(sess.recent):
		s.strike(c, InvalidSession)
	case in.Seq > sess.seq:
		s.strike(c, CloseWith(closeBadSequence))
	default:
		if sess.conn != nil {
			s.strike(sess.conn, Cut)
		}
		sess.conn, sess.missed = c, 0
		for _, payload := range sess.recent[len(sess.recent)-(sess.seq-in.Seq):] {
			c.push(frame{websocket.TextMessage, payload})
		}
		s.emit(sess, "RESUMED", []byte("{}"))
	}
}
