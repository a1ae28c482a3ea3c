//go:build unix

package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/earshot-mcp/earshot/adapters/sqlite/discordmcp"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/takeover"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// refuseBesideDiscordMCP keeps two workers from delivering and answering the same messages. It touches nothing.
func refuseBesideDiscordMCP(c config.Config) error {
	// A folder that cannot be read is explained when it is opened.
	if _, err := os.Stat(discordmcp.Path(c.StateDir)); err != nil {
		return nil
	}
	running, err := discordmcp.Running(c.StateDir)
	if err != nil {
		return program.Lasting(fmt.Errorf("cannot tell whether the worker of discord-mcp is running: %w; run as the user that it ran as", err))
	}
	if running {
		return program.Lasting(fmt.Errorf("the worker of discord-mcp is running in %s; stop it, and keep its service from starting again", c.StateDir))
	}
	for _, socket := range []string{c.DefaultSocket(), c.Socket} {
		if conn, err := net.DialTimeout("unix", socket, time.Second); err == nil {
			_ = conn.Close()
			return program.Lasting(fmt.Errorf("the worker of discord-mcp or of Earshot is already running: %s answers; stop that worker first", socket))
		}
	}
	return nil
}

// importDiscordMCP fills an empty store with what discord-mcp has left in the state folder.
func importDiscordMCP(ctx context.Context, c config.Config, opened store.Store, logger *slog.Logger) error {
	if err := discordmcp.RemoveCopy(c.StateDir); err != nil {
		return program.Lasting(fmt.Errorf("cannot remove what an interrupted import left: %w; delete it", err))
	}
	path := discordmcp.Path(c.StateDir)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	into, err := store.Whole(opened)
	if err != nil {
		return fmt.Errorf("cannot import %s from discord-mcp: %w; move that file away to start without it", path, err)
	}
	empty, err := into.Empty(ctx)
	if err != nil {
		return err
	}
	if empty {
		// Another worker of a shared database may fill it meanwhile.
		if err := takeOver(ctx, c, into, logger); !errors.Is(err, transfer.ErrNotEmpty) {
			return err
		}
	}
	done, err := takeover.Done(ctx, opened)
	if err == nil && !done {
		logger.Warn("the file of discord-mcp is not imported, because the store is already in use", "file", path)
	}
	return err
}

func takeOver(ctx context.Context, c config.Config, into transfer.Store, logger *slog.Logger) error {
	refuse := func(err error, fix string) error {
		return program.Lasting(fmt.Errorf("cannot import %s from discord-mcp: %w; nothing was imported or changed; %s, "+
			"or move it and its -wal and -shm files away to start without its subscriptions, events and replies", discordmcp.Path(c.StateDir), err, fix))
	}
	rows, err := discordmcp.Read(ctx, c.StateDir)
	switch {
	case ctx.Err() != nil: // a stop is no fault of the file
		return ctx.Err()
	case errors.Is(err, discordmcp.ErrNoCopy):
		return refuse(err, "see that it is readable and that its folder has room for a copy")
	case err != nil:
		return refuse(err, "put a sound copy in its place")
	}
	err = takeover.Run(ctx, takeover.Config{
		Scope: c.Scope, Owner: c.Owner, Key: c.EncryptionKey, Now: time.Now(), Random: rand.Reader, Logger: logger,
	}, rows, into)
	switch {
	case errors.Is(err, takeover.ErrForeign):
		return refuse(err, "set that value")
	case errors.Is(err, takeover.ErrDamaged):
		return refuse(err, "mend or delete that row")
	}
	return err
}
