package discordtest

import (
	"encoding/json"
	"strconv"
)

const (
	typeReply        = 19
	referenceForward = 1
	flagHasSnapshot  = 1 << 14
)

type wireMessage struct {
	ID              string           `json:"id"`
	ChannelID       string           `json:"channel_id"`
	GuildID         string           `json:"guild_id,omitempty"`
	ChannelType     *ChannelType     `json:"channel_type,omitempty"`
	Type            int              `json:"type"`
	Author          wireUser         `json:"author"`
	WebhookID       string           `json:"webhook_id,omitempty"`
	Content         string           `json:"content"`
	Timestamp       string           `json:"timestamp"`
	EditedTimestamp *string          `json:"edited_timestamp"`
	Mentions        list[*wireUser]  `json:"mentions"`
	MentionRoles    list[string]     `json:"mention_roles"`
	MentionEveryone bool             `json:"mention_everyone"`
	Attachments     list[wireUpload] `json:"attachments"`
	Embeds          list[struct{}]   `json:"embeds"`
	Components      list[wireWidget] `json:"components"`
	Stickers        []wireSticker    `json:"sticker_items,omitempty"`
	Snapshots       []wireSnapshot   `json:"message_snapshots,omitempty"`
	Reference       *wireReference   `json:"message_reference,omitempty"`
	Referenced      json.RawMessage  `json:"referenced_message,omitempty"`
	Nonce           json.RawMessage  `json:"nonce,omitempty"`
	Flags           int              `json:"flags"`
	Pinned          bool             `json:"pinned"`
	TTS             bool             `json:"tts"`
}

type wireUpload struct {
	ID       string `json:"id"`
	Filename string `json:"filename"`
	Size     int    `json:"size"`
	URL      string `json:"url"`
	ProxyURL string `json:"proxy_url"`
}

type wireWidget struct {
	Type int `json:"type"`
	ID   int `json:"id"`
}

type wireSticker struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Format int    `json:"format_type"`
}

type wireSnapshot struct {
	Message struct {
		Type    int    `json:"type"`
		Content string `json:"content"`
	} `json:"message"`
}

type wireReference struct {
	Type      int    `json:"type"`
	MessageID string `json:"message_id"`
	ChannelID string `json:"channel_id"`
	GuildID   string `json:"guild_id,omitempty"`
}

type wireDeletion struct {
	ID        string `json:"id"`
	ChannelID string `json:"channel_id"`
	GuildID   string `json:"guild_id,omitempty"`
}

func (s *Server) wireGatewayMessage(m *message, allText bool) wireMessage {
	w := s.wireMessage(m, allText)
	w.Nonce = m.nonce
	if !m.spec.OmitGuildID {
		w.GuildID = m.channel.guildID()
	}
	if !m.spec.OmitChannelType {
		w.ChannelType = &m.channel.kind
	}
	return w
}

// wireMessage is a message as history shows it: no guild, channel type or nonce.
func (s *Server) wireMessage(m *message, allText bool) wireMessage {
	w := s.wireBareMessage(m, allText)
	if w.Reference != nil && m.spec.Type == typeReply {
		w.Referenced = json.RawMessage("null")
		if target := s.messages[m.ReplyTo]; target != nil && !target.deleted {
			w.Referenced = encode(s.wireBareMessage(target, allText))
		}
	}
	return w
}

func (s *Server) wireBareMessage(m *message, allText bool) wireMessage {
	spec, c := m.spec, m.channel
	w := wireMessage{
		ID: m.ID, ChannelID: c.id, Type: spec.Type, Author: *s.users[m.AuthorID], Timestamp: stamp(m.Time),
		Mentions: m.mentions, MentionRoles: m.roles, MentionEveryone: m.everyone,
	}
	w.Author.System = spec.System
	if spec.Webhook {
		w.WebhookID = m.AuthorID
	}
	if !m.edited.IsZero() {
		w.EditedTimestamp = new(stamp(m.edited))
	}
	if spec.ReplyTo != "" {
		w.Reference = &wireReference{MessageID: spec.ReplyTo, ChannelID: c.id, GuildID: c.guildID()}
	}
	if spec.Forward != "" {
		w.Reference = &wireReference{Type: referenceForward, MessageID: c.id, ChannelID: c.id}
		w.Flags, w.Snapshots = flagHasSnapshot, make([]wireSnapshot, 1)
	}
	for range spec.Stickers {
		w.Stickers = append(w.Stickers, wireSticker{ID: m.ID, Name: "sticker", Format: 1})
	}
	if !allText && c.guild != nil && !s.concernsBot(m) {
		return w
	}
	w.Content = m.Text
	if spec.Forward != "" {
		w.Snapshots[0].Message.Content = spec.Forward
	}
	for i := range spec.Attachments {
		name := "upload-" + strconv.Itoa(i+1) + ".png"
		url := s.URL + "/attachments/" + name
		w.Attachments = append(w.Attachments, wireUpload{ID: m.ID, Filename: name, Size: 1024, URL: url, ProxyURL: url})
	}
	if spec.ComponentType != 0 {
		w.Components = list[wireWidget]{{Type: spec.ComponentType, ID: 1}}
	}
	return w
}
