//go:build unix

package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/message"
)

// knownAuthor returns the id that was given or is kept, or zero.
func (b bot) knownAuthor(ctx context.Context, c *console, given, present message.ID) (message.ID, error) {
	if given == b.ID {
		return 0, errors.New("--author is the bot's id; give your own user id, or leave it out to DM a code")
	}
	if given != 0 {
		return given, nil
	}
	if keep, err := b.keepsAuthor(ctx, c, present); !keep || err != nil {
		return 0, err
	}
	return present, nil
}

// awaitCode returns the DM in which a person sends a new code to the bot.
func (b bot) awaitCode(ctx context.Context, c *console, wait time.Duration) (none message.Message, _ error) {
	number, err := rand.Int(rand.Reader, big.NewInt(100_000_000))
	if err != nil {
		return none, err
	}
	code := fmt.Sprintf("%08d", number)

	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	found := make(chan message.Message, 1)
	c.say("")
	c.say("Only your DMs will count, so Earshot must learn who you are. The bot's profile: https://discord.com/users/%s", b.ID)
	err = b.client.Listen(ctx, discord.Listener{
		// A new session hears nothing that was sent before it, so each one asks, and none asks sooner.
		Up: func(resumed bool) {
			if !resumed {
				c.say("")
				c.say("Send this code to the bot in a DM: %s", code)
			}
		},
		Message: func(m message.Message) {
			if ctx.Err() == nil && strings.TrimSpace(m.Text) == code && b.isPersonalDM(ctx, m) {
				found <- m
				stop()
			}
		},
	})
	switch {
	case len(found) > 0:
		m := <-found
		c.say("Got it from %s (%s).", m.Author.Name, m.Author.ID)
		return m, nil
	case err != nil:
		return none, err
	}
	return none, fmt.Errorf("the code did not arrive within %s, and nothing was written; "+
		"check that you share a guild with the bot and allow DMs from its members, or give your user id with --author", wait)
}

func (b bot) keepsAuthor(ctx context.Context, c *console, present message.ID) (bool, error) {
	if present == 0 || present == b.ID {
		return false, nil
	}
	if !c.interactive {
		return true, nil
	}
	c.say("")
	answer, err := c.ask(ctx, fmt.Sprintf("Keep %s as the user whose DMs count? [Y/n]: ", present))
	return answer == "" || isYes(answer), err
}

func (b bot) isPersonalDM(ctx context.Context, m message.Message) bool {
	if m.Author.Bot || m.Author.System || m.Author.Webhook {
		return false
	}
	if m.Place.Kind == 0 {
		m.Place, _ = b.client.Place(ctx, m.Channel) // if it stays unknown, the code can be sent again
	}
	return m.Place.Kind == message.Direct
}
