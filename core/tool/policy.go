package tool

import (
	"context"
	"slices"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Policy narrows what an agent may do. The zero value allows all that needs no feature.
type Policy struct {
	// Only, if set, is the one event type that may be listed, subscribed to and used with tools.
	Only string
	// Off turns all tools off.
	Off bool
	// Guilds, if set, are the guilds in which tools work. DMs then need AllowDMs.
	Guilds   []message.ID
	AllowDMs bool
	// Preview shows the agent what it would say, and neither sends nor records it.
	Preview bool
	// Features turn on the tools beyond context and reply.
	Features feature.Set
}

// Guard returns next with the policy applied, and with requests validated first. The result is also
// an [AttachmentReader] and a [Speaker].
func (p Policy) Guard(next Backend) Backend {
	// Without a rule about origins there is no need to ask for them.
	located := p.Off || p.Only != "" || len(p.Guilds) > 0
	return guard{next: next, located: located, preview: p.Preview, check: p.check, off: p.Off, features: p.Features}
}

// DMsOnly returns next as the events_dm_* tools see it.
func DMsOnly(next Backend) Backend {
	return guard{next: next, located: true, features: feature.All(), check: func(origin Origin) error {
		if origin.Name != DMEvent {
			return Refuse(ValidationFailed, "this tool takes DM events only; for a mention use events_message_context or events_message_reply")
		}
		return nil
	}}
}

func (p Policy) check(origin Origin) error {
	switch {
	case p.hides(origin.Name):
		return Refuse(ScopeRejected, "MCP_EVENTS_CATALOG does not include %s events", origin.Name)
	case len(p.Guilds) == 0:
		return nil
	case origin.Guild == 0 && !p.AllowDMs:
		return Refuse(GuildScopeUnresolved, "ALLOWED_GUILDS is set, and a DM belongs to no guild")
	case origin.Guild != 0 && !slices.Contains(p.Guilds, origin.Guild):
		return Refuse(GuildNotAllowed, "guild %s is not in ALLOWED_GUILDS", origin.Guild)
	}
	return nil
}

func (p Policy) hides(name string) bool { return p.Only != "" && name != p.Only }

type guard struct {
	next                  Backend
	check                 func(Origin) error
	located, preview, off bool
	features              feature.Set
}

func (g guard) Locate(ctx context.Context, eventID string) (Origin, error) {
	if g.off {
		return Origin{}, toolsOff()
	}
	origin, err := g.next.Locate(ctx, eventID)
	if err != nil {
		return Origin{}, err
	}
	return origin, g.check(origin)
}

func toolsOff() error {
	return Refuse(ScopeRejected, "the tools are off, because MCP_CATEGORIES does not include messages")
}

func (g guard) Context(ctx context.Context, request ContextRequest) (Conversation, error) {
	err := request.Validate()
	if err == nil && g.located {
		_, err = g.Locate(ctx, request.EventID)
	}
	if err != nil {
		return Conversation{}, err
	}
	return g.next.Context(ctx, request)
}

func (g guard) Attachment(ctx context.Context, request AttachmentRequest) (Piece, error) {
	if !g.features.Has(feature.Media) {
		return Piece{}, Refuse(ScopeRejected, "reading files needs the %s feature, on both the worker and the server", feature.Media)
	}
	err := request.Validate()
	if err == nil && g.located {
		_, err = g.Locate(ctx, request.EventID)
	}
	if err != nil {
		return Piece{}, err
	}
	return ReadAttachment(ctx, g.next, request)
}

// Catalog returns next without the event type that the policy hides. Unsubscribing from a hidden
// type still works, so that narrowing the catalog strands no subscription.
func (p Policy) Catalog(next protocol.Events) protocol.Events { return catalog{next, p} }

type catalog struct {
	protocol.Events
	policy Policy
}

func (c catalog) List(ctx context.Context, caller protocol.Caller) ([]protocol.Definition, error) {
	all, err := c.Events.List(ctx, caller)
	return slices.DeleteFunc(slices.Clone(all), func(d protocol.Definition) bool { return c.policy.hides(d.Name) }), err
}

func (c catalog) Subscribe(ctx context.Context, caller protocol.Caller, params protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	if params.Name != "" && c.policy.hides(params.Name) {
		return protocol.SubscribeResult{}, protocol.UnknownEvent()
	}
	return c.Events.Subscribe(ctx, caller, params)
}

// Feeds returns next without the event type that the policy hides.
func (p Policy) Feeds(next protocol.Feeds) protocol.Feeds { return feeds{next, p} }

type feeds struct {
	next   protocol.Feeds
	policy Policy
}

func (f feeds) Poll(ctx context.Context, caller protocol.Caller, params protocol.PollParams) (protocol.PollResult, error) {
	if params.Name != "" && f.policy.hides(params.Name) {
		return protocol.PollResult{}, protocol.UnknownEvent()
	}
	return f.next.Poll(ctx, caller, params)
}

func (f feeds) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	if params.Name != "" && f.policy.hides(params.Name) {
		return protocol.UnknownEvent()
	}
	return f.next.Stream(ctx, caller, params, send)
}
