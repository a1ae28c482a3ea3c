package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// paragraphs returns a text that must be split into n different parts, and those parts.
func paragraphs(n int) (text string, parts []string) {
	for i := range n {
		parts = append(parts, fmt.Sprint("PRIVATE ", i, strings.Repeat(" word", 298)))
	}
	return strings.Join(parts, "\n\n"), parts
}

func idsAndTexts(messages []discordtest.Message) (ids, texts []string) {
	for _, m := range messages {
		ids, texts = append(ids, m.ID), append(texts, m.Text)
	}
	return ids, texts
}

func TestLongRepliesArriveWholeInOrderedPartsWithBalancedFences(t *testing.T) {
	w := running(t)
	lines := func(n int, format string) (text string) {
		for i := range n {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	substance := strings.NewReplacer("```go", "", "```", "", "\n", "", " ", "").Replace
	for name, text := range map[string]string{
		"4,500 characters":      lines(500, "wörd%04d "),
		"300 lines of code":     "```go\n" + lines(300, "\tprintln(%d)\n") + "```",
		"a fence open at 1,998": strings.Repeat("x", 1980) + "\n```go\n" + lines(20, "call(%d)\n") + "```\nafter",
	} {
		question := w.discord.DM(name)
		receipt := w.reply(w.recorded(w.eventID(question)), text)
		ids, parts := idsAndTexts(w.discord.Replies(question.ID))
		require.Equal(t, "sent", receipt.Status, name)
		assert.Equal(t, ids, receipt.MessageIDs, name)
		assert.Equal(t, substance(text), substance(strings.Join(parts, "\n")), name)
		for _, part := range parts {
			assert.LessOrEqual(t, utf8.RuneCountInString(part), 2000, name)
			assert.Zero(t, strings.Count(part, "```")%2, name)
		}
	}
}

func TestA429OnTheSecondPartIsWaitedOut(t *testing.T) {
	const wait = 300 * time.Millisecond
	w := running(t)
	d := w.discord
	d.SetNonceWindow(0)
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{})
	d.Fail(discordtest.CreateMessage, 1, discordtest.RateLimited(wait, false))
	text, parts := paragraphs(3)

	assert.Equal(t, "sent", w.reply(w.dm("question"), text).Status)
	_, texts := idsAndTexts(d.BotMessages(""))
	assert.Equal(t, parts, texts)
	posts := d.Requests(discordtest.CreateMessage)
	require.Len(t, posts, 4)
	assert.GreaterOrEqual(t, posts[2].Time.Sub(posts[1].Time), wait)
}

func TestADeletedQuestionIsStillAnswered(t *testing.T) {
	w := running(t)
	question := w.discord.DM("never mind")
	id := w.recorded(w.eventID(question))
	w.discord.DeleteMessage(question.ID)
	assert.Equal(t, "sent", w.reply(id, "answer").Status)
	assert.Len(t, w.discord.Replies(question.ID), 1)
}
