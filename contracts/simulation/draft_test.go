package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

const fileHost = "https://files.example/"

// draft is what a person puts in a message. Discord renders it for the worker, and the model judges it as it is.
type draft struct {
	words                   string
	tagsBot, tagsBotRole    bool
	tagsUser, tagsOtherRole bool // somebody else
	extras                  *message.Extras

	answers  *said
	pings    bool
	unquoted bool // Discord does not look up what it answers
}

func (f draft) text() string {
	var text strings.Builder
	tag := func(wanted bool, prefix string, id message.ID) {
		if wanted {
			text.WriteString(prefix + id.String() + "> ")
		}
	}
	tag(f.tagsBot, "<@", botID)
	tag(f.tagsBotRole, "<@&", botRoleID)
	tag(f.tagsUser, "<@", bystanderID)
	tag(f.tagsOtherRole, "<@&", otherRoleID)
	return text.String() + f.words
}

func (f draft) String() string {
	extras, _ := json.Marshal(f.extras) // it cannot fail
	if f.answers == nil {
		return fmt.Sprintf("%q with %s", f.text(), extras)
	}
	return fmt.Sprintf("%q with %s, in reply to %s of %s (ping %t, unquoted %t, deleted %t)",
		f.text(), extras, f.answers.ID, f.answers.Author.ID, f.pings, f.unquoted, f.answers.deleted)
}

func (f draft) pingsBot() bool { return f.pings && f.answers.Author.ID == botID }

// answersUnknown reports whether nothing tells any more whose message a reply answers.
func (f draft) answersUnknown() bool { return f.answers != nil && f.answers.deleted && !f.pingsBot() }

// revise makes a draft the message's present form.
func (d *discord) revise(m *said, f draft) {
	m.Text, m.Extras, m.TagsBotRole, m.TagsOtherRole, m.Mentions = f.text(), f.extras, f.tagsBotRole, f.tagsOtherRole, nil
	if f.tagsBot {
		m.Mentions = append(m.Mentions, botID)
	}
	if f.tagsUser {
		m.Mentions = append(m.Mentions, bystanderID)
	}
	if f.pings && f.answers.Author.ID != m.Author.ID && !slices.Contains(m.Mentions, f.answers.Author.ID) {
		m.Mentions = append(m.Mentions, f.answers.Author.ID)
	}
	if f.answers != nil {
		m.Type, m.Reference = message.Reply, &message.Reference{Message: f.answers.ID, Channel: m.Channel}
	}
	if f.extras != nil {
		m.Attachments = len(f.extras.Files)
	}
	name, trigger := d.w.classify(m, f)
	m.forms = append(m.forms, form{f, time.Now(), name, trigger})
	if name != "" {
		m.name = name
	}
}

// show returns a message as Discord sends it now, to a bot that has Message Content or lacks it.
func (d *discord) show(m *said, content bool) message.Message {
	shown := d.blanked(m, content)
	switch f := m.present(); {
	case f.answers == nil && m.Reference != nil && d.find(m.Reference.Message).deleted:
		shown.Reference = nil // of the bot's reply
	case f.answers == nil || f.unquoted:
	case f.answers.deleted:
		shown.QuotedGone = true
	default:
		shown.Quoted = new(d.blanked(f.answers, content))
	}
	return shown
}

func (d *discord) blanked(m *said, content bool) message.Message {
	shown, f := m.Message, m.present()
	if content || d.channel(m.Channel) == nil || m.Author.ID == botID || f.tagsBot || f.pingsBot() {
		return shown
	}
	shown.Text, shown.Attachments, shown.Extras = "", 0, nil
	if f.extras != nil && f.extras.Stickers != nil {
		shown.Extras = &message.Extras{Stickers: f.extras.Stickers}
	}
	return shown
}
