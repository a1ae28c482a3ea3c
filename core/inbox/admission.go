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
	// Pairing is the DM by which the author proved who they are. It was not meant for an agent.
	Pairing message.ID
}

// Reason says why a message is not an event.
type Reason string

// The reasons.
const (
	OwnMessage      Reason = "own_message"
	PairingCode     Reason = "pairing_code"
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
	Undecided       Reason = "undecided"        // it may be a follow-up; as a refusal, Discord would not say

	GuestRate    Reason = "guest_rate"
	GuestShare   Reason = "guest_share"
	GuestsShare  Reason = "all_guests_share"
	TooOld       Reason = "too_old"
	Overtaken    Reason = "overtaken"
	NoSubscriber Reason = "no_subscriber"
)

// Judge returns why the message is not an event, or "" if it is one. UnknownPlace means that the
// answer depends on where it was written, and Undecided that it depends on earlier events or on a lookup.
func (s Scope) Judge(m message.Message) Reason { return s.judge(m, findings{}).reason }

// Unsettled reports whether the message may yet be an event, which only an [Inbox] can find out.
func (r Reason) Unsettled() bool { return r == UnknownPlace || r == Undecided }

// verdict is what can be said of a message without I/O.
type verdict struct {
	reason  Reason
	trigger Trigger  // of a message in the guild that counts
	open    question // what an unsettled reason waits for
}

func (s Scope) judge(m message.Message, found findings) verdict {
	if m.Author.ID == s.Bot {
		return verdict{reason: OwnMessage}
	}
	if s.Pairing != 0 && m.ID == s.Pairing {
		return verdict{reason: PairingCode}
	}
	v := s.judgePlace(m, found)
	switch kind := judgeKind(m); {
	case v.reason.Chatter():
		return v // not addressed to the bot, so who wrote it is of no interest
	case kind != "":
		return verdict{reason: kind}
	case v.reason != "":
		return v
	}
	return s.judgeContent(m, v, found)
}

// judgeKind refuses what no person wrote.
func judgeKind(m message.Message) Reason {
	switch {
	case m.Author.Webhook:
		return WebhookAuthor
	case m.Author.System || m.Type != message.Default && m.Type != message.Reply:
		return SystemMessage
	case m.Author.Bot:
		return BotAuthor
	}
	return ""
}

// judgeContent refuses a message that is addressed to the bot but has nothing for it.
func (s Scope) judgeContent(m message.Message, addressed verdict, found findings) verdict {
	if strings.TrimSpace(m.Text) != "" {
		return addressed
	}
	var extras message.Extras
	if m.Extras != nil {
		extras = *m.Extras
	}
	// Discord blanks text, files and embeds together, but leaves stickers, and perhaps forwards.
	shown := m.Attachments > 0 || len(extras.Files) > 0 || extras.ExtraText != ""
	mayBeBlanked := !shown && m.Text == "" && m.Place.Kind == message.InGuild && !slices.Contains(m.Mentions, s.Bot)
	forward := extras.Forwarded
	forwards := forward != nil && (!mayBeBlanked || forward.Text != "" || len(forward.Files) > 0)
	holdsSomething := shown || forwards || len(extras.Stickers) > 0
	switch {
	case mayBeBlanked && !found.fetched:
		return verdict{reason: Undecided, open: whatText}
	case mayBeBlanked && (m.Blanked || !holdsSomething):
		return verdict{reason: ContentWithheld}
	case holdsSomething && s.Features.Has(feature.Media):
		return addressed
	}
	return verdict{reason: BlankText}
}

func (s Scope) judgePlace(m message.Message, found findings) verdict {
	switch m.Place.Kind {
	case message.Direct:
		return verdict{reason: s.judgeDM(m)}
	case message.Group:
		return verdict{reason: GroupDM}
	case message.InGuild:
		if s.Guild == 0 || m.Place.Guild != s.Guild {
			return verdict{reason: OtherGuild}
		}
		return s.judgeInGuild(m, found)
	}
	if s.judgeDM(m) == "" || s.mayCountInGuild(m) {
		return verdict{reason: UnknownPlace, open: whatPlace}
	}
	return verdict{reason: OtherAuthor}
}

func (s Scope) mayCountInGuild(m message.Message) bool {
	reason := s.judgeInGuild(m, findings{}).reason
	return s.Guild != 0 && (reason == "" || reason == Undecided)
}

func (s Scope) judgeDM(m message.Message) Reason {
	if m.Author.ID != s.Author {
		return OtherAuthor
	}
	return ""
}

func (s Scope) judgeMention(m message.Message) Reason {
	listed := slices.Contains(m.Mentions, s.Bot)
	tagged := listed && tags(m.Text, s.Bot)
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

func tags(text string, user message.ID) bool {
	return strings.Contains(text, "<@"+user.String()+">") || strings.Contains(text, "<@!"+user.String()+">")
}

func (s Scope) trusts(person message.ID) bool {
	return person == s.Author || slices.Contains(s.MentionAuthors, person)
}

func (s Scope) mayMention(author message.ID) bool {
	return len(s.MentionAuthors) == 0 || slices.Contains(s.MentionAuthors, author)
}
