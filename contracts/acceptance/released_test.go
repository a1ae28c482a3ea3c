//go:build unix

package acceptance

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// releasedFacts is what testdata/released/record_test.go noted while the released programs wrote the fixtures.
type releasedFacts struct {
	Written                     time.Time
	Bot, StateDir, Subscription string
	Grantee                     *grantee
	Answered, Doubtful, Waiting string // event ids
	Receipt                     []string
	Shown                       map[string]json.RawMessage // what the released list commands printed
}

func (w *world) releasedFile(name string) []byte {
	return must(os.ReadFile(filepath.Join("testdata", "released", *store, name)))(w)
}

// releasedWorld returns a world whose Discord has the bot, author and guild of the fixtures.
func releasedWorld(t *testing.T) (*world, releasedFacts) {
	w := newWorld(t, publicURL, "MCP_EVENTS_MAX_RECIPIENTS=2")
	facts := decode[releasedFacts](w, w.releasedFile("facts.json"))
	// The simulator dates its ids one year before its start, so it starts at the moment that it did then.
	const discordEpoch = 1420070400000
	start := time.UnixMilli(must(strconv.ParseInt(facts.Bot, 10, 64))(t)>>22+discordEpoch).UTC().AddDate(1, 0, 0)
	var started atomic.Bool
	d := must(discordtest.New(discordtest.Options{Now: func() time.Time {
		if started.Load() {
			return time.Now()
		}
		return start
	}}))(t)
	started.Store(true)
	t.Cleanup(d.Close)
	require.Equal(t, facts.Bot, d.BotID)
	w.discord = d
	w.settings = append(w.settings, "DISCORD_API_URL="+d.URL, "DISCORD_EXPECTED_BOT_ID="+d.BotID,
		"MCP_EVENTS_AUTHOR_ID="+d.AuthorID, "MCP_EVENTS_GUILD_ID="+d.GuildID)
	return w, facts
}

// restoreReleased puts the released store in place, and changes two things in it. Its times move on by
// its age, or all of it would have expired. Its callbacks move to this test's servers.
func (w *world) restoreReleased(facts releasedFacts, agent *receiver) {
	away := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	w.Cleanup(away.Close)
	changes := func(tablePrefix string) string {
		return fmt.Sprintf(`UPDATE %[1]sentries SET recorded = recorded + %[2]d;
			UPDATE %[1]sgive_ups SET time = time + %[2]d;
			UPDATE %[1]ssubscriptions SET url = '%[3]s', began = began + %[2]d, expires = expires + %[2]d,
				last_delivery = last_delivery + %[2]d,
				old_secret_until = old_secret_until + %[2]d, failed_since = failed_since + %[2]d;
			UPDATE %[1]ssubscriptions SET url = '%[4]s' WHERE id = '%[5]s'`,
			tablePrefix, time.Since(facts.Written).Milliseconds(), away.URL, agent.url, facts.Subscription)
	}
	if w.database != "" {
		conn := must(pgx.Connect(w.ctx, w.database))(w)
		defer conn.Close(w.ctx)
		must(conn.Exec(w.ctx, string(w.releasedFile("earshot.sql"))+changes("earshot_")))(w)
		return
	}
	require.NoError(w, os.Mkdir(w.stateDir, 0o700))
	require.NoError(w, os.WriteFile(w.sqliteFile(), w.releasedFile("earshot.sqlite"), 0o600))
	db := must(sql.Open("sqlite", w.sqliteFile()))(w)
	defer db.Close()
	must(db.ExecContext(w.ctx, changes("")))(w)
}

func TestTheReleasedStoresOpenWholeAndGoOn(t *testing.T) {
	w, facts := releasedWorld(t)
	agent := w.receiver(dms)
	w.restoreReleased(facts, agent)

	type shownGrant struct{ ID, ClientName, Approved string }
	assert.Equal(t, decode[[]shownEvent](w, facts.Shown["events"]), printed[[]shownEvent](w, "events", "list", "--text"))
	assert.Equal(t, decode[[]listedItem](w, facts.Shown["review"]), printed[[]listedItem](w, "review", "list"))
	assert.Equal(t, decode[[]shownGrant](w, facts.Shown["grants"]), printed[[]shownGrant](w, "grants", "list"))

	assert.Contains(t, w.refusal("worker", []string{keyB}), "another key")
	w.startServer()
	w.startWorker(keyA)
	hook := agent.expect(facts.Waiting)
	assert.True(t, hook.signedWith(secretA) && hook.signedWith(secretB), "both sealed secrets sign")

	long, _ := paragraphs(2)
	assert.Equal(t, facts.Receipt, w.reply(facts.Answered, long).MessageIDs)
	assert.Equal(t, "needs_review", w.reply(facts.Doubtful, "in doubt").Status)
	assert.Zero(t, w.discord.RequestCount(discordtest.CreateMessage))

	require.Equal(t, http.StatusOK, w.refreshTokens(facts.Grantee))
	assert.Equal(t, http.StatusOK, w.statusWith(facts.Grantee.Access))

	for _, name := range []string{"push.sqlite", "webhook.sqlite"} {
		require.NoError(t, os.WriteFile(filepath.Join(w.home, name), w.releasedFile(name), 0o600))
	}
	assert.Equal(t, facts.Waiting, w.listenByPush("--db", "push.sqlite").next().EventID)
	assert.Len(t, printed[[]listedItem](w, "subscriptions", "list"), 2)
	leaving := w.spawnListener(w.command("listen", nil, w.listenArgs("--db", "webhook.sqlite", "--unsubscribe")...))
	require.Zero(t, leaving.Exit(w.ctx), leaving.Log())
	states := map[bool]string{} // by whether it is the agent's
	for _, s := range printed[[]listedItem](w, "subscriptions", "list") {
		states[s.ID == facts.Subscription] = s.State
	}
	assert.Equal(t, map[bool]string{true: "active", false: "unsubscribed"}, states)
}

func TestTheReleasedSettingsFilesRunTheMainJob(t *testing.T) {
	onlyOn(t, sqlite)
	w, facts := releasedWorld(t)
	for _, name := range []string{"worker.env", "server.env"} {
		w.writeSettings(name, strings.ReplaceAll(string(w.releasedFile(name)), facts.StateDir, w.stateDir))
	}
	w.worker = w.spawn(w.unconfigured("worker", []string{"DISCORD_API_URL=" + w.discord.URL}, "--env-file", w.settingsPath("worker.env")))
	server := w.spawn(w.unconfigured("server", nil, "--env-file", w.settingsPath("server.env"), "serve", "--http", "--port", "0"))
	w.await("gateway up")
	w.answersADM(must(server.URL(w.ctx))(t), w.settingsPath("server.env"))
}
