package acceptance

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

func TestARootThatHoldsEarshotsOwnFilesGivesNoneOfThemAway(t *testing.T) {
	w := newWorld(t, withMedia)
	notes, secret, link := filepath.Join(w.home, "notes.txt"), filepath.Join(w.home, "secret"), filepath.Join(w.home, "link")
	unused := filepath.Join(w.home, ".config", "earshot", "old.env")
	require.NoError(t, os.MkdirAll(filepath.Dir(unused), 0o700))
	w.startWorker()
	state := filepath.Join(w.stateDir, "copy")
	for _, path := range []string{notes, secret, unused, state} {
		require.NoError(t, os.WriteFile(path, []byte("words"), 0o600))
	}
	require.NoError(t, os.Symlink(state, link))
	w.startServer("MCP_FILE_ROOTS=~, "+filepath.Dir(w.stateDir), "DISCORD_TOKEN_FILE="+secret)

	event := w.dm("send it")
	send := func(path string) toolResult {
		return w.tool("events_dm_reply", object{"event_id": event, "files": []object{{"path": path}}})
	}
	for _, path := range []string{secret, unused, state, link} {
		refused := send(path)
		assert.Equal(t, "SCOPE_REJECTED", refused.Code, path)
		assert.Contains(t, refused.Message, "settings or state", path)
	}
	assert.Equal(t, "sent", send(notes).Status)
}

func TestDoctorNotesARootThatIsMissingOrHoldsASecretOfTheWorker(t *testing.T) {
	w := newWorld(t, withMedia)
	w.fileWithMode("key", strings.Repeat("k", 32), 0o600)
	w.fileWithMode(".config/earshot/worker.env", "MCP_EVENTS_ENCRYPTION_KEY_FILE=~/key\n", 0o600)
	w.fileWithMode(".config/earshot/server.env", "MCP_FILE_ROOTS=~,~/outbox\n", 0o600)
	notes := w.diagnose().text("note")
	assert.Regexp(t, "file roots: .* holds .*/key, a secret", notes)
	assert.Regexp(t, "file roots: .*/outbox is not a folder", notes)
	assert.NotContains(t, notes, "worker.env, a secret")
}

func TestManyLargeUploadsAtOnceTakeBoundedMemory(t *testing.T) {
	if runtime.GOOS != "linux" || len(buildFlags) > 0 {
		t.Skip("it reads /proc, and the race detector multiplies memory and time")
	}
	onlyOn(t, sqlite)
	folder, data := t.TempDir(), bytes.Repeat([]byte{0xfb}, 10<<20)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.bin"), data, 0o600))
	w := running(t, "MCP_EVENTS_FEATURES=media,updates", "MCP_FILE_ROOTS="+folder)
	event := w.dm("send them")
	for _, c := range []struct {
		name      string
		file      object
		serverMiB int
	}{
		{"path", object{"path": filepath.Join(folder, "a.bin")}, 150},
		{"base64", object{"name": "a.bin", "base64": data}, 350},
	} {
		post := object{"event_id": event, "key": c.name, "files": []object{c.file}}
		require.Equal(t, "sent", w.tool("events_message_post", post).Status)
		t.Logf("one by %s: the server's peak is %d MiB, the worker's %d", c.name, w.peakMiB(w.server), w.peakMiB(w.worker))
		var calls sync.WaitGroup
		for range 6 {
			request := w.request("tools/call", object{"name": "events_message_post", "arguments": post})
			calls.Go(func() {
				response, err := http.DefaultClient.Do(request)
				if err == nil { // one that got no seat may find its connection closed
					assert.Contains(t, []int{http.StatusOK, http.StatusServiceUnavailable}, response.StatusCode)
					_ = response.Body.Close()
				}
			})
		}
		calls.Wait()
		t.Logf("six at once: the server's peak is %d MiB, the worker's %d", w.peakMiB(w.server), w.peakMiB(w.worker))
		assert.Less(t, w.peakMiB(w.server), c.serverMiB)
		assert.Less(t, w.peakMiB(w.worker), 175)
	}
}

func (w *world) peakMiB(p *launch.Process) int {
	_, peak, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid)))(w)), "VmHWM:")
	var kib int
	must(fmt.Sscan(peak, &kib))(w)
	return kib >> 10
}
