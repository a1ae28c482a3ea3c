package acceptance

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/client"
)

func TestEarliestBeginsAtTheOldestWantedEventInEveryMode(t *testing.T) {
	w := running(t)
	old := w.recorded(w.eventID(w.discord.Post(discordtest.Post{Text: "old", At: time.Now().Add(-time.Hour)})))
	recent := w.dm("recent")
	agent := w.receiver(dms)
	check := func(params object, want ...string) {
		subscription := maps.Clone(params)
		params["name"] = dms
		page := result[polled](w, "events/poll", params)
		assert.Equal(t, want, page.ids())
		assert.False(t, page.Truncated)
		assert.Empty(t, result[polled](w, "events/poll", object{"name": dms, "cursor": page.Cursor}).Events)

		stream := w.streamOnHTTP(params)
		assert.NotEqual(t, client.Earliest, stream.expect("active").Params.Cursor)
		stream.expect(want...)

		assert.False(t, agent.subscribe(subscription).Truncated)
		agent.expect(want...)
	}
	check(object{"cursor": client.Earliest}, old, recent)
	agent.unsubscribe()
	check(object{"cursor": client.Earliest, "maxAgeMs": 300_000}, recent)

	agent.subscribe(object{"cursor": client.Earliest}) // a refresh moves nothing
	agent.expect(w.dm("live"))
}
