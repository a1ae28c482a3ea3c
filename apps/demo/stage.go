package main

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
	"github.com/earshot-mcp/earshot/core/tool"
)

const startTimeout, stopTimeout = time.Minute, 15 * time.Second

// notForTheAgent matches the settings of a real Earshot, and what make would pass on to a make that the agent runs.
var notForTheAgent = regexp.MustCompile(`^(DISCORD_|MCP_EVENTS_|(ARGS|MAKEFLAGS|MAKELEVEL|MAKEOVERRIDES|MFLAGS)=)`)

// stage is everything that the demo runs.
type stage struct {
	dir       string
	discord   *discordtest.Server
	runner    *launch.Process
	processes []*launch.Process
	cleanups  []func()
}

// setStage returns a stage that must be closed, even with an error.
func setStage(ctx context.Context, o options) (s *stage, err error) {
	s = &stage{}
	if s.dir, err = os.MkdirTemp("", "earshot"); err != nil {
		return s, err
	}
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(s.dir) })
	if s.discord, err = discordtest.New(discordtest.Options{}); err != nil {
		return s, err
	}
	s.cleanups = append(s.cleanups, s.discord.Close)

	worker, err := s.start(ctx, "worker", []string{
		"DISCORD_API_URL=" + s.discord.URL, "DISCORD_TOKEN=" + s.discord.Token, "DISCORD_EXPECTED_BOT_ID=" + s.discord.BotID,
		"MCP_EVENTS_AUTHOR_ID=" + s.discord.AuthorID,
	})
	if err != nil {
		return s, err
	}
	token := rand.Text() + rand.Text()
	server, err := s.start(ctx, "server", []string{"DISCORD_MCP_ACCESS_TOKEN=" + token}, "serve", "--http", "--port", "0")
	if err != nil {
		return s, err
	}

	runner, err := s.runnerCommand(ctx, o, token)
	if err != nil {
		return s, err
	}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	url, err := server.URL(ctx)
	if err != nil {
		return s, err
	}
	if _, err := worker.Await(ctx, "gateway up"); err != nil {
		return s, err
	}
	runner.Args = append(runner.Args, "--server", url)
	if s.runner, err = s.launch(runner); err != nil {
		return s, err
	}
	_, err = s.runner.Await(ctx, "subscribed to")
	return s, err
}

func (s *stage) runnerCommand(ctx context.Context, o options, token string) (*exec.Cmd, error) {
	binary, err := s.build(ctx, "listen")
	if err != nil {
		return nil, err
	}
	if o.dir == "" {
		o.dir = filepath.Join(s.dir, "work")
		if err := os.Mkdir(o.dir, 0o700); err != nil {
			return nil, err
		}
	}
	runner := launch.Command(s.dir, binary, nil,
		"--event", tool.DMEvent, "--db", filepath.Join(s.dir, "listen.sqlite"), "--chat", "--dir", o.dir)
	if o.ownAgent() {
		runner.Env = slices.DeleteFunc(os.Environ(), notForTheAgent.MatchString)
	} else {
		agent, err := s.build(ctx, "demo/agent")
		if err != nil {
			return nil, err
		}
		o.acp = launch.Quote(agent)
	}
	runner.Env = append(runner.Env, "DISCORD_MCP_ACCESS_TOKEN="+token)
	for flag, value := range map[string]string{"--acp": o.acp, "--acp-mode": o.mode, "--exec": o.exec} {
		if value != "" {
			runner.Args = append(runner.Args, flag, value)
		}
	}
	return runner, nil
}

func (s *stage) build(ctx context.Context, app string) (binary string, err error) {
	binary = filepath.Join(s.dir, "earshot-"+path.Base(app))
	return binary, launch.Build(ctx, "apps/"+app, binary, "-ldflags=-s -w")
}

func (s *stage) start(ctx context.Context, app string, settings []string, args ...string) (*launch.Process, error) {
	binary, err := s.build(ctx, app)
	if err != nil {
		return nil, err
	}
	settings = append(settings,
		"MCP_EVENTS_OWNER=demo", "MCP_EVENTS_FEATURES=all", "MCP_EVENTS_STATE_DIR="+filepath.Join(s.dir, "state"))
	return s.launch(launch.Command(s.dir, binary, settings, args...))
}

func (s *stage) launch(command *exec.Cmd) (*launch.Process, error) {
	process, err := launch.Start(command)
	if err != nil {
		return nil, err
	}
	s.processes = append(s.processes, process)
	s.cleanups = append(s.cleanups, func() {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		process.Stop(ctx)
	})
	return process, nil
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
