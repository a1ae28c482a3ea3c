package discordtest

import (
	"encoding/json"
	"time"
)

// list is a JSON array even when it is nil, as Discord's are.
type list[T any] []T

func (l list[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic("discordtest: " + err.Error())
	}
	return data
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000-07:00") }

type wireUser struct {
	ID            string  `json:"id"`
	Username      string  `json:"username"`
	Discriminator string  `json:"discriminator"`
	GlobalName    *string `json:"global_name"`
	Avatar        *string `json:"avatar"`
	Bot           bool    `json:"bot,omitempty"`
	System        bool    `json:"system,omitempty"`
}

type wireRole struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	Permissions Permissions   `json:"permissions,string"`
	Position    int           `json:"position"`
	Managed     bool          `json:"managed"`
	Tags        *wireRoleTags `json:"tags,omitempty"`
}

type wireRoleTags struct {
	BotID string `json:"bot_id"`
}

type wireRoleEvent struct {
	GuildID string   `json:"guild_id"`
	Role    wireRole `json:"role"`
}

type wireMember struct {
	GuildID  string       `json:"guild_id,omitempty"`
	User     *wireUser    `json:"user"`
	Roles    list[string] `json:"roles"`
	JoinedAt string       `json:"joined_at"`
}

func (s *Server) wireMember(g *guild, u *wireUser) wireMember {
	w := wireMember{User: u, JoinedAt: stamp(timeOf(g.id))}
	if u.ID == s.BotID {
		w.Roles = g.botRoles
	}
	return w
}

type wireGuild struct {
	ID      string     `json:"id"`
	Name    string     `json:"name"`
	OwnerID string     `json:"owner_id"`
	Roles   []wireRole `json:"roles"`
}

func (s *Server) wireGuild(g *guild) wireGuild { return wireGuild{g.id, g.name, s.AuthorID, g.roles} }

type wireGuildCreate struct {
	wireGuild
	Unavailable bool              `json:"unavailable"`
	JoinedAt    string            `json:"joined_at"`
	Members     []wireMember      `json:"members"`
	Channels    list[wireChannel] `json:"channels"`
	Threads     list[wireChannel] `json:"threads"`
}

func (s *Server) wireGuildCreate(g *guild) wireGuildCreate {
	bot := s.wireMember(g, s.users[s.BotID])
	return wireGuildCreate{
		wireGuild: s.wireGuild(g), JoinedAt: bot.JoinedAt, Members: []wireMember{bot},
		Channels: s.wireChannels(g.channels), Threads: s.wireChannels(s.activeThreads(g.threads)),
	}
}

type wireChannel struct {
	ID            string              `json:"id"`
	Type          ChannelType         `json:"type"`
	Flags         int                 `json:"flags"`
	GuildID       string              `json:"guild_id,omitempty"`
	ParentID      string              `json:"parent_id,omitempty"`
	Name          string              `json:"name,omitempty"`
	LastMessageID *string             `json:"last_message_id"`
	Recipients    []*wireUser         `json:"recipients,omitempty"`
	Overwrites    []wireOverwrite     `json:"permission_overwrites,omitzero"`
	Thread        *wireThreadMetadata `json:"thread_metadata,omitempty"`
	Member        *wireThreadMember   `json:"member,omitempty"`
}

type wireOverwrite struct {
	ID    string      `json:"id"`
	Type  int         `json:"type"` // 0 is a role, 1 a member
	Allow Permissions `json:"allow,string"`
	Deny  Permissions `json:"deny,string"`
}

type wireThreadMetadata struct {
	Archived    bool   `json:"archived"`
	ArchiveTime string `json:"archive_timestamp"`
	AutoArchive int    `json:"auto_archive_duration"`
	Locked      bool   `json:"locked"`
	CreateTime  string `json:"create_timestamp"`
}

type wireThreadMember struct {
	ID       string `json:"id"`
	UserID   string `json:"user_id"`
	JoinTime string `json:"join_timestamp"`
	Flags    int    `json:"flags"`
}

func (s *Server) wireChannel(c *channel) wireChannel {
	w := wireChannel{ID: c.id, Type: c.kind, GuildID: c.guildID(), Name: c.name, Recipients: c.recipients}
	if c.lastMessageID != "" {
		w.LastMessageID = new(c.lastMessageID)
	}
	switch {
	case c.kind.isThread():
		created := stamp(timeOf(c.id))
		w.ParentID = c.parent.id
		w.Thread = &wireThreadMetadata{c.archived, stamp(c.archiveChanged), 1440, c.locked, created}
		if c.joined {
			w.Member = &wireThreadMember{ID: c.id, UserID: s.BotID, JoinTime: created}
		}
	case c.guild != nil:
		w.Overwrites = make([]wireOverwrite, len(c.overwrites))
		for i, o := range c.overwrites {
			w.Overwrites[i] = wireOverwrite{ID: o.ID, Allow: o.Allow, Deny: o.Deny}
			if s.users[o.ID] != nil {
				w.Overwrites[i].Type = 1
			}
		}
	}
	return w
}

func (s *Server) wireChannels(channels []*channel) list[wireChannel] {
	var all list[wireChannel]
	for _, c := range channels {
		if !c.deleted {
			all = append(all, s.wireChannel(c))
		}
	}
	return all
}

type wireThreads struct {
	GuildID    string                  `json:"guild_id,omitempty"`
	ChannelIDs []string                `json:"channel_ids,omitempty"`
	Threads    list[wireChannel]       `json:"threads"`
	Members    list[*wireThreadMember] `json:"members"`
	HasMore    bool                    `json:"has_more"`
}

func (s *Server) wireThreads(threads []*channel) wireThreads {
	w := wireThreads{Threads: s.wireChannels(threads)}
	for _, thread := range w.Threads {
		if thread.Member != nil {
			w.Members = append(w.Members, thread.Member)
		}
	}
	return w
}
