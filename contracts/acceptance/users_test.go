package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These need no accounts.
const (
	sharedGroup = 61000
	workerUser  = 61001
	serverUser  = 61002
	otherUser   = 61003
)

func socketGroup(gid int) string { return "MCP_EVENTS_SOCKET_GROUP=" + strconv.Itoa(gid) }

// asUser runs the command from the world's own folder, since only root may enter the tests' folders.
func (w *world) asUser(uid, gid uint32, command *exec.Cmd) *exec.Cmd {
	if filepath.Dir(command.Path) == binDir {
		command.Path = filepath.Join(w.home, filepath.Base(command.Path))
	}
	command.Dir = w.home
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: gid}}
	return command
}

// The layout is that of the systemd units and the compose file.
func TestTwoUsersRunTheMainJobAndTheServersHasOnlyTheSocket(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run programs as two users")
	}
	w := newWorld(t)
	run := filepath.Join(w.home, "run")
	shell(t, w.home, `chmod 0755 . && install -m 0755 "$BIN/earshot-worker" "$BIN/earshot-server" . && mkdir -m 0700 state && mkdir -m 0750 run`, "BIN="+binDir)
	require.NoError(t, os.Chown(w.stateDir, workerUser, sharedGroup))
	require.NoError(t, os.Chown(run, workerUser, sharedGroup))
	w.settings = append(w.settings, "MCP_EVENTS_SOCKET="+filepath.Join(run, "worker.sock"), socketGroup(sharedGroup))
	operator := func(uid uint32, args ...string) *exec.Cmd {
		return w.asUser(uid, sharedGroup, w.command("worker", nil, args...))
	}
	serve := func(uid, gid uint32) {
		w.server = w.spawn(w.asUser(uid, gid, w.command("server", nil, "serve", "--http", "--port", "0")))
		w.url = must(w.server.URL(w.ctx))(t)
	}
	refused := func(command *exec.Cmd) string {
		p := w.spawn(command)
		assert.NotZero(t, p.Exit(w.ctx))
		return p.Log()
	}

	w.worker = w.spawn(operator(workerUser))
	w.awaitBackfill(1)
	serve(serverUser, sharedGroup)
	hook := w.subscriber(dms).expect(w.dm("PRIVATE question"))
	assert.Equal(t, "sent", w.reply(hook.EventID, "PRIVATE answer").Status)
	assert.Len(t, w.discord.BotMessages(""), 1)
	found := w.diagnoseBy(operator(workerUser, "doctor", "--json"))
	assert.Empty(t, found.at("failure"))
	assert.Contains(t, found.text("ok"), "socket folder: group 61000 can enter")
	assert.Contains(t, w.diagnoseBy(operator(serverUser, "doctor", "--json")).text("failure"), "belongs to another user")

	// The files keep the server's user out by themselves, should the folder ever be opened.
	for _, mode := range []os.FileMode{0o700, 0o755} {
		require.NoError(t, os.Chmod(w.stateDir, mode))
		assert.Contains(t, refused(operator(serverUser, "healthcheck")), "may not open "+filepath.Join(w.stateDir, "admin.sock"))
		if w.database != "" {
			continue
		}
		for _, suffix := range []string{"", "-wal", "-shm"} {
			read := exec.Command("cat", w.sqliteFile()+suffix)
			read.Env = []string{"LC_ALL=C"}
			assert.Contains(t, refused(w.asUser(serverUser, sharedGroup, read)), "Permission denied")
		}
	}

	serve(otherUser, otherUser)
	assert.Equal(t, "WORKER_UNAVAILABLE", w.tool("events_dm_context", object{"event_id": hook.EventID}).Code)
}
