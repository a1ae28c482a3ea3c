// Package reply is the ledger that lets each event be answered at most once, whatever crashes. It does the same
// for each post, ask and notification, under its key.
//
// [Ledger.Send] splits a text into parts that fit a Discord message. It stores each part as [Sending]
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
	"github.com/earshot-mcp/earshot/core/tool"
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

// Entry is the ledger's record of one thing that the bot says. One that answers no event has only
// the Channel of its Question.
type Entry struct {
	Question
	Text    string
	Parts   []Part // in the order of sending
	Created time.Time

	// Only a [KeyedStore] keeps the rest.
	Key   string    // empty for the reply
	Kind  tool.Kind // empty for the reply
	Files []Digest  // they go with the last part
	Ask   Ask       // zero unless it is one
	// Due, unless zero, is when the worker has to look at the entry unasked: to end an ask, or to tidy a message.
	Due time.Time
}

// Digest stands for a file, whose bytes the ledger does not keep.
type Digest struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"` // in hex
}

// Ask is the state of a question with buttons.
type Ask struct {
	Choices []string
	// Token is random, and part of each button's id.
	Token   string
	Expires time.Time
	Outcome Outcome
	Choice  int // its index, if the outcome is Chosen
}

// Outcome is how an ask ended. It is empty until then, and never changes afterwards.
type Outcome string

// The outcomes.
const (
	Chosen Outcome = "chosen" // the author clicked
	Lapsed Outcome = "lapsed" // it ran out, or was withdrawn
)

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
	// Released says of a Pending part that only the operator has ruled out its earlier attempt. A KeyedStore keeps it.
	Released bool
}

// Ref returns the entry's name.
func (e Entry) Ref() Ref { return Ref{e.EventID, e.Key} }

// Kept reports whether cleanup must leave the entry: it waits for a verdict, or the worker has work left on it.
// Nobody reviews a progress line.
func (e Entry) Kept() bool { return e.Kind != tool.Progress && (e.Unsettled() || !e.Due.IsZero()) }

// Unsettled reports whether a part is Sending or Uncertain.
func (e Entry) Unsettled() bool { return slices.ContainsFunc(e.Parts, Part.unsettled) }

func (p Part) unsettled() bool { return p.State == Sending || p.State == Uncertain }
