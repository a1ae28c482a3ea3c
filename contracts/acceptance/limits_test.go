package acceptance

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *world) dialAndSend(network, address, text string) net.Conn {
	conn := must(net.Dial(network, address))(w)
	w.Cleanup(func() { _ = conn.Close() })
	must(io.WriteString(conn, text))(w)
	return conn
}

// postOnSocket sends a request to one of the worker's sockets, and reads only the head of the answer.
func (w *world) postOnSocket(name, route, body string) *http.Response {
	const format = "POST %s HTTP/1.1\r\nHost: worker\r\nEarshot-Owner: me\r\nContent-Length: %d\r\n\r\n%s"
	conn := w.dialAndSend("unix", filepath.Join(w.stateDir, name), fmt.Sprintf(format, route, len(body), body))
	response := must(http.ReadResponse(bufio.NewReader(conn), nil))(w)
	require.Equal(w, http.StatusOK, response.StatusCode)
	return response
}

// writeLargest sends n DMs of Discord's greatest length, in a character that takes six bytes in JSON.
func (w *world) writeLargest(n int) {
	reader := w.streamOnHTTP(object{"name": dms})
	defer reader.Close()
	reader.expect("active")
	for range n {
		reader.expect(w.eventID(w.discord.DM("a" + strings.Repeat("\x01", 3999))))
	}
}

func TestReadersThatStallTakeLittleOfTheWorkersMemory(t *testing.T) {
	if runtime.GOOS != "linux" || len(buildFlags) > 0 {
		t.Skip("it reads /proc, and the race detector multiplies memory")
	}
	w := running(t)
	cursor := result[polled](w, "events/poll", object{"name": dms}).Cursor
	w.writeLargest(140)
	request := fmt.Sprintf(`{"caller":{},"params":{"name":%q,"cursor":%q}}`, dms, cursor)
	for range 256 {
		stream := w.postOnSocket("worker.sock", "/v1/events/stream", request)
		must(io.CopyN(io.Discard, stream.Body, 1000))(w) // so it has read its first page
	}
	w.dm("the worker goes on")

	_, peak, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", w.worker.Pid)))(w)), "VmHWM:")
	var kib int
	must(fmt.Sscan(peak, &kib))(w)
	t.Logf("the worker's peak is %d MB", kib*1024/1e6)
	assert.Less(t, kib*1024, 100_000_000)
}

func TestAStalledStreamEndsWithItsGrantAndFreesItsSeat(t *testing.T) {
	w := running(t, publicURL)
	g := w.logIn()
	w.streamWith(g.Access)
	w.writeLargest(300) // 7 MB, which no socket buffers
	for range 255 {
		w.streamOnHTTP(object{"name": mentions}).expect("active")
	}
	w.revokeTokens(g)

	deadline := time.Now().Add(20 * time.Second)
	await := func(what string, done func() bool) {
		for !done() {
			require.True(t, time.Now().Before(deadline), what)
			time.Sleep(100 * time.Millisecond)
		}
	}
	await("the worker drops the stream", func() bool {
		live := must(io.ReadAll(w.postOnSocket("admin.sock", "/admin/live", "").Body))(w)
		return strings.Count(string(live), `"names"`) == 255
	})
	await("the server has a seat", func() bool { return w.streamOnHTTP(object{"name": dms}).next().label() == "active" })
}

func TestEveryListenerClosesARequestThatNeverEnds(t *testing.T) {
	w := running(t, publicURL, "MCP_EVENTS_METRICS_ADDR=127.0.0.1:0")
	_, monitor, _ := strings.Cut(w.await("monitoring ready"), "http://")
	server := strings.TrimSuffix(strings.TrimPrefix(w.url, "http://"), "/mcp")
	stream := w.streamOnHTTP(object{"name": dms, "heartbeatMs": 300_000})
	stream.expect("active")

	const rest = " HTTP/1.1\r\nHost: localhost\r\nEarshot-Owner: me\r\nContent-Length: 10\r\n"
	deadline := time.Now().Add(30 * time.Second)
	for name, conn := range map[string]net.Conn{
		"/mcp":        w.dialAndSend("tcp", server, "POST /mcp"+rest+"Authorization: Bearer "+bearer+"\r\n\r\n"),
		"no token":    w.dialAndSend("tcp", server, "POST /mcp"+rest+"\r\n"),
		"/token":      w.dialAndSend("tcp", server, "POST /token"+rest+"\r\n"),
		"idle":        w.dialAndSend("tcp", server, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		"/metrics":    w.dialAndSend("tcp", strings.Trim(monitor, "\"\n"), "GET /metrics"+rest+"\r\n"),
		"worker.sock": w.dialAndSend("unix", filepath.Join(w.stateDir, "worker.sock"), "POST /v1/events/poll"+rest+"\r\n"),
		"admin.sock":  w.dialAndSend("unix", filepath.Join(w.stateDir, "admin.sock"), "POST /admin/live"+rest+"\r\n"),
	} {
		require.NoError(t, conn.SetReadDeadline(deadline))
		_, err := io.ReadAll(conn)
		assert.NotErrorIs(t, err, os.ErrDeadlineExceeded, name)
	}
	stream.expect(w.dm("a stream outlasts them"))
}
