package inbox

import (
	"slices"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

// judgeInGuild finds how a message in the guild addresses the bot. One that is no follow-up is refused
// for the reason that it would have without that feature.
func (s Scope) judgeInGuild(m message.Message, found findings) verdict {
	plain := verdict{reason: s.judgeMention(m)}
	switch {
	case plain.reason == "":
		return verdict{trigger: ByMention}
	case !s.Features.Has(feature.Followups) || !s.trusts(m.Author.ID) || !s.mayMention(m.Author.ID) || judgeKind(m) != "":
		return plain
	case m.Reference != nil && (slices.Contains(m.Mentions, s.Bot) || m.Quoted != nil && m.Quoted.Author.ID == s.Bot):
		return verdict{trigger: ByReply}
	case m.TagsBotRole:
		return verdict{trigger: ByRole}
	case m.Reference != nil && m.Quoted == nil && !m.QuotedGone && !pings(m):
		return verdict{reason: Undecided, open: whatQuote}
	case m.Venue == message.InChannel || s.addressesOthers(m):
		return plain
	case !found.threadKnown:
		return verdict{reason: Undecided, open: whatThread}
	case found.followsUp:
		return verdict{trigger: ByThread}
	}
	return plain
}

// pings reports whether a reply lists somebody whom its text does not tag: the author of what it answers.
func pings(m message.Message) bool {
	return m.Text != "" && slices.ContainsFunc(m.Mentions, func(user message.ID) bool { return !tags(m.Text, user) })
}

// addressesOthers reports whether a message tags or answers anybody but the bot and its own author. A reply
// to a deleted message does: otherwise deleting a message would turn the replies to it into commands.
func (s Scope) addressesOthers(m message.Message) bool {
	other := func(user message.ID) bool { return user != s.Bot && user != m.Author.ID }
	answersOther := m.Reference != nil && (m.Quoted == nil || other(m.Quoted.Author.ID))
	return answersOther || m.TagsOtherRole || m.TagsEveryone || slices.ContainsFunc(m.Mentions, other)
}

// mayFollow reports whether the verdict on a message may depend on which of some candidates become events.
func (s Scope) mayFollow(a Arrival, earlier []candidate) bool {
	return s.Features.Has(feature.Followups) && s.JudgeArrival(a).Unsettled() &&
		slices.ContainsFunc(earlier, func(c candidate) bool { return c.Channel == a.Channel && s.opensThread(c) })
}

// opensThread reports whether talk after this event counts, provided that its conversation is a thread.
func (s Scope) opensThread(c candidate) bool {
	return s.Features.Has(feature.Followups) && s.trusts(c.Author.ID) &&
		c.Place.Kind == message.InGuild && c.Venue != message.InChannel
}
