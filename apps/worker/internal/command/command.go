//go:build unix

// Package command is the worker's command line: the grammar, and what each command prints.
package command

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/daemon"
)

type cli struct {
	EnvFile     string           `help:"Settings file (default: worker.env in ~/.config/earshot)." placeholder:"FILE"`
	ShowVersion kong.VersionFlag `name:"version" help:"Print the version."`

	Run           runCommand             `cmd:"" default:"1" aliases:"events-worker" help:"Listen to Discord and deliver events."`
	Setup         setupCommand           `cmd:"" help:"Turn a bot token into settings, and choose your agent."`
	Doctor        doctorCommand          `cmd:"" help:"Check the settings, the store, Discord and the socket, and say how to fix what is wrong."`
	Status        statusCommand          `cmd:"" help:"Show how it is doing, and why messages were not answered."`
	Events        eventsCommand          `cmd:"" help:"See what became of messages."`
	Review        reviewCommand          `cmd:"" help:"Settle replies that are in doubt or have failed."`
	Subscriptions subscriptionsCommand   `cmd:"" help:"List, revoke or rewind webhook subscriptions."`
	Grants        grantsCommand          `cmd:"" help:"List or revoke the access of OAuth clients."`
	Backup        backupCommand          `cmd:"" help:"Save the store to a new SQLite file, also while the worker runs."`
	CopyStore     copyStoreCommand       `cmd:"" help:"Copy the stopped store to Postgres or to SQLite, and verify the copy."`
	ForgetKey     forgetKeyCommand       `cmd:"" help:"Free the stopped store of an encryption key that is lost or is to be replaced."`
	Healthcheck   healthcheckCommand     `cmd:"" help:"Exit with 0 if the worker runs, its store answers and it hears Discord."`
	Version       program.VersionCommand `cmd:"" help:"Print the version."`

	ownStore *config.OwnStore
}

func (c *cli) source() config.Source { return config.Source{EnvFile: c.EnvFile, OwnStore: c.ownStore} }

type runCommand struct{}

func (runCommand) Run(ctx context.Context, cli *cli) error {
	c, err := config.Load(cli.source())
	if err != nil {
		return err
	}
	// The heap is so small that a burst would otherwise start a collection every few hundred events.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	return daemon.Run(ctx, c, program.Logger(c.LogLevel))
}

// Main runs the command that args choose. ownStore is nil if the settings choose the store.
func Main(name string, args []string, ownStore *config.OwnStore) {
	program.Main(&cli{ownStore: ownStore}, name, "The worker of Earshot. It holds the bot token and the store.", args)
}
