//go:build unix

// Package up runs the worker, the server and the runner as child processes of this binary.
package up

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
	"github.com/earshot-mcp/earshot/core/report"
)

// Command is "earshot up".
type Command struct {
	Host    string `help:"Address on which the MCP server listens." default:"127.0.0.1"`
	Port    uint16 `help:"Port on which the MCP server listens; 0 picks a free one." default:"3000"`
	EnvFile string `help:"The server's settings file, in place of server.env." placeholder:"FILE"`
}

// Help is called by kong.
func (Command) Help() string {
	return `The settings are worker.env, server.env and agent.env in ~/.config/earshot; the environment overrides them. ` +
		`A part that dies is started again. A failure that a restart cannot mend stops all parts, with exit code 78.`
}

// Run is called by kong.
func (c Command) Run(ctx context.Context) error {
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program's file: %w", err)
	}
	if !hasSettings() {
		if err := setUp(ctx, binary, program.Address(c.Host, c.Port)); err != nil {
			return err
		}
	}
	p, err := readPlan(c.EnvFile)
	if err != nil {
		return program.Lasting(err)
	}
	claim, err := upstate.Take(ctx, p.link.StateDir)
	switch {
	case ctx.Err() != nil:
		return nil
	case errors.Is(err, upstate.ErrRunning):
		return program.Lasting(fmt.Errorf(`%w in %s, perhaps as a service; "earshot status" shows how it is doing`,
			upstate.ErrRunning, p.link.StateDir))
	case err != nil:
		return program.Lasting(fmt.Errorf("MCP_EVENTS_STATE_DIR cannot be used: %w", err))
	}
	defer claim.Close()
	if p.workerHealth(ctx).Worker == report.OK { // its health would be taken for that of our own
		return program.Lasting(fmt.Errorf("a worker is already running by itself in %s; stop it first", p.link.StateDir))
	}
	port, err := openPort(bindTCP, c.Host, c.Port)
	if err != nil {
		return program.Lasting(err)
	}
	defer port.close()

	out := newOutput(os.Stderr)
	defer out.flush()
	for _, stray := range p.strays {
		out.say(stray + ".")
	}
	parts := launcher{binary: binary, plan: p, port: port, lock: claim.ForParts(), out: out}
	s := supervisor{start: parts.start, publish: claim.Publish, say: out.say, whenReady: p.greeting(port.url)}
	return s.run(ctx, upstate.State{URL: port.localURL, Since: time.Now(), Path: os.Getenv("PATH")}, p.parts())
}
