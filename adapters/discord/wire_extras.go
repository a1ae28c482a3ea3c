package discord

import (
	"cmp"
	"path"
	"strings"

	"github.com/earshot-mcp/earshot/core/message"
)

const flagVoiceNote = 1 << 13

// wireContent is what a person sees of a message, and all that a forward keeps of one.
type wireContent struct {
	Content     string               `json:"content"`
	Flags       uint64               `json:"flags"`
	Attachments rare[wireAttachment] `json:"attachments"`
	Stickers    rare[wireNamed]      `json:"sticker_items"`
	Embeds      rare[wireEmbed]      `json:"embeds"`
	Components  rare[wireComponent]  `json:"components"`
	Poll        *wirePoll            `json:"poll"`
}

type wireSnapshot struct {
	Message wireContent `json:"message"`
}

type wireAttachment struct {
	ID          snowflake `json:"id"`
	Filename    string    `json:"filename"`
	Title       string    `json:"title"`
	ContentType string    `json:"content_type"`
	Size        int64     `json:"size"`
	Width       int       `json:"width"`
	Height      int       `json:"height"`
	Duration    float64   `json:"duration_secs"`
	URL         string    `json:"url"`
}

type wireNamed struct {
	Name string `json:"name"`
}

type wireText struct {
	Text string `json:"text"`
}

type wireEmbed struct {
	Author      wireNamed `json:"author"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	Fields      []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields"`
	Footer wireText `json:"footer"`
}

type wirePoll struct {
	Question wireText `json:"question"`
	Answers  []struct {
		Media wireText `json:"poll_media"`
	} `json:"answers"`
}

// wireComponent is read without regard to its type, so that text shows inside containers that are yet to come.
type wireComponent struct {
	Content   string          `json:"content"`
	Children  []wireComponent `json:"components"`
	Child     *wireComponent  `json:"component"`
	Accessory *wireComponent  `json:"accessory"`
}

// extras returns nil for a message that has only text.
func (w *wireMessage) extras() *message.Extras {
	e := message.Extras{Files: w.files(), Forwarded: w.forwarded(), Stickers: w.stickers(), ExtraText: w.extraText()}
	if e.Files == nil && e.Forwarded == nil && e.Stickers == nil && e.ExtraText == "" {
		return nil
	}
	return new(e)
}

// forwarded returns nil if nothing of a forward can be seen, as when Discord has blanked it.
func (w *wireMessage) forwarded() *message.Forwarded {
	snapshots := w.Snapshots.all()
	var texts []string
	var files []message.Attachment
	for i := range snapshots {
		passed := &snapshots[i].Message
		for _, text := range []string{passed.Content, passed.extraText()} {
			if text != "" {
				texts = append(texts, text)
			}
		}
		for _, name := range passed.stickers() {
			texts = append(texts, "[sticker: "+name+"]")
		}
		files = append(files, passed.files()...)
	}
	if texts == nil && files == nil {
		return nil
	}
	return &message.Forwarded{Text: strings.Join(texts, "\n"), Files: files}
}

// files leaves out one that has no id, since nobody could ask for it.
func (w *wireContent) files() (files []message.Attachment) {
	for _, a := range w.Attachments.all() {
		if a.ID != 0 {
			files = append(files, message.Attachment{
				ID: message.ID(a.ID), Filename: a.name(), ContentType: a.ContentType, Size: max(a.Size, 0),
				Width: max(a.Width, 0), Height: max(a.Height, 0), Duration: max(a.Duration, 0),
				Voice: w.Flags&flagVoiceNote != 0, URL: a.URL,
			})
		}
	}
	return files
}

// name prefers the title, which keeps the characters that Discord strips from a filename, but not its extension.
func (a wireAttachment) name() string {
	name, extension := cmp.Or(a.Title, a.Filename), path.Ext(a.Filename)
	if strings.EqualFold(path.Ext(name), extension) {
		return name
	}
	return name + extension
}

func (w *wireContent) stickers() (names []string) {
	for _, sticker := range w.Stickers.all() {
		if sticker.Name != "" {
			names = append(names, sticker.Name)
		}
	}
	return names
}

func (w *wireContent) extraText() string {
	var text excerpt
	for _, embed := range w.Embeds.all() {
		text.add(embed.Author.Name, embed.Title, embed.Description)
		for _, field := range embed.Fields {
			text.add(field.Name, field.Value)
		}
		text.add(embed.Footer.Text)
	}
	if w.Poll != nil {
		text.add(w.Poll.Question.Text)
		for _, answer := range w.Poll.Answers {
			text.add(answer.Media.Text)
		}
	}
	text.addComponents(w.Components.all()...)
	return string(text.bytes)
}

// excerpt is the first message.MaxExtraText characters of some lines.
type excerpt struct {
	bytes      []byte
	characters int
}

// full reports whether there is no room for a line break and a character.
func (e *excerpt) full() bool { return e.characters >= message.MaxExtraText-1 }

func (e *excerpt) add(lines ...string) {
	for _, line := range lines {
		if e.full() || strings.TrimSpace(line) == "" {
			continue
		}
		if e.characters > 0 {
			line = "\n" + line
		}
		for at := range line {
			if e.characters == message.MaxExtraText {
				line = line[:at]
				break
			}
			e.characters++
		}
		e.bytes = append(e.bytes, line...)
	}
}

// addComponents goes no deeper than encoding/json lets a document nest.
func (e *excerpt) addComponents(components ...wireComponent) {
	for _, c := range components {
		if e.full() {
			return
		}
		e.add(c.Content)
		e.addComponents(c.Children...)
		for _, inner := range []*wireComponent{c.Child, c.Accessory} {
			if inner != nil {
				e.addComponents(*inner)
			}
		}
	}
}
