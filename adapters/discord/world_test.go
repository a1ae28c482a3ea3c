package discord

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 20 * time.Second

// world is a simulator and a client of it whose waits are short.
type world struct {
	*discordtest.Server
	t      *testing.T
	ctx    context.Context
	client *Client
	logs   *logBuffer
	dm     message.ID
}

func newWorld(t *testing.T, opts discordtest.Options) *world {
	t.Helper()
	sim, err := discordtest.New(opts)
	require.NoError(t, err)
	t.Cleanup(sim.Close)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	logs := new(logBuffer)
	logger := slog.New(slog.NewTextHandler(logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	client, err := New(Config{Token: sim.Token, APIURL: sim.URL, Version: "1.2.3", Logger: logger})
	require.NoError(t, err)
	client.timing.firstBackoff, client.timing.lastBackoff = time.Millisecond, 20*time.Millisecond
	client.timing.invalidated, client.timing.identifyGap = time.Millisecond, time.Millisecond
	return &world{Server: sim, t: t, ctx: ctx, client: client, logs: logs, dm: id(sim.DMChannelID)}
}

func id(text string) message.ID {
	parsed, err := message.ParseID(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func (w *world) send(channel message.ID) error {
	_, err := w.client.Send(w.ctx, message.Outgoing{Channel: channel, Text: "an answer", Nonce: "n1"})
	return err
}

func (w *world) read(channel message.ID) error {
	_, err := w.client.After(w.ctx, channel, 0)
	return err
}

func (w *world) until(done func(discordtest.Stats) bool) {
	w.t.Helper()
	require.NoError(w.t, w.Wait(w.ctx, func() bool { return done(w.Stats()) }))
}

func requireFault(t *testing.T, kind message.FaultKind, err error) message.Fault {
	t.Helper()
	var fault *message.Fault
	require.ErrorAs(t, err, &fault)
	require.Equal(t, kind, fault.Kind, "%v", err)
	return *fault
}

// ear is a running Listen.
type ear struct {
	messages chan message.Message
	ups      chan bool
	downs    chan string
	result   chan error
	stop     context.CancelFunc
}

// listen starts Listen for the default guild, with a Listener that adjust may change.
func (w *world) listen(adjust ...func(*Listener)) *ear {
	ctx, stop := context.WithCancel(w.ctx)
	e := &ear{make(chan message.Message, 1000), make(chan bool, 1000), make(chan string, 1000), make(chan error, 1), stop}
	l := Listener{
		Guild:   id(w.GuildID),
		Message: func(m message.Message) { e.messages <- m },
		Up:      func(resumed bool) { e.ups <- resumed },
		Down:    func(reason string) { e.downs <- reason },
	}
	for _, f := range adjust {
		f(&l)
	}
	var running sync.WaitGroup
	running.Go(func() { e.result <- w.client.Listen(ctx, l) })
	w.t.Cleanup(running.Wait)
	return e
}

// connect is listen, up to the first READY.
func (w *world) connect(adjust ...func(*Listener)) *ear {
	w.t.Helper()
	e := w.listen(adjust...)
	require.False(w.t, next(w, e.ups), "the first session is a new one")
	return e
}

func next[T any](w *world, from <-chan T) T {
	w.t.Helper()
	select {
	case v := <-from:
		return v
	case <-w.ctx.Done():
		require.FailNow(w.t, "nothing came", w.logs.String())
		panic("unreachable")
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
