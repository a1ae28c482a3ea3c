//go:build unix

// Package setup turns a bot token into the settings files of the worker, the server and the agent.
package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

// Options are the command's flags. Each one spares a question or changes a default.
type Options struct {
	Dir           string        `placeholder:"FOLDER" help:"Where to write (default: earshot in XDG_CONFIG_HOME or ~/.config)."`
	Force         bool          `help:"Rewrite existing files without asking. Their secrets and other settings are kept."`
	TokenStdin    bool          `help:"Read the bot token from the first line of standard input."`
	Guild         string        `placeholder:"ID|none" help:"The guild in which mentions count (with no terminal: the present one, or none)."`
	Author        message.ID    `placeholder:"ID" help:"Your user id. Without it or a present one, you DM a code to the bot."`
	Wait          time.Duration `default:"10m" help:"How long to wait for that code."`
	ACP           *string       `name:"acp" placeholder:"COMMAND" help:"Your agent, as a command that speaks the Agent Client Protocol, such as claude-agent-acp."`
	Exec          *string       `placeholder:"COMMAND" help:"Your agent, as a plain command that reads a message and prints the answer."`
	AgentDir      *string       `placeholder:"FOLDER" help:"Where the agent works (default: the present folder of the agent, or a new ~/earshot-agent)."`
	Host          string        `enum:",chatgpt,claude-code,sdk,listen" default:"" placeholder:"NAME" help:"A host in place of an agent: chatgpt, claude-code, sdk or listen (with no terminal and no agent: listen)."`
	PublicURL     string        `placeholder:"URL" help:"The server's public HTTPS address, which chatgpt needs."`
	Owner         string        `env:"MCP_EVENTS_OWNER" placeholder:"NAME" help:"Any name for yourself (default: me)."`
	StateDir      string        `env:"MCP_EVENTS_STATE_DIR" placeholder:"FOLDER" help:"Where the store will lie (default: ~/.local/state/earshot)."`
	LocalWebhooks bool          `help:"Allow webhooks to http://127.0.0.1, for a receiver on this machine."`
	ForUp         string        `hidden:"" placeholder:"HOST:PORT" help:"Set by up, which starts a server there once setup ends."`
}

// Result is what was set up. It holds no secret.
type Result struct {
	WorkerFile string     `json:"worker_file"`
	ServerFile string     `json:"server_file"`
	AgentFile  string     `json:"agent_file,omitempty"`
	AgentDir   string     `json:"agent_dir,omitempty"`
	Bot        message.ID `json:"bot_id"`
	Author     message.ID `json:"author_id"`
	Guild      message.ID `json:"guild_id,omitzero"`
	Invite     string     `json:"invite_url"`
	Host       string     `json:"host"`
	Next       string     `json:"next_steps"`
}

// Describe writes the result for a person.
func (r Result) Describe(page *show.Page) {
	page.Line()
	page.Line(show.Good("Wrote"), show.Plain("%s and %s", r.WorkerFile, r.ServerFile))
	if r.AgentFile != "" {
		page.Line(show.Good("Wrote"), show.Plain("%s. The agent works in %s", r.AgentFile, r.AgentDir))
	}
	page.Line()
	for line := range strings.SplitSeq(r.Next, "\n") {
		page.Line(show.Plain("%s", line))
	}
}

var errStopped = errors.New("setup was stopped, and nothing was written")

// Run asks for what the options leave open, and writes the files once it has every answer.
func Run(ctx context.Context, o Options) (Result, error) {
	result, err := run(ctx, o, newConsole())
	if err != nil && ctx.Err() != nil {
		err = errStopped
	}
	return result, err
}

func run(ctx context.Context, o Options, c *console) (Result, error) {
	f, err := openFolder(o.Dir)
	if err != nil {
		return Result{}, err
	}
	before := maps.Clone(f.worker.values)
	// All that can be refused without Discord is refused before the user has spent any effort.
	if err := errors.Join(o.check(), f.setLocal(o)); err != nil {
		return Result{}, err
	}
	ch, err := newChoice(o, f)
	if err != nil {
		return Result{}, err
	}
	if err := f.confirm(ctx, c, o.Force); err != nil {
		return Result{}, err
	}
	if err := f.prepare(); err != nil {
		return Result{}, err
	}
	if !c.interactive { // it asks nothing, so it can fail early
		if err := ch.complete(ctx, c, f); err != nil {
			return Result{}, err
		}
	}

	b, err := signIn(ctx, c, o.TokenStdin, strings.TrimSpace(f.worker.values[botToken]), f.worker.values[apiURL])
	if err != nil {
		return Result{}, err
	}
	r := Result{WorkerFile: f.worker.path, ServerFile: f.server.path, Bot: b.ID}
	application, err := patiently(ctx, b.client.Application)
	if err != nil {
		return Result{}, fmt.Errorf("find the bot's application: %w", err)
	}
	r.Invite = b.invite(c, application.ID)
	if r.Guild, err = b.chooseGuild(ctx, c, o.Guild, f.worker.id(guildID)); err != nil {
		return Result{}, err
	}
	if r.Author, err = b.knownAuthor(ctx, c, o.Author, f.worker.id(authorID)); err != nil {
		return Result{}, err
	}
	if r.Author == 0 {
		if ch.name == "" { // there is an agent, or may yet be
			if err := f.awaitStoppedWorker(ctx, c); err != nil {
				return Result{}, err
			}
		}
		code, err := b.awaitCode(ctx, c, o.Wait)
		if err != nil {
			return Result{}, err
		}
		b.acknowledge(ctx, c, code)
		// A worker would otherwise find the code in the DM's history, and record it.
		r.Author, f.worker.values[pairingID] = code.Author.ID, code.ID.String()
	}
	if c.interactive {
		if err := ch.complete(ctx, c, f); err != nil {
			return Result{}, err
		}
	}
	if err := ctx.Err(); err != nil { // the acknowledgement's failure has hidden it
		return Result{}, err
	}

	if err := f.setChoice(c, ch, r); err != nil {
		return Result{}, err
	}
	f.setAnswers(b.token, r, ch.publicURL)
	if err := f.write(); err != nil {
		return Result{}, fmt.Errorf("write the settings: %w", err)
	}
	if r.Host = ch.name; ch.agent.set() {
		r.Host, r.AgentFile, r.AgentDir = "agent", f.agent.path, ch.dir
	}
	f.warnOfEnvironment(c)
	f.warnOfStore(c, before)
	if on, _ := feature.Parse(f.worker.values[features]); r.Guild != 0 && on.Has(feature.Followups) && !application.MessageContent {
		c.say("%s", contentAdvice)
	}
	r.Next, err = ch.nextSteps(f, o.ForUp != "", f.workerRuns(ctx))
	return r, err
}

// setChoice sets the agent and the policies that go with it, or retires it. The present author must still be set.
func (f folder) setChoice(c *console, ch choice, r Result) error {
	present, _ := f.presentAgent()
	presentDir, _ := f.workFolder(f.agent.get(settings.AgentDir)) // one that cannot be used counts as another
	if present.set() && ch.agent.set() && (ch.agent != present || ch.dir != presentDir) {
		c.say("After the restart, send /new in each conversation: its session belongs to the old agent or folder.")
	}
	f.setAgent(ch.agent, ch.dir)
	switch {
	case !ch.agent.set():
		if present.set() {
			c.say("Earshot will no longer run your agent. Its folder stays, and so do the features and who may mention the bot.")
		}
		return nil
	case ch.kept && f.worker.existed && f.server.existed:
		f.replaceAuthor(c, f.worker.id(authorID), r.Author)
	default:
		f.admitAgent(c, r.Author, r.Guild)
	}
	return makeWorkFolder(c, ch.dir)
}

func (o Options) check() error {
	if id, _ := message.ParseID(o.Guild); id == 0 && o.Guild != "" && o.Guild != noGuild {
		return errors.New("--guild takes a guild's id in digits, or none")
	}
	if o.Wait <= 0 {
		return errors.New("--wait must be more than zero, such as 5m")
	}
	return nil
}
