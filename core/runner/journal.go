package runner

import (
	"encoding/json"

	"github.com/earshot-mcp/earshot/core/message"
)

// Journal holds the events that are to be answered, and how far each has got. It is safe for concurrent use. Its calls
// take no context, since an answer is stored even during a shutdown. Any error ends Run.
type Journal interface {
	// Pending returns up to limit items that are not closed and lie after a position, the oldest first.
	Pending(after int64, limit int) ([]Item, error)
	// Item returns an item, closed or not.
	Item(position int64) (item Item, found bool, err error)
	// Conversation returns what was last committed for a channel, or the zero value.
	Conversation(channel message.ID) (Conversation, error)
	// Commit stores all of a change, durably, or none of it. It passes over a mark whose item is gone.
	Commit(Change) error
	// Grown returns a channel that yields a value some time after each new item. One value may stand for several.
	Grown() <-chan struct{}
}

// Item is an event in the journal.
type Item struct {
	Position int64 // above that of every earlier item, removed ones included
	Name     string
	EventID  string
	Data     json.RawMessage // the event's payload
	Work     Work
}

// Work is how far an item has got. It is zero while the item waits. Its JSON is a stored format.
type Work struct {
	// Messages are the positions of the items that the turn runs. They are set when it begins.
	Messages []int64 `json:"messages,omitempty"`
	// Forgot says that the agent had lost its session, and began a new one in this turn.
	Forgot bool `json:"forgot,omitempty"`
	// Asks may still be open in Discord.
	Asks  []Ask  `json:"asks,omitempty"`
	Reply *Reply `json:"reply,omitempty"`
}

// Ask is a question with buttons. All of it is needed to withdraw it.
type Ask struct {
	Key     string   `json:"key"`
	Content string   `json:"content"`
	Choices []string `json:"choices"`
}

// Reply is stored before it is sent, since the server takes only the same bytes for a repeat.
type Reply struct {
	Text  string         `json:"text"`
	Files []message.File `json:"files,omitempty"`
	// Bare is sent instead if the files are refused.
	Bare string `json:"bare,omitempty"`
	// Answer says that it is the result of a turn that went well, which /retry sends again if it does not arrive.
	Answer bool `json:"answer,omitempty"`
	Resent bool `json:"resent,omitempty"`
}

// Conversation is what outlasts a turn. Its JSON is a stored format.
type Conversation struct {
	Session Session `json:"session,omitzero"`
	Retry   *Retry  `json:"retry,omitempty"`
}

// Retry is what /retry would do. It has one of its fields.
type Retry struct {
	Messages []int64 `json:"messages,omitempty"` // the positions of a turn to run again
	Unsent   int64   `json:"unsent,omitempty"`   // the position of a closed item whose reply did not arrive
}

// Change is one commit.
type Change struct {
	Marks        []Mark
	Channel      message.ID
	Conversation *Conversation // of Channel; nil leaves it as it is
}

// Mark replaces the Work of an item.
type Mark struct {
	Position int64
	Work     Work
	Closed   bool // it is pending no more
}

func closing(positions ...int64) []Mark {
	marks := make([]Mark, len(positions))
	for i, position := range positions {
		marks[i] = Mark{Position: position, Closed: true}
	}
	return marks
}
