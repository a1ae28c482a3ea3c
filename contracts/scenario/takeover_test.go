package scenario

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/takeover"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// estate is what discord-mcp leaves, beginning with one subscription to DMs that it has just refreshed.
type estate struct {
	*intake
	takeover.Rows
	key    string
	logged strings.Builder
}

func runEstate(t *testing.T, story func(e *estate)) {
	runIntake(t, func(in *intake) {
		e := &estate{intake: in}
		e.subscribed("live", func(*oldSubscription) {})
		story(e)
	})
}

type oldSubscription = takeover.Subscription

func (e *estate) subscribed(id string, change func(*oldSubscription)) {
	row := oldSubscription{
		ID: id, Owner: "me", URL: hookURL, Author: scope.Author.String(), Guild: scope.Guild.String(),
		State: "active", Expires: time.Now().Add(day), Secret: secretA,
	}
	change(&row)
	e.Subscriptions = append(e.Subscriptions, row)
}

// stored adds a row for a new DM, and returns its event id.
func (e *estate) stored(sub, state, text string) string {
	return e.row(sub, state, e.write(dmID, authorID, text))
}

func (e *estate) row(sub, state string, m message.Message) string {
	id := "discord_dm_" + m.ID.String()
	body := fmt.Appendf(nil, `{"eventId":%q,"name":"message.created","cursor":null,"data":{"message_id":"%s","channel_id":"%s",
		"author_id":"%s","timestamp":%q,"text":%q,"reply_reference":{"message_id":"7","channel_id":"8"}}}`,
		id, m.ID, m.Channel, m.Author.ID, m.Time.UTC().Format("2006-01-02T15:04:05.000Z"), m.Text)
	e.Deliveries = append(e.Deliveries, takeover.Delivery{ID: id, Subscription: sub, Envelope: body, State: state, Created: m.Time})
	return id
}

func (e *estate) tryTakeOver() error {
	return takeover.Run(e.Context(), takeover.Config{
		Scope: scope, Owner: "me", Key: e.key, Now: time.Now(), Random: rand.Reader, Logger: slog.New(slog.NewTextHandler(&e.logged, nil)),
	}, e.Rows, e.store)
}

// takeOver returns the subscriptions that go on.
func (e *estate) takeOver() []subscription.Subscription {
	e.Helper()
	require.NoError(e, e.tryTakeOver())
	all, err := e.store.Subscriptions(e.Context())
	require.NoError(e, err)
	return all
}

func (e *estate) refuses(kind error, cause string) {
	e.Helper()
	err := e.tryTakeOver()
	require.ErrorIs(e, err, kind)
	assert.ErrorContains(e, err, cause)
	assert.NotContains(e, err.Error(), "PRIVATE")
	empty, err := e.store.Empty(e.Context())
	require.NoError(e, err)
	assert.True(e, empty)
}

func (e *estate) entries() []event.Entry {
	_, entries, err := e.store.Read(e.Context(), 0, 100)
	require.NoError(e, err)
	return entries
}

// desk returns the tools on the imported store, and the channel that they answer in.
func (e *estate) desk() (inbox.Desk, *desk) {
	e.start()
	d := &desk{T: e.T, store: e.store, question: reply.Question{Message: message.IDBefore(time.Now())}}
	return inbox.Desk{Scope: scope, Log: e.log, Ledger: d.worker("heir", nil), Clock: clock.System{}}, d
}

func TestATakeoverStartsASubscriptionJustBeforeWhatItIsOwed(t *testing.T) {
	runEstate(t, func(e *estate) {
		e.subscribed("paused", func(s *oldSubscription) { s.State = "stopped" })
		first := e.write(dmID, authorID, "pending")
		e.stored("live", "delivered", "delivered")
		failed := e.stored("live", "failed", "failed")
		e.stored("live", "sending", "sending")
		stranded := e.stored("paused", "pending", "stranded")
		e.stored("live", "delivered", "delivered last")
		e.row("paused", "cancelled", first)
		e.row("live", "pending", first)
		pass(time.Hour)

		subs := e.takeOver()
		e.expect("delivered", "delivered last", "failed", "stranded", "pending", "sending")
		entries := e.entries()
		require.Len(e, subs, 1)
		assert.Equal(e, entries[3].Point, subs[0].Progress.Done)
		assert.True(e, subs[0].OwesGap())
		assert.True(e, entries[1].Recorded.Before(entries[2].Recorded), "only the delivered keep their age")
		assert.WithinDuration(e, time.Now(), entries[2].Recorded, 0)

		var payload inbox.Payload
		require.NoError(e, json.Unmarshal(entries[4].Data, &payload))
		assert.Equal(e, &message.Reference{Message: 7, Channel: 8}, payload.Reference)
		var givenUp []string
		for item, err := range e.store.Export(e.Context()) {
			if require.NoError(e, err); item.GiveUp != nil {
				givenUp = append(givenUp, item.GiveUp.EventID)
			}
		}
		assert.ElementsMatch(e, []string{failed, stranded}, givenUp)
	})
}

func TestATakeoverHappensOnceAndOwesNoGapForNothing(t *testing.T) {
	runEstate(t, func(e *estate) {
		e.stored("live", "delivered", "delivered")
		done, err := takeover.Done(e.Context(), e.store)
		require.NoError(e, err)
		assert.False(e, done)

		sub := e.takeOver()[0]
		assert.Equal(e, e.entries()[0].Point, sub.Progress.Done)
		assert.False(e, sub.OwesGap())
		done, err = takeover.Done(e.Context(), e.store)
		require.NoError(e, err)
		assert.True(e, done)
		assert.ErrorIs(e, e.tryTakeOver(), transfer.ErrNotEmpty)
	})
}

func TestATakeoverLeavesBehindWhatHasEndedOrIsAnothers(t *testing.T) {
	runEstate(t, func(e *estate) {
		e.subscribed("lapsed", func(s *oldSubscription) { s.Expires = time.Now() })
		e.subscribed("gone", func(s *oldSubscription) { s.State = "gone" })
		e.subscribed("foreign", func(s *oldSubscription) { s.Owner = "other" })
		e.subscribed("elsewhere", func(s *oldSubscription) { s.Name, s.Guild = tool.MentionEvent, "99" })
		e.stored("foreign", "pending", "for another owner")
		strangers := e.row("live", "pending", e.write(dmID, 99, "from another author"))

		subs := e.takeOver()
		require.Len(e, subs, 1)
		e.expect("from another author")
		assert.Equal(e, e.entries()[0].Point, subs[0].Progress.Done)
		for _, id := range []string{"lapsed", "foreign", "elsewhere"} {
			assert.Contains(e, e.logged.String(), `"subscription not imported" subscription=`+id)
		}
		tools, _ := e.desk()
		_, err := tools.Locate(e.Context(), strangers)
		assert.ErrorContains(e, err, "no retained, authorized event")
	})
}

func TestATakeoverSealsTheSecretsThatStillSign(t *testing.T) {
	runEstate(t, func(e *estate) {
		e.key = strings.Repeat("k", 32)
		e.Subscriptions[0].OldSecret, e.Subscriptions[0].OldSecretUntil = secretB, time.Now()
		e.subscribed("rotating", func(s *oldSubscription) {
			s.Name, s.OldSecret, s.OldSecretUntil = tool.MentionEvent, secretB, time.Now().Add(time.Minute)
		})
		for _, sub := range e.takeOver() {
			assert.NotContains(e, string(sub.Secret)+string(sub.OldSecret), "whsec_")
		}
		opened, err := seal.Open(e.Context(), e.store, e.key, rand.Reader)
		require.NoError(e, err)
		subs, err := opened.Subscriptions(e.Context())
		require.NoError(e, err)
		secrets := map[string]string{}
		for _, sub := range subs {
			secrets[sub.ID] = string(sub.Secret) + string(sub.OldSecret)
		}
		assert.Equal(e, map[string]string{"live": secretA, "rotating": secretA + secretB}, secrets)
	})
}

func TestATakeoverRefusesBadRowsAndStoresNothing(t *testing.T) {
	replace := func(old, with string) func(*estate) {
		return func(e *estate) {
			e.Deliveries[0].Envelope = []byte(strings.Replace(string(e.Deliveries[0].Envelope), old, with, 1))
		}
	}
	for cause, spoil := range map[string]func(*estate){
		"MCP_EVENTS_OWNER":      func(e *estate) { e.Subscriptions[0].Owner, e.Subscriptions[0].State = "other", "expired" },
		"MCP_EVENTS_AUTHOR_ID":  func(e *estate) { e.Subscriptions[0].Author = "99" },
		"MCP_EVENTS_GUILD_ID":   func(e *estate) { e.Subscriptions[0].Name, e.Subscriptions[0].Guild = tool.MentionEvent, "99" },
		"unknown state":         func(e *estate) { e.Subscriptions[0].State = "dormant" },
		"event name":            func(e *estate) { e.Subscriptions[0].Name = "message.deleted" },
		"secret":                func(e *estate) { e.Subscriptions[0].Secret = "PRIVATE" },
		`subscription "live"`:   func(e *estate) { e.Subscriptions[0].URL = "ftp://agent.example/PRIVATE" },
		"its state is unknown":  func(e *estate) { e.Deliveries[0].State = "queued" },
		"not an envelope":       replace("{", ""),
		"lacks an id":           replace("channel_id", "channel"),
		"not that of its":       replace("discord_dm_", "discord_mention_"),
		"not an eventId":        func(e *estate) { e.Replies[0].EventID = "discord_dm_x" },
		`reply to "discord_dm_`: func(e *estate) { e.Replies[0].State = "queued" },
		"a Discord id":          func(e *estate) { e.Replies[0].Message = "PRIVATE" },
	} {
		runEstate(t, func(e *estate) {
			e.Replies = []takeover.Reply{{EventID: e.stored("live", "delivered", "PRIVATE"), Text: "PRIVATE", State: "sent", Message: "42"}}
			spoil(e)
			kind := takeover.ErrDamaged
			if strings.HasPrefix(cause, "MCP_") {
				kind = takeover.ErrForeign
			}
			e.refuses(kind, cause)
		})
	}
}

func TestBackfillAfterATakeoverRecoversTheMoveAndRepeatsNothing(t *testing.T) {
	// Each is a last sign that discord-mcp was recording, and returns what it leaves in the log.
	for _, lastSign := range []func(*estate) []string{
		func(e *estate) []string {
			e.Subscriptions[0].Expires = time.Now().Add(time.Millisecond + day)
			return nil
		},
		func(e *estate) []string {
			e.stored("live", "delivered", "delivered")
			return []string{"delivered"}
		},
		func(e *estate) []string {
			e.Replies = []takeover.Reply{{EventID: "discord_dm_" + e.write(dmID, authorID, "answered").ID.String(), State: "uncertain"}}
			return nil
		},
	} {
		runEstate(t, func(e *estate) {
			e.write(dmID, authorID, "forgotten")
			imported := lastSign(e)
			pass(time.Minute)
			e.write(dmID, authorID, "meanwhile")
			e.write(channelID, authorID, "unsubscribed")
			pass(time.Hour)
			e.takeOver()
			e.start()
			e.expect(append(imported, "meanwhile")...)
		})
	}
}

func TestAnInheritedReplyIsToldAndNeverSentAgain(t *testing.T) {
	runEstate(t, func(e *estate) {
		want := map[string]tool.Status{}
		for state, status := range map[string]tool.Status{"sent": tool.Sent, "failed": tool.Failed, "sending": tool.NeedsReview, "uncertain": tool.NeedsReview} {
			for _, id := range []string{e.stored("live", "delivered", "kept"), "discord_mention_" + e.write(channelID, authorID, "gone").ID.String()} {
				e.Replies, want[id] = append(e.Replies, takeover.Reply{EventID: id, Text: "answer", State: state, Message: "42"}), status
			}
		}
		pass(time.Minute) // or backfill would take the mentions for new ones
		e.takeOver()
		tools, channel := e.desk()
		for id, status := range want {
			origin, err := tools.Locate(e.Context(), id)
			require.NoError(e, err)
			assert.Contains(e, []tool.Origin{{Name: tool.DMEvent, Channel: dmID}, {Name: tool.MentionEvent, Guild: guildID}}, origin)
			receipt, err := tools.Reply(e.Context(), tool.ReplyRequest{EventID: id, Content: "answer"})
			require.NoError(e, err)
			assert.Equal(e, status, receipt.Status)
			_, err = tools.Reply(e.Context(), tool.ReplyRequest{EventID: id, Content: "another"})
			assert.ErrorContains(e, err, "another text")
		}
		assert.Zero(e, channel.sends)
	})
}

func TestAReleasedInheritedReplyIsSentOnlyIfItsEventIsThere(t *testing.T) {
	runEstate(t, func(e *estate) {
		kept, gone := e.stored("live", "delivered", "kept"), "discord_dm_1"
		e.Replies = []takeover.Reply{{EventID: kept, Text: "answer", State: "uncertain"}, {EventID: gone, Text: "answer", State: "uncertain"}}
		e.takeOver()
		tools, channel := e.desk()
		for _, id := range []string{kept, gone} {
			_, err := reply.Release(e.Context(), e.store, id)
			require.NoError(e, err)
		}
		receipt, err := tools.Reply(e.Context(), tool.ReplyRequest{EventID: kept, Content: "answer"})
		require.NoError(e, err)
		assert.Equal(e, tool.Sent, receipt.Status)
		_, err = tools.Reply(e.Context(), tool.ReplyRequest{EventID: gone, Content: "answer"})
		assert.ErrorContains(e, err, "no retained, authorized event")
		require.Len(e, channel.history, 1)
		assert.NotEmpty(e, channel.history[0].Nonce)
	})
}
