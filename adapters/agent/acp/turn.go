//go:build unix

package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	maxCalls = 128 // unfinished tool calls that are remembered
	maxSteps = 100
	maxTitle = 1 << 10

	geminiModeMark = "[MODE_UPDATE] " // Gemini tells of a new mode as if that were part of its answer
)

// turn follows what an agent says and does between a prompt and its return.
type turn struct {
	ctx      context.Context
	session  sdk.SessionId
	watcher  runner.Watcher
	dir      string
	log      *log.Logger
	asking   sync.WaitGroup
	released chan struct{} // closed when open requests for permission are to be answered "cancelled"
	release  func()
	withdraw context.CancelFunc

	mu      sync.Mutex
	over    bool
	speech  speech
	plan    []runner.Step
	calls   []*toolCall // the unfinished ones, oldest first
	forgot  bool        // something that was said of a tool call is not in calls
	waiting int         // open requests for permission
}

func newTurn(ctx context.Context, c *child, watcher runner.Watcher) *turn {
	t := &turn{session: c.session, dir: c.config.Dir, log: c.config.Log, watcher: watcher, released: make(chan struct{})}
	t.ctx, t.withdraw = context.WithCancel(ctx)
	t.release = sync.OnceFunc(func() { close(t.released) })
	return t
}

// finish returns when nothing uses the watcher any more.
func (t *turn) finish() runner.Answer {
	t.mu.Lock()
	t.over = true
	answer := t.speech.answer()
	t.mu.Unlock()
	t.withdraw()
	t.release()
	t.asking.Wait()
	return answer
}

func (t *turn) update(kind string, update json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	switch kind {
	case "agent_message_chunk":
		chunk, ok := decode[textChunk](update)
		if mode, is := strings.CutPrefix(chunk.Content.Text, geminiModeMark); is && plainMode.MatchString(mode) {
			t.logMode(mode)
		} else if ok && chunk.Content.Type == "text" {
			t.speech.add(chunk.MessageID, chunk.Content.Text)
		}
	case "current_mode_update":
		if now, ok := decode[sdk.SessionCurrentModeUpdate](update); ok {
			t.logMode(string(now.CurrentModeId))
		}
	case "tool_call", "tool_call_update":
		if kind == "tool_call" {
			t.speech.interrupt()
		}
		if change, ok := decode[sdk.ToolCallUpdate](update); ok {
			t.track(change, kind == "tool_call")
		} else {
			t.forget()
		}
	case "plan":
		if plan, ok := decode[sdk.SessionUpdatePlan](update); ok {
			t.plan = steps(plan.Entries)
		}
	default:
		return
	}
	t.show()
}

// logMode records a change of mode, which some choices of "Always allow" bring about.
func (t *turn) logMode(mode string) {
	if plainMode.MatchString(mode) {
		t.log.Printf("an agent says that its session is now in mode %q", mode)
	}
}

type textChunk struct {
	MessageID string `json:"messageId"`
	Content   struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"content"`
}

// miss notes an update that was too long to read, of which only the beginning is known.
func (t *turn) miss(beginning []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if bytes.Contains(beginning, []byte(`"agent_message_chunk"`)) {
		t.speech.last.cut = true
	} else {
		t.forget()
	}
}

// forget notes that an update was lost, which may have been about any tool call.
func (t *turn) forget() {
	t.forgot = true
	for _, call := range t.calls {
		call.partial = true
	}
}

// track returns all that is known of a tool call after the change.
func (t *turn) track(change sdk.ToolCallUpdate, begins bool) *toolCall {
	id := head(string(change.ToolCallId), maxTitle)
	at := slices.IndexFunc(t.calls, func(c *toolCall) bool { return c.id == id })
	if at < 0 {
		at, t.calls = len(t.calls), append(t.calls, &toolCall{id: id, partial: t.forgot && !begins})
	}
	call := t.calls[at]
	call.merge(change)
	if status, _ := change.Status.Value(); status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed {
		t.calls = slices.Delete(t.calls, at, at+1)
	} else if len(t.calls) > maxCalls {
		t.calls, t.forgot = slices.Delete(t.calls, 0, 1), true
	}
	return call
}

func (t *turn) show() {
	activity := runner.Activity{Plan: t.plan, Text: t.speech.end}
	for _, call := range t.calls {
		if title := call.label(); title != "" {
			activity.Tool, activity.Kind = head(title, maxTitle), call.knownKind()
		}
	}
	t.watcher.Show(activity)
}

func steps(entries []sdk.PlanEntry) []runner.Step {
	var plan []runner.Step
	for _, entry := range entries[:min(len(entries), maxSteps)] {
		plan = append(plan, runner.Step{
			Title:  head(entry.Content, maxTitle),
			Active: entry.Status == sdk.PlanEntryStatusInProgress,
			Done:   entry.Status == sdk.PlanEntryStatusCompleted,
		})
	}
	return plan
}
