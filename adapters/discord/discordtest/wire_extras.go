package discordtest

// Embed is the text of an embed. What is empty is left out.
type Embed struct {
	Author, Title, Description, URL, Footer string
	Fields                                  []EmbedField
}

// EmbedField is a named value in an Embed.
type EmbedField struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Poll is a question with its answers.
type Poll struct {
	Question string
	Answers  []string
}

// Snapshot is a message that is forwarded. What is empty is left out, as Discord may do.
type Snapshot struct {
	Text     string
	Files    []File
	Embeds   []Embed
	Stickers []string // their names
}

type wireUpload struct {
	ID          string  `json:"id"`
	Filename    string  `json:"filename"`
	Title       string  `json:"title,omitempty"`
	ContentType string  `json:"content_type,omitempty"`
	Size        int64   `json:"size"`
	URL         string  `json:"url"`
	ProxyURL    string  `json:"proxy_url"`
	Width       int     `json:"width,omitempty"`
	Height      int     `json:"height,omitempty"`
	Duration    float64 `json:"duration_secs,omitempty"`
	Waveform    string  `json:"waveform,omitempty"`
}

func (s *Server) wireUploads(uploads []*upload) (all []wireUpload) {
	for _, u := range uploads {
		url := s.signedURL(u)
		w := wireUpload{
			ID: u.id, Filename: u.Name, Title: u.Title, ContentType: u.ContentType, Size: u.Size,
			URL: url, ProxyURL: url, Width: u.Width, Height: u.Height, Duration: u.Duration.Seconds(),
		}
		if u.Voice {
			w.Waveform = "AAgQGCAYEAg="
		}
		all = append(all, w)
	}
	return all
}

type wireText struct {
	Text string `json:"text"`
}

type wireEmbed struct {
	Type   string `json:"type"`
	Author struct {
		Name string `json:"name"`
	} `json:"author,omitzero"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	URL         string       `json:"url,omitempty"`
	Fields      []EmbedField `json:"fields,omitempty"`
	Footer      wireText     `json:"footer,omitzero"`
}

func wireEmbedOf(kind string, e Embed) wireEmbed {
	w := wireEmbed{Type: kind, Title: e.Title, Description: e.Description, URL: e.URL, Fields: e.Fields}
	w.Author.Name, w.Footer.Text = e.Author, e.Footer
	return w
}

func wireEmbeds(embeds []Embed) (all []wireEmbed) {
	for _, e := range embeds {
		all = append(all, wireEmbedOf("rich", e))
	}
	return all
}

type wirePoll struct {
	Question wireText         `json:"question"`
	Answers  list[wireAnswer] `json:"answers"`
	Layout   int              `json:"layout_type"`
}

type wireAnswer struct {
	ID    int      `json:"answer_id"`
	Media wireText `json:"poll_media"`
}

func wirePollOf(p *Poll) *wirePoll {
	if p == nil {
		return nil
	}
	w := &wirePoll{Question: wireText{p.Question}, Layout: 1}
	for i, text := range p.Answers {
		w.Answers = append(w.Answers, wireAnswer{i + 1, wireText{text}})
	}
	return w
}

type wireWidget struct {
	Type       int          `json:"type"`
	ID         int          `json:"id"`
	Content    string       `json:"content,omitempty"`
	Style      int          `json:"style,omitempty"`
	Label      string       `json:"label,omitempty"`
	CustomID   string       `json:"custom_id,omitempty"`
	Components []wireWidget `json:"components,omitempty"`
}

func wireWidgets(spec Post) (all []wireWidget) {
	const textDisplay, container = 10, 17
	if spec.ComponentType != 0 {
		all = append(all, wireWidget{Type: spec.ComponentType, ID: 1})
	}
	if len(spec.TextComponents) > 0 {
		box := wireWidget{Type: container, ID: 2}
		for i, text := range spec.TextComponents {
			box.Components = append(box.Components, wireWidget{Type: textDisplay, ID: 3 + i, Content: text})
		}
		all = append(all, box)
	}
	return all
}

type wireReaction struct {
	Count int       `json:"count"`
	Me    bool      `json:"me"`
	Emoji wireEmoji `json:"emoji"`
}

type wireEmoji struct {
	ID   *string `json:"id"`
	Name string  `json:"name"`
}

type wireSticker struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Format int    `json:"format_type"`
}

func wireStickers(id string, names []string) (all []wireSticker) {
	for _, name := range names {
		all = append(all, wireSticker{ID: id, Name: name, Format: 1})
	}
	return all
}

type wireSnapshot struct {
	Message wireForwarded `json:"message"`
}

type wireForwarded struct {
	Type        int           `json:"type"`
	Content     string        `json:"content,omitempty"`
	Attachments []wireUpload  `json:"attachments,omitempty"`
	Embeds      []wireEmbed   `json:"embeds,omitempty"`
	Stickers    []wireSticker `json:"sticker_items,omitempty"`
}

func (s *Server) wireForwarded(m *message) wireForwarded {
	f := m.spec.Snapshot
	return wireForwarded{
		Content: f.Text, Attachments: s.wireUploads(m.forwardedFiles),
		Embeds: wireEmbeds(f.Embeds), Stickers: wireStickers(m.ID, f.Stickers),
	}
}
