package message

import (
	"context"
	"io"
)

// MaxExtraText is the most characters in Extras.ExtraText.
const MaxExtraText = 4000

// Extras is what a message holds beside its text. The JSON is that of payloads and of the context tools.
type Extras struct {
	Files     []Attachment `json:"attachments,omitempty"`
	Forwarded *Forwarded   `json:"forwarded,omitempty"`
	Stickers  []string     `json:"stickers,omitempty"` // their names
	// ExtraText is what a person reads in the embeds, the poll and the text components.
	ExtraText string `json:"extra_text,omitempty"`
}

// Forwarded is a message that was passed on. Its words are a third party's.
type Forwarded struct {
	Text  string       `json:"text"`
	Files []Attachment `json:"attachments,omitempty"`
}

// Attachment is a file of a message. Its name and type are chosen by whoever sent it.
type Attachment struct {
	ID          ID      `json:"id"`
	Filename    string  `json:"filename"`
	ContentType string  `json:"content_type"` // empty if Discord names none
	Size        int64   `json:"size"`
	Width       int     `json:"width,omitempty"`
	Height      int     `json:"height,omitempty"`
	Duration    float64 `json:"duration_secs,omitempty"`
	Voice       bool    `json:"voice,omitempty"`
	// URL lets anybody read the file for about a day, so it is never stored or shown.
	URL string `json:"-"`
}

// Fetcher reads one message as it is now. Errors are a *Fault; see [Fault.Gone].
type Fetcher interface {
	Message(ctx context.Context, channel, id ID) (Message, error)
}

// Downloader reads files. Errors, those of reading included, are a *Fault.
type Downloader interface {
	// Download returns exactly length bytes of a file from an offset on; the range lies within its Size.
	// Reading fails if the host stalls, or if it has more or fewer bytes than Size.
	Download(ctx context.Context, file Attachment, offset, length int64) (io.ReadCloser, error)
}
