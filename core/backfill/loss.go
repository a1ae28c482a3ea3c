package backfill

import (
	"cmp"
	"context"
	"slices"

	"github.com/earshot-mcp/earshot/core/message"
)

// skip moves a mark over history that is not read. After an outage that is a gap.
func (p *pass) skip(ctx context.Context, c conversation, mark *Mark, outage bool, why string) error {
	if c.last <= mark.Last {
		return nil
	}
	if !outage {
		mark.Last = max(mark.Last, min(c.last, p.vouched()))
		return nil
	}
	through := c.last
	if through == unknown {
		// Discord's time is known to a second only, and nothing before a live message may be read after it.
		through = max(message.IDBefore(p.began), p.gate.beforeHeld(c.id))
	}
	if err := p.gap(ctx, c.id, through, why); err != nil {
		return err
	}
	mark.Last = max(mark.Last, through)
	return nil
}

// gap reports that a conversation's messages up to an id may be lost. The operator is told of each loss.
// Subscribers are told once in a pass, and again only of messages that may be younger than that report.
func (p *pass) gap(ctx context.Context, channel, through message.ID, why string) error {
	if p.reported == 0 || through > p.reported {
		if err := p.Inbox.Gap(ctx, p.name); err != nil {
			return err
		}
		p.reported = max(through, message.IDBefore(p.began))
		for _, c := range p.listed {
			if c.last != unknown {
				p.reported = max(p.reported, c.last)
			}
		}
	}
	p.Logger.Warn("gap recorded", "channel", channel, "reason", why)
	return p.Inbox.WriteOff(ctx, channel, through)
}

// page reads the messages after a mark. Where the bot may not read history Discord does not refuse, but
// answers with no messages. So an empty page where messages are expected is checked before it is believed.
func (p *pass) page(ctx context.Context, c conversation, after message.ID) ([]message.Message, error) {
	page, err := p.after(ctx, c.id, after)
	if err != nil || len(page) > 0 || c.last <= after || p.place.Kind == message.Direct {
		return page, err
	}
	if err := p.checkReadable(ctx, c); err != nil {
		return nil, err
	}
	return p.after(ctx, c.id, after) // the permission may have come back only just now
}

// checkReadable returns a refusal if a conversation shows no message at all, and permissions can explain that.
func (p *pass) checkReadable(ctx context.Context, c conversation) error {
	if oldest, err := p.after(ctx, c.id, 0); err != nil || len(oldest) > 0 {
		return err
	}
	s, err := p.survey(ctx)
	if err == nil && slices.ContainsFunc(s.channels, func(channel message.Channel) bool {
		mayHoldIt := c.unlisted || channel.ID == cmp.Or(c.parent, c.id)
		return mayHoldIt && s.bot.In(channel).Has(message.ViewChannel) && !s.bot.CanRead(channel)
	}) {
		return &message.Fault{Kind: message.Refused}
	}
	return err
}

func (p *pass) after(ctx context.Context, channel, after message.ID) ([]message.Message, error) {
	return ask(ctx, p, func() ([]message.Message, error) { return p.Discord.After(ctx, channel, after) })
}

// lingers reports whether a conversation that has closed to the bot still needs its mark. The link may have
// died unnoticed before it closed, and then the pass after that outage owes a gap.
func (p *pass) lingers(id message.ID) bool {
	if _, noticed := p.closed[id]; !noticed {
		p.closed[id] = p.started
	}
	return p.started.Sub(p.closed[id]) < period
}
