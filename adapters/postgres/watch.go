package postgres

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/lease"
)

const (
	pollEvery      = 2 * time.Second
	reconnectAfter = 250 * time.Millisecond
	pingAfter      = 5 * time.Second // of silence on the connection that listens
)

// Watcher is told what other Stores on the same tables have done.
type Watcher = lease.Watcher

var _ lease.Notifier = (*Store)(nil)

// news is what a notification says.
type news string

const (
	appended news = "appended"
	changed  news = "changed"
	freed    news = "freed"

	connected news = "connected" // is never sent
)

func tell(w Watcher, all ...news) {
	listeners := map[news]func(){appended: w.Appended, changed: w.Changed, freed: w.Freed, connected: w.Connected}
	for _, n := range all {
		if listener := listeners[n]; listener != nil {
			listener()
		}
	}
}

// channelOf returns a name that needs no quotes and is never too long.
func channelOf(schema string) string { return fmt.Sprintf("earshot_%x", hash(schema)) }

func (s *Store) payload(n news) string { return string(n) + " " + s.origin }

// notify tells the other Stores if the transaction commits.
func (s *Store) notify(b *pgx.Batch, n news) {
	if n == changed {
		b.Queue(`UPDATE earshot_changes SET count = count + 1`)
	}
	b.Queue(`SELECT pg_notify($1, $2)`, s.channel, s.payload(n))
}

// Watch calls the watcher until ctx ends, and outlasts a database that is away. Where notifications
// do not arrive, as behind a transaction pooler, it finds appends and changes within two seconds.
func (s *Store) Watch(ctx context.Context, w Watcher) {
	var polling sync.WaitGroup
	defer polling.Wait()
	polling.Go(func() { s.poll(ctx, w) })
	for pause := reconnectAfter; ctx.Err() == nil; pause = min(2*pause, pollEvery) {
		if s.listen(ctx, w) {
			pause = reconnectAfter
		}
		_ = clock.Sleep(ctx, clock.System{}, pause)
	}
}

// listen passes notifications on until its connection fails, and reports whether it got as far as
// listening. It drops errors, since the calls that a database which is away fails will report it.
func (s *Store) listen(ctx context.Context, w Watcher) bool {
	opening, cancel := s.db.bound(ctx)
	defer cancel()
	c, err := pgx.ConnectConfig(opening, s.listener)
	if err != nil {
		return false
	}
	defer c.Close(ctx)
	if _, err := c.Exec(opening, `LISTEN `+s.channel); err != nil {
		return false
	}
	tell(w, connected, appended, changed, freed) // any of them may have been missed
	for s.relay(ctx, c, w) == nil {
	}
	return true
}

// relay passes on one notification, or after a silence checks that the server is still there.
func (s *Store) relay(ctx context.Context, c *pgx.Conn, w Watcher) error {
	waiting, cancel := context.WithTimeout(ctx, pingAfter)
	defer cancel()
	notification, err := c.WaitForNotification(waiting)
	if err == nil {
		if n, origin, _ := strings.Cut(notification.Payload, " "); origin != s.origin {
			tell(w, news(n))
		}
		return nil
	}
	if waiting.Err() == nil || ctx.Err() != nil {
		return err
	}
	pinging, cancel := s.db.bound(ctx)
	defer cancel()
	return c.Ping(pinging)
}

// poll makes up for notifications that are lost.
func (s *Store) poll(ctx context.Context, w Watcher) {
	var seenHead, seenChanges int64
	var seenServer time.Time
	for clock.Sleep(ctx, clock.System{}, s.pollEvery) == nil {
		var head, changes int64
		var server time.Time
		err := s.db.read(ctx, func(b *pgx.Batch) {
			scanRow(b, []any{&head, &changes, &server}, `SELECT coalesce((SELECT max(position) FROM earshot_entries), floor_position), count,
				pg_postmaster_start_time() FROM earshot_log, earshot_changes`)
		})
		if err != nil {
			continue
		}
		if !seenServer.IsZero() && !server.Equal(seenServer) { // a pooler can hide that from listen
			tell(w, connected)
		}
		if head != seenHead {
			tell(w, appended)
		}
		if changes != seenChanges {
			tell(w, changed)
		}
		seenHead, seenChanges, seenServer = head, changes, server
	}
}
