package mcpchannel

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	permissionCapability = "claude/channel/permission"
	permissionRequest    = "notifications/claude/channel/permission_request"
	permissionVerdict    = "notifications/claude/channel/permission"

	allowLabel, denyLabel = "Allow", "Deny"

	promptLifetime = time.Hour
	maxPrompts     = 16 // that are open at once
	askPause       = time.Second
	withdrawBudget = 2 * time.Second // the program's exit waits this long at most
)

var (
	errTooLong   = errors.New("the request is too long to be shown whole")
	errMalformed = errors.New("the request lacks tool_name, or one of its members is no string")
	errCrowded   = errors.New("too many newer requests are open")
	errReplaced  = errors.New("a newer request has the same id")
)

type verdict struct {
	ID       string `json:"request_id"`
	Behavior string `json:"behavior"`
}

// relay puts one session's permission prompts to the author.
type relay struct {
	Config
	session context.Context
	seats   chan struct{} // one for each prompt that is open or being withdrawn

	mu   sync.Mutex
	open []*prompt // the oldest first
}

type prompt struct {
	id  string
	end context.CancelCauseFunc
}

// relayPrompts begins to listen before initialize is answered, so that no prompt can come too early.
func (c Config) relayPrompts(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if method == "initialize" && err == nil {
			r := &relay{Config: c, session: ctx, seats: make(chan struct{}, 2*maxPrompts)}
			sdk.Hear(ctx, permissionRequest, r.take)
		}
		return result, err
	}
}

func (r *relay) take(params json.RawMessage) {
	var request struct {
		ID          string `json:"request_id"`
		Tool        string `json:"tool_name"`
		Description string `json:"description"`
		Input       string `json:"input_preview"`
	}
	malformed := json.Unmarshal(params, &request) != nil || request.Tool == ""
	if request.ID == "" {
		r.Logger.Warn("permission request ignored, because it has no request_id")
		return
	}
	question, fits := tool.Permission{Tool: request.Tool, Description: request.Description, Input: request.Input}.Question()

	r.seats <- struct{}{}
	listening, stream := sdk.Unsolicited(r.session)
	ctx, end := context.WithCancelCause(listening)
	p := &prompt{id: request.ID, end: end}
	r.add(p)
	sdk.Go(r.session, func() {
		defer func() { <-r.seats }()
		defer stream.Close()
		defer r.remove(p)
		allowed, err := false, errTooLong
		if malformed {
			err = errMalformed
		} else if fits {
			allowed, err = r.ask(ctx, question)
		}
		if stream.Cut() || errors.Is(context.Cause(ctx), errReplaced) {
			return
		}
		if err != nil {
			r.Logger.Warn("permission denied without an answer", "error", err)
		}
		v := verdict{ID: p.id, Behavior: "deny"}
		if allowed {
			v.Behavior = "allow"
		}
		_ = sdk.Notify(stream, permissionVerdict, v) // it fails only if the host has left
	})
}

// add makes room by ending the oldest prompt. The host does not say when one is answered at its terminal,
// so the oldest is likely to be stale, while the newest is what the agent waits for.
func (r *relay) add(p *prompt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.open, func(old *prompt) bool { return old.id == p.id }); i >= 0 {
		r.open[i].end(errReplaced)
		r.open = slices.Delete(r.open, i, i+1)
	}
	if len(r.open) == maxPrompts {
		r.open[0].end(errCrowded)
		r.open = slices.Delete(r.open, 0, 1)
	}
	r.open = append(r.open, p)
}

func (r *relay) remove(p *prompt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = slices.DeleteFunc(r.open, func(open *prompt) bool { return open == p })
}

// ask returns the author's answer, or why there is none. It leaves no buttons behind if the worker can be reached.
func (r *relay) ask(ctx context.Context, question string) (allowed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, promptLifetime)
	defer cancel()
	request := tool.SayRequest{
		Kind: tool.Ask, Key: "permission-" + rand.Text(), // new each time, so that no old Allow answers it
		Content: question, Choices: []string{allowLabel, denyLabel}, ExpiresSeconds: new(promptLifetime.Seconds()),
	}
	receipt, err := r.await(ctx, request)
	if err == nil && receipt.Status == tool.Answered {
		return receipt.Choice == allowLabel, nil
	}
	if err == nil {
		err = fmt.Errorf("the question ended as %s", receipt.Status)
	}

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), withdrawBudget)
	defer cancel()
	request.ExpiresSeconds, request.WaitSeconds = new(0.0), new(0.0)
	_, _ = tool.Say(ctx, r.Backend, request) // failing that, the ask expires by itself
	return false, err
}

// await repeats the call while the ask is pending, and through faults that pass, such as a worker's restart.
func (r *relay) await(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	for {
		receipt, err := tool.Say(ctx, r.Backend, request)
		refusal, refused := errors.AsType[*tool.Refusal](err)
		if refused && !refusal.Retriable || err == nil && receipt.Status != tool.Pending {
			return receipt, err
		}
		if clock.Sleep(ctx, clock.System{}, askPause) != nil {
			return tool.Receipt{}, errors.Join(context.Cause(ctx), err)
		}
	}
}
