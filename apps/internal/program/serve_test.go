package program_test

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/internal/program"
)

// pipes is a listener in memory, whose deadlines follow the test's clock.
type pipes struct {
	*testing.T
	conns chan net.Conn
	once  sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.conns) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{} }

func (p *pipes) send(text string) net.Conn {
	ours, theirs := net.Pipe()
	p.Cleanup(func() { _ = ours.Close() })
	p.conns <- theirs
	_, _ = io.WriteString(ours, text) // it fails if the server turns the connection away
	return ours
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: x\r\n\r\n" }

func closed(conn net.Conn) bool {
	synctest.Wait()
	return conn.SetDeadline(time.Time{}) != nil
}

func answer(t *testing.T, conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func serving(t *testing.T, test func(*testing.T, *pipes)) {
	synctest.Test(t, func(t *testing.T) {
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			switch r.URL.Path {
			case "/slow":
				select {
				case <-time.After(time.Minute):
				case <-r.Context().Done():
					return
				}
			case "/stream":
				controller := http.NewResponseController(w)
				_ = controller.SetWriteDeadline(time.Time{})
				_, _ = io.WriteString(w, "begun ")
				_ = controller.Flush()
			}
			_, _ = io.WriteString(w, "done")
		})
		p := &pipes{T: t, conns: make(chan net.Conn)}
		served := make(chan error)
		go func() { served <- program.Serve(t.Context(), p, handler, slog.New(slog.DiscardHandler)) }()
		t.Cleanup(func() { assert.NoError(t, <-served) })
		test(t, p)
	})
}

func TestAPeerThatStallsIsClosedWithin30Seconds(t *testing.T) {
	serving(t, func(t *testing.T, p *pipes) {
		const post = "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n"
		conns := map[string]net.Conn{
			"headers": p.send("GET / HT"), "body": p.send(post), "drip": p.send(post), "idle": p.send(get("/")), "unread": p.send(get("/")),
		}
		assert.Equal(t, "done", answer(t, conns["idle"]))
		for _, name := range []string{"headers", "body", "drip"} {
			go func() { _, _ = io.Copy(io.Discard, conns[name]) }()
		}
		for range 29 {
			time.Sleep(time.Second)
			go func() { _, _ = io.WriteString(conns["drip"], "x") }()
		}
		for name, conn := range conns {
			assert.True(t, closed(conn), name)
		}
	})
}

func TestASlowCallAndAStalledStreamOutlastTheDeadlines(t *testing.T) {
	serving(t, func(t *testing.T, p *pipes) {
		stream := p.send(get("/stream"))
		assert.Equal(t, "done", answer(t, p.send("POST /slow HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}")))
		time.Sleep(time.Hour)
		assert.Equal(t, "begun done", answer(t, stream))
	})
}

func TestAConnectionPastTheLimitTakesAnIdlePlaceOrIsClosed(t *testing.T) {
	serving(t, func(t *testing.T, p *pipes) {
		silent := p.send("GET")
		for range 1023 {
			p.send(get("/slow"))
		}
		assert.False(t, closed(silent))
		newcomer := p.send(get("/slow"))
		assert.True(t, closed(silent))
		assert.True(t, closed(p.send(get("/"))))
		assert.Equal(t, "done", answer(t, newcomer))
	})
}
