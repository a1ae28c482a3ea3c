package acceptance

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// The worker and the server run as the person, and the runner as a user of its own, as docs/security.md advises.
func TestChatAsAnotherUserAnswersButCannotReadTheSettingsOrTheStore(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run programs as two users")
	}
	w := newWorld(t, "MCP_EVENTS_FEATURES=all")
	c := w.chat("--chat", "--exec", puppet)
	settings := w.settingsPath("worker.env")
	require.NoError(t, os.MkdirAll(filepath.Dir(settings), 0o755))
	require.NoError(t, os.WriteFile(settings, []byte("DISCORD_TOKEN="+w.discord.Token+"\n"), 0o600))
	shell(t, w.home, `install -m 0755 "$BIN"/earshot-worker "$BIN"/earshot-server "$BIN"/earshot-listen .
		chmod 0755 . && chown -R $PERSON . && chown -R $AGENT "$DIR" "$DB"`, "BIN="+binDir, "DIR="+c.dir, "DB="+c.dbFolder(),
		"PERSON="+strconv.Itoa(workerUser), "AGENT="+strconv.Itoa(otherUser))
	w.worker = w.spawn(w.asUser(workerUser, workerUser, w.command("worker", nil)))
	w.await("gateway up")
	w.server = w.spawn(w.asUser(workerUser, workerUser, w.command("server", nil, "serve", "--http", "--port", "0")))
	w.url = must(w.server.URL(w.ctx))(t)
	c.launch(w.asUser(otherUser, otherUser, c.runnerCommand()))

	assert.Equal(t, strconv.Itoa(otherUser), c.say("sh id -u"))
	for _, path := range []string{settings, w.sqliteFile(), w.sqliteFile() + "-wal"} {
		require.FileExists(t, path)
		assert.Contains(t, c.say("sh LC_ALL=C cat "+path+" 2>&1; true"), "Permission denied")
	}

	// Files pass through the server, so they need no folder that both users can reach.
	reply := c.answerTo(w.discord.DM(`sh printf out > "$EARSHOT_OUTBOX/out.txt"`))
	assert.Equal(t, map[string]string{"out.txt": "out"}, filesOf(reply))
	upload := w.discord.Post(discordtest.Post{Text: "read it", Files: []discordtest.File{{Name: "in.txt", Data: []byte("in")}}})
	assert.Equal(t, "in", c.say("sh cat '"+savedFile(t, c.answerTo(upload).Text)+"'"))
}
