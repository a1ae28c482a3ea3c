package discordtest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience   = 30 * time.Second
	dmIntent   = 4096
	allIntents = dmIntent | 512 | 1
)

// sim is a simulator with a bare client, which shows what is really on the wire.
type sim struct {
	*discordtest.Server
	t      *testing.T
	ctx    context.Context
	client *http.Client
}

func start(t *testing.T, opts discordtest.Options) sim {
	t.Helper()
	s, err := discordtest.New(opts)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return sim{s, t, ctx, &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// object has the fields of every shape that the tests look at.
type object struct {
	ID, Content, URL string
	Code, Type       int
	GuildID          string `json:"guild_id"`
	ChannelType      *int   `json:"channel_type"`
	LastMessageID    string `json:"last_message_id"`
	SessionID        string `json:"session_id"`
	ResumeURL        string `json:"resume_gateway_url"`
	Nonce            json.RawMessage
	Mentions         []object
	MentionRoles     []string `json:"mention_roles"`
	Components       []struct{ Type int }
	Referenced       *object `json:"referenced_message"`
	Threads          []object
	HasMore          bool `json:"has_more"`
	Global           bool
	RetryAfter       float64 `json:"retry_after"`
	Metadata         struct {
		ArchivedAt string `json:"archive_timestamp"`
	} `json:"thread_metadata"`
}

func ids(objects []object) []string {
	var all []string
	for _, o := range objects {
		all = append(all, o.ID)
	}
	return all
}

func (s sim) request(method, path, body string) *http.Request {
	r, err := http.NewRequestWithContext(s.ctx, method, s.URL+"/v10"+path, strings.NewReader(body))
	require.NoError(s.t, err)
	r.Header.Set("Authorization", "Bot "+s.Token)
	r.Header.Set("User-Agent", "DiscordBot (https://example.com, 1)")
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (s sim) do(r *http.Request, into any) int {
	s.t.Helper()
	response, err := s.client.Do(r)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	if into != nil && len(body) > 0 {
		require.NoError(s.t, json.Unmarshal(body, into), string(body))
	}
	return response.StatusCode
}

func (s sim) get(path string) (o object) {
	s.do(s.request(http.MethodGet, path, ""), &o)
	return o
}

func (s sim) history(channelID, query string) (page []object) {
	s.do(s.request(http.MethodGet, "/channels/"+channelID+"/messages?"+query, ""), &page)
	return page
}

func (s sim) sendRequest(channelID, body string) *http.Request {
	return s.request(http.MethodPost, "/channels/"+channelID+"/messages", body)
}

func (s sim) send(channelID, body string) (o object) {
	s.do(s.sendRequest(channelID, body), &o)
	return o
}

type link struct {
	sim
	ws    *websocket.Conn
	ready object
	seq   int
}

type payload struct {
	Op, S int
	T     string
	D     json.RawMessage
}

func (s sim) dial(url string) *link {
	s.t.Helper()
	ws, _, err := new(websocket.Dialer).DialContext(s.ctx, url+"?v=10&encoding=json", nil)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { ws.Close() })
	require.NoError(s.t, ws.SetReadDeadline(time.Now().Add(patience)))
	return &link{sim: s, ws: ws}
}

func (s sim) identify(token string, intents int) *link {
	l := s.dial(s.get("/gateway").URL)
	require.Equal(s.t, 10, l.next().Op)
	l.write(2, fmt.Sprintf(`{"token":%q,"intents":%d,"properties":{}}`, token, intents))
	return l
}

func (s sim) connect(intents int) *link {
	l := s.identify(s.Token, intents)
	l.ready = l.event("READY")
	if intents&1 != 0 {
		l.event("GUILD_CREATE")
	}
	return l
}

func (l *link) resume() *link {
	next := l.dial(l.ready.ResumeURL)
	require.Equal(l.t, 10, next.next().Op)
	next.write(6, fmt.Sprintf(`{"token":%q,"session_id":%q,"seq":%d}`, l.Token, l.ready.SessionID, l.seq))
	return next
}

func (l *link) write(op int, data string) {
	require.NoError(l.t, l.ws.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"op":%d,"d":%s}`, op, data)))
}

func (l *link) next() (p payload) {
	l.t.Helper()
	require.NoError(l.t, l.ws.ReadJSON(&p))
	l.seq = max(l.seq, p.S)
	return p
}

func (l *link) event(name string) (o object) {
	l.t.Helper()
	p := l.next()
	require.Equal(l.t, name, p.T)
	require.NoError(l.t, json.Unmarshal(p.D, &o))
	return o
}

func (l *link) closeCode() int {
	l.t.Helper()
	_, _, err := l.ws.ReadMessage()
	var closed *websocket.CloseError
	require.ErrorAs(l.t, err, &closed)
	return closed.Code
}
