package tool

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/earshot-mcp/earshot/core/message"
)

// backend knows the events "dm" and "mention", and counts what gets through to it.
type backend struct{ calls int }

func (*backend) Locate(_ context.Context, eventID string) (Origin, error) {
	if eventID == "dm" {
		return Origin{Name: DMEvent, Channel: 1}, nil
	}
	return Origin{Name: MentionEvent, Channel: 2, Guild: 7}, nil
}

func (b *backend) Context(context.Context, ContextRequest) (Conversation, error) {
	b.calls++
	return Conversation{}, nil
}

func (b *backend) Reply(context.Context, ReplyRequest) (Receipt, error) {
	b.calls++
	return Receipt{}, nil
}

func TestPoliciesApplyToReadingAndReplyingAlike(t *testing.T) {
	for name, c := range map[string]struct {
		guard       func(Backend) Backend
		dm, mention error
	}{
		"none":              {Policy{}.Guard, nil, nil},
		"tools off":         {Policy{Off: true}.Guard, ScopeRejected, ScopeRejected},
		"a catalog of DMs":  {Policy{Only: DMEvent}.Guard, nil, ScopeRejected},
		"this guild":        {Policy{Guilds: []message.ID{7}}.Guard, GuildScopeUnresolved, nil},
		"another, with DMs": {Policy{Guilds: []message.ID{8}, AllowDMs: true}.Guard, nil, GuildNotAllowed},
		"the tools for DMs": {DMsOnly, nil, ValidationFailed},
	} {
		for id, want := range map[string]error{"dm": c.dm, "mention": c.mention} {
			next := &backend{}
			_, readErr := c.guard(next).Context(t.Context(), ContextRequest{EventID: id})
			_, replyErr := c.guard(next).Reply(t.Context(), ReplyRequest{EventID: id, Content: "hi"})
			if !errors.Is(readErr, want) || !errors.Is(replyErr, want) || (next.calls > 0) != (want == nil) {
				t.Errorf("%s, %s: %v and %v, with %d calls let through", name, id, readErr, replyErr, next.calls)
			}
		}
	}
}

func TestAPreviewShowsTheReplyAndSendsNothing(t *testing.T) {
	next := &backend{}
	_, err := Policy{Preview: true}.Guard(next).Reply(t.Context(), ReplyRequest{EventID: "mention", Content: "hi"})
	refusal, _ := errors.AsType[*Refusal](err)
	if !errors.Is(err, WritePreview) || *refusal.Preview != (Preview{EventID: "mention", Channel: 2, Content: "hi"}) || next.calls != 0 {
		t.Errorf("got %+v after %d calls", refusal, next.calls)
	}
}

func TestRequestsAreValidatedAtTheirLimits(t *testing.T) {
	limit := func(n float64) ContextRequest { return ContextRequest{EventID: "dm", Limit: &n} }
	text := func(s string) ReplyRequest { return ReplyRequest{EventID: "dm", Content: s} }
	for want, requests := range map[error][]interface{ Validate() error }{
		nil:              {limit(1), limit(30), text(strings.Repeat("😀", 16_000))},
		ValidationFailed: {limit(0), limit(31), limit(1.5), limit(1e300), ContextRequest{}, text(" \n"), text(strings.Repeat("a", 16_001))},
	} {
		for i, request := range requests {
			if err := request.Validate(); !errors.Is(err, want) {
				t.Errorf("request %d: got %v, want %v", i, err, want)
			}
		}
	}
}
