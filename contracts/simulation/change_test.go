package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// refusable makes an error of the result of a request whose effect can be a refusal.
func refusable(refusal *message.Fault, err error) error {
	if err == nil && refusal != nil {
		return refusal
	}
	return err
}

// change is a call that does something to one message.
func (k api) change(ctx context.Context, label string, channel, id message.ID, effect func(*said)) error {
	return refusable(requestIn(ctx, k, channel, pastless, label+" "+id.String(), func(d *discord) *message.Fault {
		m := d.find(id)
		if m == nil || m.Channel != channel {
			k.w.breach("destination: %s of message %s, which never was in %s", label, id, channel)
		}
		if m == nil || m.deleted {
			return &message.Fault{Kind: message.Refused, Status: 404, Code: 10008}
		}
		if c := d.channel(channel); c != nil && !c.Archived.IsZero() {
			k.w.count("change refused in an archived thread")
			return &message.Fault{Kind: message.Refused, Status: 400, Code: 50083}
		}
		effect(m)
		return nil
	}))
}

// alwaysChangeable reports whether Discord has had no lasting reason to refuse a change to a message.
func (d *discord) alwaysChangeable(m *said) bool {
	return !d.accessTo(m.Channel).had(m.at, time.Now(), hidden, gone) &&
		!slices.ContainsFunc(d.archivings[m.Channel], func(a archiving) bool { return !a.at.Before(m.at) })
}

func (k api) Edit(ctx context.Context, r message.Revision) error {
	return k.change(ctx, "Edit", r.Channel, r.Message, func(m *said) { k.w.discord.reword(k.process, m, r.Text) })
}

// reword changes a message for the bot, which may do that only to a progress line and to one with buttons.
func (d *discord) reword(k *process, m *said, text string) {
	w := d.w
	w.note("the bot changes %s to %.80q", m.ID, text)
	switch {
	case m.sent != nil && len(m.sent.enclosure().Buttons) > 0:
		w.editedAsk(m, text)
	case m.sent != nil && m.sent.by.speech != nil && m.sent.by.kind == tool.Progress:
		w.editedProgress(k, m, text)
	default:
		w.breach("destination: the bot changed message %s, %.40q", m.ID, m.Text)
		return
	}
	m.Text, m.Edited, m.sent.revised = text, time.Now(), true
	if w.echoes {
		f := d.frameOf(m, "")
		f.update = &update{of: m}
		d.send(m, f)
	}
}

func (k api) Delete(ctx context.Context, channel, id message.ID) error {
	return k.change(ctx, "Delete", channel, id, func(m *said) {
		k.w.deleted(m)
		m.deleted = true
	})
}

func (k api) React(ctx context.Context, channel, id message.ID, emoji string) error {
	return k.change(ctx, "React "+emoji, channel, id, func(m *said) { k.w.reacted(k.process, m, emoji) })
}

func (k api) Unreact(ctx context.Context, channel, id message.ID, emoji string) error {
	return k.change(ctx, "Unreact "+emoji, channel, id, func(*said) { k.w.count("reaction removed") })
}
