//go:build unix

package acp

import (
	"cmp"
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	maxWaiting = 64 // requests for permission that are open at once; further ones are denied

	onlyAlwaysNote = "The agent offers no way to allow this only once, so Allow denies it too."
)

// options are the answers that an agent offers. Their ids and their order differ, so only their kinds count.
type options []sdk.PermissionOption

func (o options) find(kind sdk.PermissionOptionKind) *sdk.PermissionOption {
	if at := slices.IndexFunc(o, func(option sdk.PermissionOption) bool { return option.Kind == kind }); at >= 0 {
		return &o[at]
	}
	return nil
}

// choose never allows more than the verdict does.
func (o options) choose(verdict runner.Verdict) sdk.RequestPermissionOutcome {
	var allowing *sdk.PermissionOption
	switch verdict {
	case runner.Allow:
		allowing = o.find(sdk.PermissionOptionKindAllowOnce)
	case runner.AlwaysAllow:
		allowing = o.find(sdk.PermissionOptionKindAllowAlways)
	}
	chosen := cmp.Or(allowing, o.find(sdk.PermissionOptionKindRejectOnce), o.find(sdk.PermissionOptionKindRejectAlways))
	if chosen == nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	return sdk.NewRequestPermissionOutcomeSelected(chosen.OptionId)
}

// permit asks the author. ctx ends if the agent takes its request back.
func (t *turn) permit(ctx context.Context, request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	offered, verdict := options(request.Options), runner.Deny
	if question, ok := t.admit(request); ok {
		asking, cancel := context.WithCancel(t.ctx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		verdict = t.watcher.Permit(asking, question)
		t.mu.Lock()
		t.waiting--
		t.mu.Unlock()
		t.asking.Done()
	}
	if t.ctx.Err() != nil {
		<-t.released // after session/cancel, or the agent would go on with its next step
	}
	if t.ctx.Err() != nil || ctx.Err() != nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	return offered.choose(verdict)
}

// admit counts a request as open and puts it into words, unless it is to be refused without asking.
func (t *turn) admit(request sdk.RequestPermissionRequest) (question tool.Permission, ok bool) {
	once := options(request.Options).find(sdk.PermissionOptionKindAllowOnce)
	always := options(request.Options).find(sdk.PermissionOptionKindAllowAlways)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || t.ctx.Err() != nil || t.waiting == maxWaiting || once == nil && always == nil {
		return question, false
	}
	t.waiting++
	t.asking.Add(1)

	if always != nil {
		question.Always = cmp.Or(head(always.Name, maxField), "(the agent does not say)")
	}
	if once == nil {
		question.Description = onlyAlwaysNote
	}
	t.speech.interrupt() // Gemini announces a call only by asking for it
	question = t.track(request.ToolCall, false).complete(question, t.dir)
	t.show()
	return question, true
}
