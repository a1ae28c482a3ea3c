package discord

import (
	"github.com/bwmarrin/discordgo"

	"github.com/earshot-mcp/earshot/core/message"
)

// directory is what Discord has told about channels and roles, and a message does not repeat.
type directory struct {
	places   memo[message.ID, message.Place]
	botRoles memo[message.ID, bool]
}

func (d *directory) learn(guild wireGuild, bot message.ID) {
	for _, channel := range append(guild.Channels, guild.Threads...) {
		d.places.put(channel.ID, message.Place{Kind: message.InGuild, Guild: guild.ID})
	}
	for _, role := range guild.Roles {
		if role.Tags.Bot == bot {
			d.botRoles.put(role.ID, true)
		}
	}
}

// placeOf returns zero unless the payload tells. A missing guild does not make a DM.
func placeOf(kind discordgo.ChannelType, guild message.ID) message.Place {
	switch {
	case guild != 0:
		return message.Place{Kind: message.InGuild, Guild: guild}
	case kind == discordgo.ChannelTypeDM:
		return message.Place{Kind: message.Direct}
	case kind == discordgo.ChannelTypeGroupDM:
		return message.Place{Kind: message.Group}
	default:
		return message.Place{}
	}
}
