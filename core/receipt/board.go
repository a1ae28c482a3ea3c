package receipt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	documentName = "receipts"
	// maxUnsigned is how many messages may wait for their first sign, and so what a burst costs once it is over.
	maxUnsigned = 24
	// maxSigned is how many signs are kept true. An older one stays as it is.
	maxSigned = 256
)

// sign is a reaction of the bot, or none.
type sign string

const (
	none    sign = ""
	seen    sign = "👀"
	waiting sign = "💤"
	warning sign = "⚠️"
)

// board is what the bot has shown, and may still have to. Its exported fields outlast a restart, in one document.
// That is written before a request and not after it, so a crash leaves no sign unknown and repeats no line.
type board struct {
	Items         []*item                      `json:"items"` // in the order of the log
	Conversations map[message.ID]*conversation `json:"conversations"`
	// Explained says when each reason last got a line, on Discord's clock.
	Explained map[inbox.Reason]time.Time `json:"explained"`
	// Shed is the latest position that was shed. A restart does not go back for those.
	Shed event.Position `json:"shed"`

	dirty bool
}

// item is a trusted person's message that is an event.
type item struct {
	EventID  string         `json:"event"`
	Position event.Position `json:"position"`
	Channel  message.ID     `json:"channel"`
	Message  message.ID     `json:"message"`
	Written  time.Time      `json:"written"`
	Taken    bool           `json:"taken,omitempty"`

	Shown  sign `json:"shown,omitempty"`  // may be in Discord; never more than one is
	Sure   bool `json:"sure,omitempty"`   // Discord has confirmed Shown
	Signed bool `json:"signed,omitempty"` // it has had a sign, so it gets the next one at any age
	Barred sign `json:"barred,omitempty"` // Discord would not set this one

	closed  bool // it was answered, or its event is gone
	failed  bool // its reply failed or is in doubt
	givenUp bool
	since   time.Time // when it began to wait, or was first seen to be taken
	lookAt  time.Time // when to ask the store about it; zero is never
	wanted  sign
	changed time.Time // when wanted did
	tries   int       // failed requests in a row
}

// conversation is what a channel's items share.
type conversation struct {
	Answered message.ID `json:"answered,omitzero"` // its latest message that was
	Told     bool       `json:"told,omitempty"`    // its waiting messages have had their line
	// Muted is until when no sign is added, because the bot lacks the permission.
	Muted time.Time `json:"muted,omitzero"`
}

func (b *board) conversation(channel message.ID) *conversation {
	if b.Conversations[channel] == nil {
		b.Conversations[channel] = &conversation{}
	}
	return b.Conversations[channel]
}

func (b *board) find(eventID string) *item {
	if i := slices.IndexFunc(b.Items, func(it *item) bool { return it.EventID == eventID }); i >= 0 {
		return b.Items[i]
	}
	return nil
}

// shed forgets the oldest items beyond the limits.
func (b *board) shed() {
	slices.SortFunc(b.Items, func(x, y *item) int { return cmp.Compare(x.Position, y.Position) })
	room := map[bool]int{false: maxUnsigned, true: maxSigned}
	for i, it := range slices.Backward(b.Items) {
		if room[it.Signed]--; room[it.Signed] < 0 {
			b.Items[i], b.Shed = nil, max(b.Shed, it.Position)
		}
	}
	b.Items = slices.DeleteFunc(b.Items, func(it *item) bool { return it == nil })
}

// tidy forgets what needs no more requests.
func (s *service) tidy() {
	s.Items = slices.DeleteFunc(s.Items, func(it *item) bool {
		return it.Shown == none && (s.over(it) || !it.Signed && !s.fresh(it.Written))
	})
	s.shed()
	inUse := map[message.ID]bool{}
	for _, it := range s.Items {
		inUse[it.Channel] = true
	}
	crowded, now := len(s.Conversations) > maxSigned+maxUnsigned, s.Clock.Now()
	maps.DeleteFunc(s.Conversations, func(channel message.ID, c *conversation) bool {
		return !inUse[channel] && (crowded || !s.fresh(c.Answered.Time()) && !now.Before(c.Muted))
	})
}

// load starts afresh if the document is damaged: that costs a few stale signs, and the next save mends it.
func (s *service) load(ctx context.Context) error {
	content, err := s.Documents.Document(ctx, documentName)
	if err != nil {
		return fmt.Errorf("read the receipts: %w", err)
	}
	var stored board
	if json.Unmarshal(content, &stored) != nil || slices.Contains(stored.Items, nil) {
		stored = board{}
	}
	s.board = board{
		Items: stored.Items, Shed: stored.Shed,
		Conversations: map[message.ID]*conversation{}, Explained: map[inbox.Reason]time.Time{},
	}
	maps.Copy(s.Conversations, stored.Conversations)
	maps.DeleteFunc(s.Conversations, func(_ message.ID, c *conversation) bool { return c == nil })
	maps.Copy(s.Explained, stored.Explained)
	for _, it := range s.Items {
		it.since, it.lookAt, it.wanted = s.started, s.started, it.Shown
	}
	s.loaded = true
	return nil
}

func (s *service) save(ctx context.Context) error {
	if !s.dirty {
		return nil
	}
	err := s.Documents.UpdateDocument(ctx, documentName, func([]byte) ([]byte, error) { return json.Marshal(s.board) })
	if err != nil {
		return fmt.Errorf("save the receipts: %w", err)
	}
	s.dirty = false
	return nil
}
