//go:build unix

package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// maxNamed keeps a guild with hundreds of closed channels to one line.
const maxNamed = 10

// featurePermissions is what features need in a channel, beyond reading and answering.
var featurePermissions = []struct {
	feature       feature.Set
	permission    message.Permissions
	name, ability string
}{
	{feature.Media, message.AttachFiles, "Attach Files", "send files in"},
	{feature.Receipts, message.AddReactions, "Add Reactions", "show receipts in"},
}

func (r *Report) guild(ctx context.Context, directory message.Directory, scope inbox.Scope) {
	check := r.check("guild")
	if scope.Guild == 0 {
		check.pass("MCP_EVENTS_GUILD_ID is not set, so only DMs count")
		return
	}
	bot := message.Member{ID: scope.Bot, Guild: scope.Guild}
	var channels []message.Channel
	var err error
	if bot.Holds, err = directory.MemberRoles(ctx, bot.Guild, bot.ID); err == nil {
		bot.Roles, err = directory.Roles(ctx, bot.Guild)
	}
	if err == nil {
		channels, err = directory.Channels(ctx, bot.Guild)
	}
	switch {
	case err == nil:
		check.pass("the bot is a member of guild %s", bot.Guild)
		r.channels(bot, channels, scope.Features)
	case message.FaultOf(err).Kind == message.Refused:
		check.fail(fmt.Sprintf("the bot is not a member of guild %s", bot.Guild), "invite it there, or correct MCP_EVENTS_GUILD_ID")
	default:
		check.unanswered(err)
	}
}

// channels gives notes only, since keeping a bot out of a channel is usually meant.
func (r *Report) channels(bot message.Member, channels []message.Channel, features feature.Set) {
	var usable int
	var answerable []message.Channel // at least in part
	var unreadable, mute, muteInThreads []string
	for _, channel := range channels {
		may, name := bot.In(channel), "#"+channel.Name
		switch {
		case !channel.HoldsMessages() && !channel.HoldsThreads():
		case !bot.CanRead(channel):
			unreadable = append(unreadable, name)
		case channel.HoldsMessages() && !may.Has(message.SendMessages):
			mute = append(mute, name)
		case channel.HoldsThreads() && !may.Has(message.SendInThreads):
			muteInThreads, answerable = append(muteInThreads, name), append(answerable, channel)
		default:
			usable++
			answerable = append(answerable, channel)
		}
	}
	check := r.check("channels")
	if usable > 0 {
		check.pass("the bot can read and answer in %d of %d; Discord may not list those that it cannot view",
			usable, usable+len(unreadable)+len(mute)+len(muteInThreads))
	} else {
		check.note("there is none in which the bot has all it needs", "let it view, read and send in a text channel and its threads")
	}
	check.lacking(unreadable, "read", "View Channel and Read Message History, and Connect in a voice channel")
	check.lacking(mute, "answer in", "Send Messages and Send Messages in Threads")
	check.lacking(muteInThreads, "answer in the threads of", "Send Messages in Threads")
	for _, need := range featurePermissions {
		var without []string
		for _, channel := range answerable {
			if features.Has(need.feature) && !bot.In(channel).Has(need.permission) {
				without = append(without, "#"+channel.Name)
			}
		}
		check.lacking(without, need.ability, fmt.Sprintf("%s, which %s needs", need.name, need.feature))
	}
}

func (c check) lacking(channels []string, ability, permissions string) {
	if len(channels) == 0 {
		return
	}
	names := strings.Join(channels[:min(len(channels), maxNamed)], ", ")
	if more := len(channels) - maxNamed; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	c.note("the bot cannot "+ability+" "+names, "if it should, allow it "+permissions)
}
