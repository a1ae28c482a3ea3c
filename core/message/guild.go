package message

import (
	"context"
	"time"
)

// ChannelType is Discord's number for a kind of channel.
type ChannelType int

// The kinds of guild channel that hold messages or threads.
const (
	TextChannel         ChannelType = 0
	VoiceChannel        ChannelType = 2
	AnnouncementChannel ChannelType = 5
	StageChannel        ChannelType = 13
	ForumChannel        ChannelType = 15
	MediaChannel        ChannelType = 16
)

// Channel is a DM, a guild's channel, or a thread.
type Channel struct {
	ID         ID
	Name       string
	Type       ChannelType
	Parent     ID // of a thread: the channel whose permissions it has
	Last       ID // its latest message, which may have been deleted
	Overwrites []Overwrite
	Archived   time.Time // of an archived thread: when it became so
}

// HoldsMessages reports whether people write in a guild channel itself.
func (c Channel) HoldsMessages() bool {
	return c.Type == TextChannel || c.Type == AnnouncementChannel || c.Type == VoiceChannel || c.Type == StageChannel
}

// HoldsThreads reports whether a guild channel can have threads.
func (c Channel) HoldsThreads() bool {
	return c.Type == TextChannel || c.Type == AnnouncementChannel || c.Type == ForumChannel || c.Type == MediaChannel
}

// Threads is one page of archived threads.
type Threads struct {
	Threads []Channel
	More    bool
}

// Directory lists conversations. Each call is one request, and errors are a *Fault.
type Directory interface {
	// Direct returns the bot's DM with a user.
	Direct(ctx context.Context, user ID) (Channel, error)
	// Roles returns what each role of a guild permits. The guild's own id stands for everyone.
	Roles(ctx context.Context, guild ID) (map[ID]Permissions, error)
	// MemberRoles returns the roles that a member holds.
	MemberRoles(ctx context.Context, guild, member ID) ([]ID, error)
	// Channels returns the channels of a guild. Those that the bot cannot view may be left out.
	Channels(ctx context.Context, guild ID) ([]Channel, error)
	// ActiveThreads returns the threads that are not archived.
	ActiveThreads(ctx context.Context, guild ID) ([]Channel, error)
	// ArchivedThreads returns a channel's public threads, the latest archived first, or the private
	// ones that the bot has joined, the newest first. A page follows the thread given, unless that is zero.
	ArchivedThreads(ctx context.Context, channel ID, private bool, after Channel) (Threads, error)
}

// Clock tells the time as Discord has it, which is the time in ids. It may be a guess until Discord has
// answered a request; see [Skew].
type Clock interface{ Now() time.Time }
