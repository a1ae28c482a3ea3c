package discordtest

import (
	"slices"
	"time"
)

// Permissions is a set of Discord's permission bits.
type Permissions uint64

// The permissions that the simulator enforces.
const (
	Administrator         Permissions = 1 << 3
	AddReactions          Permissions = 1 << 6
	ViewChannel           Permissions = 1 << 10
	SendMessages          Permissions = 1 << 11
	EmbedLinks            Permissions = 1 << 14 // nothing is refused without it
	AttachFiles           Permissions = 1 << 15
	ReadMessageHistory    Permissions = 1 << 16
	Connect               Permissions = 1 << 20 // needed to read a voice channel's history
	ManageThreads         Permissions = 1 << 34
	SendMessagesInThreads Permissions = 1 << 38

	// DefaultPermissions is what @everyone has in a new guild. The bot also has AddReactions,
	// EmbedLinks and AttachFiles there, by its managed role.
	DefaultPermissions = ViewChannel | SendMessages | ReadMessageHistory | Connect | SendMessagesInThreads
	// botPermissions is what the bot's managed role adds to that.
	botPermissions = AddReactions | EmbedLinks | AttachFiles
)

// Overwrite changes a role's or a member's permissions in one channel. The
// guild's id stands for @everyone.
type Overwrite struct {
	ID          string
	Allow, Deny Permissions
}

// AddRole makes a role that the bot does not hold, and returns its id.
func (s *Server) AddRole(guildID, name string, permissions Permissions) string {
	s.lock()
	defer s.unlock()
	g := mustFind(s.guilds, "guild", guildID)
	role := wireRole{ID: s.newID(time.Time{}), Name: name, Permissions: permissions, Position: len(g.roles)}
	g.roles = append(g.roles, role)
	s.dispatch(intentGuilds, "GUILD_ROLE_CREATE", wireRoleEvent{g.id, role})
	return role.ID
}

// SetRolePermissions replaces a role's permissions.
func (s *Server) SetRolePermissions(guildID, roleID string, permissions Permissions) {
	s.lock()
	defer s.unlock()
	g := mustFind(s.guilds, "guild", guildID)
	role := g.role(roleID)
	role.Permissions = permissions
	s.dispatch(intentGuilds, "GUILD_ROLE_UPDATE", wireRoleEvent{g.id, *role})
}

// SetBotRoles replaces the roles that the bot holds beside its managed one.
func (s *Server) SetBotRoles(guildID string, roleIDs ...string) {
	s.lock()
	defer s.unlock()
	g := mustFind(s.guilds, "guild", guildID)
	held := []string{g.botRoles[0]}
	for _, id := range roleIDs {
		held = append(held, g.role(id).ID)
	}
	g.botRoles = held
	member := s.wireMember(g, s.users[s.BotID])
	member.GuildID = g.id
	// A bot hears of its own member without the privileged intent.
	s.dispatch(0, "GUILD_MEMBER_UPDATE", member)
}

func (g *guild) role(id string) *wireRole {
	i := slices.IndexFunc(g.roles, func(r wireRole) bool { return r.ID == id })
	if i < 0 {
		panic("discordtest: guild " + g.id + " has no role " + id)
	}
	return &g.roles[i]
}

// SetOverwrites replaces a channel's overwrites, which its threads inherit.
// With none, it undoes DenyView and its kin.
func (s *Server) SetOverwrites(channelID string, overwrites ...Overwrite) {
	s.overwrite(channelID, func(c *channel) { c.overwrites = slices.Clone(overwrites) })
}

// DenyView hides a channel from the bot: no messages on the gateway, 50001 on REST.
func (s *Server) DenyView(channelID string) { s.deny(channelID, ViewChannel) }

// DenyHistory leaves the bot empty history pages, and 160002 for a reply.
func (s *Server) DenyHistory(channelID string) { s.deny(channelID, ReadMessageHistory) }

// DenySend refuses the bot's messages in a channel and its threads with 50013.
func (s *Server) DenySend(channelID string) { s.deny(channelID, SendMessages|SendMessagesInThreads) }

// DenyFiles refuses the bot's uploads in a channel and its threads with 50013.
func (s *Server) DenyFiles(channelID string) { s.deny(channelID, AttachFiles) }

// DenyReactions refuses the bot's new reactions in a channel and its threads with 50013.
func (s *Server) DenyReactions(channelID string) { s.deny(channelID, AddReactions) }

func (s *Server) deny(channelID string, denied Permissions) {
	s.overwrite(channelID, func(c *channel) {
		i := slices.IndexFunc(c.overwrites, func(o Overwrite) bool { return o.ID == s.BotID })
		if i < 0 {
			i, c.overwrites = len(c.overwrites), append(c.overwrites, Overwrite{ID: s.BotID})
		}
		c.overwrites[i].Allow &^= denied
		c.overwrites[i].Deny |= denied
	})
}

func (s *Server) overwrite(channelID string, change func(*channel)) {
	s.lock()
	defer s.unlock()
	c := s.guildChannel(channelID)
	if c.kind.isThread() {
		panic("discordtest: a thread has no overwrites; change its parent")
	}
	couldView := s.can(c, ViewChannel)
	change(c)
	s.dispatch(intentGuilds, "CHANNEL_UPDATE", s.wireChannel(c))
	if threads := s.activeThreads(c.threads); !couldView && len(threads) > 0 {
		list := s.wireThreads(threads)
		list.GuildID, list.ChannelIDs = c.guild.id, []string{c.id}
		s.dispatch(intentGuilds, "THREAD_LIST_SYNC", list)
	}
}

func (s *Server) can(c *channel, needed Permissions) bool {
	return s.permissions(c)&needed == needed
}

// permissions are the bot's, in Discord's order: roles, then the overwrites of
// @everyone, of its roles together, and of the bot itself.
func (s *Server) permissions(c *channel) Permissions {
	g := c.guild
	if g == nil {
		return DefaultPermissions | botPermissions
	}
	if c.kind.isThread() {
		inherited := s.permissions(c.parent)
		if c.kind == PrivateThread && !c.joined && inherited&ManageThreads == 0 {
			return 0
		}
		return inherited
	}
	var granted Permissions
	for _, role := range g.roles {
		if role.ID == g.id || slices.Contains(g.botRoles, role.ID) {
			granted |= role.Permissions
		}
	}
	if granted&Administrator != 0 {
		return ^Permissions(0)
	}
	for _, layer := range [][]string{{g.id}, g.botRoles, {s.BotID}} {
		var allow, deny Permissions
		for _, o := range c.overwrites {
			if slices.Contains(layer, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		granted = granted&^deny | allow
	}
	return granted
}
