// Package report gathers the figures that tell an operator how Earshot is doing.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package report

import (
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/inbox"
)

// Link is where a worker's gateway connection stands.
type Link string

// The states of a gateway.
const (
	Up      Link = "up"
	Down    Link = "down"
	Standby Link = "standby" // another worker has the lease
)

// Gateway is a worker's connection to Discord.
type Gateway struct {
	State    Link      `json:"state"`
	Since    time.Time `json:"since,omitzero"`
	LastLoss string    `json:"last_loss,omitempty"` // why the connection was last lost
	LostAt   time.Time `json:"lost_at,omitzero"`
}

// Moved returns the gateway in a state. A reason, if there is one, is that of a loss.
func (g Gateway) Moved(to Link, reason string, now time.Time) Gateway {
	if to != g.State {
		g.State, g.Since = to, now
	}
	if reason != "" {
		g.LastLoss, g.LostAt = reason, now
	}
	return g
}

// Worker is what only a running worker knows.
type Worker struct {
	// Run is the Worker of the reply parts that it sends. It is empty while the worker starts.
	Run      string               `json:"run"`
	Version  string               `json:"version"`
	Host     string               `json:"host"`
	Features feature.Set          `json:"features"`
	Stopped  time.Time            `json:"stopped,omitzero"`
	Cause    string               `json:"cause,omitempty"` // of a stop that nobody asked for
	Started  time.Time            `json:"started"`
	Gateway  Gateway              `json:"gateway"`
	Trouble  Trouble              `json:"trouble,omitzero"`
	Refusals map[inbox.Reason]int `json:"refusals,omitempty"`
	Streams  []feed.Reader        `json:"streams,omitempty"`
	// Unsaved is what the worker has yet to add to the stored trail. A roster and a crew leave it out.
	Unsaved *Trail `json:"unsaved,omitempty"`
}

func sameStream(a, b feed.Reader) bool { return a.Since.Equal(b.Since) }
