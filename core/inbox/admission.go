// Package inbox turns Discord messages into events: it decides which ones count, records them, and
// lets an agent read and answer their conversations.
//
// This package is for users of the library.
package inbox

import (
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

// Scope is whose messages count. It comes from the launcher's settings alone.
type Scope struct {
	Bot    message.ID
	Author message.ID // whose DMs count
	Guild  message.ID // where mentions count; zero turns them off
	// MentionAuthors, if set, are the only people whose mentions count.
	MentionAuthors []message.ID
	// Features widen what counts, and what an agent may read.
	Features feature.Set
}

// Reason says why a message is not an event.
type Reason string

// The reasons.
const (
	OwnMessage      Reason = "own_message"
	BotAuthor       Reason = "bot_author"
	WebhookAuthor   Reason = "webhook_author"
	SystemMessage   Reason = "system_message"
	GroupDM         Reason = "group_dm"
	OtherAuthor     Reason = "other_author"
	OtherGuild      Reason = "other_guild"
	UnknownPlace    Reason = "unknown_place"
	NotMentioned    Reason = "not_mentioned"
	BotRoleMention  Reason = "bot_role_mention"
	EveryoneMention Reason = "everyone_mention"
	ReplyPing       Reason = "reply_ping"
	AuthorNotListed Reason = "mention_author_not_listed"
	BlankText       Reason = "blank_text"
	ContentWithheld Reason = "content_withheld" // Discord blanked it, since the bot lacks Message Content

	GuestRate    Reason = "guest_rate"
	GuestShare   Reason = "guest_share"
	GuestsShare  Reason = "all_guests_share"
	TooOld       Reason = "too_old"
	Overtaken    Reason = "overtaken"
	NoSubscriber Reason = "no_subscriber"
)

// Judge returns why the message is not an event, or "" if it is one. UnknownPlace means that the
// answer depends on where it was written.
func (s Scope) Judge(m message.Message) Reason {
	if m.Author.ID == s.Bot {
		return OwnMessage
	}
	reason := s.judgePlace(m)
	switch {
	case reason == NotMentioned || reason == OtherGuild:
		return reason // not addressed to the bot, so who wrote it is of no interest
	case m.Author.Webhook:
		return WebhookAuthor
	case m.Author.System || m.Type != message.Default && m.Type != message.Reply:
		return SystemMessage
	case m.Author.Bot:
		return BotAuthor
	case reason != "":
		return reason
	case strings.TrimSpace(m.Text) == "":
		return BlankText
	}
	return ""
}

func (s Scope) judgePlace(m message.Message) Reason {
	switch m.Place.Kind {
	case message.Direct:
		return s.judgeDM(m)
	case message.Group:
		return GroupDM
	case message.InGuild:
		if s.Guild == 0 || m.Place.Guild != s.Guild {
			return OtherGuild
		}
		return s.judgeMention(m)
	}
	if s.judgeDM(m) == "" || s.Guild != 0 && s.judgeMention(m) == "" {
		return UnknownPlace
	}
	return OtherAuthor
}

func (s Scope) judgeDM(m message.Message) Reason {
	if m.Author.ID != s.Author {
		return OtherAuthor
	}
	return ""
}

func (s Scope) judgeMention(m message.Message) Reason {
	listed := slices.Contains(m.Mentions, s.Bot)
	tagged := listed && (strings.Contains(m.Text, "<@"+s.Bot.String()+">") || strings.Contains(m.Text, "<@!"+s.Bot.String()+">"))
	switch {
	case tagged && s.mayMention(m.Author.ID):
		return ""
	case tagged:
		return AuthorNotListed
	case m.TagsBotRole:
		return BotRoleMention
	case listed:
		return ReplyPing
	case m.TagsEveryone:
		return EveryoneMention
	}
	return NotMentioned
}

func (s Scope) mayMention(author message.ID) bool {
	return len(s.MentionAuthors) == 0 || slices.Contains(s.MentionAuthors, author)
}
