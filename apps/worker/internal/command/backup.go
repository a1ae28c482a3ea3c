//go:build unix

package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/transfer"
)

type backupCommand struct {
	show.Flags
	File string `arg:"" type:"path" help:"The SQLite file to make. It must not exist."`
}

func (backupCommand) Help() string {
	return `The backup is one snapshot of the store, also while the worker runs. It holds message text, and signing secrets as they are stored: sealed ones need the same MCP_EVENTS_ENCRYPTION_KEY.

To restore, stop the worker, remove earshot.sqlite, earshot.sqlite-wal and earshot.sqlite-shm from the state folder, and put a copy of the backup there as earshot.sqlite. For Postgres, then run "` + program.Name() + ` copy-store --to URL" with MCP_EVENTS_DATABASE_URL set to that same, empty database. For a program with its own store, empty that store and run "copy-store --to own".

At the next start, backfill recovers the messages since the backup, as far back as MCP_EVENTS_BACKFILL. They are delivered again, and not answered twice. Revocations made since are forgotten.`
}

func (command backupCommand) Run(ctx context.Context, cli *cli) error {
	if command.File == "-" {
		return errors.New("a backup cannot go to standard output; name a file")
	}
	if _, err := os.Lstat(command.File); err == nil {
		return fmt.Errorf("%q exists, and is left as it is; name a new file", command.File)
	}
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (transfer.Counts, error) { return backUp(ctx, o.Store, command.File) },
		func(page *show.Page, counts transfer.Counts) {
			page.Line(show.Good("Saved and verified %s (log entries: %d, subscriptions: %d, replies: %d).",
				command.File, counts.Entries, counts.Subscriptions, counts.Replies))
		})
}

// backUp gives the file its name only once it is whole.
func backUp(ctx context.Context, source store.Store, file string) (transfer.Counts, error) {
	scratch, err := os.MkdirTemp(filepath.Dir(file), ".earshot-backup-")
	if err != nil {
		return transfer.Counts{}, fmt.Errorf("cannot write the backup; name a file in a folder that exists and is writable: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	draft := filepath.Join(scratch, "draft")
	counts, err := copyTo(ctx, source, store.At(draft))
	if err != nil {
		return counts, fmt.Errorf("no backup was made: %w", err)
	}
	// Closing folds the write-ahead log into the file, and is silent if that fails.
	if _, err := os.Stat(draft + "-wal"); !errors.Is(err, fs.ErrNotExist) {
		return counts, errors.New("no backup was made: SQLite could not finish the file; check the disk's free space")
	}
	if err := os.Link(draft, file); err != nil { // unlike a rename, it replaces nothing
		return counts, fmt.Errorf("no backup was made; name a new file, on a file system with hard links: %w", err)
	}
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return counts, err
	}
	return counts, errors.Join(folder.Sync(), folder.Close())
}
