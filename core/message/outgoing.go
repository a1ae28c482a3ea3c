package message

import (
	"context"
	"time"
)

// Outgoing is one message of the bot. It pings nobody.
type Outgoing struct {
	Channel ID
	// Answers, unless zero, is the message that this one references. It is sent even if that one is gone.
	Answers ID
	Text    string
	Nonce   string

	// Quiet alerts nobody, and shows no link previews.
	Quiet bool
	With  *Enclosure // nil if it has only text
}

// Enclosure is what a message of the bot carries beside its text.
type Enclosure struct {
	Files   []File
	Buttons []Button // five at most
}

// File is a file to upload.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// UploadTime is how much longer than a message of text this one may take to send: a megabit a second is enough.
func (m Outgoing) UploadTime() time.Duration {
	size := 0
	if m.With != nil {
		for _, file := range m.With.Files {
			size += len(file.Data)
		}
	}
	return time.Duration(size) * time.Second / (128 << 10)
}

// Button is a button under a message. A [Click] on it brings its ID back.
type Button struct{ ID, Label string }

// Sender sends a message with at most one request, and returns its id. Errors are a *Fault.
type Sender interface {
	Send(ctx context.Context, m Outgoing) (ID, error)
}

// Revision is the new text of a message of the bot. It pings nobody, and takes the message's buttons away.
type Revision struct {
	Channel, Message ID
	Text             string
}

// Editor changes the bot's own messages. Both calls may be repeated. Errors are a *Fault; see [Fault.Gone].
type Editor interface {
	Edit(ctx context.Context, r Revision) error
	Delete(ctx context.Context, channel, message ID) error
}

// Reactor sets and removes the bot's own reactions. Both calls may be repeated. Errors are a *Fault.
type Reactor interface {
	React(ctx context.Context, channel, message ID, emoji string) error
	Unreact(ctx context.Context, channel, message ID, emoji string) error
}

// Typist shows the bot as typing in a channel for ten seconds. Errors are a *Fault.
type Typist interface {
	Type(ctx context.Context, channel ID) error
}
