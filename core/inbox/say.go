package inbox

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

var _ tool.Speaker = Desk{}

// Reply implements [tool.Backend].
func (d Desk) Reply(ctx context.Context, request tool.ReplyRequest) (tool.Receipt, error) {
	if err := request.Validate(); err != nil {
		return tool.Receipt{}, err
	}
	return d.say(ctx, tool.SayRequest{Kind: tool.Reply, EventID: request.EventID, Content: request.Content})
}

// Say implements [tool.Speaker].
func (d Desk) Say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	if err := request.Validate(); err != nil {
		return tool.Receipt{}, err
	}
	return d.say(ctx, request)
}

func (d Desk) say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	if err := (need.Fields{"Ledger": d.Ledger != nil}).Check("inbox.Desk"); err != nil {
		return tool.Receipt{}, err
	}
	draft := reply.Draft{
		Kind: request.Kind, Key: request.Key, Text: request.Content, Files: request.Files, Retained: need.Clock(d.Clock).Now(),
	}
	var err error
	if draft.Question, err = d.question(ctx, request.EventID); err != nil {
		if request.Kind != tool.Reply || len(request.Files) > 0 {
			return tool.Receipt{}, err
		}
		_, orphan, err := d.orphan(ctx, request.EventID, err)
		if err != nil {
			return tool.Receipt{}, err
		}
		return orphan.Reply(request.Content)
	}
	switch request.Kind {
	case tool.Ask:
		return d.Ledger.Ask(ctx, draft, reply.Terms{Choices: request.Choices, Wait: request.Wait(), Lifetime: request.Lifetime()})
	case tool.Progress:
		return d.progress(ctx, draft)
	default:
		return d.Ledger.Send(ctx, draft)
	}
}

func (d Desk) progress(ctx context.Context, draft reply.Draft) (tool.Receipt, error) {
	receipt, err := d.Ledger.Progress(ctx, draft)
	if d.Typing != nil && !errors.Is(err, tool.AlreadyAnswered) {
		d.Typing.Prolong(draft.Question)
	}
	return receipt, err
}

// question chooses the destination: the conversation of the stored event, or with no event the author's DM.
func (d Desk) question(ctx context.Context, eventID string) (reply.Question, error) {
	if eventID == "" {
		if err := (need.Fields{"DM": d.DM != nil}).Check("inbox.Desk"); err != nil {
			return reply.Question{}, err
		}
		channel, err := d.DM.open(ctx, d.Scope.Author)
		return reply.Question{Channel: channel}, err
	}
	entry, payload, err := d.find(ctx, eventID)
	return reply.Question{EventID: entry.ID, Position: entry.Position, Channel: payload.Channel, Message: payload.Message}, err
}

// AuthorDM finds the bot's DM with the author of one Desk. It asks Discord once, since a DM keeps its id.
type AuthorDM struct {
	Directory message.Directory
	known     atomic.Uint64
}

func (a *AuthorDM) open(ctx context.Context, author message.ID) (message.ID, error) {
	if a.known.Load() == 0 {
		channel, err := a.Directory.Direct(ctx, author)
		if err != nil {
			return 0, tool.RefuseFault(message.FaultOf(err))
		}
		a.known.Store(uint64(channel.ID))
	}
	return message.ID(a.known.Load()), nil
}
