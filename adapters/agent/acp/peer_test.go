//go:build unix

package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	patience  = time.Minute // only a failing test waits this long
	resumes   = `{"loadSession":true,"sessionCapabilities":{"resume":{}},"promptCapabilities":{"image":true}}`
	loads     = `{"loadSession":true}`
	forgetful = `{}`
)

// greeting is the first line from a relay.
type greeting struct {
	PID, Helper int
	Env         []string
}

// TestMain makes this program a relay if asked: a real process whose lines a test reads and writes over loopback.
// Like Gemini it stays when its input ends, and it has a helper process, as a command that it left running.
func TestMain(m *testing.M) {
	address := os.Getenv("RELAY_TO")
	if address == "" {
		os.Exit(m.Run())
	}
	helper := exec.Command("sleep", "600")
	conn, err := net.Dial("tcp", address)
	if err != nil || helper.Start() != nil {
		os.Exit(1)
	}
	_ = json.NewEncoder(conn).Encode(greeting{PID: os.Getpid(), Helper: helper.Process.Pid, Env: os.Environ()})
	go func() { _, _ = io.Copy(conn, os.Stdin) }()
	_, _ = io.Copy(os.Stdout, conn)
	syscall.Exit(3)
}

// world is an Agent whose processes the test plays. It is also the Watcher.
type world struct {
	*testing.T
	agent    *Agent
	listener *net.TCPListener
	clock    *timers
	log      syncText
	stderr   syncText
	asks     chan ask

	mu    sync.Mutex
	began []string
	shown []runner.Activity
}

type ask struct {
	tool.Permission
	verdict chan runner.Verdict
}

func newWorld(t *testing.T, changes ...func(*Config)) *world {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	self, err := os.Executable()
	require.NoError(t, err)
	w := &world{T: t, listener: listener, clock: newTimers(), asks: make(chan ask)}
	config := Config{
		Command: `exec "$SELF"`, Dir: t.TempDir(), Stderr: &w.stderr, Log: log.New(&w.log, "", 0), Clock: w.clock,
		Env: []string{"PATH=" + os.Getenv("PATH"), "SELF=" + self, "RELAY_TO=" + listener.Addr().String()},
	}
	for _, change := range changes {
		change(&config)
	}
	w.agent = New(config)
	t.Cleanup(w.agent.Close)
	return w
}

func (w *world) Began(handle string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.began = append(w.began, handle)
}

func (w *world) Show(activity runner.Activity) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.shown = append(w.shown, activity)
}

func (w *world) Permit(ctx context.Context, request tool.Permission) runner.Verdict {
	a := ask{request, make(chan runner.Verdict, 1)}
	for asks := w.asks; ; asks = nil {
		select {
		case asks <- a:
		case verdict := <-a.verdict:
			return verdict
		case <-ctx.Done():
			return runner.Deny
		}
	}
}

func (w *world) handles() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.began)
}

func (w *world) file(name, content string) runner.File {
	path := filepath.Join(w.agent.config.Dir, name)
	require.NoError(w, os.WriteFile(path, []byte(content), 0o600))
	return runner.File{Name: name, Path: path}
}

func receive[T any](w *world, from <-chan T) (value T) {
	w.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		w.Fatal("nothing came")
	}
	return value
}

// running is a call of Run.
type running struct {
	w      *world
	stop   context.CancelFunc
	done   chan struct{}
	answer runner.Answer
	err    error
}

func turnOf(conversation message.ID, handle string) runner.Turn {
	return runner.Turn{
		Conversation: conversation, Prompt: "hello", Session: runner.Session{Handle: handle, Briefed: true},
		Folders: runner.Folders{Outbox: "/outbox"},
	}
}

func (w *world) run(turn runner.Turn) *running {
	ctx, stop := context.WithCancel(w.Context())
	r := &running{w: w, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.answer, r.err = w.agent.Run(ctx, turn, w)
	}()
	return r
}

func (r *running) succeeds() runner.Answer {
	r.w.Helper()
	receive(r.w, r.done)
	require.NoError(r.w, r.err)
	return r.answer
}

func (r *running) fails(cause runner.Cause) runner.Failure {
	r.w.Helper()
	var failure *runner.Failure
	receive(r.w, r.done)
	require.ErrorAs(r.w, r.err, &failure)
	require.Equal(r.w, cause, failure.Cause, failure.Detail)
	return *failure
}

func (r *running) isCancelled() {
	r.w.Helper()
	receive(r.w, r.done)
	require.ErrorIs(r.w, r.err, context.Canceled)
}

// peer is one agent process.
type peer struct {
	greeting
	w    *world
	conn *net.TCPConn
	in   *bufio.Reader
	open json.RawMessage // the id of the latest request to it
}

type line struct {
	ID, Params, Result, Error json.RawMessage
	Method                    string
}

func (w *world) accept() *peer {
	w.Helper()
	require.NoError(w, w.listener.SetDeadline(time.Now().Add(patience)))
	conn, err := w.listener.AcceptTCP()
	require.NoError(w, err)
	w.Cleanup(func() { _ = conn.Close() })
	require.NoError(w, conn.SetDeadline(time.Now().Add(2*patience)))
	p := &peer{w: w, conn: conn, in: bufio.NewReader(conn)}
	first, err := p.in.ReadBytes('\n')
	require.NoError(w, err)
	require.NoError(w, json.Unmarshal(first, &p.greeting))
	return p
}

// greet takes the next process through initialize.
func (w *world) greet(name, capabilities string) *peer {
	w.Helper()
	p := w.accept()
	p.serve("initialize", fmt.Sprintf(
		`{"protocolVersion":1,"agentInfo":{"name":%q,"version":"1"},"agentCapabilities":%s}`, name, capabilities))
	return p
}

// prompted runs a turn up to its prompt, in a new session "s".
func (w *world) prompted(conversation message.ID, capabilities string) (*running, *peer) {
	w.Helper()
	r := w.run(turnOf(conversation, ""))
	p := w.greet("other", capabilities)
	p.serve("session/new", `{"sessionId":"s"}`)
	p.expect("session/prompt")
	return r, p
}

// idle returns a process that has done one turn.
func (w *world) idle(conversation message.ID, capabilities string) *peer {
	w.Helper()
	r, p := w.prompted(conversation, capabilities)
	p.stops("end_turn")
	r.succeeds()
	return p
}

func (p *peer) read() (l line) {
	p.w.Helper()
	data, err := p.in.ReadBytes('\n')
	require.NoError(p.w, err)
	require.NoError(p.w, json.Unmarshal(data, &l))
	return l
}

func (p *peer) expect(method string) (params string) {
	p.w.Helper()
	l := p.read()
	require.Equal(p.w, method, l.Method)
	if l.ID != nil {
		p.open = l.ID
	}
	return string(l.Params)
}

func (p *peer) send(format string, args ...any) {
	p.w.Helper()
	_, err := fmt.Fprintf(p.conn, `{"jsonrpc":"2.0",`+format+"}\n", args...)
	require.NoError(p.w, err)
}

func (p *peer) reply(result string) { p.send(`"id":%s,"result":%s`, p.open, result) }
func (p *peer) stops(reason string) { p.reply(`{"stopReason":"` + reason + `"}`) }
func (p *peer) exit()               { require.NoError(p.w, p.conn.CloseWrite()) }

func (p *peer) refuse(code int) {
	p.send(`"id":%s,"error":{"code":%d,"message":"private","data":{"why":"words"}}`, p.open, code)
}

func (p *peer) serve(method, result string) (params string) {
	p.w.Helper()
	params = p.expect(method)
	p.reply(result)
	return params
}

// answers takes a prompt and ends the turn.
func (p *peer) answers() (params string) {
	p.w.Helper()
	return p.serve("session/prompt", `{"stopReason":"end_turn"}`)
}

func (p *peer) update(kind, fields string) {
	p.send(`"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":%q,%s}}`, kind, fields)
}

func (p *peer) say(text string) {
	p.update("agent_message_chunk", `"content":{"type":"text","text":`+strconv.Quote(text)+`}`)
}

// request asks for permission, with an option of each kind whose id is "id-" and the kind.
func (p *peer) request(call string, kinds ...string) {
	var offered []string
	for _, kind := range kinds {
		offered = append(offered, fmt.Sprintf(`{"optionId":"id-%s","kind":%[1]q,"name":"name of %[1]s"}`, kind))
	}
	p.send(`"id":"ask","method":"session/request_permission","params":{"sessionId":"s","toolCall":{%s},"options":[%s]}`,
		call, strings.Join(offered, ","))
}

// outcome returns the kind that was chosen, or "cancelled".
func (p *peer) outcome() string {
	p.w.Helper()
	var result struct {
		Outcome struct{ Outcome, OptionID string }
	}
	require.NoError(p.w, json.Unmarshal(p.read().Result, &result))
	if result.Outcome.Outcome == "selected" {
		return strings.TrimPrefix(result.Outcome.OptionID, "id-")
	}
	return result.Outcome.Outcome
}

func (p *peer) runs() bool { return syscall.Kill(p.PID, 0) == nil }

// isGone checks that the process and its helper have ended, and that it was sent nothing more.
func (p *peer) isGone() {
	p.w.Helper()
	require.False(p.w, p.runs())
	require.ErrorIs(p.w, syscall.Kill(p.Helper, 0), syscall.ESRCH)
	rest, _ := io.ReadAll(p.in)
	require.Empty(p.w, string(rest))
}

// timers is a clock on which a timer runs only when the test fires it.
type timers struct {
	changed *sync.Cond
	set     []*timer
}

type timer struct {
	after time.Duration
	run   func()
}

func newTimers() *timers { return &timers{changed: sync.NewCond(new(sync.Mutex))} }

func (c *timers) Now() time.Time { return time.Time{} }

func (c *timers) AfterFunc(d time.Duration, f func()) func() bool {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	t := &timer{d, f}
	c.set = append(c.set, t)
	c.changed.Broadcast()
	return func() bool {
		c.changed.L.Lock()
		defer c.changed.L.Unlock()
		before := len(c.set)
		c.set = slices.DeleteFunc(c.set, func(other *timer) bool { return other == t })
		return len(c.set) < before
	}
}

// fire waits for a timer of that length, and runs the oldest to its end.
func (c *timers) fire(d time.Duration) {
	c.changed.L.Lock()
	for {
		if at := slices.IndexFunc(c.set, func(t *timer) bool { return t.after == d }); at >= 0 {
			t := c.set[at]
			c.set = slices.Delete(c.set, at, at+1)
			c.changed.L.Unlock()
			t.run()
			return
		}
		c.changed.Wait()
	}
}

type syncText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *syncText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *syncText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
