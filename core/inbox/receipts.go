package inbox

import (
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
)

// TrustedMessage returns the message behind an event, if today's scope covers it and trusts its author.
func (s Scope) TrustedMessage(e event.Event) (channel, id message.ID, ok bool) {
	p, ok := s.authorized(e)
	return p.Channel, p.Message, ok && s.trusts(p.Author)
}

// deservesReason reports whether a refused message was a trusted person's, meant for the bot, and written where
// the bot may speak.
func (s Scope) deservesReason(m message.Message, reason Reason) bool {
	if !s.trusts(m.Author.ID) {
		return false
	}
	switch reason {
	case BotRoleMention, ReplyPing, AuthorNotListed, BlankText, ContentWithheld:
		return true
	case Undecided:
		return m.TagsBotRole || slices.Contains(m.Mentions, s.Bot)
	}
	return reason.outlastsEdits() // it would have counted, but for a limit
}
