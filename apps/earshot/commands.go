//go:build unix

package main

import (
	"github.com/alecthomas/kong"

	"github.com/earshot-mcp/earshot/apps/earshot/internal/notify"
	"github.com/earshot-mcp/earshot/apps/earshot/internal/service"
	"github.com/earshot-mcp/earshot/apps/earshot/internal/up"
	"github.com/earshot-mcp/earshot/apps/internal/program"
)

const description = `Talk to your agent in Discord. With no command, earshot runs "up".`

// elsewhere stands in the help for a command that another command line parses and runs.
type elsewhere struct{}

type cli struct {
	ShowVersion kong.VersionFlag `name:"version" help:"Print the version."`

	Up      up.Command             `cmd:"" help:"Run the worker, the server and your agent, after setup if there are no settings."`
	Notify  notify.Command         `cmd:"" help:"Send a message to your DM, from cron or a script."`
	Service service.Command        `cmd:"" help:"Keep Earshot running in the background, also after a reboot."`
	Version program.VersionCommand `cmd:"" help:"Print the version."`

	Setup         elsewhere `cmd:"" group:"Upkeep:" help:"Turn a bot token into settings, and choose your agent."`
	Doctor        elsewhere `cmd:"" group:"Upkeep:" help:"Check every part, and say how to fix what is wrong."`
	Status        elsewhere `cmd:"" group:"Upkeep:" help:"Show how it is doing, and why messages were not answered."`
	Events        elsewhere `cmd:"" group:"Upkeep:" help:"See what became of messages."`
	Review        elsewhere `cmd:"" group:"Upkeep:" help:"Settle replies that are in doubt or have failed."`
	Subscriptions elsewhere `cmd:"" group:"Upkeep:" help:"List, revoke or rewind webhook subscriptions."`
	Grants        elsewhere `cmd:"" group:"Upkeep:" help:"List or revoke the access of OAuth clients."`
	Backup        elsewhere `cmd:"" group:"Upkeep:" help:"Save the store to a new SQLite file, also while the worker runs."`
	CopyStore     elsewhere `cmd:"" group:"Upkeep:" help:"Copy the stopped store to Postgres or to SQLite, and verify the copy."`
	ForgetKey     elsewhere `cmd:"" group:"Upkeep:" help:"Free the stopped store of an encryption key that is lost or is to be replaced."`
	Healthcheck   elsewhere `cmd:"" group:"Upkeep:" help:"Exit with 0 if the worker runs, its store answers and it hears Discord."`

	Worker elsewhere `cmd:"" group:"Parts:" help:"Run the worker, which holds the bot token and the store."`
	Server elsewhere `cmd:"" group:"Parts:" help:"Run the MCP server."`
	Listen elsewhere `cmd:"" group:"Parts:" help:"Run an agent for each message, or print events."`
}

// workerCommands returns the commands that the worker's command line runs: those of the help's group "Upkeep".
func workerCommands() (names []string) {
	for _, command := range kong.Must(new(cli), kong.Vars{"version": ""}).Model.Children {
		if command.Group != nil && command.Group.Key == "Upkeep:" {
			names = append(names, command.Name)
		}
	}
	return names
}
