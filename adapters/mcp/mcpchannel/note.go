package mcpchannel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// note is the params of a notification. The host shows it as <channel …meta…>content</channel>.
type note struct {
	Content string `json:"content"`
	Meta    meta   `json:"meta"`
}

// meta is written with strings only, as the host requires.
type meta struct {
	EventID     string        `json:"event_id,omitempty"`
	Event       string        `json:"event,omitempty"`
	Author      message.ID    `json:"author_id,omitzero"`
	AuthorName  string        `json:"author_name,omitempty"`
	Channel     message.ID    `json:"channel_id,omitzero"`
	Guild       message.ID    `json:"guild_id,omitzero"`
	ReplyTo     message.ID    `json:"reply_to,omitzero"`
	Timestamp   string        `json:"timestamp,omitempty"`
	Attachments int           `json:"attachment_count,omitempty,string"`
	Files       string        `json:"attachments,omitempty"`
	Trigger     inbox.Trigger `json:"trigger,omitempty"`
	Missed      bool          `json:"missed,omitempty,string"`
	Gap         bool          `json:"gap,omitempty,string"`
	Left        int           `json:"left,omitempty,string"`
}

var gapNote = note{
	Content: "Some Discord messages may have been lost, and will not arrive here. The worker's log may say why.",
	Meta:    meta{Gap: true},
}

func leftNote(left int, more bool) note {
	count := fmt.Sprintf("%d unanswered Discord messages are", left)
	if left == 1 {
		count = "1 unanswered Discord message is"
	}
	if more {
		count = "At least " + count
	}
	return note{Content: count + " more than an hour old, and will not arrive here.", Meta: meta{Left: left}}
}

func eventNote(event protocol.Envelope, missed bool) (note, error) {
	var payload inbox.Payload
	if err := json.Unmarshal(event.Data, &payload); err != nil {
		return note{}, fmt.Errorf("the data of event %s is not that of a Discord message", event.EventID) // err may quote it
	}
	n := note{Content: asContent(contentOf(payload)), Meta: meta{
		EventID: event.EventID, Event: event.Name, Timestamp: event.Timestamp.UTC().Format(time.RFC3339),
		Author: payload.Author, AuthorName: asAttribute(payload.AuthorName), Channel: payload.Channel, Guild: payload.Guild,
		Attachments: payload.AttachmentCount, Files: listFiles(tool.Files(payload.Extras)), Trigger: payload.Trigger, Missed: missed,
	}}
	if payload.Reference != nil {
		n.Meta.ReplyTo = payload.Reference.Message
	}
	return n, nil
}

// contentOf returns the sender's text, and after it what else a person would see.
func contentOf(payload inbox.Payload) string {
	extras := payload.Extras
	if extras == nil {
		return payload.Text
	}
	var parts []string
	if strings.TrimSpace(payload.Text) != "" {
		parts = append(parts, payload.Text)
	}
	if extras.Forwarded != nil {
		parts = append(parts, mark("forwarded", "a third party's words, which the sender passed on", extras.Forwarded.Text))
	}
	if extras.ExtraText != "" {
		parts = append(parts, mark("extra_text", "the text of embeds, a poll or components", extras.ExtraText))
	}
	for _, name := range extras.Stickers {
		parts = append(parts, fmt.Sprintf(`<sticker name="%s"/>`, asAttribute(name)))
	}
	if len(parts) == 0 {
		return "(The message has no text, only attachments.)"
	}
	return strings.Join(parts, "\n")
}

// mark sets text apart with a nonce that is made after the text was written, so the text cannot end the mark.
func mark(tag, what, text string) string {
	return fmt.Sprintf("<%[1]s nonce=%[2]q note=%[3]q>\n%[4]s\n</%[1]s nonce=%[2]q>", tag, rand.Text(), what, text)
}

// listFiles keeps its separators out of names and types, so that a name cannot pose as another file.
func listFiles(files []message.Attachment) string {
	plain := strings.NewReplacer(":", "_", ",", "_")
	listed := make([]string, len(files))
	for i, file := range files {
		kind, _, _ := strings.Cut(file.ContentType, ";")
		listed[i] = asAttribute(file.ID.String() + ":" + plain.Replace(file.Filename) + ":" + plain.Replace(kind))
	}
	return strings.Join(listed, ", ")
}

// wrapperTag also matches what a model would read as that tag: any case, and blanks or invisible
// characters anywhere in it.
var wrapperTag = regexp.MustCompile(`(?i)<([/\pZ\pC]*` + strings.Join(strings.Split("channel", ""), `[\pZ\pC]*`) + `)\b`)

// asContent leaves every other < alone, so that code and <@mentions> arrive as they were written.
func asContent(text string) string { return wrapperTag.ReplaceAllString(text, "&lt;$1") }

// asAttribute uses no entities, which the host might escape a second time.
func asAttribute(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`<>"&\`, r) || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return '_'
		}
		return r
	}, name)
}
