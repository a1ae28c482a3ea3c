//go:build unix

package listencli

import (
	"context"
	"log"
	"os"

	"github.com/earshot-mcp/earshot/adapters/agent/acp"
	"github.com/earshot-mcp/earshot/adapters/agent/folders"
	"github.com/earshot-mcp/earshot/adapters/agent/shell"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/apps/listen/internal/journal"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

// answer lets the agent answer the journal's events. When it returns, no process of the agent is left.
func answer(ctx context.Context, o options, events *journal.Journal, tools runner.Tools) error {
	config := runner.Config{
		Journal: events, Tools: tools, Chat: o.chat, Timeout: o.timeout, Since: events.Since(),
		Authors: o.authors,
		// With mentions the list is there for them, and must not shut the author out of their own DM.
		AuthorsInDMs: len(o.authors) > 0 && !o.follows(tool.MentionEvent),
		Names:        runner.Names{Timeout: "--exec-timeout", Authors: "--allow-author", Transcriber: "--transcribe"},
	}
	if tether.Attached() {
		config.Names = runner.Names{
			Timeout: settings.AgentTimeout, Authors: settings.AgentAuthorIDs, Transcriber: settings.AgentTranscribe,
		}
	}
	env := settings.WithoutSecrets(os.Environ())
	if o.chat {
		config.Workspace = folders.New(o.dir)
	}
	if o.transcribe != "" {
		config.Transcriber = shell.Transcriber{Command: o.transcribe, Dir: o.dir, Env: env, Stderr: os.Stderr}
	}
	if o.acp != "" {
		agent := acp.New(acp.Config{
			Command: o.acp, Mode: o.acpMode, Dir: o.dir, Env: env, Stderr: os.Stderr, Log: log.Default(), Clock: clock.System{},
		})
		defer agent.Close()
		config.Agent = agent
	} else {
		agent := shell.New(shell.Config{Command: o.exec, Dir: o.dir, Env: env, Stderr: os.Stderr, Chat: o.chat})
		defer agent.Close()
		config.Agent = agent
	}
	return runner.Run(ctx, config)
}
