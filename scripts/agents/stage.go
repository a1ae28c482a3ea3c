package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const stepTimeout = 2 * time.Minute

// stage is all that runs around one agent.
type stage struct {
	agent           agent
	bin, dir        string
	home, work      string // the agent's HOME and its working folder
	discord         *discordtest.Server
	model           *model
	endpoint, token string
	runner          *launch.Process
	word            string // what the agent was told to remember
	cleanups        []func()
}

// setStage returns a stage that must be closed, even with an error.
func setStage(ctx context.Context, bin, dir string, a agent) (s *stage, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	s = &stage{
		agent: a, bin: bin, dir: dir, home: filepath.Join(dir, "home"), work: filepath.Join(dir, "work"),
		token: rand.Text() + rand.Text(), word: rand.Text(),
	}
	for _, folder := range []string{"home", "work", "tmp", "requests"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			return s, err
		}
	}
	// Agents treat a repository differently: some will not read what git ignores.
	if out, err := launch.Command(s.home, "git", nil, "init", s.work).CombinedOutput(); err != nil {
		return s, fmt.Errorf("git init: %w\n%s", err, out)
	}
	s.model = newModel(filepath.Join(dir, "requests"))
	s.cleanups = append(s.cleanups, s.model.Close)
	for name, text := range a.files {
		if err := put(filepath.Join(s.home, name), s.pointed(text)); err != nil {
			return s, err
		}
	}
	if s.discord, err = discordtest.New(discordtest.Options{}); err != nil {
		return s, err
	}
	s.cleanups = append(s.cleanups, s.discord.Close, func() {
		var said strings.Builder
		for _, m := range s.discord.BotMessages(s.discord.DMChannelID) {
			said.WriteString(m.Text + "\n----\n")
		}
		s.record("discord.log", said.String())
	})

	shared := []string{"MCP_EVENTS_OWNER=agents", "MCP_EVENTS_FEATURES=all", "MCP_EVENTS_STATE_DIR=" + dir + "/state"}
	worker, err := s.start("worker", slices.Concat(shared, []string{
		"DISCORD_API_URL=" + s.discord.URL, "DISCORD_TOKEN=" + s.discord.Token,
		"DISCORD_EXPECTED_BOT_ID=" + s.discord.BotID, "MCP_EVENTS_AUTHOR_ID=" + s.discord.AuthorID,
	}))
	if err != nil {
		return s, err
	}
	if _, err := worker.Await(ctx, "gateway up"); err != nil {
		return s, err
	}
	server, err := s.start("server", append(shared, "DISCORD_MCP_ACCESS_TOKEN="+s.token), "serve", "--http", "--port", "0")
	if err != nil {
		return s, err
	}
	if s.endpoint, err = server.URL(ctx); err != nil {
		return s, err
	}
	return s, s.startRunner(ctx)
}

func (s *stage) pointed(text string) string {
	return strings.ReplaceAll(text, "MODEL_URL", s.model.URL)
}

func (s *stage) startRunner(ctx context.Context) (err error) {
	settings := []string{"DISCORD_MCP_ACCESS_TOKEN=" + s.token, "TMPDIR=" + filepath.Join(s.dir, "tmp")}
	for _, setting := range s.agent.settings {
		settings = append(settings, s.pointed(setting))
	}
	s.runner, err = s.start("listen", settings, "--server", s.endpoint, "--event", "message.created",
		"--db", filepath.Join(s.dir, "listen.sqlite"), "--dir", s.work, "--acp", s.agent.command)
	if err == nil {
		_, err = s.runner.Await(ctx, "subscribed")
	}
	return err
}

func (s *stage) start(app string, settings []string, args ...string) (*launch.Process, error) {
	settings = append(settings, "PATH="+s.bin+":"+systemPath)
	process, err := launch.Start(launch.Command(s.home, filepath.Join(s.bin, "earshot-"+app), settings, args...))
	if err != nil {
		return nil, err
	}
	s.cleanups = append(s.cleanups, func() {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		process.Stop(ctx)
		s.record(fmt.Sprintf("%s-%d.log", app, process.Pid), process.Log())
	})
	return process, nil
}

func (s *stage) record(name, text string) {
	if err := put(filepath.Join(s.dir, name), text); err != nil {
		fmt.Fprintln(os.Stderr, "agents:", err)
	}
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func put(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
