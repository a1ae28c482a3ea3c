package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// The contestants.
const (
	onSQLite   = "Earshot, SQLite"
	onPostgres = "Earshot, Postgres"
	typeScript = "TypeScript server"
	river      = "River"
	floor      = "Floor"
)

var contestants = []string{onSQLite, onPostgres, typeScript, river, floor}

// entrant is a running contestant, between a Discord and receivers of its own.
type entrant struct {
	name, home string
	database   string // empty without Postgres
	lab        *lab
	feed       *feed
	lanes      []*lane
	processes  []*launch.Process
	endpoint   string // of MCP
	metrics    string
}

// prepare returns an entrant that runs nothing yet. The lab closes it.
func (l *lab) prepare(ctx context.Context, name string, lanes int) (e *entrant, err error) {
	e = &entrant{name: name, lab: l}
	if e.feed, err = newFeed(); err != nil {
		return nil, err
	}
	l.entrants = append(l.entrants, e)
	if e.home, err = os.MkdirTemp(l.dir, ""); err != nil {
		return nil, err
	}
	for range lanes {
		lane, err := newLane()
		if err != nil {
			return nil, err
		}
		e.lanes = append(e.lanes, lane)
	}
	if name == onPostgres || name == river {
		e.database, err = l.database(ctx)
	}
	return e, err
}

// enter starts a contestant, and returns once it has delivered an event. Only Earshot takes settings.
func (l *lab) enter(ctx context.Context, name string, lanes int, settings ...string) (*entrant, error) {
	e, err := l.prepare(ctx, name, lanes)
	if err != nil {
		return nil, err
	}
	hook, secret := e.lanes[0].url(), string(e.lanes[0].secret)
	switch name {
	case typeScript:
		err = e.startServer(ctx, "node", filepath.Join(l.root, "scripts/bench/typescript/server.mjs"), hook)
	case river:
		_, err = e.start(e.command(l.binary("peer"), nil, "river", e.database, hook, secret))
	case floor:
		_, err = e.start(e.command(l.binary("peer"), nil, "floor", filepath.Join(e.home, "floor.sqlite"), hook, secret))
	default:
		err = e.startEarshot(ctx, settings...)
	}
	if err != nil {
		return nil, err
	}
	return e, e.open(ctx)
}

// open subscribes every lane, and sends one event through.
func (e *entrant) open(ctx context.Context) error {
	if _, err := e.processes[0].Await(ctx, "gateway up"); err != nil {
		return err
	}
	if err := e.subscribe(ctx, e.lanes); err != nil {
		return err
	}
	_, err := e.burst(ctx, 1)
	return err
}

func (e *entrant) subscribe(ctx context.Context, lanes []*lane) (err error) {
	for _, lane := range lanes {
		if err == nil && e.endpoint != "" {
			err = subscribe(ctx, e.endpoint, lane)
		}
	}
	return err
}

func (e *entrant) isEarshot() bool { return e.name == onSQLite || e.name == onPostgres }

func (e *entrant) startEarshot(ctx context.Context, settings ...string) error {
	if err := e.startWorker(ctx, settings...); err != nil {
		return err
	}
	return e.startServer(ctx, e.lab.binary("server"), "serve", "--http", "--port", "0")
}

// startWorker returns when the worker listens to the gateway.
func (e *entrant) startWorker(ctx context.Context, settings ...string) error {
	worker, err := e.start(e.command(e.lab.binary("worker"), settings))
	if err != nil {
		return err
	}
	if _, err := worker.Await(ctx, "gateway up"); err != nil || !slices.Contains(settings, withMetrics) {
		return err
	}
	line, err := worker.Await(ctx, "monitoring ready")
	_, e.metrics, _ = strings.Cut(line, "url=")
	return err
}

func (e *entrant) startServer(ctx context.Context, binary string, args ...string) error {
	server, err := e.start(e.command(binary, nil, args...))
	if err == nil {
		e.endpoint, err = server.URL(ctx)
	}
	return err
}

func (e *entrant) command(binary string, settings []string, args ...string) *exec.Cmd {
	return launch.Command(e.home, binary, append([]string{
		"DISCORD_API_URL=" + e.feed.URL, "DISCORD_TOKEN=" + e.feed.Token, "DISCORD_EXPECTED_BOT_ID=" + e.feed.BotID,
		"MCP_EVENTS_AUTHOR_ID=" + e.feed.AuthorID, "MCP_EVENTS_GUILD_ID=" + e.feed.GuildID, "DISCORD_MCP_ACCESS_TOKEN=" + bearer,
		"MCP_EVENTS_OWNER=bench", "MCP_EVENTS_STATE_DIR=" + filepath.Join(e.home, "state"), "MCP_EVENTS_DATABASE_URL=" + e.database,
		"MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=true", "MCP_EVENTS_MAX_RECORDS=10000000", "MCP_EVENTS_MAX_RECIPIENTS=50",
		"MCP_EVENTS_FEATURES=all",
	}, settings...), args...)
}

func (e *entrant) start(command *exec.Cmd) (*launch.Process, error) {
	process, err := launch.Start(command)
	if err == nil {
		e.processes = append(e.processes, process)
	}
	return process, err
}

// stop ends the processes, and keeps their store.
func (e *entrant) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, process := range slices.Backward(e.processes) {
		process.Stop(ctx)
	}
	e.processes = nil
}

func (e *entrant) close() (total tally, err error) {
	for _, lane := range e.lanes {
		if lane.hanging.Load() {
			_ = e.processes[0].Kill() // a clean stop would wait for the attempts that hang
		}
	}
	e.stop()
	e.feed.Close()
	for _, lane := range e.lanes {
		_ = lane.Close()
		t, fault := lane.account()
		total.add(t)
		err = errors.Join(err, fault)
	}
	_ = os.RemoveAll(e.home)
	return total, err
}
