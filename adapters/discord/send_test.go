package discord

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

var plain = message.Outgoing{Channel: 1, Text: "x"}

func withFiles(files ...message.File) message.Outgoing {
	return message.Outgoing{Channel: 1, Nonce: "n", With: &message.Enclosure{Files: files}}
}

func TestAQuietMessageWithButtonsReferencesNothing(t *testing.T) {
	client, requests := newStub(t, nil)
	buttons := &message.Enclosure{Buttons: []message.Button{{ID: "t:0", Label: "Yes"}, {ID: "t:1", Label: `"No"`}}}
	_, err := client.Send(t.Context(), message.Outgoing{Channel: 1, Text: "x", Nonce: "n", Quiet: true, With: buttons})
	require.NoError(t, err)
	require.JSONEq(t, `{"content":"x","nonce":"n","enforce_nonce":true,"flags":4100,`+pingsNobody+`,"components":[{"type":1,"components":[
		{"type":2,"style":2,"label":"Yes","custom_id":"t:0"},{"type":2,"style":2,"label":"\"No\"","custom_id":"t:1"}]}]}`, (<-requests).body)
}

func TestAFilesNameStaysText(t *testing.T) {
	client, requests := newStub(t, nil)
	for name, want := range map[string]string{
		"résumé 日本.txt": "résumé 日本.txt", `a"; name="files[1]`: `a"; name="files[1]`, `a\`: `a\`,
		"a\r\nX-Other: 1\x00\u2028.txt": "aX-Other: 1.txt", "\n": "file",
	} {
		_, err := client.Send(t.Context(), withFiles(message.File{Name: name, Data: []byte("\x00\r\n--")}, message.File{Name: "empty"}))
		require.NoError(t, err)
		r := <-requests
		require.NoError(t, r.ParseMultipartForm(1<<20))
		require.JSONEq(t, fmt.Sprintf(`{"content":"","nonce":"n","enforce_nonce":true,%s,
			"attachments":[{"id":0,"filename":%q},{"id":1,"filename":"empty"}]}`, pingsNobody, want), r.FormValue("payload_json"))
		require.Len(t, r.MultipartForm.File, 2)
		file, header, err := r.FormFile("files[0]")
		require.NoError(t, err)
		require.Equal(t, want, header.Filename)
		data, err := io.ReadAll(file)
		require.NoError(t, err)
		require.Equal(t, "\x00\r\n--", string(data))
	}
}

func TestARefusedUploadSaysWhy(t *testing.T) {
	for words, fault := range map[string]discordtest.Fault{
		"too large": {Status: 413, Body: "<html>"}, "files are larger": discordtest.Refusal(413, 40005),
		"file is larger": discordtest.Refusal(400, 50045), "does not take": discordtest.Refusal(400, 50046),
		"limited file uploads": discordtest.Refusal(403, 400001),
	} {
		w := newWorld(t, discordtest.Options{})
		w.Fail(discordtest.CreateMessage, 1, fault)
		m := withFiles(message.File{Name: "a", Data: []byte("a")})
		m.Channel = w.dm
		_, err := w.client.Send(w.ctx, m)
		requireFault(t, message.Refused, err)
		require.ErrorContains(t, err, words)
	}
}

// pipes is a Discord on a fake clock, whose connections can die unnoticed.
type pipes struct {
	*Client
	dials, requests atomic.Int32
	dead            atomic.Int32 // connections up to this number take a request and break
	unwritable      atomic.Int32 // connections up to this number take no byte
	accepted        chan net.Conn
}

type numberedConn struct {
	net.Conn
	number int32
	of     *pipes
}

func (c numberedConn) Write(data []byte) (int, error) {
	if c.number <= c.of.unwritable.Load() {
		return 0, io.ErrClosedPipe
	}
	n, err := c.Conn.Write(data)
	if c.number <= c.of.dead.Load() {
		_ = c.Close()
	}
	return n, err
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p *pipes) Close() error   { close(p.accepted); return nil }
func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func newPipes(t *testing.T, slowness time.Duration) *pipes {
	client, err := New(Config{Token: "abc", APIURL: "http://127.0.0.1"})
	require.NoError(t, err)
	p := &pipes{Client: client, accepted: make(chan net.Conn)}
	client.pooled.DialContext = func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		p.accepted <- theirs
		return numberedConn{ours, p.dials.Add(1), p}, nil
	}
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-time.After(slowness + time.Millisecond):
			_, _ = io.WriteString(w, `{"id":"7"}`)
		case <-r.Context().Done():
		}
	})}
	go func() { _ = server.Serve(p) }()
	t.Cleanup(func() { _ = server.Close() })
	return p
}

func (p *pipes) send(t *testing.T, m message.Outgoing) error {
	_, err := p.Send(t.Context(), m)
	synctest.Wait()
	return err
}

func TestASendTakesAConnectionOnlyWhileItIsWarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipes(t, 0)
		require.NoError(t, p.Type(t.Context(), 1))
		for range 3 {
			time.Sleep(9900 * time.Millisecond)
			require.NoError(t, p.send(t, plain))
		}
		require.EqualValues(t, 1, p.dials.Load())

		p.dead.Store(1)
		time.Sleep(10100 * time.Millisecond)
		require.NoError(t, p.send(t, plain))
		require.EqualValues(t, 2, p.dials.Load())
	})
}

func TestASendOnAWarmConnectionThatDiedIsNotRepeatedAndSparesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipes(t, 0)
		go func() { _ = p.Type(t.Context(), 2) }()
		require.NoError(t, p.Type(t.Context(), 1))
		synctest.Wait()
		require.EqualValues(t, 2, p.dials.Load())

		p.dead.Store(2)
		requireFault(t, message.Uncertain, p.send(t, plain))
		require.EqualValues(t, 3, p.requests.Load())
		require.NoError(t, p.send(t, plain))
	})
}

func TestASendOfWhichNoByteLeftTakesAnotherConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipes(t, 0)
		require.NoError(t, p.send(t, plain))
		p.unwritable.Store(1)
		require.NoError(t, p.send(t, plain))
		require.EqualValues(t, 2, p.requests.Load())

		p.unwritable.Store(2)
		p.pooled.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
		requireFault(t, message.Unreached, p.send(t, plain))
	})
}

func TestAnUploadsDeadlineGrowsWithItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipes(t, standardTiming.request+5*time.Second)
		requireFault(t, message.Uncertain, p.send(t, plain))
		require.NoError(t, p.send(t, withFiles(message.File{Name: "a", Data: make([]byte, 1<<20)})))
	})
}

func TestACrowdOfReactionsDoesNotDelayASend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipes(t, 0)
		for i := range 200 {
			go func() { _ = p.React(t.Context(), 1, message.ID(i+1), "👀") }()
		}
		time.Sleep(time.Second)
		require.Less(t, p.requests.Load(), int32(50))
		began := time.Now()
		for range paceKept {
			require.NoError(t, p.send(t, plain))
		}
		require.Equal(t, paceKept*time.Millisecond, time.Since(began))
		time.Sleep(5 * time.Second)
		require.EqualValues(t, 200+paceKept, p.requests.Load())
	})
}
