package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestAFullStoreEndsTheWorkerAndLosesNothingOnceItIsRaised(t *testing.T) {
	w := running(t, "MCP_EVENTS_MAX_RECORDS=100")
	agent := w.subscriber(dms)
	written := w.write(w.discord.DMChannelID, 105)
	require.Equal(t, 78, w.worker.Exit(w.ctx))
	assert.Contains(t, w.worker.Log(), "MCP_EVENTS_MAX_RECORDS")

	assert.Contains(t, w.refusal("worker", nil), "MCP_EVENTS_MAX_RECORDS")
	assert.Equal(t, 1, w.discord.Stats().Identifies)

	w.startWorker("MCP_EVENTS_MAX_RECORDS=200")
	assert.Equal(t, written, agent.distinct(len(written)))
}

func TestAGuestPastAQuotaIsRefusedAndOthersGoOn(t *testing.T) {
	for reason, c := range map[string]struct {
		capacity string
		quota    int
	}{"guest_rate": {"10000", 20}, "guest_share": {"100", 5}} {
		t.Run(reason, func(t *testing.T) {
			w := running(t, "MCP_EVENTS_MAX_RECORDS="+c.capacity)
			d := w.discord
			agent := w.subscriber(mentions)
			mention := func(author string) string {
				return w.eventID(d.Post(discordtest.Post{ChannelID: d.ChannelID, AuthorID: author, Text: "<@" + d.BotID + "> hi"}))
			}
			loud := d.AddUser("loud")
			for range c.quota {
				agent.expect(mention(loud))
			}
			mention(loud)
			w.await("message refused", "reason="+reason)
			agent.expect(mention(d.AddUser("quiet")))
			w.await("event delivered", agent.expect(w.write(d.ChannelID, c.quota+1)...).EventID)

			w.outage(func() {}) // history shows the refused mention again
			agent.expect(mention(d.AuthorID))
		})
	}
}
