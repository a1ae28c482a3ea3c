//go:build unix

package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	noGuild = "none"
	// leastPermissions lets the bot hear a mention, read around it and answer it, with files, link previews
	// and receipts.
	leastPermissions = message.ViewChannel | message.SendMessages | message.ReadHistory | message.SendInThreads |
		message.AttachFiles | message.EmbedLinks | message.AddReactions

	contentAdvice = "Note: to go on in a thread without tagging the bot, tag its role, or reply with the ping off, " +
		"turn on Message Content Intent on the Bot page of the developer portal."
)

// invite prints the bot's invite link, and returns it.
func (b bot) invite(c *console, application message.ID) string {
	link := fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot&permissions=%d", application, leastPermissions)
	c.say("The bot is %s (%s).", b.Name, b.ID)
	c.say("")
	c.say("Discord allows DMs only between accounts that share a guild. To invite the bot to one of yours, open:")
	c.say("  %s", link)
	return link
}

// chooseGuild returns the guild in which mentions count, or zero. The present one is the default.
func (b bot) chooseGuild(ctx context.Context, c *console, flag string, present message.ID) (message.ID, error) {
	if flag == "" && !c.interactive {
		flag = present.String()
	}
	if id, _ := message.ParseID(flag); id != 0 {
		return id, b.checkMember(ctx, id)
	}
	if flag == noGuild || !c.interactive {
		return 0, nil
	}
	for {
		guilds, err := patiently(ctx, b.client.Guilds)
		if err != nil {
			return 0, fmt.Errorf("list the bot's guilds: %w", err)
		}
		usual := strconv.Itoa(slices.IndexFunc(guilds, func(g discord.Guild) bool { return g.ID == present }) + 1)
		answer, err := c.ask(ctx, offer(c, guilds, usual))
		if len(guilds) > 0 {
			answer = cmp.Or(answer, usual)
		}
		if err != nil || answer == "0" || strings.EqualFold(answer, noGuild) {
			return 0, err
		}
		for i, guild := range guilds {
			if answer == strconv.Itoa(i+1) || answer == guild.ID.String() {
				return guild.ID, nil
			}
		}
	}
}

// offer lists the choices, and returns the prompt that goes with them.
func offer(c *console, guilds []discord.Guild, usual string) string {
	c.say("")
	if len(guilds) == 0 {
		c.say("The bot is in no guild yet.")
		return "Invite it and press Enter, or type 0 to go on: "
	}
	c.say("In which guild should mentions reach your agent?")
	c.say("An agent that Earshot runs gets only yours. A host gets those of any member.")
	c.say("  0  none: only your DMs")
	for i, guild := range guilds {
		c.say("%3d  %s (%s)", i+1, guild.Name, guild.ID)
	}
	return "Guild number, or r to look again [" + usual + "]: "
}

func (b bot) checkMember(ctx context.Context, guild message.ID) error {
	_, err := patiently(ctx, func(ctx context.Context) ([]message.ID, error) {
		return b.client.MemberRoles(ctx, guild, b.ID)
	})
	switch {
	case err == nil:
		return nil
	case message.FaultOf(err).Kind == message.Refused:
		return fmt.Errorf("the bot is not in guild %s; invite it with the link above, or give --guild another id or none", guild)
	}
	return fmt.Errorf("look for the bot in guild %s: %w", guild, err)
}
