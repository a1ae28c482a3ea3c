package scenario

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/retention"
)

const (
	authorID, guildID, dmID = 11, 20, 40
	day                     = 24 * time.Hour
)

var scope = inbox.Scope{Bot: botID, Author: authorID, Guild: guildID}

// intake is admission, backfill and cleanup, beside a Discord of one guild.
type intake struct {
	*testing.T
	*guild
	store    *memstore.Store
	logStore event.Store
	capacity int
	lookBack time.Duration
	scope    inbox.Scope
	clock    freezer // backfill's
	wanted   func(context.Context, string) (time.Time, error)

	log     *event.Log
	inbox   *inbox.Inbox
	history *backfill.Service
	ctx     context.Context
	stop    func() error
}

func runIntake(t *testing.T, story func(in *intake)) {
	synctest.Test(t, func(t *testing.T) {
		pass(20 * 365 * day) // the fake clock starts before Discord's ids do
		in := &intake{T: t, guild: newGuild(), store: memstore.New(), capacity: 10_000, lookBack: day, stop: func() error { return nil }}
		in.logStore, in.scope = in.store, scope
		defer func() { _ = in.stop() }()
		story(in)
	})
}

// start runs a worker whose gateway has just begun a session.
func (in *intake) start() {
	var cancel func()
	var err error
	in.ctx, cancel = context.WithCancel(in.Context())
	ctx, now := in.ctx, clock.System{}
	in.log, err = event.Open(ctx, event.Config{Store: in.logStore, Clock: now, Random: rand.Reader, Capacity: in.capacity})
	require.NoError(in, err)
	cleaner := retention.NewCleaner(retention.Config{Log: in.log, Subscriptions: in.store, Clock: now, Keep: 7 * day})
	in.inbox, err = inbox.Open(ctx, inbox.Config{
		Scope: in.scope, Owner: "me", Log: in.log, Store: in.store, Locator: in, Clock: now, Prune: cleaner.Step, WantedSince: in.wanted,
		Fetcher: in, Venues: in, Documents: in.store,
	})
	require.NoError(in, err)
	in.history, err = backfill.Open(ctx, backfill.Config{Scope: in.scope, Inbox: in.inbox, Store: in.store, Discord: in, Clock: &in.clock, LookBack: in.lookBack})
	require.NoError(in, err)

	var running sync.WaitGroup
	failures := make(chan error, 2)
	for _, run := range []func(context.Context) error{in.inbox.Run, in.history.Run} {
		running.Go(func() {
			if err := run(ctx); err != nil {
				failures <- err
				cancel()
			}
		})
	}
	in.stop = sync.OnceValue(func() error {
		cancel()
		running.Wait()
		close(failures)
		return <-failures
	})
	in.history.Up(false)
	pass(time.Second)
}

// outage stops the worker for as long as meanwhile takes.
func (in *intake) outage(meanwhile func()) {
	require.NoError(in, in.stop())
	meanwhile()
	in.start()
}

// say writes a message that the gateway passes on.
func (in *intake) say(channel, author message.ID, text string) {
	in.history.Offer(in.ctx, in.write(channel, author, text))
	pass(time.Millisecond)
}

// texts returns the log as the texts of its events, and "gap".
func (in *intake) texts() (texts []string) {
	synctest.Wait()
	_, entries, err := in.store.Read(in.Context(), 0, 1<<20)
	require.NoError(in, err)
	for _, e := range entries {
		payload := inbox.Payload{Text: "gap"}
		if !e.IsGap() {
			require.NoError(in, json.Unmarshal(e.Data, &payload))
		}
		texts = append(texts, strings.TrimPrefix(payload.Text, tag))
	}
	return texts
}

func (in *intake) expect(texts ...string) {
	in.Helper()
	require.Equal(in, texts, in.texts())
}
