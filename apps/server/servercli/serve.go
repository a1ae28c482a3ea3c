package servercli

import (
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpchannel"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpstdio"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcptools"
	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/report"
)

type serveCommand struct {
	HTTP    bool   `help:"Serve Streamable HTTP, protected by DISCORD_MCP_ACCESS_TOKEN." xor:"transport"`
	Channel bool   `help:"Serve stdio as a channel of Claude Code." xor:"transport"`
	Host    string `help:"Address to listen on, with --http." default:"127.0.0.1"`
	Port    uint16 `help:"Port to listen on, with --http; 0 picks a free one." default:"3000"`
}

func (s *serveCommand) Run(ctx context.Context, cli *cli) error {
	reader, err := settings.Load(cli.EnvFile, "server.env")
	if err != nil {
		return program.Lasting(err)
	}
	c, err := readConfig(reader, s)
	if err != nil {
		return program.Lasting(err)
	}
	logger := program.Logger(c.logLevel)
	reader.Retired().Warn(logger)
	warnOfMissingRoots(c, logger)
	folders, uploads := rootsOf(reader, c), c.policy.Features.Has(feature.Media)
	stdio := mcpstdio.Config{Uploads: uploads}
	if s.Channel {
		logger.Info("server ready", "transport", "channel")
		return mcpstdio.ServeWith(ctx, newChannel(c, folders, logger), os.Stdin, os.Stdout, stdio)
	}
	server, err := newServer(c, folders, logger)
	if err != nil {
		return err
	}
	if !s.HTTP {
		logger.Info("server ready", "transport", "stdio")
		return mcpstdio.ServeWith(ctx, server, os.Stdin, os.Stdout, stdio)
	}

	listeners, err := s.listen()
	if err != nil {
		return err
	}
	listener := listeners[0]
	// Checking Host guards against DNS rebinding, which only threatens what is otherwise out of reach.
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	authorization := startOAuth(ctx, c, logger)
	handler := mcphttp.Handler(server, mcphttp.Config{
		Token: c.token, Hosts: c.hosts, AnyHost: exposed, OAuth: authorization, Uploads: uploads,
		Health: program.Healthz(probe(c)), Stopping: ctx, Logger: logger,
	})
	logger.Info("server ready", "url", "http://"+listener.Addr().String()+"/mcp")
	tether.Tell(tether.Report{Ready: true, Secret: c.token})
	tasks, serving := errgroup.WithContext(ctx)
	for _, listener := range listeners {
		tasks.Go(func() error { return program.Serve(serving, listener, handler, logger) })
	}
	return tasks.Wait()
}

// listen returns the listener for --host and --port first. "earshot up" may add one for its runner.
func (s *serveCommand) listen() ([]net.Listener, error) {
	if tether.Attached() {
		return tether.Listeners()
	}
	listener, err := program.Listen(s.Host, s.Port)
	return []net.Listener{listener}, err
}

func probe(c config) func(context.Context) report.Health {
	if c.Socket == "" {
		return func(context.Context) report.Health { return report.Without(report.NotSet) }
	}
	return c.worker().Health
}

func newServer(c config, folders mcptools.Folders, logger *slog.Logger) (*mcp.Server, error) {
	// The SDK answers all three lists, even the empty ones, so they must be declared. None ever changes.
	lists := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}}
	server := mcp.NewServer(implementation(), &mcp.ServerOptions{Capabilities: lists})
	if c.Socket == "" {
		logger.Warn("serving no events and no tools: set MCP_EVENTS_OWNER and MCP_EVENTS_STATE_DIR as on the worker")
		return server, nil
	}
	worker := c.worker()
	addTools(server, worker, c, folders, logger)
	return server, mcpevents.Attach(server, mcpevents.Config{
		Events:    c.policy.Catalog(worker),
		Feeds:     c.policy.Feeds(feed.Relay(worker, clock.System{})),
		Principal: func(context.Context) string { return c.Owner },
		Grant:     mcphttp.Grant,
		Logger:    logger,
	})
}

func newChannel(c config, folders mcptools.Folders, logger *slog.Logger) *mcp.Server {
	worker := c.worker()
	server := mcpchannel.NewServer(implementation(), mcpchannel.Config{
		Events: worker.Trusted(), Name: c.policy.Only, Features: c.policy.Features, ToolsOff: c.policy.Off,
		Backend: c.policy.Guard(worker), Logger: logger,
	})
	addTools(server, worker, c, folders, logger)
	return server
}

func implementation() *mcp.Implementation {
	return &mcp.Implementation{Name: "earshot", Version: program.Version()}
}

func addTools(server *mcp.Server, worker *socket.Client, c config, folders mcptools.Folders, logger *slog.Logger) {
	mcptools.Add(server, mcptools.Config{
		Backend: c.policy.Guard(worker), Hidden: c.policy.Off, Features: c.policy.Features, Progressive: c.progressive,
		Folders: folders, Logger: logger,
	})
}
