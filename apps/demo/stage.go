package main

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// stage is everything that the demo runs.
type stage struct {
	dir      string
	discord  *discordtest.Server
	worker   *launch.Process
	agent    *agent
	cleanups []func()
}

// setStage returns a stage that must be closed, even with an error.
func setStage(ctx context.Context) (s *stage, err error) {
	s = &stage{}
	if s.dir, err = os.MkdirTemp("", "earshot"); err != nil {
		return s, err
	}
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(s.dir) })
	if s.discord, err = discordtest.New(discordtest.Options{}); err != nil {
		return s, err
	}
	s.cleanups = append(s.cleanups, s.discord.Close)

	s.worker, err = s.start(ctx, "worker", []string{
		"DISCORD_API_URL=" + s.discord.URL, "DISCORD_TOKEN=" + s.discord.Token, "DISCORD_EXPECTED_BOT_ID=" + s.discord.BotID,
		"MCP_EVENTS_AUTHOR_ID=" + s.discord.AuthorID, "MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=true", "LOG_LEVEL=debug",
	})
	if err != nil {
		return s, err
	}
	token := rand.Text() + rand.Text()
	server, err := s.start(ctx, "server", []string{"DISCORD_MCP_ACCESS_TOKEN=" + token}, "serve", "--http", "--port", "0")
	if err != nil {
		return s, err
	}

	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	url, err := server.URL(ctx)
	if err != nil {
		return s, err
	}
	if _, err := s.worker.Await(ctx, "gateway up"); err != nil {
		return s, err
	}
	if s.agent, err = subscribe(ctx, url, token); err != nil {
		return s, err
	}
	s.cleanups = append(s.cleanups, s.agent.close)
	return s, nil
}

func (s *stage) start(ctx context.Context, app string, settings []string, args ...string) (*launch.Process, error) {
	binary := filepath.Join(s.dir, "earshot-"+app)
	if err := launch.Build(ctx, "apps/"+app, binary); err != nil {
		return nil, err
	}
	settings = append(settings, "MCP_EVENTS_OWNER=demo", "MCP_EVENTS_FEATURES=all", "MCP_EVENTS_STATE_DIR="+filepath.Join(s.dir, "state"))
	process, err := launch.Start(launch.Command(s.dir, binary, settings, args...))
	if err == nil {
		s.cleanups = append(s.cleanups, func() { process.Stop(context.Background()) })
	}
	return process, err
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
