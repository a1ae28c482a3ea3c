//go:build unix

package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/transfer"
)

type copyStoreCommand struct {
	To string `required:"" placeholder:"URL|FILE" help:"A postgres:// URL or the path of an SQLite file. It must hold no data."`
}

func (copyStoreCommand) Help() string {
	return "The source is the store in the settings. If that is the target itself, the source is the SQLite file in the state folder. " +
		"In a program that opens its own store, --to own names that store."
}

func (command copyStoreCommand) Run(ctx context.Context, cli *cli) error {
	c, err := config.LoadOffline(cli.source())
	if err != nil {
		return err
	}
	address := strings.TrimSpace(command.To)
	from, to, file := store.Of(c), store.At(address), store.File(c)
	if from.IsOwn() && address == store.OwnWord {
		to = from
	}
	if to.IsFile() && !couldBeFile(address) { // it is not quoted, since it may hold a password
		return errors.New("--to takes a URL that begins with postgres://, or the path of an SQLite file, in a folder that exists and with no :, @ or = in its name")
	}
	if from.IsOwn() == to.IsOwn() && from.String() == to.String() { // the setting was changed first
		from = file
	}
	if from == to {
		return fmt.Errorf("%s is the source; give --to another store", to)
	}
	err = store.WhileStopped(ctx, c, from, func(source store.Store) error {
		fmt.Fprintf(os.Stderr, "Copying %s to %s\n", from, to)
		counts, err := copyTo(ctx, source, to)
		if err == nil {
			fmt.Printf("Copied and verified %d log entries, %d subscriptions, %d replies and %d marks.\n", counts.Entries, counts.Subscriptions, counts.Replies, counts.Marks)
		}
		return err
	})
	switch {
	case errors.Is(err, transfer.ErrNotEmpty):
		return fmt.Errorf("%s already holds data, and is left as it is; choose an empty database or a new file", to)
	case err != nil:
		return err
	case to.IsOwn():
		fmt.Println("Start the worker. The source is unchanged; do not run a worker on it again.")
	case from.IsOwn():
		fmt.Println("This program goes on using its own store, and Earshot's own worker can use the copy. Do not run a worker on both.")
	case to.IsPostgres():
		fmt.Println("Set MCP_EVENTS_DATABASE_URL to the target and start the worker. The source is unchanged; do not run a worker on it again.")
	default:
		fmt.Printf("The copy is an SQLite file. To use it, put it at %s, unset MCP_EVENTS_DATABASE_URL and start the worker. "+
			"The source is unchanged; do not run a worker on both.\n", file)
	}
	return nil
}

// couldBeFile keeps a mistyped URL from becoming the name of a file.
func couldBeFile(path string) bool {
	folder, name := filepath.Split(path)
	_, err := os.Stat(folder + ".")
	return err == nil && name != "" && !strings.ContainsAny(name, ":@=")
}

// copyTo copies and verifies, and reports its progress once a second.
func copyTo(ctx context.Context, source store.Store, place store.Place) (transfer.Counts, error) {
	from, err := store.Whole(source)
	if err != nil {
		return transfer.Counts{}, err
	}
	target, err := place.Open(ctx)
	if err != nil {
		return transfer.Counts{}, err
	}
	to, err := store.Whole(target)
	if err != nil {
		return transfer.Counts{}, errors.Join(err, store.Close(target))
	}
	reported := time.Now()
	counts, err := transfer.Copy(ctx, from, to, func(verifying bool, done transfer.Counts) {
		if time.Since(reported) >= time.Second {
			reported = time.Now()
			fmt.Fprintf(os.Stderr, "  %s %d records\n", map[bool]string{false: "copied", true: "verified"}[verifying], done.All)
		}
	})
	return counts, errors.Join(err, store.Close(target))
}
