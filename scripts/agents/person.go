package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// turn is one message of the person's, and what came of it.
type turn struct {
	*stage
	message discordtest.Message
	asks    []discordtest.Shown // that were answered
	reply   string
	files   []discordtest.File // of the reply
}

// send gives the model its part, and writes to the bot.
func (s *stage) send(p part, text string, files ...discordtest.File) *turn {
	p.cue = rand.Text()
	s.model.play(p)
	return &turn{stage: s, message: s.discord.Post(discordtest.Post{Text: text + " (" + p.cue + ")", Files: files})}
}

// next waits for the reply, or for a new question with buttons, which it returns.
func (t *turn) next(ctx context.Context) (ask *discordtest.Shown, err error) {
	err = t.discord.Wait(ctx, func() bool {
		for _, m := range t.discord.BotMessages(t.discord.DMChannelID) {
			shown := t.discord.Show(m.ID)
			answered := slices.ContainsFunc(t.asks, func(a discordtest.Shown) bool { return a.ID == m.ID })
			switch {
			case m.ID < t.message.ID || answered: // ids grow, and are of one length
			case len(shown.Buttons) > 0:
				ask = &shown
				return true
			case m.ReplyTo == t.message.ID && m.Flags&discordtest.FlagNoAlert == 0: // progress makes no sound
				t.reply, t.files = m.Text, shown.Files
				return true
			}
		}
		return false
	})
	if err != nil {
		return nil, fmt.Errorf("wait for a reply or a question: %w", err)
	}
	return ask, nil
}

func (t *turn) press(ask *discordtest.Shown, label string) error {
	i := slices.IndexFunc(ask.Buttons, func(b discordtest.Button) bool { return b.Label == label })
	if i < 0 {
		return fmt.Errorf("the question %q has no button %s", ask.Text, label)
	}
	t.asks = append(t.asks, *ask)
	t.discord.Press(discordtest.Press{MessageID: ask.ID, CustomID: ask.Buttons[i].CustomID})
	return nil
}

// finish presses the same button under every question until the reply comes.
func (t *turn) finish(ctx context.Context, label string) error {
	for {
		ask, err := t.next(ctx)
		if ask == nil {
			return err
		}
		if err := t.press(ask, label); err != nil {
			return err
		}
	}
}

// expect wants this reply and no more, so that a warning or a replayed answer in it is noticed.
func (t *turn) expect(ctx context.Context, want string) error {
	if err := t.finish(ctx, "Deny"); err != nil {
		return err
	}
	if strings.TrimSpace(t.reply) != want || len(t.asks) > 0 {
		return fmt.Errorf("the reply is %q after %d questions, and should be %q after none", t.reply, len(t.asks), want)
	}
	return nil
}
