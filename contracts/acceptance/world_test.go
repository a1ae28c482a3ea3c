package acceptance

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const (
	bearer  = "bearer-secret-0123456789abcdef0123456789"
	patient = 90 * time.Second // only a failing test waits this long
)

var (
	binDir     string
	buildFlags []string
)

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "earshot-bin")
	for name, folder := range map[string]string{
		"earshot": "apps/earshot", "earshot-worker": "apps/worker", "earshot-server": "apps/server", "earshot-listen": "apps/listen",
	} {
		if err == nil {
			err = launch.Build(context.Background(), folder, filepath.Join(binDir, name), buildFlags...)
		}
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = postgrestest.Main(m)
	}
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

// world is one installation beside a simulated Discord.
type world struct {
	*testing.T
	ctx      context.Context
	discord  *discordtest.Server
	ahead    *atomic.Int64 // how far Discord's clock has been moved on
	home     string
	stateDir string
	database string   // the URL of Postgres, or empty for SQLite
	settings []string // for both programs; a later one wins

	workerBinary string // unless empty, it stands in for earshot-worker

	worker, server *launch.Process
	url            string
	started        []*launch.Process
}

// newWorld starts nothing but Discord.
func newWorld(t *testing.T, settings ...string) *world { return newWorldFor(t, patient, settings...) }

func newWorldFor(t *testing.T, limit time.Duration, settings ...string) *world {
	t.Parallel()
	database := chosenDatabase(t)
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	ahead := new(atomic.Int64)
	discord, err := discordtest.New(discordtest.Options{Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }})
	require.NoError(t, err)
	t.Cleanup(discord.Close)
	home, err := os.MkdirTemp("", "earshot") // t.TempDir can be too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })

	w := &world{T: t, ctx: ctx, discord: discord, ahead: ahead, home: home, stateDir: filepath.Join(home, "state"), database: database}
	w.settings = append([]string{
		"MCP_EVENTS_OWNER=me", "MCP_EVENTS_STATE_DIR=" + w.stateDir, "LOG_LEVEL=trace", "GORACE=atexit_sleep_ms=0",
		"DISCORD_API_URL=" + discord.URL, "DISCORD_EXPECTED_BOT_ID=" + discord.BotID,
		"MCP_EVENTS_AUTHOR_ID=" + discord.AuthorID, "MCP_EVENTS_GUILD_ID=" + discord.GuildID,
		"MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=true",
	}, settings...)
	return w
}

// running starts both programs.
func running(t *testing.T, settings ...string) *world {
	w := newWorld(t, settings...)
	w.startServer()
	w.startWorker()
	return w
}

func (w *world) command(app string, settings []string, args ...string) *exec.Cmd {
	secrets := []string{"DISCORD_MCP_ACCESS_TOKEN=" + bearer}
	binary := filepath.Join(binDir, "earshot-"+app)
	if app == "worker" {
		binary = cmp.Or(w.workerBinary, binary)
		secrets = []string{"DISCORD_TOKEN=" + w.discord.Token, "MCP_EVENTS_DATABASE_URL=" + w.database}
	}
	return launch.Command(w.home, binary, slices.Concat(w.settings, secrets, settings), args...)
}

// spawn starts a program. At the end of the test its log must hold no secret, no text marked as
// private and no race.
func (w *world) spawn(command *exec.Cmd) *launch.Process {
	p, err := launch.Start(command)
	require.NoError(w, err)
	w.started = append(w.started, p)
	leaks := append(passwordOf(w.database), w.discord.Token, bearer, secretA[6:], secretB[6:], hookPath, "PRIVATE", "DATA RACE", "panic")
	w.Cleanup(func() {
		_ = p.Kill()
		<-p.Ended()
		for _, leak := range leaks {
			assert.NotContains(w, p.Log(), leak)
		}
		if w.Failed() {
			log := p.Log()
			w.Logf("log of %s:\n%s", filepath.Base(command.Path), log[max(0, len(log)-6000):])
		}
	})
	return p
}

func (w *world) startWorker(settings ...string) {
	w.worker = w.spawn(w.command("worker", settings))
	w.await("gateway up")
}

// awaitBackfill waits until the worker has made its nth complete pass over both scopes.
func (w *world) awaitBackfill(n int) {
	w.Helper()
	for _, scope := range []string{"scope=dm", "scope=guild"} {
		must(w.worker.AwaitNth(w.ctx, n, "backfill complete", scope))(w)
	}
}

// outage stops a worker that has caught up, runs meanwhile, and lets another worker catch up.
func (w *world) outage(meanwhile func(), settings ...string) {
	w.Helper()
	w.awaitBackfill(1)
	w.stop(w.worker)
	meanwhile()
	w.startWorker(settings...)
	w.awaitBackfill(1)
}

// pass moves Discord's clock on. A worker sees that as time in which it was not running.
func (w *world) pass(d time.Duration) { w.ahead.Add(int64(d)) }

func (w *world) startServer(settings ...string) {
	w.server = w.spawn(w.command("server", settings, "serve", "--http", "--port", "0"))
	w.url = must(w.server.URL(w.ctx))(w)
}

func (w *world) stop(p *launch.Process) {
	w.Helper()
	require.Zero(w, p.Stop(w.ctx))
}

func (w *world) kill(p *launch.Process) {
	require.NoError(w, p.Kill())
	<-p.Ended()
}

// await waits for a line in the worker's log.
func (w *world) await(parts ...string) string {
	w.Helper()
	return must(w.worker.Await(w.ctx, parts...))(w)
}

// refusal runs a program that must refuse to start, and returns what it said.
func (w *world) refusal(app string, settings []string, args ...string) string {
	w.Helper()
	p := w.spawn(w.command(app, settings, args...))
	assert.Equal(w, 78, p.Exit(w.ctx), p.Log())
	return p.Log()
}

// dm sends a DM, waits until it is recorded, and returns its event id.
func (w *world) dm(text string) string { return w.recorded(w.eventID(w.discord.DM(text))) }

func (w *world) mention(channelID, text string) string {
	return w.recorded(w.eventID(w.discord.Mention(channelID, text)))
}

func (w *world) eventID(m discordtest.Message) string {
	if m.ChannelID == w.discord.DMChannelID {
		return "discord_dm_" + m.ID
	}
	return "discord_mention_" + m.ID
}

// write addresses the bot n times in a conversation, waits for nothing, and returns the event ids.
func (w *world) write(channelID string, n int) (eventIDs []string) {
	for range n {
		eventIDs = append(eventIDs, w.eventID(w.discord.Mention(channelID, "PRIVATE question")))
	}
	return eventIDs
}

func (w *world) recorded(eventID string) string {
	w.await("event recorded", eventID)
	return eventID
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}
