package discord

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/bwmarrin/discordgo"

	"github.com/earshot-mcp/earshot/core/message"
)

// These types name only the fields that are used, so that nothing Discord adds elsewhere can fail
// a decode. discordgo's own reject a whole message over a component they do not know.

type wireID struct {
	ID message.ID `json:"id"`
}

type wireUser struct {
	ID          message.ID `json:"id"`
	Username    string     `json:"username"`
	DisplayName string     `json:"global_name"`
	Bot         bool       `json:"bot"`
	System      bool       `json:"system"`
}

func (u wireUser) name() string { return cmp.Or(u.DisplayName, u.Username) }

type wireChannel struct {
	Type  discordgo.ChannelType `json:"type"`
	Guild message.ID            `json:"guild_id"`
}

type wireGuild struct {
	ID       message.ID `json:"id"`
	Channels []wireID   `json:"channels"`
	Threads  []wireID   `json:"threads"`
	Roles    []struct {
		ID   message.ID `json:"id"`
		Tags struct {
			Bot message.ID `json:"bot_id"`
		} `json:"tags"`
	} `json:"roles"`
}

// referenceAnswer is the type of a message_reference that is not a forward.
const referenceAnswer = 0

type wireMessage struct {
	ID          message.ID            `json:"id"`
	Channel     message.ID            `json:"channel_id"`
	Guild       message.ID            `json:"guild_id"`
	ChannelType discordgo.ChannelType `json:"channel_type"`
	Type        message.Type          `json:"type"`
	Author      wireUser              `json:"author"`
	Webhook     message.ID            `json:"webhook_id"`
	Content     string                `json:"content"`
	Mentions    []wireID              `json:"mentions"`
	Roles       []message.ID          `json:"mention_roles"`
	Everyone    bool                  `json:"mention_everyone"`
	Attachments []struct{}            `json:"attachments"`
	Nonce       wireNonce             `json:"nonce"`
	Reference   struct {
		message.Reference
		Type int `json:"type"`
	} `json:"message_reference"`
}

func (w *wireMessage) complete() bool { return w.ID != 0 && w.Channel != 0 }

// message leaves out Place and Nonce, which only the gateway tells.
func (w *wireMessage) message(known *directory) message.Message {
	m := message.Message{
		ID: w.ID, Channel: w.Channel, Type: w.Type, Time: w.ID.Time(), Text: w.Content,
		Author: message.Author{
			ID: w.Author.ID, Name: w.Author.name(),
			Bot: w.Author.Bot, System: w.Author.System, Webhook: w.Webhook != 0,
		},
		TagsBotRole:  slices.ContainsFunc(w.Roles, known.botRoles.get),
		TagsEveryone: w.Everyone,
		Attachments:  len(w.Attachments),
	}
	for _, user := range w.Mentions {
		m.Mentions = append(m.Mentions, user.ID)
	}
	if w.Reference.Type == referenceAnswer && w.Reference.Message != 0 {
		m.Reference = &message.Reference{Message: w.Reference.Message, Channel: cmp.Or(w.Reference.Channel, w.Channel)}
	}
	return m
}

// gatewayMessage is message with Place and Nonce.
func (w *wireMessage) gatewayMessage(known *directory) message.Message {
	m := w.message(known)
	m.Nonce = string(w.Nonce)
	if m.Place = placeOf(w.ChannelType, w.Guild); m.Place.Kind == 0 {
		m.Place = known.places.get(w.Channel)
	}
	return m
}

// wireNonce is a string or a number, as its sender chose.
type wireNonce string

func (n *wireNonce) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(n)) != nil {
		*n = wireNonce(data)
	}
	return nil
}

type wireOutgoing struct {
	Content         string `json:"content"`
	Nonce           string `json:"nonce,omitempty"`
	EnforceNonce    bool   `json:"enforce_nonce"`
	AllowedMentions struct {
		Parse       [0]string `json:"parse"`
		RepliedUser bool      `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reference struct {
		Message         message.ID `json:"message_id"`
		FailIfNotExists bool       `json:"fail_if_not_exists"`
	} `json:"message_reference,omitzero"`
}

func newWireOutgoing(m message.Outgoing) wireOutgoing {
	w := wireOutgoing{Content: m.Text, Nonce: m.Nonce, EnforceNonce: m.Nonce != ""}
	w.Reference.Message = m.Answers
	return w
}
