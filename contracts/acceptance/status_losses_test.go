package acceptance

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestAStoreThatFillsIsAnnouncedBeforeTheWorkerStops(t *testing.T) {
	w := running(t, "MCP_EVENTS_MAX_RECORDS=100")
	w.recorded(w.write(w.discord.DMChannelID, 79)[78])
	assert.NotContains(t, w.worker.Log()+w.printed("worker", "status"), "raise MCP_EVENTS_MAX_RECORDS")
	w.recorded(w.write(w.discord.DMChannelID, 11)[10])
	require.Regexp(t, "WARN.*nearly full.*events=90.*raise MCP_EVENTS_MAX_RECORDS", w.worker.Log())
	assert.Contains(t, w.printed("worker", "status"), "90 of 100 events: the worker stops when it is full")
	w.outage(func() {})
	w.await("nearly full", "events=90")
}

func TestABurstDoesNotOutrunTheWarningOfAFullStore(t *testing.T) {
	w := running(t, "MCP_EVENTS_MAX_RECORDS=100")
	w.write(w.discord.DMChannelID, 150)
	require.Equal(t, 78, w.worker.Exit(w.ctx))
	assert.Regexp(t, "(?s)nearly full.*holds its limit", w.worker.Log())
}

func TestStatusCountsWhatWentWrongHoweverManyEventsFollow(t *testing.T) {
	w := running(t)
	w.awaitBackfill(1)
	w.outage(func() { w.write(w.discord.DMChannelID, 1) }, "MCP_EVENTS_BACKFILL=0")
	w.awaitBackfill(1)
	unheard := w.dm("unheard")
	agent := w.subscriber(dms)
	refused := agent.expect(w.dm("question")).EventID
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Refusal(http.StatusForbidden, 50007))
	require.Equal(t, "failed", w.reply(refused, "answer").Status)
	for range 11 {
		agent.expect(w.write(w.discord.DMChannelID, 100)...)
	}
	agent.expect(w.dm("last"))
	w.reply(agent.expect(w.dm("answered")).EventID, "answer")
	agent.unsubscribe() // what it got was still delivered

	check := func() {
		page := w.printed("worker", "status")
		assert.Regexp(t, `Refused by Discord: 1\..*\n +`+refused, page)
		assert.Regexp(t, `Never delivered: 1\..*\n +`+unheard, page)
		assert.Contains(t, page, "Gaps: 1.")
	}
	check()
	w.stop(w.worker)
	check()
}

func TestCommandsSayWhichReaderHadAnEventThatNobodyAnswered(t *testing.T) {
	w := running(t)
	channel := w.openChannel()
	had := map[string]string{"a channel": w.dm("for the channel")}
	channel.expect(had["a channel"])

	// The channel passes over the mentions of guests.
	unheard := w.mentionBy(w.discord.AddUser("first"))
	cursor := result[polled](w, "events/poll", object{"name": mentions}).Cursor
	had["a poll"] = w.mentionBy(w.discord.AddUser("second"))
	require.Equal(t, []string{had["a poll"]}, result[polled](w, "events/poll", object{"name": mentions, "cursor": cursor}).ids())
	stream := w.streamOnHTTP(object{"name": mentions})
	stream.next()
	had["a stream"] = w.mentionBy(w.discord.AddUser("third"))
	stream.expect(had["a stream"])

	check := func() {
		assert.Equal(t, []string{unheard}, w.status().NeverDelivered.Last)
		assert.Contains(t, w.operate(0, "events", "show", unheard), "No agent is known to have had it")
		page, list := w.printed("worker", "status"), w.operate(0, "events", "list")
		for reader, id := range had {
			assert.Contains(t, page, id+"  "+reader+" had it")
			assert.Regexp(t, id+" .* "+reader+" had it", list)
			assert.Contains(t, w.operate(0, "events", "show", id), reader+" had it")
		}
	}
	check()
	w.stop(w.worker)
	check()
}

func TestStatusOnAnotherMachineKnowsWhatAStreamHad(t *testing.T) {
	pairs := sharedWorld(t).threePairs()
	stream := pairs[1].streamOnHTTP(object{"name": dms})
	stream.next()
	id := pairs[0].dm("question")
	stream.expect(id)
	pairs[2].watchUntil(func(s status) bool { return !slices.Contains(s.NeverDelivered.Last, id) })
	assert.Contains(t, pairs[2].operate(0, "events", "show", id), "a stream had it")
}
