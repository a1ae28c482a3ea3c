package scenario

import (
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

var (
	noHistory = []message.Overwrite{{ID: botID, Deny: message.ReadHistory}}
	noAccess  = &message.Fault{Kind: message.Refused, Status: 403, Code: 50001}
)

// hide closes the guild's only channel to the bot, so that Discord no longer lists it.
func (in *intake) hide() { in.change(func() { in.channels, in.faults[channelID] = nil, noAccess }) }

func TestWhatIsWrittenDuringAnOutageWhereTheBotMayOnlyViewIsOneGap(t *testing.T) {
	for name, meanwhile := range map[string]func(*intake){
		"in the channel": func(in *intake) { in.write(channelID, authorID, "unheard") },
		"in a new thread": func(in *intake) {
			in.threads = []message.Channel{{ID: 60, Parent: channelID}}
			in.write(60, authorID, "unheard")
		},
		"in a forum post that is archived": func(in *intake) { in.channels[1].Last = in.write(60, authorID, "unheard").ID },
	} {
		t.Run(name, func(t *testing.T) {
			runIntake(t, func(in *intake) {
				in.channels = []message.Channel{
					{ID: channelID, Overwrites: noHistory}, {ID: 51, Type: message.ForumChannel, Overwrites: noHistory},
				}
				in.start()
				in.outage(func() {})
				in.expect()
				in.outage(func() { meanwhile(in) })
				in.expect("gap")
				in.outage(func() {})
				in.expect("gap")
			})
		})
	}
}

func TestAnEmptyPageIsNotBelievedWhereHistoryHasClosed(t *testing.T) {
	for _, lookBack := range []time.Duration{day, 0} {
		runIntake(t, func(in *intake) {
			in.lookBack, in.threads = lookBack, []message.Channel{{ID: 60, Parent: channelID}}
			in.start()
			in.outage(func() {
				in.write(60, authorID, "unheard")
				in.threads, in.messages, in.channels[0].Overwrites = nil, nil, noHistory // archived, and not shown
			})
			in.expect("gap")
		})
	}
}

func TestAChannelOrForumHiddenDuringAnOutageIsOneGap(t *testing.T) {
	for _, kind := range []message.ChannelType{message.TextChannel, message.ForumChannel} {
		for _, lookBack := range []time.Duration{day, 0} {
			runIntake(t, func(in *intake) {
				in.lookBack, in.channels[0].Type = lookBack, kind
				in.start()
				in.outage(in.hide)
				in.outage(func() {})
				in.expect("gap")
			})
		}
	}
}

func TestAChannelHiddenWhileTheGatewayListensIsNoGap(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.hide()
		pass(11 * time.Minute)
		in.outage(func() {})
		in.expect()
	})
}

func TestAChannelHiddenBehindADeadLinkIsAGapThoughAPassCameBetween(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		pass(4*time.Minute + 30*time.Second)
		in.write(channelID, authorID, "unheard")
		in.hide()
		pass(time.Minute)
		in.history.Down()
		in.history.Up(false)
		in.expect("gap")
	})
}

func TestTheArchivesOfAChannelThatIsShownAgainDuringAPassAreRead(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		pass(2 * time.Minute)
		in.outage(func() {
			thread := message.IDBefore(time.Now())
			in.change(func() { in.threads = []message.Channel{{ID: thread, Parent: channelID, Archived: time.Now()}} })
			in.write(thread, authorID, "archived")
			in.hide()
			in.surveyed = func() { in.channels, in.faults[channelID] = []message.Channel{{ID: channelID}}, nil }
		})
		in.expect("archived")
	})
}
