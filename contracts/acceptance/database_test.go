package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
)

// ownCluster moves the world to a Postgres that it may crash.
func (w *world) ownCluster() *postgrestest.Cluster {
	cluster := postgrestest.Start(w)
	w.database = cluster.URL
	return cluster
}

func TestACrashOfPostgresLosesNothingAndEndsNoWorker(t *testing.T) {
	w := sharedWorld(t)
	cluster := w.ownCluster()
	pairs := w.threePairs()
	agent := pairs[1].subscriber(dms)
	stop := w.chatter()
	_, delivered, _ := strings.Cut(pairs[0].await("event delivered"), "event=")
	answered := strings.Fields(delivered)[0]
	receipt := pairs[2].reply(answered, "before the crash")

	cluster.Crash()
	unanswered := w.eventID(w.discord.Mention(w.discord.ChannelID, "during the outage"))
	pairs[0].await("lease given up")
	for _, pair := range pairs {
		pair.await("the store is away")
		assert.Contains(t, pair.health(), `503 {"healthy":false,"store":"unavailable"`)
		assert.NotZero(t, pair.call("events/subscribe", agent.params(nil)).Error.Code)
		assert.True(t, pair.reply(unanswered, "too early").Retriable)
	}
	require.NoError(t, cluster.Restart())

	w.firstToLog(pairs, "event recorded", unanswered)
	written := stop()
	assert.Equal(t, written, agent.distinct(len(written)))
	for _, pair := range pairs {
		pair.await("the store is back")
		assert.Contains(t, pair.health(), "200")
		assert.Equal(t, receipt, pair.reply(answered, "before the crash"))
		assert.Equal(t, "sent", pair.reply(unanswered, "in time").Status)
	}
	assert.Len(t, w.discord.BotMessages(""), 2)
}

func TestAWorkerWaitsForADatabaseThatStartsLate(t *testing.T) {
	w := sharedWorld(t)
	cluster := w.ownCluster()
	cluster.Stop()
	pair := w.addPair("early")
	pair.await("waiting for the database")
	assert.Equal(t, `503 {"healthy":false,"store":"starting","gateway":"down"}`, pair.health())

	require.NoError(t, cluster.Restart())
	pair.await("gateway up")
	pair.subscriber(dms).expect(pair.dm("hi"))
}

func TestAWrongDatabaseURLIsRefusedWithItsCause(t *testing.T) {
	w := sharedWorld(t)
	w.ownCluster()
	for cause, url := range map[string]string{
		"password authentication failed": strings.Replace(w.database, "@", "PRIVATE@", 1),
		`"nowhere" does not exist`:       strings.Replace(w.database, "/postgres?", "/nowhere?", 1),
		"schema":                         w.database + "&search_path=nowhere",
		"postgres://":                    strings.Replace(w.database, "postgres://", "mysql://", 1),
		"URL":                            strings.Replace(w.database, "@", "%PRIVATE@", 1),
	} {
		said := w.refusal("worker", []string{"MCP_EVENTS_DATABASE_URL=" + url})
		assert.Contains(t, said, "MCP_EVENTS_DATABASE_URL")
		assert.Contains(t, said, cause)
	}
	assert.Zero(t, w.discord.Stats().Dials)
}
