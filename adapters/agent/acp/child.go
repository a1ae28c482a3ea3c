//go:build unix

package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/earshot-mcp/earshot/adapters/agent/internal/process"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	// exitGrace is how long an agent that has closed its output gets to exit, so that its status can be told.
	exitGrace = 2 * time.Second
	maxSaid   = 2 << 10

	codeLoggedOut = -32000
)

// child is one agent process and the connection to it. It serves one session, and one call at a time.
type child struct {
	config Config
	conn   *sdk.Connection
	input  *input
	output *output
	kill   func() // returns when the process and all that it started are gone

	exited chan struct{}
	exit   error // set before exited is closed
	gone   atomic.Bool

	can     sdk.AgentCapabilities
	session sdk.SessionId
	turn    atomic.Pointer[turn] // nil between prompts, when updates are dropped: a load replays old answers
}

func startChild(config Config, env []string) (*child, error) {
	stdin, toAgent, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	fromAgent, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toAgent.Close())
	}
	defer stdout.Close()
	p, err := process.Start(process.Spec{
		Script: config.Command, Dir: config.Dir, Env: env, Stdin: stdin, Stdout: stdout, Stderr: config.Stderr,
	})
	if err != nil {
		_, _ = toAgent.Close(), fromAgent.Close()
		return nil, &runner.Failure{Cause: runner.Missing, Detail: err.Error()}
	}

	c := &child{config: config, input: &input{pipe: toAgent}, exited: make(chan struct{})}
	c.output = newOutput(fromAgent, c)
	c.kill = sync.OnceFunc(func() {
		p.Kill()
		_ = toAgent.Close()
		c.gone.Store(true)
	})
	c.conn = sdk.NewConnection(c.handle, c.input, c.output)
	c.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would log the agent's lines
	close(c.output.ready)
	go func() {
		c.exit = p.Wait()
		close(c.exited)
		c.kill() // what it left behind may hold the pipe open
		// Its last lines are still to be read, but a process that could not be ended must not hold up the turn.
		await(config.Clock, c.conn.Done(), exitGrace)
		_ = fromAgent.Close()
	}()
	return c, nil
}

// end also makes a call return that is waiting to write or to read.
func (c *child) end() {
	c.kill()
	_ = c.output.pipe.Close()
}

func (c *child) isGone() bool { return c.gone.Load() }

func (c *child) alive() bool {
	return !c.isGone() && !isClosed(c.exited) && !isClosed(c.conn.Done()) && !c.input.broken.Load()
}

// call has no context, since that could not stop a write to an agent that does not read. Use end instead.
// Its error is a *runner.Failure.
func call[Result, Params any](c *child, method string, params Params) (Result, error) {
	returned := c.output.expect()
	result, err := sdk.SendRequest[Result](c.conn, context.Background(), method, params)
	answered := returned()
	switch refusal, ok := errors.AsType[*sdk.RequestError](err); {
	case err == nil:
		return result, nil
	case !answered || !ok:
		return result, c.death()
	case refusal.Code == codeLoggedOut:
		return result, &runner.Failure{Cause: runner.LoggedOut, Detail: "it needs a login", Said: said(refusal)}
	default:
		detail := fmt.Sprintf("error %d at %s", refusal.Code, method)
		return result, &runner.Failure{Detail: detail, Said: said(refusal)}
	}
}

// said adds the data, since the message is often just "Internal error".
func said(refusal *sdk.RequestError) string {
	text := refusal.Message
	if data := string(refusal.Data); data != "" && data != "null" {
		text += " " + data
	}
	return head(text, maxSaid)
}

// death ends a process whose connection has broken, and says what became of it.
func (c *child) death() *runner.Failure {
	defer c.end()
	if c.output.overlong.Load() {
		return &runner.Failure{Detail: "it sent a message of more than 10 MiB"}
	}
	if !await(c.config.Clock, c.exited, exitGrace) {
		return &runner.Failure{Detail: "it closed its connection"}
	}
	if c.exit == nil {
		return &runner.Failure{Detail: "it exited without an answer over ACP"}
	}
	failure := &runner.Failure{Detail: c.exit.Error()}
	var status interface{ ExitCode() int }
	if errors.As(c.exit, &status) && c.session == "" && (status.ExitCode() == 126 || status.ExitCode() == 127) {
		failure.Cause = runner.Missing
	}
	return failure
}

// handle gets the agent's requests, each on a goroutine of its own.
func (c *child) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request sdk.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	outcome := sdk.NewRequestPermissionOutcomeCancelled()
	if t := c.turn.Load(); t != nil {
		outcome = t.permit(ctx, request)
	}
	return sdk.RequestPermissionResponse{Outcome: outcome}, nil
}

// updated gets the parameters of each session/update, in order. One that cannot be read is dropped.
func (c *child) updated(params json.RawMessage) {
	var note struct {
		SessionID sdk.SessionId   `json:"sessionId"`
		Update    json.RawMessage `json:"update"`
	}
	var update struct {
		Kind string `json:"sessionUpdate"`
	}
	if json.Unmarshal(params, &note) != nil || json.Unmarshal(note.Update, &update) != nil {
		return
	}
	switch t := c.turn.Load(); {
	case update.Kind == "notice":
		if notice, ok := decode[sdk.SessionUpdateNotice](note.Update); ok {
			text := notice.Title
			if notice.Description != nil {
				text += ": " + *notice.Description
			}
			_, _ = fmt.Fprintf(c.config.Stderr, "notice: %q\n", head(text, maxSaid))
		}
	case t != nil && note.SessionID == t.session:
		t.update(update.Kind, note.Update)
	}
}

// skipped gets the beginning of a session/update that was too long to read.
func (c *child) skipped(beginning []byte) {
	if t := c.turn.Load(); t != nil {
		t.miss(beginning)
	}
}

func decode[T any](data json.RawMessage) (value T, ok bool) {
	err := json.Unmarshal(data, &value)
	return value, err == nil
}

// await reports whether done was closed in time.
func await(c clock.Clock, done <-chan struct{}, limit time.Duration) bool {
	late, stop := clock.After(c, limit)
	defer stop()
	select {
	case <-done:
		return true
	case <-late:
		return false
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
