package discordtest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Post describes a message to make. Mentions of known users (<@id>, <@!id>), of
// roles (<@&id>) and of @everyone are read from the text, as Discord does.
type Post struct {
	ChannelID string // default: the author's DM with the bot
	AuthorID  string // default: Server.AuthorID; a user from AddBot makes it a bot's message
	Text      string
	Type      int // default: 0, or 19 with ReplyTo

	Webhook bool // sent through a webhook; the author's bot flag is left as it is
	System  bool // the author has the system flag

	Files          []File
	Snapshot       *Snapshot // makes it a forward
	StickerNames   []string
	Poll           *Poll
	Embeds         []Embed
	TextComponents []string // text displays, in one container

	Attachments   int    // adds so many Files of 1,024 bytes
	Stickers      int    // adds so many StickerNames
	Forward       string // short for a Snapshot with only this text
	ComponentType int    // adds a component; discordgo cannot decode a type above 8

	ReplyTo  string   // the id of the message answered
	Ping     bool     // the reply lists that message's author in mentions
	Mentions []string // users listed in mentions without a token in the text

	OmitReferenced  bool // leaves referenced_message out, as when Discord did not look it up
	OmitChannelType bool // on the gateway; REST never has it
	OmitGuildID     bool // on the gateway; REST never has it
	// Members replaces members of the message's JSON wherever it is shown. A value is JSON, or "" to leave the member out.
	Members map[string]string

	At     time.Time // back-dates the id and the timestamp; zero is now
	Silent bool      // history only: nothing is dispatched
}

// Message is a message as it was made.
type Message struct {
	ID, ChannelID, AuthorID string
	Text                    string
	Time                    time.Time
	ReplyTo                 string // the id in message_reference, even if that message is gone

	// The rest is what the bot sent along with a message of its own.
	Nonce           string
	EnforceNonce    bool
	FailIfNotExists bool             // Discord's default is true
	AllowedMentions *AllowedMentions // nil if left out
	Flags           int
}

// AllowedMentions is the allowed_mentions of a message from the bot.
type AllowedMentions struct {
	Parse       []string `json:"parse"`
	Users       []string `json:"users"`
	Roles       []string `json:"roles"`
	RepliedUser bool     `json:"replied_user"`
}

type message struct {
	Message
	spec     Post
	channel  *channel
	mentions []*wireUser
	roles    []string
	everyone bool
	nonce    []byte // as sent: a JSON string or number
	edited   time.Time
	deleted  bool

	files, forwardedFiles []*upload
	embeds                []wireEmbed
	pinned, hasThread     bool

	rows      []wireWidget // of buttons
	reactions []string
	edits     []Edit
	pinged    bool
}

// DM posts text from the author to the bot.
func (s *Server) DM(text string) Message { return s.Post(Post{Text: text}) }

// Mention posts "<@bot> text" from the author.
func (s *Server) Mention(channelID, text string) Message {
	return s.Post(Post{ChannelID: channelID, Text: "<@" + s.BotID + "> " + text})
}

// Post adds a message to history and dispatches it, if the bot can see the channel.
func (s *Server) Post(spec Post) Message {
	s.lock()
	defer s.unlock()
	if spec.ChannelID == "" {
		spec.ChannelID = s.dmWith(cmp.Or(spec.AuthorID, s.AuthorID), time.Time{}).id
	}
	c := mustFind(s.channels, "channel", spec.ChannelID)
	if c.deleted || !c.kind.holdsMessages() {
		panic("discordtest: channel " + c.id + " cannot hold messages")
	}
	return s.post(c, s.newID(spec.At), spec).Message
}

func (s *Server) post(c *channel, id string, spec Post) *message {
	m := s.compose(c, id, spec)
	s.readMentions(m)
	s.publish(m)
	return m
}

func (s *Server) compose(c *channel, id string, spec Post) *message {
	author := mustFind(s.users, "user", cmp.Or(spec.AuthorID, s.AuthorID))
	if spec.ReplyTo != "" {
		spec.Type = cmp.Or(spec.Type, typeReply)
	}
	spec.Mentions, spec.Members = slices.Clone(spec.Mentions), maps.Clone(spec.Members)
	spec.StickerNames = slices.Concat(spec.StickerNames, slices.Repeat([]string{"sticker"}, spec.Stickers))
	spec.Files = slices.Clone(spec.Files)
	for i := range spec.Attachments {
		spec.Files = append(spec.Files, File{Name: "upload-" + strconv.Itoa(i+1) + ".png", Size: 1024})
	}
	if spec.Forward != "" {
		spec.Snapshot = &Snapshot{Text: spec.Forward}
	}
	m := &message{spec: spec, channel: c, embeds: wireEmbeds(spec.Embeds), Message: Message{
		ID: id, ChannelID: c.id, AuthorID: author.ID, Text: spec.Text, Time: timeOf(id), ReplyTo: spec.ReplyTo,
	}}
	m.files = s.attach(m, spec.Files)
	if spec.Snapshot != nil {
		m.forwardedFiles = s.attach(m, spec.Snapshot.Files)
	}
	return m
}

func (s *Server) publish(m *message) {
	c := m.channel
	s.messages[m.ID] = m
	c.unsorted = c.unsorted || compareIDs(m.ID, c.lastMessageID) < 0
	c.messages = append(c.messages, m)
	c.advance(m.ID)
	if c.kind.isThread() {
		s.wake(c, m)
	}
	if !m.spec.Silent {
		s.dispatchMessage("MESSAGE_CREATE", m)
	}
}

func (c *channel) advance(id string) {
	if compareIDs(id, c.lastMessageID) > 0 {
		c.lastMessageID = id
	}
}

// history sorts on reading, so that back-dating many messages costs one sort.
func (c *channel) history() []*message {
	if c.unsorted {
		slices.SortFunc(c.messages, func(a, b *message) int { return compareIDs(a.ID, b.ID) })
		c.unsorted = false
	}
	return c.messages
}

var mentionToken = regexp.MustCompile(`<@([!&]?)(\d+)>`)

func (s *Server) readMentions(m *message) {
	m.mentions, m.roles = nil, nil
	allowed := m.AllowedMentions
	if allowed == nil {
		allowed = &AllowedMentions{Parse: []string{"users", "roles", "everyone"}}
	}
	mention := func(u *wireUser) {
		if u != nil && !slices.Contains(m.mentions, u) {
			m.mentions = append(m.mentions, u)
		}
	}
	for _, token := range mentionToken.FindAllStringSubmatch(m.Text, -1) {
		isRole, id := token[1] == "&", token[2]
		if isRole && (slices.Contains(allowed.Parse, "roles") || slices.Contains(allowed.Roles, id)) {
			m.roles = append(m.roles, id)
		}
		if !isRole && (slices.Contains(allowed.Parse, "users") || slices.Contains(allowed.Users, id)) {
			mention(s.users[id])
		}
	}
	for _, id := range m.spec.Mentions {
		mention(mustFind(s.users, "user", id))
	}
	if target := s.messages[m.ReplyTo]; target != nil && m.spec.Ping {
		mention(s.users[target.AuthorID])
	}
	m.everyone = m.channel.guild != nil && slices.Contains(allowed.Parse, "everyone") &&
		(strings.Contains(m.Text, "@everyone") || strings.Contains(m.Text, "@here"))
	m.pinged = m.pinged || m.everyone || len(m.mentions)+len(m.roles) > 0
}

func (s *Server) concernsBot(m *message) bool {
	return m.AuthorID == s.BotID || slices.Contains(m.mentions, s.users[s.BotID])
}

// Redispatch sends a message's MESSAGE_CREATE again, or at last if it was Silent.
func (s *Server) Redispatch(messageID string) {
	s.lock()
	defer s.unlock()
	s.dispatchMessage("MESSAGE_CREATE", mustFind(s.messages, "message", messageID))
}

// DeleteMessage removes a message from history. The channel's last_message_id
// goes on naming it.
func (s *Server) DeleteMessage(messageID string) {
	s.lock()
	defer s.unlock()
	s.remove(mustFind(s.messages, "message", messageID))
}

func (s *Server) remove(m *message) {
	m.deleted = true
	if c := m.channel; s.can(c, ViewChannel) {
		s.dispatch(c.messageIntent(), "MESSAGE_DELETE", wireDeletion{m.ID, c.id, c.guildID()})
	}
}

func (c *channel) guildID() string {
	if c.guild == nil {
		return ""
	}
	return c.guild.id
}

func (c *channel) messageIntent() int {
	if c.guild == nil {
		return intentDirectMessages
	}
	return intentGuildMessages
}

// dispatchMessage sends the whole message, unless only some members are named.
func (s *Server) dispatchMessage(event string, m *message, only ...string) {
	if !s.can(m.channel, ViewChannel) {
		return
	}
	encoded := map[bool][]byte{}
	for _, sess := range s.sessions {
		if !sess.wants(m.channel.messageIntent()) {
			continue
		}
		allText := s.messageContent && sess.wants(intentMessageContent)
		if encoded[allText] == nil {
			encoded[allText] = partOf(encode(s.wireGatewayMessage(m, allText)), only)
		}
		s.emit(sess, event, encoded[allText])
	}
}
