//go:build unix

// This file wrote the fixtures beside it. It ran in contracts/acceptance of the released commit, once for each store:
//
//	FIXTURES=/path/to/testdata/released go test -run TestRecord -store sqlite
package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestRecord(t *testing.T) {
	w := newWorld(t, publicURL, "MCP_EVENTS_MAX_RECIPIENTS=2")
	d, to := w.discord, filepath.Join(os.Getenv("FIXTURES"), *store)
	require.NoError(t, os.MkdirAll(to, 0o755))
	w.startServer()
	w.startWorker(keyA)
	w.awaitBackfill(1)

	g := w.logIn()
	agent := w.subscriberWith(g.Access)
	rotation := agent.params(object{"delivery": object{"mode": "webhook", "url": agent.url, "secret": secretB}})
	_, body := w.do(w.requestWith(g.Access, "events/subscribe", rotation))
	subscription := decode[subscribed](w, decode[answer](w, body).Result).ID
	hooked, pushed := w.listen("--db", "webhook.sqlite"), w.listenByPush("--db", "push.sqlite")
	dm := func(text string) string {
		id := agent.expect(w.dm(text)).EventID
		require.Equal(t, []string{id, id}, []string{hooked.next().EventID, pushed.next().EventID})
		return id
	}

	answered := dm("answered 👍")
	long, _ := paragraphs(2)
	receipt := w.reply(answered, long)
	doubtful := dm("doubtful")
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	require.Equal(t, "needs_review", w.reply(doubtful, "in doubt").Status)
	agent.answerWith(always(410))
	refused := dm("refused")
	w.await("event given up", refused)
	agent.expect("gap")
	agent.answerWith(always(503))
	w.stop(hooked.Process)
	w.stop(pushed.Process)
	waiting, mention := w.dm("waiting"), w.mention(d.ChannelID, "mention")
	d.DenySend(d.ChannelID)
	require.Equal(t, "failed", w.reply(mention, "denied").Status)
	w.stop(w.worker)

	shown := object{}
	for _, kind := range []string{"events", "review"} {
		shown[kind] = printed[json.RawMessage](w, kind, "list", "--text")
	}
	shown["grants"] = printed[json.RawMessage](w, "grants", "list")
	facts := object{
		"Written": time.Now().UTC(), "Bot": d.BotID, "StateDir": w.stateDir, "Grantee": g, "Shown": shown,
		"Subscription": subscription, "Answered": answered, "Doubtful": doubtful, "Waiting": waiting,
		"Receipt": receipt.MessageIDs,
	}
	require.NoError(t, os.WriteFile(filepath.Join(to, "facts.json"), append(must(json.MarshalIndent(facts, "", "  "))(t), '\n'), 0o644))
	shell(t, w.home, `for file in webhook.sqlite push.sqlite; do test ! -s $file-wal; cp $file "$TO"; done`, "TO="+to)
	if *store == postgres {
		shell(t, to, `schema=${URL##*search_path=}
			pg_dump --inserts --no-owner -n $schema "${URL%?search_path=*}" |
			sed -E "/^(--|SET [a-z_]+ = .*;$|.(un)?restrict |CREATE SCHEMA|SELECT pg_catalog.set_config|$)/d; s/$schema\.//g" >earshot.sql`, "URL="+w.database)
		return
	}
	code, _, stderr := w.scriptedSetup(d.Token, nil, "--token-stdin", "--state-dir", w.stateDir,
		"--author", d.AuthorID, "--guild", d.GuildID, "--host", "listen")
	require.Zero(t, code, stderr)
	shell(t, w.home, `test ! -s state/earshot.sqlite-wal; cp state/earshot.sqlite .config/earshot/*.env "$TO"`, "TO="+to)
}
