package scenario

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestAPeriodicPassOverAQuietGuildOf500ChannelsCostsFiveRequests(t *testing.T) {
	runIntake(t, func(in *intake) {
		for id := range message.ID(499) {
			in.channels = append(in.channels, message.Channel{ID: 1000 + id})
			in.write(1000+id, authorID, "before the first start")
		}
		pass(time.Millisecond)
		in.start()
		in.change(func() { in.requests = 0 })
		pass(5 * time.Minute)
		in.change(func() { require.Equal(in, 5, in.requests) })
		in.expect()
	})
}

func TestThePeriodicPassFindsWhatTheGatewayNeverSent(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.say(channelID, authorID, "heard")
		in.write(channelID, authorID, "unheard")
		pass(5 * time.Minute)
		in.expect("heard", "unheard")
	})
}

func TestADeletedLastMessageIsLookedForOnce(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.write(channelID, authorID, "deleted")
		in.change(func() { in.messages = nil })
		pass(5 * time.Minute)
		in.change(func() { in.requests = 0 })
		pass(5 * time.Minute)
		in.change(func() { require.Equal(in, 5, in.requests) })
	})
}

func TestAThreadArchivedBehindADeadLinkIsFoundThoughAPassCameBetween(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		pass(4*time.Minute + 30*time.Second)
		in.change(func() {
			in.threads = []message.Channel{{ID: 60, Parent: channelID, Archived: time.Now().Add(time.Second)}}
		})
		in.write(60, authorID, "unheard")
		pass(time.Minute)
		in.history.Down()
		in.history.Up(false)
		in.expect("unheard")
	})
}

func TestLiveMessagesWaitForTheirOwnConversationAndForThirtySecondsAtMost(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.channels = append(in.channels, message.Channel{ID: 51}, message.Channel{ID: 52})
		in.start()
		in.outage(func() {
			in.write(51, authorID, "missed")
			in.write(52, authorID, "chatter")
			in.faults[51], in.faults[52] = badGateway, badGateway
		})
		in.say(51, authorID, "waits")
		in.say(52, authorID, "gives up waiting")
		in.say(channelID, authorID, "elsewhere")
		in.say(dmID, authorID, "dm")
		in.expect("elsewhere", "dm")

		in.change(func() { delete(in.faults, 51) })
		pass(29 * time.Second)
		in.expect("elsewhere", "dm", "missed", "waits")
		pass(time.Second)
		in.expect("elsewhere", "dm", "missed", "waits", "gives up waiting")
	})
}

func TestALongOutageIsAGapOnlyIfAnEventWasSkipped(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.say(dmID, authorID, "heard")
		in.outage(func() {
			in.write(channelID, authorID, "chatter")
			pass(2 * day)
		})
		in.expect("heard")
		in.outage(func() {
			in.write(dmID, authorID, "too old")
			pass(2 * day)
			in.write(dmID, authorID, "recent")
		})
		in.outage(func() {})
		in.expect("heard", "gap", "recent")
	})
}

func TestWithBackfillOffAnOutageIsAGapIfSomethingMoved(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.lookBack = 0
		in.start()
		in.say(dmID, authorID, "heard")
		pass(15 * time.Minute)
		in.outage(func() {})
		in.outage(func() { in.write(dmID, authorID, "missed") })
		in.outage(func() {})
		in.expect("heard", "gap")
	})
}

func TestAChannelDeletedDuringAnOutageIsOneGap(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.outage(func() { in.channels, in.faults[channelID] = nil, &message.Fault{Kind: message.Refused, Code: 10003} })
		in.outage(func() {})
		in.expect("gap")
	})
}

type fullDisk struct{ event.Store }

var errDisk = errors.New("the disk is full")

func (fullDisk) Append(context.Context, []string, func(event.Bounds, map[string]bool) []event.Entry) error {
	return errDisk
}

func TestAFailedCommitStopsIntakeAndMovesNoMark(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.outage(func() {
			in.write(dmID, authorID, "kept")
			in.logStore = fullDisk{in.store}
		})
		require.ErrorIs(in, in.stop(), errDisk)
		in.logStore = in.store
		in.start()
		in.expect("kept")
	})
}
