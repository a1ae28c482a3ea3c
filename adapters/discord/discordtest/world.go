package discordtest

import (
	"cmp"
	"slices"
	"time"
)

// ChannelType is Discord's number for a kind of channel.
type ChannelType int

// The kinds of channel.
const (
	Text               ChannelType = 0
	DM                 ChannelType = 1
	Voice              ChannelType = 2
	GroupDM            ChannelType = 3
	Category           ChannelType = 4
	Announcement       ChannelType = 5
	AnnouncementThread ChannelType = 10
	PublicThread       ChannelType = 11
	PrivateThread      ChannelType = 12
	Stage              ChannelType = 13
	Forum              ChannelType = 15
	Media              ChannelType = 16
)

func (t ChannelType) isThread() bool      { return t >= AnnouncementThread && t <= PrivateThread }
func (t ChannelType) isForum() bool       { return t == Forum || t == Media }
func (t ChannelType) holdsMessages() bool { return t != Category && !t.isForum() }
func (t ChannelType) holdsThreads() bool  { return t == Text || t == Announcement || t.isForum() }

type world struct {
	users      map[string]*wireUser
	guilds     map[string]*guild
	guildOrder []*guild
	channels   map[string]*channel
	dms        map[string]*channel // by recipient
	messages   map[string]*message

	lastArchive    time.Time
	messageContent bool // the switch in the developer portal
	partialUpdates bool
}

func newWorld() world {
	return world{
		users: map[string]*wireUser{}, guilds: map[string]*guild{}, channels: map[string]*channel{},
		dms: map[string]*channel{}, messages: map[string]*message{},
	}
}

type guild struct {
	id, name string
	roles    []wireRole
	botRoles []string
	channels []*channel
	threads  []*channel

	uploadsLimited bool
}

type channel struct {
	id, name   string
	kind       ChannelType
	guild      *guild // nil in a DM
	parent     *channel
	recipients []*wireUser
	overwrites []Overwrite
	threads    []*channel
	deleted    bool

	lastMessageID string
	messages      []*message
	unsorted      bool

	archived, locked, joined bool
	archiveChanged           time.Time
}

// AddUser makes a human and returns the id.
func (s *Server) AddUser(name string) string {
	s.lock()
	defer s.unlock()
	return s.addUser(name, false, time.Time{})
}

// AddBot makes another bot and returns its id.
func (s *Server) AddBot(name string) string {
	s.lock()
	defer s.unlock()
	return s.addUser(name, true, time.Time{})
}

func (s *Server) addUser(name string, bot bool, at time.Time) string {
	id := s.newID(at)
	s.users[id] = &wireUser{ID: id, Username: name, Discriminator: "0", Bot: bot}
	return id
}

// AddGuild makes a guild without channels, lets the bot join it, and returns its id.
func (s *Server) AddGuild(name string) string {
	s.lock()
	defer s.unlock()
	g := s.addGuild(name, time.Time{})
	s.dispatch(intentGuilds, "GUILD_CREATE", s.wireGuildCreate(g))
	return g.id
}

func (s *Server) addGuild(name string, at time.Time) *guild {
	id, managed := s.newID(at), s.newID(at)
	g := &guild{id: id, name: name, botRoles: []string{managed}, roles: []wireRole{
		{ID: id, Name: "@everyone", Permissions: DefaultPermissions},
		{ID: managed, Name: "earshot", Permissions: botPermissions, Position: 1, Managed: true, Tags: &wireRoleTags{BotID: s.BotID}},
	}}
	s.guilds[id] = g
	s.guildOrder = append(s.guildOrder, g)
	return g
}

// DMChannel returns the id of the bot's one DM with a user.
func (s *Server) DMChannel(userID string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dmWith(userID, time.Time{}).id
}

func (s *Server) dmWith(userID string, at time.Time) *channel {
	if s.dms[userID] == nil {
		c := &channel{id: s.newID(at), kind: DM, recipients: []*wireUser{mustFind(s.users, "user", userID)}}
		s.dms[userID], s.channels[c.id] = c, c
	}
	return s.dms[userID]
}

// AddGroupDM makes a group DM of the bot and the users, and returns its id.
func (s *Server) AddGroupDM(userIDs ...string) string {
	s.lock()
	defer s.unlock()
	c := &channel{id: s.newID(time.Time{}), kind: GroupDM}
	for _, id := range userIDs {
		c.recipients = append(c.recipients, mustFind(s.users, "user", id))
	}
	s.channels[c.id] = c
	return c.id
}

// Channel describes a guild channel to make. The zero value is a text channel
// in the default guild.
type Channel struct {
	GuildID    string
	Name       string
	Type       ChannelType
	Overwrites []Overwrite
	At         time.Time // when it was made; zero is now
}

// AddChannel makes a guild channel and returns its id.
func (s *Server) AddChannel(spec Channel) string {
	s.lock()
	defer s.unlock()
	if spec.Type.isThread() || spec.Type == DM || spec.Type == GroupDM {
		panic("discordtest: make threads with AddThread, and DMs with DMChannel or AddGroupDM")
	}
	g := mustFind(s.guilds, "guild", cmp.Or(spec.GuildID, s.GuildID))
	c := &channel{
		id: s.newID(spec.At), name: cmp.Or(spec.Name, "channel"), kind: spec.Type,
		guild: g, overwrites: slices.Clone(spec.Overwrites),
	}
	s.channels[c.id] = c
	g.channels = append(g.channels, c)
	s.dispatch(intentGuilds, "CHANNEL_CREATE", s.wireChannel(c))
	return c.id
}

// DeleteChannel removes a guild channel with its threads, or one thread.
func (s *Server) DeleteChannel(id string) {
	s.lock()
	defer s.unlock()
	c := s.guildChannel(id)
	if c.kind.isThread() {
		s.dispatchThread("THREAD_DELETE", c)
	} else {
		s.dispatch(intentGuilds, "CHANNEL_DELETE", s.wireChannel(c))
	}
	c.deleted = true
	for _, thread := range c.threads {
		thread.deleted = true
	}
}

func (s *Server) guildChannel(id string) *channel {
	c := mustFind(s.channels, "channel", id)
	if c.guild == nil {
		panic("discordtest: channel " + id + " is not in a guild")
	}
	return c
}
