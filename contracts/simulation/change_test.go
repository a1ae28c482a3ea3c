package simulation

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// change is a call that does something to one message.
func (k api) change(ctx context.Context, label string, channel, id message.ID, effect func(*said)) error {
	found, err := requestIn(ctx, k, channel, pastless, label+" "+id.String(), func(d *discord) bool {
		m := d.find(id)
		if m == nil || m.deleted || m.Channel != channel {
			return false
		}
		effect(m)
		return true
	})
	if err == nil && !found {
		return &message.Fault{Kind: message.Refused, Status: 404, Code: 10008}
	}
	return err
}

func (k api) Edit(ctx context.Context, r message.Revision) error {
	return k.change(ctx, "Edit", r.Channel, r.Message, func(m *said) { m.Text, m.Edited = r.Text, time.Now() })
}

func (k api) Delete(ctx context.Context, channel, id message.ID) error {
	return k.change(ctx, "Delete", channel, id, func(m *said) { m.deleted = true })
}

func (k api) React(ctx context.Context, channel, id message.ID, emoji string) error {
	return k.change(ctx, "React "+emoji, channel, id, func(*said) { k.w.count("reaction") })
}

func (k api) Unreact(ctx context.Context, channel, id message.ID, emoji string) error {
	return k.change(ctx, "Unreact "+emoji, channel, id, func(*said) { k.w.count("reaction removed") })
}

func (k api) AnswerClick(ctx context.Context, click message.Click, answer message.ClickAnswer) error {
	return k.change(ctx, "AnswerClick", click.Channel, click.Message, func(m *said) {
		if answer.Revised != "" {
			m.Text, m.Edited = answer.Revised, time.Now()
		}
	})
}
