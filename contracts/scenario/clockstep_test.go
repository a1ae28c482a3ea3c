package scenario

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// stepClock puts the worker's idea of Discord's time ahead, until Discord next answers.
func (in *intake) stepClock(by time.Duration) {
	in.change(func() { in.ahead, in.aheadAt = by, in.requests })
}

func TestAClockSetForwardBeforeAPassHidesNoNewThread(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.outage(func() {
			pass(2 * time.Minute)
			in.stepClock(15 * time.Second)
		})
		in.outage(func() {
			in.threads = []message.Channel{{ID: 60, Parent: channelID}}
			in.write(60, authorID, "unheard")
		})
		in.expect("unheard")
	})
}

func TestAClockSetForwardDoesNotShortenTheLookBack(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.outage(func() {
			in.write(dmID, authorID, "dm")
			in.write(channelID, authorID, "mention")
			in.stepClock(2 * day)
		})
		require.ElementsMatch(in, []string{"dm", "mention"}, in.texts())
	})
}

func TestAClockThatIsAheadAtTheFirstStartHidesNothing(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.stepClock(time.Hour)
		in.start()
		in.outage(func() { in.write(dmID, authorID, "dm") })
		in.outage(func() { in.write(channelID, authorID, "mention") })
		in.expect("dm", "mention")
	})
}

// slowClock is Discord's time as a machine guesses it whose clock is behind.
type slowClock struct{ behind time.Duration }

func (c *slowClock) Now() time.Time { return time.Now().Add(-c.behind) }

func TestAClockThatIsBehindAtARestoreCausesNoDoubleReply(t *testing.T) {
	for name, c := range map[string]struct{ atStart, atReply time.Duration }{
		"corrected since":         {time.Hour, 0},
		"not corrected yet":       {time.Hour, time.Hour},
		"corrected to the second": {time.Second, time.Second},
	} {
		runDesk(t, func(d *desk) {
			d.question.Message = message.IDBefore(time.Now()) + 1
			d.reply("hi", tool.Sent)
			guess := &slowClock{c.atStart}
			d.ledger = reply.NewLedger(reply.Config{
				Store: memstore.New(), Sender: d, History: d, DiscordClock: guess, Bot: botID, Worker: "restored",
			})
			defer d.ledger.Close()
			pass(time.Minute)
			guess.behind = c.atReply
			d.reply("hi", tool.Sent)
			require.Equal(d, 1, d.sends, name)
		})
	}
}

func TestWhatWasSkippedJustBeforeALiveMessageIsNeverReadAfterIt(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.change(func() { in.faults[channelID] = badGateway })
		in.write(channelID, authorID, "skipped")
		in.history.Up(false)
		pass(time.Millisecond)
		in.change(func() { in.faults[channelID] = noAccess })
		in.stepClock(-time.Second)
		in.say(channelID, authorID, "live")
		in.change(func() { in.faults[channelID] = nil })
		pass(10 * time.Minute)
		in.expect("gap", "live")
	})
}

func TestAClockThatIsASecondAheadDoesNotShortenTheLookBack(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.outage(func() {
			in.write(dmID, authorID, "dm")
			pass(day + 500*time.Millisecond) // as it looks by such a clock
		})
		in.expect("dm")
	})
}

// setClock is a machine's clock that is wrong by so much.
type setClock struct {
	clock.System
	ahead time.Duration
}

func (c setClock) Now() time.Time { return time.Now().Add(c.ahead) }

func TestAClockThatIsSetAfterASubscriptionBeganLosesNothingOfIt(t *testing.T) {
	for name, ahead := range map[string]struct{ atSubscribe, atRecovery time.Duration }{
		"set back":      {0, -time.Hour},
		"set back less": {0, -5 * time.Minute},
		"corrected":     {time.Hour, 0},
		"set forward":   {0, time.Second},
		"always behind": {-time.Hour, -time.Hour},
		"always ahead":  {time.Hour, time.Hour},
	} {
		runIntake(t, func(in *intake) {
			var since time.Time
			box, err := inbox.Open(in.Context(), inbox.Config{
				Scope: scope, Owner: "me", Log: openLog(in.T, in.store, 0), Store: in.store, Locator: in,
				Clock: setClock{ahead: ahead.atRecovery}, DiscordClock: clock.System{},
				WantedSince: func(context.Context, string) (time.Time, error) { return since, nil },
			})
			require.NoError(in, err)
			recoverAfter := func(text string) {
				in.write(dmID, authorID, text)
				pass(10 * time.Minute)
				_, err := box.Recover(in.Context(), in.messages)
				require.NoError(in, err)
			}
			recoverAfter("unwanted")
			since = time.Now().Add(ahead.atSubscribe)
			recoverAfter("wanted")
			require.Equal(in, []string{"wanted"}, in.texts(), name)
		})
	}
}
