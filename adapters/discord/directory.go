package discord

import (
	"sync/atomic"

	"github.com/bwmarrin/discordgo"

	"github.com/earshot-mcp/earshot/core/message"
)

// directory is what Discord has told about channels and roles, and a message does not repeat.
type directory struct {
	places memo[message.ID, message.Place]
	venues memo[message.ID, message.Venue]
	// managed gives the bot that a role was made for. Roles can be learned before the bot's own id is.
	managed memo[message.ID, snowflake]
	bot     atomic.Uint64
}

// learnGuild takes in any event that lists channels, threads or roles.
func (d *directory) learnGuild(guild wireGuild) {
	d.learnChannels(guild.ID, message.InChannel, guild.Channels)
	d.learnChannels(guild.ID, message.InThread, guild.Threads)
	for _, role := range append(guild.Roles, guild.Role) {
		d.learnRole(role)
	}
}

func (d *directory) learnChannels(guild snowflake, venue message.Venue, channels []wireID) {
	for _, channel := range channels {
		d.venues.put(message.ID(channel.ID), venue)
		if guild != 0 {
			d.places.put(message.ID(channel.ID), message.Place{Kind: message.InGuild, Guild: message.ID(guild)})
		}
	}
}

func (d *directory) learnVenue(channel message.ID, kind enum) {
	if venue := venueOf(kind); venue != 0 {
		d.venues.put(channel, venue)
	}
}

func (d *directory) learnRole(role wireRole) {
	if role.ID != 0 && role.Tags.Bot != 0 {
		d.managed.put(message.ID(role.ID), role.Tags.Bot)
	}
}

func (d *directory) isBotRole(role message.ID) bool {
	owner := d.managed.get(role)
	return owner != 0 && uint64(owner) == d.bot.Load()
}

// placeOf returns zero unless the payload tells. A guild that is missing or cannot be read does not make a DM.
func placeOf(kind enum, guild claimedID) message.Place {
	switch {
	case guild.id != 0:
		return message.Place{Kind: message.InGuild, Guild: message.ID(guild.id)}
	case guild.claimed:
		return message.Place{}
	case kind.value == int32(discordgo.ChannelTypeDM):
		return message.Place{Kind: message.Direct}
	case kind.value == int32(discordgo.ChannelTypeGroupDM):
		return message.Place{Kind: message.Group}
	default:
		return message.Place{}
	}
}

// venueOf returns zero unless the payload tells.
func venueOf(kind enum) message.Venue {
	switch {
	case !kind.known():
		return 0
	case (&discordgo.Channel{Type: discordgo.ChannelType(kind.value)}).IsThread():
		return message.InThread
	default:
		return message.InChannel
	}
}
