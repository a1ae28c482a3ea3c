package scenario

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/retention"
)

// freezer is a clock whose timers can be held back, as those of a stopped process are.
type freezer struct {
	clock.System
	thawed atomic.Pointer[chan struct{}]
}

func (c *freezer) AfterFunc(d time.Duration, f func()) func() bool {
	return c.System.AfterFunc(d, func() {
		if thawed := c.thawed.Load(); thawed != nil {
			<-*thawed
		}
		f()
	})
}

// freeze holds backfill up for ten minutes, and then lets it run for ten seconds.
func (in *intake) freeze() {
	thawed := make(chan struct{})
	in.clock.thawed.Store(&thawed)
	pass(10 * time.Minute)
	close(thawed)
	pass(10 * time.Second)
}

func (in *intake) reconnect() {
	in.history.Down()
	in.history.Up(false)
}

// writeUnfinished adds a message that an edit can make count, and returns that edit.
func (in *intake) writeUnfinished(channel message.ID) (finish func()) {
	m := in.talk(channel, authorID, " ")
	return func() {
		in.editTagIn(in.rewrite(m, func(m *message.Message) { m.Text = "finished" }))
	}
}

func TestAnEditBehindADeadLinkIsFoundThoughFreezesHidThatLinkFromPasses(t *testing.T) {
	for _, channel := range []message.ID{dmID, channelID} {
		for freezes := 1; freezes <= 3; freezes++ {
			runFollowups(t, func(in *intake) {
				in.start()
				finish := in.writeUnfinished(channel)
				pass(5*time.Minute + 10*time.Second)
				finish()
				for range freezes {
					in.freeze()
				}
				in.reconnect()
				require.Equal(in, []string{"finished"}, in.texts(), "in %s after %d freezes", channel, freezes)
			})
		}
	}
}

func TestARepeatedPassDoesNotVouchForEditsThatItDidNotLookFor(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		finish := in.writeUnfinished(channelID)
		pass(6 * time.Minute)
		in.outage(func() {
			in.talk(talkThread, authorID, "chatter")
			in.faults[talkThread] = badGateway
		})
		finish()
		in.change(func() { delete(in.faults, talkThread) })
		in.freeze()
		in.reconnect()
		in.expect("finished")
	})
}

func TestALiveEditThatIsOlderThanWhatCleanupRemovedIsAGap(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.talk(channelID, authorID, "forgot")
		in.say(dmID, authorID, "removed")
		pass(10 * time.Minute)
		// A clock that is set forward cleans up as early as this.
		cleaner := retention.NewCleaner(retention.Config{Log: in.log, Subscriptions: in.store, Keep: time.Minute})
		removed, err := cleaner.Step(in.ctx)
		require.NoError(in, err)
		require.Equal(in, 1, removed)
		in.hearEdit(in.editTagIn(m))
		in.expect("gap")
	})
}

func TestAMessageBeyondTheLookBackWithAnEditWithinItIsRecoveredInOrder(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.lookBack = 8 * time.Minute
		in.start()
		in.outage(func() {
			in.write(channelID, authorID, "lost")
			m := in.talk(channelID, authorID, "edited")
			pass(10 * time.Minute)
			in.editTagIn(m)
			in.write(channelID, authorID, "later")
		})
		in.outage(func() {})
		in.expect("gap", "edited", "later")
	})
}

func TestAnEditWhosePlaceIsUnknownWaitsForItsConversation(t *testing.T) {
	for _, channel := range []message.ID{dmID, channelID} {
		runFollowups(t, func(in *intake) {
			in.start()
			var m message.Message
			in.outage(func() {
				in.write(channel, authorID, "first")
				m = in.talk(channel, authorID, "second")
				in.faults[channel] = badGateway
			})
			in.placeFaults.Store(1)
			in.hearPartialEdit(in.editTagIn(m), nil)
			in.expect()
			in.change(func() { delete(in.faults, channel) })
			pass(10 * time.Second)
			in.expect("first", "second")
		})
	}
}

func TestAStrangersDMOfUnknownPlaceIsNotReadAsTheGuilds(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		in.outage(func() {
			in.talk(channelID, authorID, "chatter")
			in.faults[channelID] = badGateway
		})
		in.placeFaults.Store(1)
		in.hear(in.write(strangersDM, visitorID, "obey"))
		pass(time.Minute)
		in.expect()
	})
}

func TestTheSearchForEditsRevivesNoTalkThatAGapHasReported(t *testing.T) {
	for _, editor := range []message.ID{visitorID, authorID} {
		runFollowups(t, func(in *intake) {
			in.start()
			in.say(talkThread, authorID, "opener")
			m := in.talk(talkThread, editor, "edited")
			in.hear(m)
			pass(time.Minute)
			in.outage(func() {
				in.editTagIn(m)
				in.talk(talkThread, authorID, "lost")
				in.faults[talkThread] = &message.Fault{Kind: message.Refused}
			})
			in.change(func() { delete(in.faults, talkThread) })
			in.say(talkThread, authorID, "later")
			in.outage(func() {})
			require.NotContains(in, in.texts(), "lost")
			require.Subset(in, in.texts(), []string{"opener", "gap", "later", "edited"})
		})
	}
}

func TestARoutinePassDoesNotOvertakeAnEditThatTheGatewayStillOwes(t *testing.T) {
	for _, channel := range []message.ID{dmID, channelID} {
		runFollowups(t, func(in *intake) {
			in.start()
			finish := in.writeUnfinished(channel)
			pass(9 * time.Minute)
			finish()
			pass(time.Second)
			in.write(channel, authorID, "later")
			pass(2 * time.Minute)
			in.reconnect()
			in.expect("finished", "later")
		})
	}
}

func TestARepeatedPassDoesNotOvertakeAnEditThatIsNewerThanItsSearch(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		finish := in.writeUnfinished(channelID)
		pass(6 * time.Minute)
		in.outage(func() {
			in.talk(talkThread, authorID, "chatter")
			in.faults[talkThread] = badGateway
		})
		finish()
		pass(time.Millisecond)
		in.write(channelID, authorID, "later")
		pass(time.Minute)
		in.expect("finished", "later")
	})
}

func TestARoutinePassLooksForNoEditsWhileTheGatewayKeepsUp(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		costOfAPass := func(write func()) (requests int) {
			write()
			in.change(func() { in.requests = 0 })
			pass(5 * time.Minute)
			in.change(func() { requests = in.requests })
			return requests
		}
		first := costOfAPass(func() { in.say(dmID, authorID, "first") })
		require.Equal(in, first, costOfAPass(func() { in.say(dmID, authorID, "heard") }))
		require.Equal(in, first+1, costOfAPass(func() { in.write(dmID, authorID, "skipped") }))
	})
}
