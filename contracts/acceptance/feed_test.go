package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var feedDialects = []struct {
	meta                object
	notFound, forbidden int
}{{draft, -32011, -32012}, {sep, -32023, -32024}}

func TestPollReadsTheLogOnBothTransportsInBothDialects(t *testing.T) {
	w := running(t)
	for _, call := range []func(string, object) answer{w.call, w.serveOnPipes(nil).call} {
		for _, dialect := range feedDialects {
			poll := func(cursor any) polled {
				return decode[polled](w, call("events/poll", object{"_meta": dialect.meta, "name": dms, "cursor": cursor, "maxEvents": 2}).Result)
			}
			assert.Contains(t, string(call("events/list", object{"_meta": dialect.meta}).Result), `"delivery":["webhook","poll","push"]`)
			start := poll(nil)
			assert.Empty(t, start.Events)
			w.mention(w.discord.ChannelID, "of another type")
			written := []string{w.dm("PRIVATE one"), w.dm("two"), w.dm("three")}

			first := poll(start.Cursor)
			second := poll(first.Cursor)
			assert.Equal(t, written, append(first.ids(), second.ids()...))
			assert.Equal(t, []bool{true, false}, []bool{first.HasMore, second.HasMore})
			assert.Empty(t, poll(second.Cursor).Events)

			for _, method := range []string{"events/poll", "events/stream"} {
				assert.Equal(t, dialect.notFound, call(method, object{"_meta": dialect.meta, "name": "other"}).Error.Code)
				assert.Equal(t, dialect.forbidden, call(method, object{"_meta": dialect.meta, "name": dms, "arguments": object{"author_id": w.discord.BotID}}).Error.Code)
				assert.Equal(t, -32602, call(method, object{"_meta": dialect.meta, "name": dms, "cursor": "nonsense"}).Error.Code)
			}
		}
	}
}

func TestPushReplaysAndFollowsOnBothTransportsInBothDialects(t *testing.T) {
	w := running(t)
	for _, open := range []func(object) *tap{w.streamOnHTTP, w.streamOnStdio} {
		for _, dialect := range feedDialects {
			stream := open(object{"_meta": dialect.meta, "name": dms})
			stream.expect("active")
			w.mention(w.discord.ChannelID, "of another type")
			event := stream.expect(w.dm("PRIVATE <one>")).Params
			assert.Equal(t, "PRIVATE <one>", event.Data["text"])
			assert.Equal(t, map[string]int{"io.modelcontextprotocol/subscriptionId": 1}, event.Tag)
			assert.Equal(t, "sent", w.reply(event.EventID, "ok").Status)
			require.NoError(t, stream.Close())

			meanwhile := w.dm("two")
			resumed := open(object{"_meta": dialect.meta, "name": dms, "cursor": event.Cursor, "heartbeatMs": 100})
			for got := resumed.expect("active"); got.label() != meanwhile; {
				got = resumed.next()
			}
			assert.NotEmpty(t, resumed.expect("heartbeat").Params.Cursor)
		}
	}
}

func TestAStreamLosesNothingToARestartOrAKillOfTheWorker(t *testing.T) {
	w := running(t)
	streams := []*tap{w.streamOnHTTP(object{"name": dms}), w.streamOnStdio(object{"name": dms})}
	expect := func(labels ...string) {
		for _, stream := range streams {
			stream.expect(labels...)
		}
	}
	expect("active")
	w.awaitBackfill(1)
	for _, end := range []func(){func() { w.stop(w.worker) }, func() { w.kill(w.worker) }} {
		expect(w.dm("before"))
		end()
		expect("error")
		meanwhile := w.write(w.discord.DMChannelID, 3)
		w.startWorker()
		expect("active")
		expect(meanwhile...)
	}
	expect(w.dm("after"))
}

func TestAStreamOnAStandbyOutlivesTheWorkerThatListens(t *testing.T) {
	w := sharedWorld(t)
	pairs := w.threePairs()
	stream := pairs[1].streamOnHTTP(object{"name": dms})
	stream.expect("active")
	cursor := stream.expect(pairs[0].dm("one")).Params.Cursor
	w.kill(pairs[0].worker)
	later := w.write(w.discord.DMChannelID, 3)

	stream.expect(later...)
	assert.Equal(t, later, result[polled](pairs[2], "events/poll", object{"name": dms, "cursor": cursor}).ids())
}

func TestAGapReachesPollAndPushBeforeWhatFollowsIt(t *testing.T) {
	w := running(t, "MCP_EVENTS_BACKFILL=1h")
	stream := w.streamOnHTTP(object{"name": dms})
	cursor := stream.expect("active").Params.Cursor
	var recent []string
	w.outage(func() {
		w.write(w.discord.DMChannelID, 2)
		w.pass(2 * time.Hour)
		recent = w.write(w.discord.DMChannelID, 2)
	})

	stream.expect("error", "active", "gap")
	stream.expect(recent...)
	page := result[polled](w, "events/poll", object{"name": dms, "cursor": cursor})
	assert.True(t, page.Truncated)
	assert.Equal(t, recent, page.ids())
}

func TestAStreamForAFormerAuthorIsTerminated(t *testing.T) {
	w := running(t)
	stream := w.streamOnHTTP(object{"_meta": sep, "name": dms, "arguments": object{"author_id": w.discord.AuthorID}})
	stream.expect("active")
	w.outage(func() {}, "MCP_EVENTS_AUTHOR_ID="+w.discord.AddUser("successor"))

	assert.Equal(t, -32024, stream.expect("error", "terminated").Params.Error.Code)
	assert.Zero(t, stream.expect("response").Error)
}

func TestTheCatalogHidesAnEventFromPollAndPush(t *testing.T) {
	w := running(t, "MCP_EVENTS_CATALOG=dm")
	for _, method := range []string{"events/poll", "events/stream"} {
		assert.Equal(t, -32011, w.call(method, object{"name": mentions}).Error.Code)
	}
}

func TestThe257thStreamIsRefusedAndStoppingEndsTheRest(t *testing.T) {
	w := running(t)
	var streams []*tap
	for range 256 {
		streams = append(streams, w.streamOnHTTP(object{"name": dms}))
	}
	refused := w.call("events/stream", object{"name": dms}).Error
	assert.Equal(t, -32013, refused.Code)
	assert.Equal(t, object{"limit": "streams", "max": 256.0}, refused.Data)
	eventID := w.dm("to all")
	for _, stream := range streams {
		stream.expect("active", eventID)
	}

	w.stop(w.server)
	for _, stream := range streams {
		assert.Zero(t, stream.expect("response").Error)
	}
}

func TestASlowReaderDelaysNobodyAndLosesNothing(t *testing.T) {
	w := running(t)
	quick, abandoned := w.streamOnHTTP(object{"name": dms}), w.serveOnPipes(nil)
	abandoned.write(w.frame("events/stream", object{"name": dms}))
	slow := []*tap{w.streamOnHTTP(object{"name": dms}), w.streamOnStdio(object{"name": dms})}
	for _, stream := range append(slow, quick, abandoned.tap) {
		stream.expect("active")
	}
	var written []string
	for range 8 { // 6 MB, which no socket buffers
		for range 100 {
			written = append(written, w.eventID(w.discord.DM(strings.Repeat("🐢", 2000))))
		}
		quick.expect(written[len(written)-100:]...)
	}
	assert.Equal(t, "sent", w.reply(written[0], "ok").Status)

	require.NoError(t, abandoned.Close())
	assert.Zero(t, abandoned.process.Exit(w.ctx))
	for _, stream := range slow {
		stream.expect(written...)
	}
}
