package discordtest

import "github.com/gorilla/websocket"

// GatewayFault is something that goes wrong on a gateway connection.
type GatewayFault int

// The gateway's faults, beside CloseWith.
const (
	// Cut closes TCP without a close frame. The session can be resumed.
	Cut GatewayFault = -1 - iota
	// Reconnect sends op 7 and stops dispatching. The session can be resumed.
	Reconnect
	// InvalidSession sends op 9 with false, and ends the session.
	InvalidSession
	// InvalidSessionResumable sends op 9 with true, and stops dispatching.
	InvalidSessionResumable
	// StrayAck sends op 11. The step it is set at then goes on as usual.
	StrayAck
	// Silence leaves a step unanswered. Injected, it is a dead link: TCP stays
	// open, and nothing is sent on it again.
	Silence

	// CloseWithoutCode sends an empty close frame.
	CloseWithoutCode GatewayFault = websocket.CloseNoStatusReceived
)

// CloseWith sends a close frame. The codes 1000, 4003, 4004, 4007 and
// 4009 to 4014 end the session.
func CloseWith(code int) GatewayFault { return GatewayFault(code) }

func (f GatewayFault) endsSession() bool {
	switch f {
	case InvalidSession, websocket.CloseNormalClosure,
		closeNotAuthenticated, closeBadToken, closeBadSequence:
		return true
	default:
		return f >= closeTimedOut && f <= closeDisallowedIntents
	}
}

// Step is a moment at which the gateway owes the client an answer.
type Step int

// The steps at which FailGateway can strike.
const (
	AtHello     Step = iota // in place of Hello
	AtIdentify              // in place of READY
	AtResume                // in place of the replay and RESUMED
	AtHeartbeat             // in place of the ack
)

// Inject strikes every open connection now.
func (s *Server) Inject(fault GatewayFault) {
	s.lock()
	defer s.unlock()
	for c := range s.conns {
		s.strike(c, fault)
	}
}

// FailGateway answers a step with a fault the next so many times, or Always.
// Calls for one step queue up. For example, (AtHeartbeat, Always, Silence) stops
// the acks while events still flow.
func (s *Server) FailGateway(step Step, times int, fault GatewayFault) {
	s.lock()
	defer s.unlock()
	s.gatewayFaults[step] = s.gatewayFaults[step].add(times, fault)
}

// RefuseConnections makes the gateway answer new connections with 503, or stop
// doing so. Open ones and REST are untouched.
func (s *Server) RefuseConnections(refuse bool) {
	s.lock()
	defer s.unlock()
	s.refusing = refuse
}

// ForgetSessions makes every session so far unresumable: its resume gets op 9.
// One that is live gets op 9 now; Cut it first to have the client find out later.
func (s *Server) ForgetSessions() {
	s.lock()
	defer s.unlock()
	for _, sess := range s.sessions {
		if sess.conn != nil {
			s.strike(sess.conn, InvalidSession)
		}
	}
	clear(s.sessions)
}

// faulted applies a step's next fault, and reports whether it replaces the answer.
func (s *Server) faulted(c *conn, step Step) bool {
	fault, ok := s.gatewayFaults[step].take()
	if ok && fault != Silence {
		s.strike(c, fault)
	}
	return ok && fault != StrayAck
}

func (s *Server) strike(c *conn, fault GatewayFault) {
	switch fault {
	case StrayAck:
		c.send(opAck, "null")
		return
	case Reconnect:
		c.send(opReconnect, "null")
	case InvalidSession:
		c.send(opInvalidSession, "false")
	case InvalidSessionResumable:
		c.send(opInvalidSession, "true")
	case Silence:
		c.mute = true
	case Cut:
		c.mute = true
		delete(s.conns, c)
		_ = c.ws.Close()
	default:
		c.push(frame{websocket.CloseMessage, websocket.FormatCloseMessage(int(fault), "")})
		c.mute = true
	}
	s.release(c, fault.endsSession())
}
