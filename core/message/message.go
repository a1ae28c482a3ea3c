// Package message is core's view of Discord: the few facts about messages and conversations that
// the rules need, and the ways in which a call to Discord fails.
//
// This package is for users of the library.
package message

import (
	"context"
	"time"
)

// Type is Discord's number for a kind of message.
type Type int

// The types that people write. All others are notices made by Discord.
const (
	Default Type = 0
	Reply   Type = 19
)

// ThreadStarter is the empty first message of a thread that was made from a message. It references that one.
const ThreadStarter Type = 21

// Message is one message, from the gateway or from history.
type Message struct {
	ID      ID
	Channel ID // the thread, if it is in one
	// Place is zero if the payload does not tell. History never does.
	Place  Place
	Type   Type
	Author Author
	Time   time.Time
	Text   string

	Mentions     []ID // users
	TagsBotRole  bool // mention_roles holds the bot's own managed role
	TagsEveryone bool
	Attachments  int
	Reference    *Reference // the message that this one answers; nil for a forward
	Nonce        string     // only on the gateway

	Extras *Extras   // nil if it has only text
	Edited time.Time // zero if it never was
	// Blanked says that REST showed no text to an application that is known to lack Message Content.
	// The message may have some all the same, beside a sticker or a forward.
	Blanked bool
	// TagsOtherRole says that mention_roles holds a role that is not the bot's own.
	TagsOtherRole bool
	// Quoted is the message that this one answers, or that a ThreadStarter stands for, if Discord sent it along.
	// It has no Quoted of its own. QuotedGone says that it was deleted; with neither, Discord did not look.
	Quoted     *Message
	QuotedGone bool
	Venue      Venue // zero if the payload does not tell. History never does.
}

// Author is who wrote a message.
type Author struct {
	ID      ID
	Name    string // the display name if there is one, else the user name
	Bot     bool
	System  bool
	Webhook bool
}

// Reference points at a message.
type Reference struct {
	Message ID `json:"message_id"`
	Channel ID `json:"channel_id"`
}

// Place says what kind of conversation a channel is.
type Place struct {
	Kind  PlaceKind
	Guild ID // set for InGuild
}

// PlaceKind is the kind of a Place. Zero means unknown.
type PlaceKind int

// The kinds of conversation.
const (
	Direct  PlaceKind = iota + 1 // a one-to-one DM
	Group                        // a group DM
	InGuild                      // a guild's channel, thread or forum post
)

// Venue tells a thread from any other conversation. Zero means unknown.
type Venue int

// The venues.
const (
	InChannel Venue = iota + 1 // a DM too
	InThread                   // a forum post too
)

// VenueFinder asks Discord whether a channel is a thread. Errors are a *Fault.
type VenueFinder interface {
	Venue(ctx context.Context, channel ID) (Venue, error)
}

// PageSize is the most messages that one read of history returns.
const PageSize = 100

// History reads conversations. Errors are a *Fault.
type History interface {
	// After returns up to PageSize messages that directly follow an id, oldest first.
	After(ctx context.Context, channel, after ID) ([]Message, error)
	// Latest returns the last limit messages, newest first.
	Latest(ctx context.Context, channel ID, limit int) ([]Message, error)
}

// Locator asks Discord what kind of conversation a channel is. Errors are a *Fault.
type Locator interface {
	Place(ctx context.Context, channel ID) (Place, error)
}
