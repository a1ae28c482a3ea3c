package scenario

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/report"
)

// skipWhileDown loses the link, and lets a pass skip a DM as too old. The gateway can still resume.
func (in *intake) skipWhileDown() (skipped message.Message) {
	in.lookBack = 2 * time.Minute
	in.start()
	in.history.Down()
	skipped = in.write(dmID, authorID, "skipped")
	pass(4 * time.Minute)
	return skipped
}

func TestAResumeDoesNotPutWhatAGapReportedBehindNewerMessages(t *testing.T) {
	runIntake(t, func(in *intake) {
		skipped := in.skipWhileDown()
		newer := in.write(dmID, authorID, "newer")
		pass(time.Minute)
		in.history.Offer(in.ctx, skipped)
		in.history.Offer(in.ctx, newer)
		in.history.Up(true)
		in.expect("gap", "newer")
		require.Equal(in, map[inbox.Reason]int{"overtaken": 1}, in.inbox.Refusals())
		require.NotEmpty(in, report.Hint("overtaken"))
	})
}

func TestAResumeStillBringsWhatAGapReportedIfNothingHasOvertakenIt(t *testing.T) {
	runIntake(t, func(in *intake) {
		skipped := in.skipWhileDown()
		pass(time.Minute)
		in.history.Offer(in.ctx, skipped)
		in.history.Up(true)
		in.say(dmID, authorID, "newer")
		in.expect("gap", "skipped", "newer")
	})
}

func TestARevivedThreadIsNotReadFromBeforeItsGap(t *testing.T) {
	runIntake(t, func(in *intake) {
		thread := []message.Channel{{ID: 60, Parent: channelID}}
		in.threads, in.channels[0].Overwrites = thread, noHistory
		in.start()
		in.outage(func() {
			pass(2 * time.Minute)
			in.write(60, authorID, "skipped")
		})
		in.change(func() { in.threads, in.channels[0].Overwrites = nil, nil })
		pass(5 * time.Minute)
		in.change(func() { in.threads = thread })
		in.say(60, authorID, "newer")
		in.outage(func() {})
		in.expect("gap", "newer")
	})
}
