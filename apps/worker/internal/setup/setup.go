// Package setup turns a bot token into the settings files of the worker and the server.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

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
	Host          string        `enum:",chatgpt,claude-code,sdk,listen" default:"" placeholder:"NAME" help:"Whose snippet to print: chatgpt, claude-code, sdk or listen (with no terminal: listen)."`
	PublicURL     string        `placeholder:"URL" help:"The server's public HTTPS address, which chatgpt needs."`
	Owner         string        `env:"MCP_EVENTS_OWNER" placeholder:"NAME" help:"Any name for yourself (default: me)."`
	StateDir      string        `env:"MCP_EVENTS_STATE_DIR" placeholder:"FOLDER" help:"Where the store will lie (default: ~/.local/state/earshot)."`
	LocalWebhooks bool          `help:"Allow webhooks to http://127.0.0.1, for a receiver on this machine."`
}

// Result is what was set up. It holds no secret.
type Result struct {
	WorkerFile string     `json:"worker_file"`
	ServerFile string     `json:"server_file"`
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
	if err := f.confirm(ctx, c, o.Force); err != nil {
		return Result{}, err
	}
	if err := f.prepare(); err != nil {
		return Result{}, err
	}
	h := host{name: o.Host, publicURL: f.server.values[publicURL]}
	if o.PublicURL != "" {
		h.name = cmp.Or(h.name, chatGPT)
	}
	if !c.interactive { // it asks nothing, so it can fail early
		if err := h.complete(ctx, c); err != nil {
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
	if r.Author, err = b.learnAuthor(ctx, c, o.Author, f.worker.id(authorID), o.Wait); err != nil {
		return Result{}, err
	}
	if err := h.complete(ctx, c); err != nil {
		return Result{}, err
	}

	f.setAnswers(b.token, r, h.publicURL)
	if err := f.write(); err != nil {
		return Result{}, fmt.Errorf("write the settings: %w", err)
	}
	f.warnOfEnvironment(c)
	f.warnOfStore(c, before)
	if on, _ := feature.Parse(f.worker.values[features]); r.Guild != 0 && on.Has(feature.Followups) && !application.MessageContent {
		c.say("%s", contentAdvice)
	}
	r.Host = h.name
	r.Next, err = h.nextSteps(f)
	return r, err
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
