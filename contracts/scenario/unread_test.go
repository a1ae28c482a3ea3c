package scenario

import (
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// behindADeadLink writes a DM that the gateway misses just before a periodic pass, and then reconnects.
func (in *intake) behindADeadLink(duringThePass *message.Fault) {
	in.start()
	pass(4*time.Minute + 30*time.Second)
	in.write(dmID, authorID, "unheard")
	in.change(func() { in.faults[dmID] = duringThePass })
	pass(time.Minute)
	in.change(func() { delete(in.faults, dmID) })
	in.history.Down()
	in.history.Up(false)
	pass(time.Minute)
}

func TestARefusedReadBehindADeadLinkLosesNothing(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.behindADeadLink(&message.Fault{Kind: message.Refused})
		in.expect("unheard")
	})
}

func TestWithoutBackfillAMessageBehindADeadLinkIsAGap(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.lookBack = 0
		in.behindADeadLink(nil)
		in.expect("gap")
	})
}

func TestANewThreadWhoseHistoryIsRefusedAfterAnOutageIsAGap(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.outage(func() {
			in.change(func() {
				in.threads, in.faults[60] = []message.Channel{{ID: 60, Parent: channelID}}, &message.Fault{Kind: message.Refused}
			})
			in.write(60, authorID, "unheard")
			pass(time.Minute)
		})
		pass(20 * time.Minute)
		in.expect("gap")
	})
}

func TestADMThatCannotBeOpenedIsStillReadByItsMark(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.change(func() { in.dmClosed = true })
		for _, text := range []string{"one", "two"} {
			in.outage(func() { in.write(dmID, authorID, text) })
		}
		in.expect("one", "two")
	})
}
