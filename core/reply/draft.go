package reply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/internal/markdown"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const maxPart = 2000 // Discord's limit, in code points

// progressKey is longer than any key that a call may bring.
var progressKey = "progress" + strings.Repeat(" ", tool.MaxKey)

// Draft is something to say. One that answers no event has only the Channel of its Question.
type Draft struct {
	Question
	Kind  tool.Kind
	Key   string // empty for a reply
	Text  string
	Files []message.File
	// Retained is when the caller knew the event to be retained. Cleanup may remove the event and its entries
	// soon after, so a call that is held up for long refuses to begin. Zero is now.
	Retained time.Time
}

// entryOf cuts a draft into pending parts of at most limit characters. They get their nonces in deliver.
func (l *Ledger) entryOf(d Draft, limit int) Entry {
	entry := Entry{Question: d.Question, Key: d.Key, Text: d.Text, Created: d.Retained}
	if d.Kind != tool.Reply {
		entry.Kind = d.Kind
	}
	if entry.Created.IsZero() {
		entry.Created = l.config.Clock.Now()
	}
	for _, file := range d.Files {
		sum := sha256.Sum256(file.Data)
		entry.Files = append(entry.Files, Digest{Name: file.Name, SHA256: hex.EncodeToString(sum[:])})
	}
	text := d.Text
	if len(d.Files) > 0 && strings.TrimSpace(text) == "" {
		text = ""
	} else if l.config.Tables {
		text = markdown.Tabulate(text)
	}
	for _, part := range markdown.Split(text, limit) {
		entry.Parts = append(entry.Parts, Part{Text: part, State: Pending})
	}
	return entry
}

// nonce is derived, so that Discord catches a repeat even when the ledger has been lost. That of an ask depends
// on its token, since a forgotten ask must come again with buttons that count.
func (e Entry) nonce(index int) string {
	seed := fmt.Append(nil, e.EventID, "\x00", index, "\x00")
	if e.Kind != tool.Progress {
		seed = append(seed, e.Parts[index].Text...)
	}
	if e.Key != "" || len(e.Files) > 0 {
		seed = fmt.Appendf(seed, "\x00%q%q%q", e.Key, e.Ask.Token, e.Files)
	}
	sum := sha256.Sum256(seed)
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// content tells a repeat of a call from another call under the same key.
type content [sha256.Size]byte

func (e Entry) content() content {
	if e.Kind == tool.Progress {
		return content{} // its text is meant to change
	}
	var direct message.ID // the author may have been replaced
	if e.EventID == "" {
		direct = e.Channel
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q%q%q%d\x00%s", e.Kind, e.Files, e.Ask.Choices, direct, e.Text))
}

// outgoing is the message for one of the entry's parts. Only a reply references its question: any such message
// of the bot in history is taken for the answer.
func (e Entry) outgoing(part Part, files []message.File) message.Outgoing {
	m := message.Outgoing{Channel: e.Channel, Text: part.Text, Nonce: part.Nonce, Quiet: e.Kind == tool.Progress}
	if e.Key == "" {
		m.Answers = e.Message
	}
	if part.Nonce == e.Parts[len(e.Parts)-1].Nonce && len(files)+len(e.Ask.Choices) > 0 {
		m.With = &message.Enclosure{Files: files}
		for i, label := range e.Ask.Choices {
			m.With.Buttons = append(m.With.Buttons, message.Button{ID: fmt.Sprint(e.Ask.Token, ":", i), Label: label})
		}
	}
	return m
}
