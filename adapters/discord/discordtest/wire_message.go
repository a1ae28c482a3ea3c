package discordtest

import (
	"encoding/json"
)

const (
	typeReply         = 19
	typeThreadStarter = 21
	typeMenuCommand   = 23
	referenceForward  = 1

	flagHasThread    = 1 << 5
	flagVoice        = 1 << 13
	flagHasSnapshot  = 1 << 14
	flagComponentsV2 = 1 << 15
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
	Embeds          list[wireEmbed]  `json:"embeds"`
	Poll            *wirePoll        `json:"poll,omitempty"`
	Components      list[wireWidget] `json:"components"`
	Stickers        []wireSticker    `json:"sticker_items,omitempty"`
	Snapshots       []wireSnapshot   `json:"message_snapshots,omitempty"`
	Reference       *wireReference   `json:"message_reference,omitempty"`
	Referenced      json.RawMessage  `json:"referenced_message,omitempty"`
	Nonce           json.RawMessage  `json:"nonce,omitempty"`
	Reactions       []wireReaction   `json:"reactions,omitempty"`
	Flags           int              `json:"flags"`
	Pinned          bool             `json:"pinned"`
	TTS             bool             `json:"tts"`

	overrides map[string]string
}

func (w wireMessage) MarshalJSON() ([]byte, error) {
	type plain wireMessage
	if len(w.overrides) == 0 {
		return json.Marshal(plain(w))
	}
	all := membersOf(encode(plain(w)))
	for name, value := range w.overrides {
		all[name] = json.RawMessage(value)
		if value == "" {
			delete(all, name)
		}
	}
	return json.Marshal(all)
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
	quotes := m.spec.Type == typeReply || m.spec.Type == typeThreadStarter || m.spec.Type == typeMenuCommand
	if quotes && w.Reference != nil && !m.spec.OmitReferenced {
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
		Mentions: m.mentions, MentionRoles: m.roles, MentionEveryone: m.everyone, Pinned: m.pinned,
		Flags: m.flags(), Stickers: wireStickers(m.ID, spec.StickerNames), overrides: spec.Members,
	}
	w.Author.System = spec.System
	for _, emoji := range m.reactions {
		w.Reactions = append(w.Reactions, wireReaction{Count: 1, Me: true, Emoji: wireEmoji{Name: emoji}})
	}
	if spec.Webhook {
		w.WebhookID = m.AuthorID
	}
	if !m.edited.IsZero() {
		w.EditedTimestamp = new(stamp(m.edited))
	}
	if spec.ReplyTo != "" {
		w.Reference = &wireReference{MessageID: spec.ReplyTo, ChannelID: c.id, GuildID: c.guildID()}
	}
	if spec.Type == typeThreadStarter && w.Reference != nil && c.parent != nil {
		w.Reference.ChannelID = c.parent.id
	}
	if spec.Snapshot != nil {
		w.Reference = &wireReference{Type: referenceForward, MessageID: c.id, ChannelID: c.id}
		w.Snapshots = make([]wireSnapshot, 1)
	}
	if !allText && c.guild != nil && !s.concernsBot(m) {
		return w
	}
	w.Content, w.Attachments, w.Embeds = m.Text, s.wireUploads(m.files), m.embeds
	w.Components, w.Poll = append(wireWidgets(spec), m.rows...), wirePollOf(spec.Poll)
	if spec.Snapshot != nil {
		w.Snapshots[0].Message = s.wireForwarded(m)
	}
	return w
}

func (m *message) flags() int {
	flags := m.Flags
	if m.hasThread {
		flags |= flagHasThread
	}
	if len(m.files) > 0 && m.files[0].Voice {
		flags |= flagVoice
	}
	if m.spec.Snapshot != nil {
		flags |= flagHasSnapshot
	}
	if len(m.spec.TextComponents) > 0 {
		flags |= flagComponentsV2
	}
	return flags
}
