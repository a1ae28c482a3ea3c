package scenario

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/retention"
)

func TestAGuestGetsTwentyMentionsAMinuteAndHistoryChangesNothing(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		for range 15 {
			in.say(channelID, 99, "live")
			in.say(channelID, authorID, "the author has no quota")
			in.say(channelID, authorID, "the author has no quota")
		}
		in.outage(func() {
			for range 8 {
				in.write(channelID, 99, "missed")
			}
		})
		require.Len(in, in.texts(), 50)
		pass(time.Minute)
		in.say(channelID, 99, "later")
		pass(10 * time.Minute)
		require.Len(in, in.texts(), 51)
		require.Equal(in, map[inbox.Reason]int{inbox.GuestRate: 3}, in.inbox.Refusals())
	})
}

func TestGuestsGetATwentiethEachAndHalfTogether(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.capacity = 100
		in.start()
		for guest := range message.ID(11) {
			for range 6 {
				in.say(channelID, 100+guest, "hi")
			}
		}
		in.say(dmID, authorID, "still heard")
		pass(5 * time.Minute)
		require.Len(in, in.texts(), 51)
		require.Equal(in, map[inbox.Reason]int{inbox.GuestShare: 10, inbox.GuestsShare: 6}, in.inbox.Refusals())
	})
}

func TestAFullLogEvictsNothingButCleansUpFirst(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.capacity, in.lookBack = 1, 30*day
		in.start()
		in.say(dmID, authorID, "first")
		pass(10 * time.Minute)
		in.say(dmID, authorID, "second")
		require.ErrorIs(in, in.stop(), event.ErrFull)
		require.ErrorIs(in, in.inbox.MakeRoom(in.Context()), event.ErrFull)
		in.expect("first")

		pass(7 * day)
		in.start()
		in.expect("second")
	})
}

func TestHistoryBelowTheAgeFloorIsRefusedWithAGap(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.lookBack = 30 * day
		in.start()
		in.write(channelID, authorID, "unheard")
		in.say(dmID, authorID, "pruned")
		in.outage(func() {
			pass(8 * day)
			in.change(func() { in.messages = in.messages[:1] })
			_, err := in.log.Prune(in.Context(), time.Now())
			require.NoError(in, err)
		})
		in.expect("gap")
	})
}

func TestWhatWasRefusedForWantOfASubscriberIsNotRecoveredLater(t *testing.T) {
	runIntake(t, func(in *intake) {
		since := make(chan time.Time, 1)
		since <- time.Time{}
		in.wanted = func(context.Context, string) (t time.Time, _ error) {
			t = <-since
			since <- t
			return t, nil
		}
		in.start()
		in.say(dmID, authorID, "unwanted")
		<-since
		since <- time.Now()
		in.outage(func() { in.write(dmID, authorID, "wanted") })
		in.expect("wanted")
	})
}

func TestCleanupOvertakesASubscriberWithAGapAndKeepsAnUncertainReply(t *testing.T) {
	runEngine(t, func(e *engine) {
		start := e.subscribe(to("https://left.example"), lasting(time.Second)).Cursor
		e.subscribe()
		e.stop()
		e.emit("old", "doubtful")
		for i, state := range []reply.State{reply.Sent, reply.Uncertain} {
			id := []string{"old", "doubtful"}[i]
			require.NoError(e, e.store.UpdateReply(e.Context(), id, func(entry *reply.Entry) error {
				*entry = reply.Entry{Question: reply.Question{EventID: id, Position: event.Position(i + 1)}, Parts: []reply.Part{{State: state}}}
				return nil
			}))
		}
		go retention.NewCleaner(retention.Config{
			Log: e.log, Subscriptions: e.store, Clock: clock.System{}, Keep: time.Hour, Dependents: []retention.Dependent{e.store.PruneReplies},
		}).Run(e.Context())
		pass(30 * time.Minute)
		e.emit("young")
		pass(33 * time.Minute)
		_, err := e.store.Reply(e.Context(), "old")
		require.NoError(e, err, "a call that found the event a moment ago must still find its reply")
		pass(2 * time.Minute)

		_, err = e.store.Reply(e.Context(), "old")
		require.ErrorIs(e, err, reply.ErrNotFound)
		_, err = e.store.Reply(e.Context(), "doubtful")
		require.NoError(e, err)
		subscriptions, err := e.store.Subscriptions(e.Context())
		require.NoError(e, err)
		require.Len(e, subscriptions, 1)

		e.take()
		e.start()
		e.expect("gap young")
		require.True(e, e.subscribe(to("https://left.example"), from(start)).Truncated)
		e.expect("verification young")
	})
}
