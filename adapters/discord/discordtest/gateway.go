package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opAck            = 11

	closeUnknownOp            = 4001
	closeUndecodable          = 4002
	closeNotAuthenticated     = 4003
	closeBadToken             = 4004
	closeAlreadyAuthenticated = 4005
	closeBadSequence          = 4007
	closeTimedOut             = 4009
	closeBadShard             = 4010
	closeBadVersion           = 4012
	closeBadIntents           = 4013
	closeDisallowedIntents    = 4014

	maxClientFrame = 4096
	// closeGrace lets a client read a close frame; a prompt TCP close could reset it away.
	closeGrace = time.Second
)

type gateway struct {
	conns         map[*conn]struct{}
	sessions      map[string]*session
	heartbeat     time.Duration
	stats         Stats
	startsReset   time.Time
	tokenRevoked  bool
	refusing      bool
	lastIdentify  string
	gatewayFaults map[Step]*queue[GatewayFault]
}

func newGateway(opts Options) gateway {
	return gateway{
		conns: map[*conn]struct{}{}, sessions: map[string]*session{},
		heartbeat:     cmp.Or(opts.HeartbeatInterval, 41250*time.Millisecond),
		gatewayFaults: map[Step]*queue[GatewayFault]{},
	}
}

// Stats counts what the gateway has seen. Attempts count even when they fail.
type Stats struct {
	Dials       int // requests to connect, refused ones included
	Connections int // WebSockets ever opened
	Identifies  int
	Resumes     int
	Heartbeats  int
	// StrayResumes came on the first address instead of resume_gateway_url. They are served all the same.
	StrayResumes int

	Open          int // WebSockets open now
	Live          int // sessions that a connection is receiving now
	Sessions      int // live or resumable
	SessionStarts int // identifies left today
}

// Stats returns the gateway's counters.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refillStarts()
	stats := s.stats
	stats.Open, stats.Sessions = len(s.conns), len(s.sessions)
	for c := range s.conns {
		if c.live() {
			stats.Live++
		}
	}
	return stats
}

// SetHeartbeatInterval changes what later connections are told in Hello.
func (s *Server) SetHeartbeatInterval(interval time.Duration) {
	s.lock()
	defer s.unlock()
	s.heartbeat = interval
}

// conn is guarded by the Server's lock. Frames queue without bound, so a slow
// client never holds up the world.
type conn struct {
	ws        *websocket.Conn
	atResume  bool
	session   *session // the last it had; see live
	outbox    []frame
	hasFrames chan struct{}
	mute      bool // nothing more is sent or answered
}

type frame struct {
	kind int
	data []byte
}

func (c *conn) live() bool { return c.session != nil && c.session.conn == c }

func (c *conn) push(f frame) {
	if c.mute {
		return
	}
	c.outbox = append(c.outbox, f)
	select {
	case c.hasFrames <- struct{}{}:
	default:
	}
}

func (c *conn) send(op int, data string) {
	c.push(frame{websocket.TextMessage, fmt.Appendf(nil, `{"t":null,"s":null,"op":%d,"d":%s}`, op, data)})
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	if !s.admitDial() {
		http.Error(w, "gateway unavailable", http.StatusServiceUnavailable)
		return
	}
	defer s.running.Done()
	ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &conn{ws: ws, atResume: strings.HasPrefix(r.URL.Path, "/resume"), hasFrames: make(chan struct{}, 1)}
	// The session must end before the client sees its close answered.
	answerClose := ws.CloseHandler()
	ws.SetCloseHandler(func(code int, text string) error {
		s.lock()
		s.release(c, code == websocket.CloseNormalClosure || code == websocket.CloseGoingAway)
		mute := c.mute
		s.unlock()
		if mute {
			return nil
		}
		return answerClose(code, text)
	})
	s.running.Go(func() { s.write(c) })
	s.greet(c, r.URL.Query().Get("v"))
	for {
		_, data, err := ws.ReadMessage()
		if err != nil {
			break
		}
		s.receive(c, data)
	}
	s.lock()
	defer s.unlock()
	s.strike(c, Cut)
	close(c.hasFrames)
}

func (s *Server) admitDial() bool {
	s.lock()
	defer s.unlock()
	s.stats.Dials++
	if s.refusing || s.closed {
		return false
	}
	s.running.Add(1)
	return true
}

func (s *Server) greet(c *conn, version string) {
	s.lock()
	defer s.unlock()
	s.conns[c] = struct{}{}
	s.stats.Connections++
	switch {
	case s.closed:
		s.strike(c, Cut)
	case version != "9" && version != "10": // discordgo asks for 9
		s.strike(c, CloseWith(closeBadVersion))
	case !s.faulted(c, AtHello):
		c.send(opHello, fmt.Sprintf(`{"heartbeat_interval":%d}`, s.heartbeat.Milliseconds()))
	}
}

func (s *Server) write(c *conn) {
	for range c.hasFrames {
		s.mu.Lock()
		frames := c.outbox
		c.outbox = nil
		s.mu.Unlock()
		for _, f := range frames {
			if c.ws.WriteMessage(f.kind, f.data) != nil {
				break // the reader meets the same broken link, and cleans up
			}
			if f.kind == websocket.CloseMessage {
				_ = c.ws.NetConn().SetReadDeadline(time.Now().Add(closeGrace))
			}
		}
	}
}

func (s *Server) receive(c *conn, data []byte) {
	s.lock()
	defer s.unlock()
	var in struct {
		Op int             `json:"op"`
		D  json.RawMessage `json:"d"`
	}
	if c.mute {
		return
	}
	if len(data) > maxClientFrame || json.Unmarshal(data, &in) != nil {
		s.strike(c, CloseWith(closeUndecodable))
		return
	}
	switch in.Op {
	case opHeartbeat:
		s.stats.Heartbeats++
		if !s.faulted(c, AtHeartbeat) {
			c.send(opAck, "null")
		}
	case opIdentify:
		s.identify(c, in.D)
	case opResume:
		s.resume(c, in.D)
	case 3, 4, 8: // presence, voice state and member requests are accepted and have no effect
		if !c.live() {
			s.strike(c, CloseWith(closeNotAuthenticated))
		}
	default:
		s.strike(c, CloseWith(closeUnknownOp))
	}
}
