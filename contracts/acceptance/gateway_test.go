package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestAFatalCloseCodeEndsTheWorkerWithCauseAndFix(t *testing.T) {
	w := running(t)
	w.discord.Inject(discordtest.CloseWith(4004))
	require.Equal(t, 78, w.worker.Exit(w.ctx))
	assert.Regexp(t, "4004: the bot token is not valid; reset it", w.worker.Log())

	w.discord.FailGateway(discordtest.AtIdentify, discordtest.Always, discordtest.CloseWith(4014))
	assert.Regexp(t, "4014: the bot may not use an intent.*; check the intents", w.refusal("worker", nil))
	assert.Equal(t, 2, w.discord.Stats().Dials)
}

func TestFiftyServersShareOneIdentify(t *testing.T) {
	w := newWorld(t)
	w.startWorker()
	for range 50 {
		command := w.command("server", nil)
		command.Stdin = strings.NewReader(w.frame("events/list", object{}) + "\n")
		var out strings.Builder
		command.Stdout = &out
		require.Zero(t, w.spawn(command).Exit(w.ctx))
		require.Contains(t, out.String(), dms)
	}
	assert.Equal(t, 1, w.discord.Stats().Identifies)
}

func TestTypingLastsUntilTheReply(t *testing.T) {
	w := running(t)
	d := w.discord
	w.subscriber(dms)
	w.subscriber(mentions)
	typed := func(channelID string) (n int) {
		for _, request := range d.Requests(discordtest.Typing) {
			if request.ChannelID == channelID {
				n++
			}
		}
		return n
	}
	awaitTyping := func(channelID string, n int) {
		require.NoError(t, d.Wait(w.ctx, func() bool { return typed(channelID) >= n }))
	}

	answered := w.dm("answered late")
	awaitTyping(d.DMChannelID, 1)
	w.mention(d.ChannelID, "never answered")
	awaitTyping(d.DMChannelID, 2)
	require.Equal(t, "sent", w.reply(answered, "at last").Status)
	awaitTyping(d.ChannelID, 3) // the DM's third would have come first
	assert.Equal(t, 2, typed(d.DMChannelID))
}
