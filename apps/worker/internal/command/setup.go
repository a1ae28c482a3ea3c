//go:build unix

package command

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/setup"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
)

type setupCommand struct {
	setup.Options
	show.Flags
}

func (setupCommand) Help() string {
	return `On a terminal it asks for what the flags leave open. It prints the bot's invite link, learns who you are from a code that you DM to the bot, asks which agent will answer, makes the secrets, and writes worker.env, server.env and agent.env with mode 0600.

The token is never an argument, which others could see. It comes from --token-stdin, DISCORD_TOKEN, DISCORD_TOKEN_FILE or a question. DISCORD_API_URL is honoured and written.

With no terminal:

  ` + program.Name() + ` setup --token-stdin --author USER_ID --acp claude-agent-acp < token.txt`
}

func (command setupCommand) Run(ctx context.Context, cli *cli) error {
	if cli.EnvFile != "" {
		return errors.New("setup writes several files, so it takes --dir and not --env-file")
	}
	result, err := setup.Run(ctx, command.Options)
	if err != nil {
		return err
	}
	return show.Print(command.Flags, result, result.Describe)
}
