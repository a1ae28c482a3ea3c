package discord

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// The types of a message_reference.
const (
	referenceAnswer  = 0
	referenceForward = 1
)

// wireMessage reads what decides who may be heard so that a doubt counts against the message.
type wireMessage struct {
	wireContent
	ID          snowflake          `json:"id"`
	Channel     snowflake          `json:"channel_id"`
	Guild       claimedID          `json:"guild_id"`
	ChannelType enum               `json:"channel_type"`
	Type        enum               `json:"type"`
	Author      wireUser           `json:"author"`
	Webhook     restriction        `json:"webhook_id"`
	Everyone    bool               `json:"mention_everyone"`
	Mentions    []wireID           `json:"mentions"`
	Roles       rare[snowflake]    `json:"mention_roles"`
	Nonce       wireNonce          `json:"nonce"`
	Edited      instant            `json:"edited_timestamp"`
	Snapshots   rare[wireSnapshot] `json:"message_snapshots"`
	Reference   *wireReference     `json:"message_reference"`
	Quote       wireQuote          `json:"referenced_message"`
}

type wireReference struct {
	Type    enum      `json:"type"`
	Message snowflake `json:"message_id"`
	Channel snowflake `json:"channel_id"`
}

// wireQuote is null if the message was deleted, and absent if Discord did not look.
type wireQuote struct {
	message *wireMessage
	gone    bool
}

func (q *wireQuote) UnmarshalJSON(data []byte) error {
	if q.gone = isNull(data); !q.gone {
		var quoted struct {
			wireMessage
			Skipped struct{} `json:"referenced_message"` // hides Quote, so that a chain is not decoded again at each link
		}
		decodeSound(data, &quoted)
		q.message = &quoted.wireMessage
	}
	return nil
}

func (w *wireMessage) complete() bool { return w.ID != 0 && w.Channel != 0 }

func (w *wireMessage) isForward() bool {
	return len(w.Snapshots.all()) > 0 && w.Type.value != int32(message.Reply) ||
		w.Reference != nil && w.Reference.Type.value == referenceForward
}

// unquoted is message without Quoted and QuotedGone.
func (w *wireMessage) unquoted(known *directory) message.Message {
	id := message.ID(w.ID)
	m := message.Message{
		ID: id, Channel: message.ID(w.Channel), Type: message.Type(w.Type.value), Time: id.Time(), Text: w.Content,
		Author: message.Author{
			ID: message.ID(w.Author.ID), Name: w.Author.name(), Bot: bool(w.Author.Bot), Webhook: bool(w.Webhook),
			// A message that names no author must not pass for a guest's.
			System: bool(w.Author.System) || w.Author.ID == 0,
		},
		TagsEveryone: w.Everyone,
		Attachments:  len(w.Attachments.all()),
		Extras:       w.extras(),
		Edited:       time.Time(w.Edited),
	}
	for _, user := range w.Mentions {
		if user.ID != 0 {
			m.Mentions = append(m.Mentions, message.ID(user.ID))
		}
	}
	for _, role := range w.Roles.all() {
		if known.isBotRole(message.ID(role)) {
			m.TagsBotRole = true
		} else {
			m.TagsOtherRole = true
		}
	}
	if r := w.Reference; r != nil && r.Type.value == referenceAnswer && r.Message != 0 && !w.isForward() {
		m.Reference = &message.Reference{Message: message.ID(r.Message), Channel: message.ID(cmp.Or(r.Channel, w.Channel))}
	}
	return m
}

// message leaves out Place, Venue and Nonce, which only the gateway tells.
func (w *wireMessage) message(known *directory) message.Message {
	m := w.unquoted(known)
	// Discord also sends null with messages that answer nothing.
	m.QuotedGone = w.Quote.gone && m.Reference != nil
	if w.Quote.message == nil || w.isForward() {
		return m
	}
	quoted := *w.Quote.message
	if m.Reference != nil && quoted.Author.ID != 0 {
		quoted.ID = cmp.Or(quoted.ID, snowflake(m.Reference.Message))
		quoted.Channel = cmp.Or(quoted.Channel, snowflake(m.Reference.Channel))
	}
	if quoted.Channel = cmp.Or(quoted.Channel, w.Channel); quoted.complete() {
		m.Quoted = new(quoted.unquoted(known))
	}
	return m
}

// gatewayMessage is message with Place, Venue and Nonce.
func (w *wireMessage) gatewayMessage(known *directory) message.Message {
	m := w.message(known)
	m.Nonce = string(w.Nonce)
	if m.Place = placeOf(w.ChannelType, w.Guild); m.Place.Kind == 0 {
		m.Place = known.places.get(m.Channel)
	}
	if m.Venue = venueOf(w.ChannelType); m.Venue == 0 {
		m.Venue = known.venues.get(m.Channel)
	}
	return m
}

// decodeEdit reads a MESSAGE_UPDATE. It is partial unless it has all that a message is judged by.
func decodeEdit(data []byte, known *directory) (m message.Message, partial, ok bool) {
	var w wireMessage
	if !decodeSound(data, &w) || !w.complete() {
		return m, false, false
	}
	m = w.gatewayMessage(known)
	var text struct {
		Content *string `json:"content"`
	}
	hasText := json.Unmarshal(data, &text) == nil && text.Content != nil
	if hasText && w.Author.ID != 0 && w.Type.known() && w.Mentions != nil {
		return m, false, true
	}
	told := message.Message{ID: m.ID, Channel: m.Channel, Edited: m.Edited, Place: m.Place}
	if w.Mentions != nil && len(m.Mentions) == len(w.Mentions) { // and each of them could be read
		told.Mentions = append([]message.ID{}, m.Mentions...)
	}
	return told, true, true
}
