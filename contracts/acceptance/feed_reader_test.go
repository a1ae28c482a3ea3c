package acceptance

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// inbound is any message of a server.
type inbound struct {
	answer
	ID     int
	Method string
	Params struct {
		EventID, Cursor string
		Truncated       bool
		Data            object
		Error           struct{ Code int }
		Tag             map[string]int `json:"_meta"`

		Content string
		Meta    map[string]string
	}
}

// label is an event's id, "gap", "left", the last word of another notification, or "response".
func (m inbound) label() string {
	switch {
	case m.Method == "":
		return "response"
	case m.Params.Truncated, m.Params.Meta["gap"] == "true":
		return "gap"
	case m.Params.Meta["left"] != "":
		return "left"
	case m.Params.EventID+m.Params.Meta["event_id"] != "":
		return m.Params.EventID + m.Params.Meta["event_id"]
	}
	return strings.TrimPrefix(m.Method, "notifications/events/")
}

// tap reads a server's messages, from lines or from server-sent events.
type tap struct {
	w     *world
	lines *bufio.Reader
	io.Closer
}

func (t *tap) next() inbound {
	t.w.Helper()
	for {
		line, err := t.lines.ReadString('\n')
		if line = strings.TrimPrefix(line, "data: "); strings.HasPrefix(line, "{") {
			return decode[inbound](t.w, []byte(line))
		}
		require.NoError(t.w, err)
	}
}

func (t *tap) expect(labels ...string) (last inbound) {
	t.w.Helper()
	for _, label := range labels {
		last = t.next()
		require.Equal(t.w, label, last.label(), "%+v", last)
	}
	return last
}

func (w *world) streamOnHTTP(params object) *tap {
	response := must(http.DefaultClient.Do(w.request("events/stream", params)))(w)
	w.Cleanup(func() { _ = response.Body.Close() })
	return &tap{w, bufio.NewReader(response.Body), response.Body}
}

// piped is a server on stdio. Closing it is EOF.
type piped struct {
	*tap
	process *launch.Process
	stdin   io.Writer
}

func (w *world) serveOnPipes(settings []string, args ...string) *piped {
	stdout, pipe, err := os.Pipe()
	require.NoError(w, err)
	defer pipe.Close()
	w.Cleanup(func() { _ = stdout.Close() })
	require.NoError(w, stdout.SetReadDeadline(time.Now().Add(patient)))
	command := w.command("server", settings, args...)
	command.Stdout = pipe
	stdin := must(command.StdinPipe())(w)
	return &piped{&tap{w, bufio.NewReader(stdout), stdin}, w.spawn(command), stdin}
}

func (p *piped) write(line string) { must(io.WriteString(p.stdin, line+"\n"))(p.w) }

func (p *piped) call(method string, params object) answer {
	p.w.Helper()
	p.write(p.w.frame(method, params))
	return p.expect("response").answer
}

func (w *world) streamOnStdio(params object) *tap {
	server := w.serveOnPipes(nil)
	server.write(w.frame("events/stream", params))
	return server.tap
}

type polled struct {
	Events             []struct{ EventID string }
	Cursor             string
	Truncated, HasMore bool
}

func (p polled) ids() (ids []string) {
	for _, event := range p.Events {
		ids = append(ids, event.EventID)
	}
	return ids
}
