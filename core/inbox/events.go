package inbox

import (
	"encoding/json"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// An event's id is one of these and the id of its message.
const (
	dmPrefix      = "discord_dm_"
	mentionPrefix = "discord_mention_"
)

// EventIDs returns the ids of the events that a message could have become: a DM, or a mention.
func EventIDs(id message.ID) []string {
	return []string{dmPrefix + id.String(), mentionPrefix + id.String()}
}

// Payload is the data of both event types.
type Payload struct {
	Message         message.ID         `json:"message_id"`
	Channel         message.ID         `json:"channel_id"`
	Guild           message.ID         `json:"guild_id,omitzero"`
	MentionedBot    message.ID         `json:"mentioned_bot_id,omitzero"`
	Author          message.ID         `json:"author_id"`
	AuthorName      string             `json:"author_name"`
	Timestamp       protocol.Time      `json:"timestamp"`
	Text            string             `json:"text"`
	Reference       *message.Reference `json:"reply_reference"`
	AttachmentCount int                `json:"attachment_count"`
	Trigger         Trigger            `json:"trigger,omitempty"` // of a mention
	*message.Extras                    // nil if the message has only text
}

// Trigger says how a message in a guild addressed the bot.
type Trigger string

// The triggers. All but the first need [feature.Followups].
const (
	ByMention Trigger = "mention"
	ByReply   Trigger = "reply"
	ByRole    Trigger = "role"
	ByThread  Trigger = "thread"
)

// event returns the event for a message that Judge admitted.
func (s Scope) event(m message.Message, trigger Trigger) (event.Event, error) {
	e := event.Event{ID: dmPrefix + m.ID.String(), Name: tool.DMEvent, Time: m.Time}
	payload := Payload{
		Message: m.ID, Channel: m.Channel, Author: m.Author.ID, AuthorName: m.Author.Name,
		Timestamp: protocol.Time{Time: m.Time}, Text: m.Text, Reference: m.Reference, AttachmentCount: m.Attachments,
		Extras: m.Extras,
	}
	if tags(m.Text, s.Bot) { // in a DM too, so that a reader can tell the bot's tag from others
		payload.MentionedBot = s.Bot
	}
	if m.Place.Kind == message.InGuild {
		e.ID, e.Name = mentionPrefix+m.ID.String(), tool.MentionEvent
		payload.Guild, payload.MentionedBot, payload.Trigger = m.Place.Guild, s.Bot, trigger
		if m.Author.ID != s.Author {
			e.Source = m.Author.ID.String() // only guests have a quota
		}
	}
	var err error
	e.Data, err = protocol.Encode(payload)
	return e, err
}

// Catalog returns those of the definitions that this scope offers, as event types for the owner alone.
func (s Scope) Catalog(owner string, definitions []protocol.Definition) (catalog event.Catalog) {
	var latest lastAddress
	match := func(_ json.RawMessage, e event.Event) bool { return s.covers(e.Name, latest.of(e.Data)) }
	for _, d := range definitions {
		switch {
		case d.Name == tool.DMEvent:
			catalog = append(catalog, event.Type{Definition: d, Match: match, Authorize: only(owner, "author_id", s.Author)})
		case d.Name == tool.MentionEvent && s.Guild != 0:
			catalog = append(catalog, event.Type{Definition: d, Match: match, Authorize: only(owner, "guild_id", s.Guild)})
		}
	}
	return catalog
}

// only authorizes the owner for one optional argument, which cannot choose anything: it must be the
// configured id.
func only(owner, name string, id message.ID) func(string, json.RawMessage) (json.RawMessage, error) {
	return func(principal string, raw json.RawMessage) (json.RawMessage, error) {
		if principal != owner {
			return nil, protocol.Forbidden.Errorf("these events belong to another owner")
		}
		var arguments map[string]string
		err := json.Unmarshal(raw, &arguments)
		given, present := arguments[name]
		if delete(arguments, name); len(arguments) > 0 {
			return nil, protocol.InvalidParams.Errorf("arguments: this event takes only %s", name)
		}
		if err != nil || present && given == "" {
			return nil, protocol.InvalidParams.Errorf("arguments.%s must be a Discord id, as a string", name)
		}
		if present && given != id.String() {
			return nil, protocol.Forbidden.Errorf("%s is not the configured one", name)
		}
		return protocol.Encode(map[string]message.ID{name: id})
	}
}
