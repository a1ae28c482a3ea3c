package acceptance

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecondWorkerIsRefusedAndTheFirstGoesOn(t *testing.T) {
	w := running(t)
	assert.Contains(t, w.refusal("worker", nil), "already running")
	w.subscriber(dms).expect(w.dm("still here"))
	assert.Equal(t, 1, w.discord.Stats().Identifies)
}

func TestAWrongBotTokenOrStoreIsRefused(t *testing.T) {
	w := newWorld(t)
	assert.Contains(t, w.refusal("worker", []string{"DISCORD_EXPECTED_BOT_ID=12345"}), "belongs to bot "+w.discord.BotID)
	assert.Contains(t, w.refusal("worker", []string{"DISCORD_TOKEN=PRIVATE"}), "DISCORD_TOKEN was refused")
	assert.Zero(t, w.discord.Stats().Dials)

	w.startWorker("DISCORD_TOKEN= bot " + w.discord.Token + "\r")
	w.stop(w.worker)
	assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_OWNER=other"}), "another bot or owner")
}

func TestAServerWithAnotherOwnerIsRefused(t *testing.T) {
	w := running(t)
	id := w.dm("hi")
	w.startServer("MCP_EVENTS_OWNER=other")
	assert.Equal(t, -32012, w.call("events/subscribe", w.receiver(dms).params(nil)).Error.Code)
	assert.Contains(t, w.reply(id, "hello").Message, "MCP_EVENTS_OWNER")
	assert.Empty(t, w.discord.BotMessages(""))
}

func TestAServerThatExpectsAnotherBotIsRefused(t *testing.T) {
	w := running(t)
	id := w.dm("hi")
	w.startServer("DISCORD_EXPECTED_BOT_ID=12345")
	assert.Equal(t, -32012, w.call("events/subscribe", w.receiver(dms).params(nil)).Error.Code)
	assert.Contains(t, w.reply(id, "hello").Message, "DISCORD_EXPECTED_BOT_ID")
	assert.Empty(t, w.discord.BotMessages(""))
	_, health := w.get(strings.TrimSuffix(w.url, "/mcp") + "/healthz")
	assert.JSONEq(t, `{"healthy":false,"worker":"other_bot","store":"unknown","gateway":"unknown"}`, health)

	w.startServer("DISCORD_EXPECTED_BOT_ID=")
	w.reply(id, "hello")
	assert.Len(t, w.discord.BotMessages(""), 1, "a server that expects no bot is served")
}

func TestTheStateFolderIsPrivate(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, os.Mkdir(w.stateDir, 0o755))
	link := filepath.Join(w.home, "link")
	require.NoError(t, os.Symlink(w.stateDir, link))
	assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_STATE_DIR=" + link + "/"}), "symlink")

	w.startWorker()
	assert.Equal(t, fs.FileMode(0o700), must(os.Stat(w.stateDir))(t).Mode().Perm())
	for _, file := range must(os.ReadDir(w.stateDir))(t) {
		assert.Equal(t, fs.FileMode(0o600), must(file.Info())(t).Mode().Perm(), file.Name())
	}
}

func TestOneMessageNamesEveryWrongSetting(t *testing.T) {
	w := newWorld(t)
	for app, wrong := range map[string][]string{
		"worker": {"MCP_EVENTS_AUTHOR_ID=PRIVATE", "MCP_EVENTS_OWNER=", "MCP_EVENTS_MAX_RECORDS=99", "MCP_EVENTS_RETRY_WINDOW=5", "MCP_EVENTS_SOCKET=/elsewhere", "ALLOWED_GUILDS=1"},
		"server": {"DISCORD_MCP_ACCESS_TOKEN=PRIVATE", "MCP_EVENTS_OWNER=", "MCP_WRITE_MODE=maybe", "MCP_EVENTS_STATE_DIR=relative"},
	} {
		said := w.refusal(app, wrong, map[string][]string{"server": {"serve", "--http"}}[app]...)
		for _, setting := range wrong {
			name, _, _ := strings.Cut(setting, "=")
			assert.Contains(t, said, name)
		}
	}
}

func TestHTTPRefusesStrangersAndOversizedBodies(t *testing.T) {
	w := newWorld(t)
	w.startServer()
	status := func(params object, change func(*http.Request)) int {
		request := w.request("tools/list", params)
		change(request)
		status, _ := w.do(request)
		return status
	}
	assert.Equal(t, 200, status(object{}, func(*http.Request) {}))
	assert.Equal(t, 401, status(object{}, func(r *http.Request) { r.Header.Del("Authorization") }))
	assert.Equal(t, 401, status(object{}, func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+bearer+"x") }))
	assert.Equal(t, 403, status(object{}, func(r *http.Request) { r.Host = "rebound.example" }))
	assert.Equal(t, 403, status(object{}, func(r *http.Request) { r.Header.Set("Origin", "https://site.example") }))
	assert.Equal(t, 413, status(object{"padding": strings.Repeat("x", 1<<20)}, func(*http.Request) {}))
}

func TestALoopbackCallbackIsRefusedWithTheOptionOff(t *testing.T) {
	w := running(t, "MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=false")
	agent := w.receiver(dms)
	assert.Equal(t, -32602, w.call("events/subscribe", agent.params(nil)).Error.Code)

	// Had the guard let it dial, the plain receiver would have caused a tls_error.
	agent.url = strings.Replace(agent.url, "http:", "https:", 1)
	refusal := w.call("events/subscribe", agent.params(nil)).Error
	assert.Equal(t, -32015, refusal.Code)
	assert.Equal(t, object{"reason": "connection_refused"}, refusal.Data)
}

func TestEachBadParameterGetsARefusalThatNamesIt(t *testing.T) {
	w := running(t)
	agent := w.receiver(dms)
	delivery := func(mode, url string, secret any) object {
		return object{"delivery": object{"mode": mode, "url": url, "secret": secret}}
	}
	for _, c := range []struct {
		params     object
		names      string
		draft, sep int
	}{
		{object{"name": "nope"}, "name", -32011, -32023},
		{object{"name": 7}, "name", -32602, -32602},
		{object{"arguments": object{"author_id": "1"}}, "author_id", -32012, -32024},
		{object{"arguments": object{"channel_id": "1"}}, "arguments", -32602, -32602},
		{object{"arguments": []int{}}, "arguments", -32602, -32602},
		{object{"ttlMs": 0}, "ttlMs", -32602, -32602},
		{object{"ttlMs": 1500.5}, "ttlMs", -32602, -32602},
		{object{"ttlMs": "1h"}, "ttlMs", -32602, -32602},
		{object{"maxAgeMs": -1}, "maxAgeMs", -32602, -32602},
		{object{"cursor": "nonsense"}, "cursor", -32602, -32602},
		{object{"delivery": nil}, "delivery", -32602, -32602},
		{delivery("poll", agent.url, secretA), "mode", -32014, -32026},
		{delivery("webhook", agent.url+"#part", secretA), "fragment", -32602, -32602},
		{delivery("webhook", strings.Replace(agent.url, "//", "//me:pw@", 1), secretA), "credentials", -32602, -32602},
		{delivery("webhook", agent.url+strings.Repeat("x", 2048), secretA), "2,048", -32602, -32602},
		{delivery("webhook", agent.url, "whsec_c2hvcnQ="), "secret", -32602, -32602},
		{delivery("webhook", agent.url, []string{secretA}), "secret", -32602, -32602},
	} {
		for code, dialect := range map[*int]object{&c.draft: draft, &c.sep: sep} {
			c.params["_meta"] = dialect
			refusal := w.call("events/subscribe", agent.params(c.params)).Error
			assert.Equal(t, *code, refusal.Code, c.names)
			assert.Contains(t, refusal.Message, c.names)
			assert.NotContains(t, refusal.Message, secretA)
		}
	}

	id := w.dm("hi")
	for _, arguments := range []object{{"event_id": id, "limit": 31}, {"event_id": id, "limit": "many"}, {}} {
		assert.Equal(t, "VALIDATION_FAILED", w.tool("events_dm_context", arguments).Code)
	}
	assert.Equal(t, "VALIDATION_FAILED", w.reply(id, " ").Code)
	assert.Contains(t, w.reply(id, strings.Repeat("x", 16_001)).Message, "16,000")
}

func TestASecondRecipientAndAnUnknownSubscriptionAreRefusedByDialect(t *testing.T) {
	w := running(t)
	w.subscriber(dms)
	rival := w.receiver(dms)
	refusal := w.call("events/subscribe", rival.params(nil)).Error
	assert.Equal(t, -32013, refusal.Code)
	assert.Equal(t, object{"limit": "recipients", "max": 1.0}, refusal.Data)

	assert.Zero(t, w.call("events/unsubscribe", rival.params(nil)).Error)
	assert.Equal(t, -32023, w.call("events/unsubscribe", rival.params(object{"_meta": sep})).Error.Code)
}
