package acceptance

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// account lets deliveries and replies finish, and holds them against what Discord has.
func (c *chaos) account(feeds []*feed) {
	var first, againstLog []string
	attempts, controls := 0, 0
	for _, f := range feeds {
		last := c.mention(f.channelID, lastWords)
		<-f.done
		require.NoError(c, c.ctx.Err())
		first, attempts, controls = append(first, f.first...), attempts+f.attempts, controls+f.controls
		againstLog = append(againstLog, overtaken(c.replay(f, last), f.first)...)
	}
	c.agents.Wait()

	var lost, againstConversation []string
	conversations, delivered := map[string][]string{}, ranks(first)
	for _, m := range c.written {
		id := c.eventID(m)
		conversations[m.ChannelID] = append(conversations[m.ChannelID], id)
		if delivered[id] == 0 {
			lost = append(lost, id)
		}
	}
	for _, written := range conversations {
		againstConversation = append(againstConversation, overtaken(written, first)...)
	}
	doubled, phantom, statuses := c.auditReplies()
	c.auditTheRest(c.auditUtterances())

	c.Logf("seed %d: %d kills, %d identifies, %d messages in %d conversations, %d webhook attempts, %d replies %v",
		c.seed, *kills, c.discord.Stats().Identifies, len(c.written), len(conversations), attempts, len(c.answers), statuses)
	c.Logf("%d lost, %d gaps, %d out of order in a conversation, %d out of log order, %d double replies, %d sent that Discord lacks",
		len(lost), controls, len(againstConversation), len(againstLog), len(doubled), len(phantom))
	assert.Empty(c, lost, "lost")
	assert.Zero(c, controls, "gaps")
	assert.Empty(c, againstConversation, "out of order in a conversation")
	assert.Empty(c, againstLog, "out of log order")
	assert.Empty(c, doubled, "double replies")
	assert.Empty(c, phantom, "sent, but not in Discord")
	assert.Len(c, first, len(c.written)-len(lost), "events that nobody wrote")
}

// replay returns the log's order up to an event, as a second subscriber is told it.
func (c *chaos) replay(f *feed, last string) (eventIDs []string) {
	r := c.receiver(f.name)
	require.False(c, r.subscribe(object{"cursor": f.start}).Truncated)
	for hook := r.next(); hook.EventID != last; hook = r.next() {
		eventIDs = append(eventIDs, hook.EventID)
	}
	return eventIDs
}

// auditReplies repeats each call once more. It returns the events whose answers in Discord are not
// their parts, each once and in order, and those for which a receipt claimed more than is there.
func (c *chaos) auditReplies() (doubled, phantom []string, statuses map[string]int) {
	statuses = map[string]int{}
	for _, a := range c.answers {
		final := c.reply(a.eventID, a.text)
		statuses[final.Status+final.Code]++
		ids, texts := idsAndTexts(c.discord.Replies(a.messageID))
		if !isPrefix(texts, a.parts) {
			doubled = append(doubled, a.eventID)
		}
		if slices.ContainsFunc(append(a.receipts, final), func(r toolResult) bool {
			return !isPrefix(r.MessageIDs, ids) || r.Status == "sent" && len(r.MessageIDs) != len(a.parts)
		}) {
			phantom = append(phantom, a.eventID)
		}
		for _, receipt := range a.receipts {
			assert.Contains(c, []string{"sent", "needs_review"}, receipt.Status, receipt.Message)
			assert.False(c, receipt.Status == "sent" && receipt.Reason != "", "an earlier message swallowed the reply to %s", a.eventID)
		}
		assert.Equal(c, len(ids) == len(a.parts), final.Status == "sent", "history settles %s", a.eventID)
	}
	return doubled, phantom, statuses
}

// auditTheRest allows no message beside replies and utterances but the worker's own quiet lines.
func (c *chaos) auditTheRest(utterances int) {
	expected, byAgents := utterances, 0
	for _, a := range c.answers {
		expected += len(c.discord.Replies(a.messageID))
	}
	for _, m := range c.discord.BotMessages("") {
		if strings.HasPrefix(m.Text, "PRIVATE") || m.Flags&discordtest.FlagNoAlert == 0 || m.ReplyTo != "" {
			byAgents++
		}
		assert.False(c, c.discord.Show(m.ID).Pinged)
	}
	assert.Equal(c, expected, byAgents, "messages that nobody asked for")
}

func isPrefix(start, whole []string) bool {
	return len(start) <= len(whole) && slices.Equal(start, whole[:len(start)])
}

// ranks counts from 1.
func ranks(ids []string) map[string]int {
	rank := map[string]int{}
	for i, id := range ids {
		rank[id] = i + 1
	}
	return rank
}

// overtaken returns the ids that came after one that they should have preceded.
func overtaken(want, got []string) (late []string) {
	rank, highest := ranks(want), 0
	for _, id := range got {
		if rank[id] > 0 && rank[id] < highest {
			late = append(late, id)
		}
		highest = max(highest, rank[id])
	}
	return late
}
