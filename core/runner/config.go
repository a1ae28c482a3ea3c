package runner

import (
	"cmp"
	"errors"
	"io"
	"log"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// The defaults of Config.Timeout.
const (
	DefaultTimeout     = 10 * time.Minute
	DefaultChatTimeout = 2 * time.Hour
)

// Config is what Run needs. Journal, Tools and Agent are required, and with Chat also Workspace.
type Config struct {
	Journal     Journal
	Tools       Tools
	Agent       Agent
	Workspace   Workspace
	Transcriber Transcriber // nil hands a voice note over as a file only

	// Chat turns on sessions, files, progress, permissions, commands, and a reply to every failure.
	Chat bool
	// Timeout bounds one turn.
	Timeout time.Duration
	// Authors are the people whose mentions reach the agent. Nobody else's do.
	Authors []message.ID
	// AuthorsInDMs applies Authors to DMs too. Otherwise a DM counts, since the worker hears only its author there.
	AuthorsInDMs bool
	// Since is when the oldest message that may run was written.
	Since time.Time

	Names  Names
	Log    *log.Logger // nil is the standard logger
	Clock  clock.Clock // nil is the system's
	Random io.Reader   // nil is the system's
}

// Names are what the program calls its settings, for messages that tell people what to change.
type Names struct {
	Timeout, Authors, Transcriber string
}

func (c Config) complete() (Config, error) {
	c.Clock, c.Random, c.Log = need.Clock(c.Clock), need.Random(c.Random), cmp.Or(c.Log, log.Default())
	c.Names = Names{
		Timeout:     cmp.Or(c.Names.Timeout, "Config.Timeout"),
		Authors:     cmp.Or(c.Names.Authors, "Config.Authors"),
		Transcriber: cmp.Or(c.Names.Transcriber, "Config.Transcriber"),
	}
	switch {
	case c.Timeout < 0:
		return c, errors.New("runner.Config.Timeout must not be negative")
	case c.Chat:
		c.Timeout = cmp.Or(c.Timeout, DefaultChatTimeout)
	default:
		c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	}
	return c, need.Fields{
		"Journal": c.Journal != nil, "Tools": c.Tools != nil, "Agent": c.Agent != nil, "Workspace": c.Workspace != nil || !c.Chat,
	}.Check("runner.Config")
}

// allows goes by the event's own name, since the event may have been stored under other settings.
func (c Config) allows(eventName string, author message.ID) bool {
	return eventName == tool.DMEvent && !c.AuthorsInDMs || slices.Contains(c.Authors, author)
}
