package acceptance

import (
	"database/sql"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestAnImportedSubscriptionGoesOnWithoutLossOrRepeat(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_ENCRYPTION_KEY=an-encryption-key-0123456789abcdef")
	d, old := w.discord, w.oldWorker()
	dm, mention := w.receiver(dms), w.receiver(mentions)
	dmSub, mentionSub, paused := old.subscription(dm, "active"), old.subscription(mention, "active"), old.subscription(w.receiver(dms), "stopped")
	old.exec(`UPDATE subscriptions SET old_secret = ?, rotate_until = ? WHERE id = ?`, secretB, time.Now().Add(5*time.Minute).UnixMilli(), dmSub)
	d.DM("PRIVATE delivered, and since forgotten")
	first, second := d.DM("PRIVATE first"), d.DM("PRIVATE delivered")
	failed := old.event(dmSub, d.DM("PRIVATE failed"), "failed")
	sending := old.event(dmSub, d.DM("PRIVATE sending"), "sending")
	cancelled := old.event(paused, d.DM("PRIVATE cancelled"), "cancelled")
	old.event(dmSub, second, "delivered")
	old.event(paused, first, "cancelled")
	pending := old.event(dmSub, first, "pending")
	mentioned := old.event(mentionSub, d.Mention(d.ChannelID, "PRIVATE pending"), "pending")
	old.event(mentionSub, d.Mention(d.ChannelID, "PRIVATE delivered"), "delivered")
	old.crash()
	before := w.oldFileDigests("events.sqlite*")
	require.Len(t, before, 3)
	missedDM, missedMention := w.eventID(d.DM("PRIVATE meanwhile")), w.eventID(d.Mention(d.ChannelID, "PRIVATE meanwhile"))

	w.startServer("MCP_HTTP_PORT=1")
	w.startWorker("MCP_DRY_RUN=true", "MCP_AUDIT_FILE=PRIVATE")
	w.await("imported from discord-mcp", "subscriptions=2 events=7 delivered=2 to_deliver=3 never_delivered=2")
	w.await("never delivered", failed, "status=500")
	w.await("never delivered", cancelled)
	w.await("has no effect", "MCP_DRY_RUN", "MCP_WRITE_MODE")
	w.await("has no effect", "MCP_AUDIT_FILE")
	must(w.server.Await(w.ctx, "has no effect", "MCP_HTTP_PORT"))(t)

	hook := dm.expect("gap", pending)
	assert.True(t, hook.signedWith(secretA) && hook.signedWith(secretB), "both secrets sign during a rotation")
	assert.Equal(t, []string{pending, dmSub}, []string{hook.header.Get("webhook-id"), hook.header.Get("X-MCP-Subscription-Id")})
	assert.NotEmpty(t, hook.Cursor)
	assert.Subset(t, hook.Data, object{"text": "PRIVATE first", "author_name": "", "attachment_count": 0.0, "reply_reference": nil})
	dm.expect(sending, missedDM)
	mention.expect(mentioned, missedMention)
	assert.Equal(t, "sent", w.reply(pending, "PRIVATE answer").Status)
	assert.Equal(t, []string{dmSub, mentionSub}, []string{dm.subscribe(nil).ID, mention.subscribe(nil).ID})
	assert.NotContains(t, w.stored(), secretA[6:])

	importer := w.worker
	w.outage(func() {})
	dm.expect(w.dm("PRIVATE later"))
	mention.expect(w.mention(d.ChannelID, "PRIVATE later"))
	assert.NotContains(t, importer.Log(), "msg=subscribed", "both were plain refreshes")
	assert.NotContains(t, w.worker.Log(), "discord-mcp")
	assert.Equal(t, before, w.oldFileDigests("events.sqlite*"))
	assert.NoDirExists(t, filepath.Join(w.stateDir, "earshot-import.tmp"))
}

func TestAnImportedReplyIsNeverSentAgain(t *testing.T) {
	w := newWorld(t)
	d, old := w.discord, w.oldWorker()
	sub := old.subscription(w.receiver(dms), "active")
	statuses := map[string]string{}
	for state, status := range map[string]string{"sent": "sent", "sending": "needs_review", "uncertain": "needs_review", "failed": "failed"} {
		for _, id := range []string{old.event(sub, d.DM("PRIVATE kept"), "delivered"), w.eventID(d.DM("PRIVATE forgotten"))} {
			old.reply(id, state, map[string]string{"sent": "42"}[state])
			statuses[id] = status
		}
	}
	old.crash()
	w.startServer()
	w.startWorker()
	w.await("imported from discord-mcp", "replies=8 for_review=4")
	w.awaitBackfill(1)

	for id, status := range statuses {
		receipt := w.tool("events_dm_reply", object{"event_id": id, "content": "PRIVATE answer"})
		assert.Equal(t, []string{status, map[string]string{"sent": "42"}[status]}, []string{receipt.Status, receipt.MessageID})
		assert.Equal(t, "REPLY_CHANGED", w.reply(id, "PRIVATE other").Code)
	}
	assert.Equal(t, "EVENT_NOT_FOUND", w.reply("discord_dm_1", "PRIVATE answer").Code)
	assert.Zero(t, d.RequestCount(discordtest.CreateMessage))
	assert.NotContains(t, w.worker.Log(), "event recorded")
}

func TestTheImportRefusesWhatItCannotTakeAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	old, dm := w.oldWorker(), w.receiver(dms)
	pending := old.event(old.subscription(dm, "active"), w.discord.DM("PRIVATE question"), "pending")
	old.crash()

	lease := must(sql.Open("sqlite", filepath.Join(w.stateDir, "worker-lease.sqlite")))(t)
	must(lease.Exec("BEGIN EXCLUSIVE"))(t)
	files := must(os.ReadDir(w.stateDir))(t)
	before := w.oldFileDigests("events.sqlite*")
	assert.Contains(t, w.refusal("worker", nil), "the worker of discord-mcp is running")
	assert.Len(t, must(os.ReadDir(w.stateDir))(t), len(files))
	require.NoError(t, lease.Close())

	socket := must(net.Listen("unix", filepath.Join(w.stateDir, "worker.sock")))(t)
	assert.Contains(t, w.refusal("worker", nil), "worker.sock answers")
	require.NoError(t, socket.Close())
	assert.NoFileExists(t, w.sqliteFile())

	assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_OWNER=other"}), `its MCP_EVENTS_OWNER was "me"`)
	assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_AUTHOR_ID=7"}), "its MCP_EVENTS_AUTHOR_ID was")
	assert.Equal(t, before, w.oldFileDigests("events.sqlite*"))

	old.exec(`INSERT INTO events VALUES ('torn', 'sub', '{"PRIVATE', 'pending', 0, 0, NULL, 0)`)
	old.crash()
	assert.Contains(t, w.refusal("worker", nil), `event "torn": its body is not an envelope`)
	require.NoError(t, os.Remove(filepath.Join(w.stateDir, "events.sqlite-wal")))
	require.NoError(t, os.WriteFile(filepath.Join(w.stateDir, "events.sqlite"), []byte("PRIVATE, and no database"), 0o600))
	assert.Regexp(t, "not a database.*nothing was imported.*move it", w.refusal("worker", nil))

	old.exec(`DELETE FROM events WHERE id = 'torn'; DROP TABLE subscription_scopes`)
	require.NoError(t, old.db.Close()) // a clean stop leaves no WAL
	old.crash()
	before = w.oldFileDigests("events.sqlite*")
	require.Len(t, before, 1)
	w.startWorker()
	dm.expect(pending)
	assert.Equal(t, before, w.oldFileDigests("events.sqlite*"))
}

func TestAStoreInUseImportsNothingAndSaysSo(t *testing.T) {
	w := newWorld(t)
	w.startWorker()
	old := w.oldWorker()
	old.subscription(w.receiver(dms), "active")
	w.outage(func() { require.NoError(t, os.CopyFS(w.stateDir, os.DirFS(old.dir))) })
	w.await("is not imported, because the store is already in use")
}

func TestAnImportBeyondCapacityEvictsNothing(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	old, dm, stranger := w.oldWorker(), w.receiver(dms), w.receiver(dms)
	sub, foreign := old.subscription(dm, "active"), old.subscription(stranger, "active")
	old.exec(`PRAGMA synchronous = OFF; UPDATE subscriptions SET owner = 'other' WHERE id = ?`, foreign)
	old.event(foreign, w.discord.DM("PRIVATE for another owner"), "pending")
	var ids []string
	for range 101 {
		ids = append(ids, old.event(sub, w.discord.DM("PRIVATE question"), "pending"))
	}
	old.crash()

	said := w.refusal("worker", []string{"MCP_EVENTS_MAX_RECORDS=100"})
	assert.Contains(t, said, "raise MCP_EVENTS_MAX_RECORDS")
	assert.Contains(t, said, `msg="subscription not imported" subscription=`+foreign)
	w.startWorker()
	dm.expect(ids...)
	assert.Empty(t, stranger.got)
}
