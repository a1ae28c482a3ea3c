package discordtest

import (
	"context"
	"slices"
	"time"
)

// The flags that the bot may give a message.
const (
	FlagNoPreviews = 1 << 2
	FlagPrivate    = 1 << 6  // only in the answer to a click
	FlagNoAlert    = 1 << 12 // only when sending
)

// Shown is a message as a person sees it now.
type Shown struct {
	Message
	Deleted   bool
	Files     []File // their Data must not be changed
	Buttons   []Button
	Reactions []string // the bot's, oldest first
	Edits     []Edit   // the bot's, oldest first
	Pinged    bool     // it has mentioned somebody, when it was made or in any edit
}

// Edit is what a message read after the bot changed it.
type Edit struct {
	Text string
	Time time.Time
}

// Show returns a message as it is now, or as it was when it was deleted.
func (s *Server) Show(messageID string) Shown {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := mustFind(s.messages, "message", messageID)
	shown := Shown{
		Message: m.Message, Deleted: m.deleted, Buttons: buttonsOf(m.rows),
		Reactions: append([]string(nil), m.reactions...), Edits: slices.Clone(m.edits), Pinged: m.pinged,
	}
	for _, u := range m.files {
		shown.Files = append(shown.Files, u.File)
	}
	return shown
}

// WaitShown returns Show once done accepts it.
func (s *Server) WaitShown(ctx context.Context, messageID string, done func(Shown) bool) (shown Shown, err error) {
	err = s.Wait(ctx, func() bool {
		shown = s.Show(messageID)
		return done(shown)
	})
	return shown, err
}

// WaitText waits until a message reads so.
func (s *Server) WaitText(ctx context.Context, messageID, text string) (Shown, error) {
	return s.WaitShown(ctx, messageID, func(m Shown) bool { return m.Text == text })
}

// WaitDeleted waits until a message is gone.
func (s *Server) WaitDeleted(ctx context.Context, messageID string) (Shown, error) {
	return s.WaitShown(ctx, messageID, func(m Shown) bool { return m.Deleted })
}

// WaitReactions waits until the bot's reactions to a message are exactly these.
func (s *Server) WaitReactions(ctx context.Context, messageID string, emoji ...string) (Shown, error) {
	return s.WaitShown(ctx, messageID, func(m Shown) bool { return slices.Equal(m.Reactions, emoji) })
}
