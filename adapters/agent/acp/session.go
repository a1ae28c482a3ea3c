//go:build unix

package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	// startLimit bounds all that comes before the prompt. It leaves npx the time to fetch an agent.
	startLimit = 2 * time.Minute
	maxHandle  = 1 << 10
)

var (
	errSlowStart = &runner.Failure{Detail: "it was not ready within 2 minutes; check that its command speaks ACP"}
	// errStartAgain is no failure: another process will do better.
	errStartAgain = errors.New("the agent has to be started again")
	plainMode     = regexp.MustCompile(`^[\w.-]{1,40}$`)
)

// opening is the way from no process to one that is ready for a prompt.
type opening struct {
	*Agent
	config  Config // the Agent's, with an absolute Dir
	handle  string // the session to take up; empty if there is none, or once it is lost
	watcher runner.Watcher
}

// open returns a process that holds the session, or a fresh one, in the right mode.
func (a *Agent) open(ctx context.Context, handle string, watcher runner.Watcher) (c *child, fresh bool, err error) {
	config := a.config
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, false, err
	}
	starting, cancel := clock.WithTimeout(ctx, a.config.Clock, startLimit)
	defer cancel()
	o := &opening{Agent: a, config: config, handle: handle, watcher: watcher}
	for err = errStartAgain; errors.Is(err, errStartAgain) && starting.Err() == nil; {
		c, err = o.attempt(starting)
	}
	switch {
	case err == nil:
		a.config.Log.Printf("an agent is ready: %s", a.Describe())
		return c, o.handle == "", nil
	case ctx.Err() != nil:
		return nil, false, ctx.Err()
	case starting.Err() != nil:
		return nil, false, errSlowStart
	}
	return nil, false, err
}

func (o *opening) attempt(ctx context.Context) (*child, error) {
	assumed := o.current()
	c, err := o.pool.add(func() (*child, error) { return startChild(o.config, assumed.environment(o.config.Env)) })
	if err != nil {
		return nil, err
	}
	spare := context.AfterFunc(ctx, c.end)
	err = o.prepare(ctx, c, assumed)
	if !spare() {
		err = ctx.Err()
	}
	if err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

func (o *opening) prepare(ctx context.Context, c *child, assumed profile) error {
	name, err := c.initialize()
	if err != nil {
		return err
	}
	actual := cmp.Or(byName(name), assumed)
	o.mu.Lock()
	o.profile = actual
	o.mu.Unlock()
	if actual != assumed && actual.needsVariable(o.config.Env) {
		return errStartAgain
	}

	var modes *sdk.SessionModeState
	if o.handle != "" {
		modes, err = c.takeUp(sdk.SessionId(o.handle))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// Agents have no common code for a session that they have lost, so any other error counts as that.
		if err != nil {
			o.config.Log.Printf("the agent did not take up its session (%v)", err)
			if o.handle = ""; !c.alive() {
				return errStartAgain
			}
		}
	}
	if o.handle == "" {
		if modes, err = c.begin(); err != nil {
			return err
		}
		o.watcher.Began(string(c.session))
	}
	// This follows resume and load too, after which Codex is back in a mode that does not ask.
	return c.setMode(cmp.Or(o.config.Mode, actual.mode), modes)
}

// initialize returns the name that the agent gives.
func (c *child) initialize() (name string, err error) {
	hello, err := call[sdk.InitializeResponse](c, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: 1,
		ClientInfo:      &sdk.Implementation{Name: "earshot", Version: "1"},
		// Without notices, an agent's warnings arrive as part of its answer.
		ClientCapabilities: sdk.ClientCapabilities{
			Session: &sdk.ClientSessionCapabilities{Notices: &sdk.NoticeCapabilities{}},
		},
	})
	if err != nil {
		return "", err
	}
	if hello.ProtocolVersion != 1 {
		return "", &runner.Failure{Detail: fmt.Sprintf("it speaks version %d of ACP, not 1", hello.ProtocolVersion)}
	}
	c.can = hello.AgentCapabilities
	if hello.AgentInfo != nil {
		name = hello.AgentInfo.Name
	}
	return name, nil
}

func (c *child) takeUp(id sdk.SessionId) (*sdk.SessionModeState, error) {
	method := sdk.AgentMethodSessionLoad
	if c.can.SessionCapabilities.Resume != nil {
		method = sdk.AgentMethodSessionResume // the same request and answer, without the replay
	} else if !c.can.LoadSession {
		return nil, errors.New("it can neither resume nor load one")
	}
	request := sdk.LoadSessionRequest{SessionId: id, Cwd: c.config.Dir, McpServers: []sdk.McpServer{}}
	state, err := call[sessionState](c, method, request)
	if err == nil {
		c.session = id
	}
	return state.Modes, err
}

// sessionState is what matters here of the answer to new, resume and load.
type sessionState struct {
	ID    sdk.SessionId         `json:"sessionId"`
	Modes *sdk.SessionModeState `json:"modes"`
}

func (c *child) begin() (*sdk.SessionModeState, error) {
	request := sdk.NewSessionRequest{Cwd: c.config.Dir, McpServers: []sdk.McpServer{}}
	state, err := call[sessionState](c, sdk.AgentMethodSessionNew, request)
	if err != nil {
		return nil, err
	}
	if state.ID == "" || len(state.ID) > maxHandle {
		return nil, &runner.Failure{Detail: "it gave its session no usable id"}
	}
	c.session = state.ID
	return state.Modes, nil
}

func (c *child) setMode(mode string, modes *sdk.SessionModeState) error {
	if mode == "" {
		return nil
	}
	var offered []string
	if modes != nil {
		for _, m := range modes.AvailableModes {
			offered = append(offered, string(m.Id))
		}
	}
	// An agent may accept a mode that it does not have, and stay as it is.
	if len(offered) > 0 && !slices.Contains(offered, mode) {
		offered = slices.DeleteFunc(offered, func(id string) bool { return !plainMode.MatchString(id) })
		detail := fmt.Sprintf("it has no mode %q, only %s", mode, head(strings.Join(offered, ", "), 200))
		return &runner.Failure{Cause: runner.ModeRefused, Detail: detail}
	}
	request := sdk.SetSessionModeRequest{SessionId: c.session, ModeId: sdk.SessionModeId(mode)}
	_, err := call[struct{}](c, sdk.AgentMethodSessionSetMode, request)
	if failure, ok := errors.AsType[*runner.Failure](err); ok && failure.Cause == runner.Crashed && !c.isGone() {
		failure.Cause, failure.Detail = runner.ModeRefused, fmt.Sprintf("it refused the mode %q", mode)
	}
	return err
}
