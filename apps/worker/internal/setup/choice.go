//go:build unix

package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/agent/acp"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

const keepAnswer = "keep"

// choice is who will answer: an agent that Earshot runs, or a host that connects to it.
type choice struct {
	host
	agent agent
	kept  bool   // the agent is the present one, and the user has not chosen it anew
	dir   string // where the agent works
}

// newChoice holds what the flags settle. It refuses what they get wrong.
func newChoice(o Options, f folder) (ch choice, err error) {
	ch.host = host{name: o.Host, publicURL: f.server.values[publicURL], address: address(o.ForUp)}
	if ch.agent, err = o.agent(); err != nil {
		return ch, err
	}
	if present, _ := f.presentAgent(); o.PublicURL != "" && !ch.agent.set() && !present.set() {
		ch.name = cmp.Or(ch.name, chatGPT)
	}
	if o.AgentDir != nil {
		if ch.dir, err = f.workFolder(*o.AgentDir); err != nil {
			return ch, fmt.Errorf("--agent-dir: %w", err)
		}
	}
	return ch, nil
}

// complete asks for what is missing.
func (ch *choice) complete(ctx context.Context, c *console, f folder) (err error) {
	if !c.interactive && ch.name == "" && !ch.agent.set() {
		present, twice := f.presentAgent()
		if twice {
			return fmt.Errorf("%s names two agents; choose with --acp, --exec or --host", f.agent.path)
		}
		if ch.agent, ch.kept = present, present.set(); !ch.kept {
			ch.name = defaultHost
		}
	}
	for ch.name == "" && !ch.agent.set() {
		if err := ch.ask(ctx, c, f); err != nil {
			return err
		}
	}
	switch {
	case !ch.agent.set() && ch.dir != "" && !c.interactive:
		return errors.New("--agent-dir has no effect without an agent; give --acp or --exec too")
	case !ch.agent.set():
		return ch.host.complete(ctx, c)
	}
	ch.agent.warn(c)
	if ch.dir == "" {
		ch.dir, err = f.chooseWorkFolder(ctx, c)
	}
	return err
}

// option is one line of the menu. Hosts have numbers and agents letters, so that a number always means the same.
type option struct {
	key, name, about string
	choose           func() error
}

// ask leaves the choice open if the answer settles nothing.
func (ch *choice) ask(ctx context.Context, c *console, f folder) error {
	installed := slices.DeleteFunc(acp.Known(), func(k acp.KnownAgent) bool { return !onPath(k.Program) && !onPath(k.Host) })
	agents, others := ch.agentOptions(ctx, c, installed), ch.hostOptions(c)
	usual := defaultHost
	// Enter must not hand an installation that has a host to an agent, and earshot-worker runs none.
	if len(installed) > 0 && !f.worker.existed && isOneBinary() {
		ready := slices.IndexFunc(installed, func(k acp.KnownAgent) bool { return onPath(k.Program) })
		usual = installed[max(ready, 0)].Host
	}
	if present, _ := f.presentAgent(); present.set() {
		usual = keepAnswer
		agents = append(agents, option{"k", keepAnswer, "the present agent, with its settings", func() error {
			ch.agent, ch.kept = present, true
			return nil
		}})
	}

	c.say("")
	c.say("Who will answer? An agent that Earshot runs for you:")
	list(c, agents)
	c.say("Or a host that you connect yourself:")
	list(c, others)
	if len(installed) == 0 {
		c.say("None of %s is on the PATH. If you install one, type r to look again.", knownNames())
	}
	answer, err := c.ask(ctx, "Letter, number or name ["+usual+"]: ")
	if err != nil {
		return err
	}
	answer = strings.ToLower(cmp.Or(answer, usual))
	for _, o := range append(agents, others...) {
		if answer == o.key || answer == o.name {
			return o.choose()
		}
	}
	if answer != "r" {
		c.say("That is not on the list.")
	}
	return nil
}

func list(c *console, options []option) {
	for _, o := range options {
		c.say("%3s  %-12s %s", o.key, o.name, o.about)
	}
}

func knownNames() string {
	var names []string
	for _, known := range acp.Known() {
		names = append(names, known.Name)
	}
	return strings.Join(names, ", ")
}

func (ch *choice) agentOptions(ctx context.Context, c *console, installed []acp.KnownAgent) (options []option) {
	add := func(name, about string, choose func() (agent, error)) {
		options = append(options, option{string(rune('a' + len(options))), name, about, func() (err error) {
			ch.agent, err = choose()
			return err
		}})
	}
	for _, known := range installed {
		about := known.Name
		if !onPath(known.Program) {
			about += ", after: npm install -g " + known.Package
		}
		add(known.Host, about, func() (agent, error) { return awaitAdapter(ctx, c, known) })
	}
	add("acp", "your own command, which speaks the Agent Client Protocol", func() (agent, error) {
		return askCommand(ctx, c, settings.AgentACP)
	})
	add("exec", "your own plain command, which reads a message and prints the answer", func() (agent, error) {
		return askCommand(ctx, c, settings.AgentExec)
	})
	return options
}

func (ch *choice) hostOptions(c *console) (options []option) {
	for i, h := range hosts {
		options = append(options, option{strconv.Itoa(i + 1), h.name, h.about, func() error {
			c.say("You will connect the host %s yourself, and Earshot runs no agent.", h.name)
			ch.name = h.name
			return nil
		}})
	}
	return options
}

// awaitAdapter returns the zero agent if the user would rather choose again.
func awaitAdapter(ctx context.Context, c *console, known acp.KnownAgent) (agent, error) {
	for !onPath(known.Program) {
		c.say("")
		c.say("%s needs its ACP adapter, and %s is not on the PATH. In another terminal, run:", known.Name, known.Program)
		c.say("  npm install -g %s", known.Package)
		if answer, err := c.ask(ctx, "Press Enter when it is installed, or type b to go back: "); err != nil || answer != "" {
			return agent{}, err
		}
	}
	c.say("%s uses its own login. If it has none yet, run %s once to log in.", known.Name, known.Host)
	return agent{settings.AgentACP, known.Command}, nil
}
