package scenario

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/retention"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/takeover"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestAConfigNeedsNeitherClockNorRandom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		store := memstore.New()
		require.NoError(t, takeover.Run(ctx, takeover.Config{Scope: scope, Owner: "me", Key: "k"}, takeover.Rows{}, store))
		_, err := seal.Open(ctx, store, "k", nil)
		require.NoError(t, err)
		_, err = signature.NewSecret(nil)
		require.NoError(t, err)

		log, err := event.Open(ctx, event.Config{Store: store})
		require.NoError(t, err)
		require.NoError(t, log.Append(ctx, note("a")))
		entry, err := log.Find(ctx, "a")
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now(), entry.Time, 0)

		catalog := event.Catalog{{Definition: protocol.Definition{Name: "note"}}}
		service := subscription.NewService(subscription.Config{Log: log, Catalog: catalog, Store: store, Poster: unusedPoster{}})
		since, err := service.SubscribedSince(ctx, "note")
		require.NoError(t, err)
		assert.Zero(t, since)
		authority := grant.NewAuthority(grant.Config{Store: store, Subscriptions: service})
		require.NoError(t, authority.Announce(ctx, grant.Issuer{Key: "key"}))

		notices := 0
		feeds := feed.Relay(feed.NewService(feed.Config{Log: log, Catalog: catalog}), nil)
		_ = feeds.Stream(ctx, protocol.Caller{}, protocol.StreamParams{Position: protocol.Position{Name: "note"}},
			func(protocol.Notice) error { notices++; return nil }) // it ends with ctx, a minute later
		assert.Greater(t, notices, 1, "the heartbeats follow the system's clock")

		removed, err := retention.NewCleaner(retention.Config{Log: log, Subscriptions: store, Keep: time.Second}).Step(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 1, removed)
	})
}

type unusedPoster struct{ callback.Poster }

func TestAMissingPortIsNamed(t *testing.T) {
	ctx, store := t.Context(), memstore.New()
	failed := func(_ any, err error) error { return err }
	var followed error
	for _, err := range (client.Follower{}).Follow(ctx, client.Feed{Name: "note"}) {
		followed = err
	}
	bare := subscription.NewService(subscription.Config{})
	ledger := reply.NewLedger(reply.Config{Store: store})
	for want, err := range map[string]error{
		"event.Config needs Store":                           failed(event.Open(ctx, event.Config{})),
		"inbox.Config needs Log and Store":                   failed(inbox.Open(ctx, inbox.Config{})),
		"backfill.Config needs Discord and Inbox":            failed(backfill.Open(ctx, backfill.Config{Store: store})),
		"subscription.Config needs Log and Poster and Store": bare.Deliver(ctx),
		"subscription.Config needs Store":                    failed(bare.All(ctx)),
		"reply.Config needs Sender":                          failed(ledger.Reply(ctx, reply.Question{}, "text")),
		"grant.Config needs Subscriptions":                   grant.NewAuthority(grant.Config{Store: store}).Sweep(ctx),
		"inbox.Desk needs Log":                               failed(inbox.Desk{}.Locate(ctx, "a")),
		"inbox.Desk needs Ledger":                            failed(inbox.Desk{}.Reply(ctx, tool.ReplyRequest{EventID: "a", Content: "text"})),
		"client.Follower needs Server":                       followed,
		"client.Receiver needs Store":                        client.Receiver{}.Receive(ctx, client.Webhook{Key: "k", ID: "i"}, time.Now()).Err,
	} {
		assert.EqualError(t, err, want)
	}
	for want, construct := range map[string]func(){
		"feed.Config needs Log":                        func() { feed.NewService(feed.Config{}) },
		"grant.Config needs Store":                     func() { grant.NewAuthority(grant.Config{}) },
		"lease.Config needs Store":                     func() { lease.NewMember(lease.Config{}) },
		"reply.Config needs Store":                     func() { reply.NewLedger(reply.Config{}) },
		"client.Config needs Server and Store":         func() { client.NewSubscriber(client.Config{}) },
		"retention.Config needs Log and Subscriptions": func() { retention.NewCleaner(retention.Config{}) },
		"inbox.TypingConfig needs Typist":              func() { inbox.NewTyping(inbox.TypingConfig{Ledger: ledger}) },
	} {
		assert.PanicsWithError(t, want, construct)
	}
}
