//go:build unix

package acp

import (
	"context"
	"errors"
	"io"
	"log"
	"sync"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/runner"
)

// Config says how to start an agent. Only Command is required.
type Config struct {
	Command string   // run by sh -c
	Mode    string   // the id of a mode of the agent; by default a known agent gets the one in which it asks
	Dir     string   // where the agent works; by default the current folder
	Env     []string // its whole environment
	// Stderr gets the agent's standard error and its notices, from several goroutines at once.
	Stderr io.Writer
	Log    *log.Logger
	Clock  clock.Clock
}

// Agent runs turns in agent processes. Close ends them.
type Agent struct {
	config Config
	pool   pool

	mu      sync.Mutex
	profile profile // by the command, until an agent has said who it is
}

// New starts nothing yet.
func New(config Config) *Agent {
	if config.Stderr == nil {
		config.Stderr = io.Discard
	}
	if config.Log == nil {
		config.Log = log.New(io.Discard, "", 0)
	}
	if config.Clock == nil {
		config.Clock = clock.System{}
	}
	return &Agent{config: config, pool: pool{clock: config.Clock}, profile: byCommand(config.Command)}
}

// Describe implements [runner.Agent].
func (a *Agent) Describe() string { return a.current().describe(a.config) }

func (a *Agent) current() profile {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.profile
}

// Close ends every process, and returns when they are gone. A turn that runs, or comes later, fails.
func (a *Agent) Close() { a.pool.close() }

// Run implements [runner.Agent].
func (a *Agent) Run(ctx context.Context, turn runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
	if err := ctx.Err(); err != nil {
		return runner.Answer{End: runner.Cancelled}, err
	}
	if c := a.pool.take(turn.Conversation, turn.Session.Handle); c != nil {
		answer, err := a.converse(ctx, c, turn, false, watcher)
		if !errors.Is(err, errUnsent) {
			return answer, err
		}
		// The process had died while idle, and cannot have read the prompt.
	}
	c, fresh, err := a.open(ctx, turn.Session.Handle, watcher)
	if err != nil {
		return runner.Answer{}, err
	}
	return a.converse(ctx, c, turn, fresh, watcher)
}

// converse sends one prompt, and then keeps the process for the next turn or ends it.
func (a *Agent) converse(
	ctx context.Context, c *child, turn runner.Turn, fresh bool, watcher runner.Watcher,
) (runner.Answer, error) {
	answer, err := c.prompt(ctx, blocks(turn, fresh, c.can.PromptCapabilities.Image), watcher)
	failure, failed := errors.AsType[*runner.Failure](err)
	switch {
	case failed && failure.Cause == runner.LoggedOut:
		c.end() // an agent may read its login only when it starts
	case ctx.Err() != nil:
		// An agent may leave its commands running after session/cancel, and they cannot be told from its own helpers.
		// So even one that cannot take up its session again is ended.
		c.end()
	default:
		a.pool.rest(turn.Conversation, c)
	}
	return answer, err
}
