// Package reply is the ledger that lets each event be answered at most once, whatever crashes.
//
// [Ledger.Reply] splits a text into parts that fit a Discord message. It stores each part as [Sending]
// before it calls Discord, and stores the outcome afterwards. A part whose outcome is unknown becomes
// [Uncertain] and is not sent again, unless an operator decides so with [Release].
//
// This package is for users of the library.
package reply

import (
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
)

// State is where one part of a reply stands.
type State string

// The states of a part.
const (
	Pending   State = "pending"   // has not left
	Sending   State = "sending"   // committed before Discord is called
	Sent      State = "sent"      // is in Discord
	Failed    State = "failed"    // Discord refused it for good
	Uncertain State = "uncertain" // may be in Discord, so it is never sent again
)

// Question is the event that a reply answers. The ledger keeps its own copy, because an uncertain
// entry outlives its event.
type Question struct {
	EventID  string
	Position event.Position
	Channel  message.ID
	Message  message.ID
}

// Entry is the ledger's record of the reply to one event.
type Entry struct {
	Question
	Text    string
	Parts   []Part // in the order of sending
	Created time.Time
}

// Part is one Discord message of a reply.
type Part struct {
	Text  string
	Nonce string
	State State

	Worker   string    // who began to send it
	Deadline time.Time // when that worker will have given up

	Message    message.ID // Sent: its id
	Reconciled bool       // Sent: known from evidence
	Reason     string     // why it is Failed or Uncertain, or Sent with another text
}

// Unsettled reports whether a part is Sending or Uncertain.
func (e Entry) Unsettled() bool { return slices.ContainsFunc(e.Parts, Part.unsettled) }

func (p Part) unsettled() bool { return p.State == Sending || p.State == Uncertain }
