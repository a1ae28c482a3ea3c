//go:build unix

package listencli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/apps/listen/internal/journal"
	"github.com/earshot-mcp/earshot/apps/listen/internal/printer"
	"github.com/earshot-mcp/earshot/apps/listen/internal/source"
)

// chatLead is how far a chat looks back at first, so that no message slips between the worker's start and its own.
const chatLead = 5 * time.Minute

var errFileInUse = errors.New("another runner is using --db; stop it first, or use another file")

// lasting reports whether "earshot up" would restart the runner in vain. A refused secret or an event that has gone
// is not such a failure, since the next start gets the server's present secret and asks for its events anew.
func lasting(err error) bool {
	return errors.Is(err, errFileInUse) || errors.Is(err, sqlite.ErrNewerFormat) || source.Misconfigured(err)
}

func run(ctx context.Context, o options) (err error) {
	if o.source.Token, err = settings.EnvironmentSecret(source.TokenVariable); err != nil {
		return err
	}
	opening := journal.Config{Path: o.db, Answer: o.answers(), Start: time.Now()}
	if o.chat {
		opening.Start = opening.Start.Add(-chatLead)
	}
	if info, err := os.Stat(o.db); err == nil { // opening the file may change it
		opening.Modified = info.ModTime()
	}
	store, err := sqlite.OpenClient(ctx, o.db)
	if err != nil {
		return err
	}
	defer store.Close()
	// A second copy would run the agent again for the same message, or unsubscribe this one unnoticed.
	lock := flock.New(o.db + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, errFileInUse)
	}
	defer lock.Close()
	events, err := journal.Open(opening)
	if err != nil {
		return err
	}
	defer events.Close()

	o.source.Store, o.source.Journal = store, events
	o.source.Following = func() { tether.Tell(tether.Report{Ready: true}) }
	if o.chat {
		o.source.CatchUp = opening.Start
	}
	if o.unsubscribe {
		return o.source.Explain(source.Unsubscribe(ctx, o.source))
	}
	return o.source.Explain(listen(ctx, o, events))
}

// listen returns once every task, and so every agent, has ended.
func listen(ctx context.Context, o options, events *journal.Journal) error {
	from, err := source.Open(ctx, o.source)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	// Webhooks can arrive, and be printed, while the MCP server is still away.
	tasks.Go(func() error { return from.Receive(ctx) })
	tasks.Go(func() error { return printer.Run(ctx, events, os.Stdout) })
	server, err := source.Connect(ctx, o.source)
	if err != nil {
		tasks.Go(func() error { return err })
		return tasks.Wait()
	}
	defer server.Close()
	tasks.Go(func() error { return from.Subscribe(ctx, server) })
	if o.answers() {
		tasks.Go(func() error { return answer(ctx, o, events, server.Tools()) })
	}
	return tasks.Wait()
}
