package scenario

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// editTagIn changes a message in history alone.
func (in *intake) editTagIn(m message.Message) message.Message {
	pass(2 * time.Millisecond)
	return in.rewrite(m, func(m *message.Message) {
		m.Text, m.Mentions, m.Edited = tag+m.Text, []message.ID{botID}, time.Now()
	})
}

func (in *intake) hearEdit(m message.Message) {
	in.history.OfferEdit(in.ctx, m, false)
	pass(time.Millisecond)
}

func TestOnlyAFreshEditOfAYoungMessageIsAnEvent(t *testing.T) {
	runFollowups(t, func(in *intake) {
		early := in.write(channelID, authorID, "before the first start")
		pass(time.Minute)
		in.start()
		young, stale, old := in.talk(channelID, authorID, "young"), in.talk(channelID, authorID, "stale"), in.talk(channelID, authorID, "old")
		pass(20 * time.Minute)
		in.outage(func() {})
		in.hearEdit(in.editTagIn(early))
		young = in.editTagIn(young)
		in.hearEdit(young)
		in.expect("young")
		in.hearEdit(in.editTagIn(young))
		stale = in.editTagIn(stale)
		pass(10 * time.Minute)
		in.hear(in.talk(channelID, authorID, "chatter"))
		in.hearEdit(stale) // as when it is pinned
		pass(30 * time.Minute)
		in.hearEdit(in.editTagIn(old))
		in.expect("young")
	})
}

func TestAnEditThatHasWaitedOutAFreezeIsAGap(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		forgot, recorded := in.talk(channelID, authorID, "forgot"), in.talk(channelID, authorID, "recorded")
		pass(6 * time.Minute)
		in.hearEdit(in.editTagIn(recorded))
		forgot, recorded = in.editTagIn(forgot), in.editTagIn(recorded)
		pass(10 * time.Minute)
		in.hearEdit(recorded)
		in.expect("recorded")
		in.hearEdit(forgot)
		in.expect("recorded", "gap")
	})
}

func TestAPartialEditIsFetchedOnlyIfItCouldMatter(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.editTagIn(in.talk(channelID, authorID, "forgot"))
		partial := message.Message{ID: m.ID, Channel: m.Channel}
		in.history.OfferEdit(in.ctx, partial, true) // a link preview
		in.expect()
		for partial.Edited = m.Edited; time.Since(m.Edited) < 2*time.Second; pass(time.Second) {
			in.history.OfferEdit(in.ctx, partial, true)
		}
		in.expect("forgot")
		in.expectLookups(1)
	})
}

// hearPartialEdit passes on an edit that names no author.
func (in *intake) hearPartialEdit(m message.Message, mentions []message.ID) {
	told := message.Message{ID: m.ID, Channel: m.Channel, Place: m.Place, Edited: time.Now(), Mentions: mentions}
	in.history.OfferEdit(in.ctx, told, true)
	pass(time.Millisecond)
}

func TestAGuestsPartialEditIsFetchedOnlyIfItCouldCount(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		typo, dm := in.talk(channelID, visitorID, "typo"), in.talk(dmID, visitorID, "a stranger's")
		in.hear(typo)
		in.hear(dm)
		in.hearPartialEdit(typo, []message.ID{})
		in.hearPartialEdit(typo, []message.ID{authorID})
		in.hearPartialEdit(dm, nil)
		in.hearPartialEdit(dm, []message.ID{botID})
		in.expectLookups(0)

		unheard := in.talk(channelID, visitorID, "unheard")
		in.hearPartialEdit(unheard, []message.ID{})
		in.hearPartialEdit(unheard, []message.ID{})
		in.expectLookups(1)

		in.hearPartialEdit(in.editTagIn(typo), []message.ID{botID})
		in.expect("typo")
	})
}

func TestAGuestsEditThatCannotBeFetchedHoldsUpNoDM(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.talk(channelID, visitorID, "forgot")
		in.hear(m)
		in.change(func() { in.lookupFault = badGateway })
		for range 3 {
			in.hearPartialEdit(in.editTagIn(m), []message.ID{botID})
		}
		in.hear(in.write(dmID, authorID, "dm"))
		in.expect("gap", "dm")
		in.expectLookups(1)
	})
}

func TestAnEditWhoseChannelIsGoneIsAGapButADeletedMessageIsNone(t *testing.T) {
	for code, want := range map[int][]string{10003: {"gap"}, 10008: nil} {
		runFollowups(t, func(in *intake) {
			in.start()
			m := in.editTagIn(in.talk(channelID, authorID, "forgot"))
			in.change(func() { in.lookupFault = &message.Fault{Kind: message.Refused, Status: 404, Code: code} })
			in.hearPartialEdit(m, nil)
			in.expect(want...)
		})
	}
}

func TestATagThatIsEditedInOpensItsThreadFromTheEditOn(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.talk(talkThread, authorID, "forgot")
		in.hear(m)
		in.hear(in.talk(talkThread, authorID, "between"))
		in.hearEdit(in.editTagIn(m))
		in.hear(in.talk(talkThread, authorID, "after"))
		pass(5 * time.Minute)
		in.outage(func() {})
		in.expect("forgot", "after")
	})
}

func TestAnEditDuringAnOutageIsRecoveredOrIsAGap(t *testing.T) {
	for lookBack, want := range map[time.Duration][]string{day: {"forgot", "after"}, time.Minute: {"gap"}, 0: {"gap"}} {
		runFollowups(t, func(in *intake) {
			in.lookBack = lookBack
			in.start()
			m := in.talk(talkThread, authorID, "forgot")
			in.talk(talkThread, authorID, "between")
			pass(30 * time.Minute)
			in.outage(func() {
				in.editTagIn(m)
				if lookBack == day {
					in.talk(talkThread, authorID, "after")
				}
				pass(3 * time.Hour)
			})
			in.outage(func() {})
			in.expect(want...)
		})
	}
}

func TestAnEditBehindADeadLinkIsFoundThoughAPassCameBetween(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.talk(talkThread, authorID, "forgot")
		pass(9*time.Minute + 30*time.Second)
		in.editTagIn(m)
		in.talk(talkThread, authorID, "after")
		pass(time.Minute)
		in.history.Down()
		in.history.Up(false)
		in.expect("forgot", "after")
	})
}

func TestASessionThatResumesBringsItsEditsHoweverLate(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.talk(channelID, authorID, "forgot")
		pass(5 * time.Minute)
		in.history.Down()
		m = in.editTagIn(m)
		pass(4 * time.Minute)
		in.hearEdit(m)
		in.history.Up(true)
		in.expect("forgot")
	})
}

func TestAnEditWaitsAtTheGateAndIsNotOvertakenByAnEarlierGap(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		m := in.talk(channelID, authorID, "forgot")
		pass(10 * time.Minute)
		in.outage(func() {
			in.write(channelID, authorID, "missed")
			in.faults[channelID] = badGateway
		})
		in.hearEdit(in.editTagIn(m))
		in.expect()
		in.change(func() { in.faults[channelID] = &message.Fault{Kind: message.Refused} })
		pass(10 * time.Second)
		in.expect("gap", "forgot")

		m = in.talk(channelID, authorID, "forgot again")
		in.outage(func() { pass(time.Minute) })
		in.say(channelID, authorID, "newer")
		in.hearEdit(in.editTagIn(m))
		in.expect("gap", "forgot", "gap", "newer", "forgot again")
	})
}

func TestAPassThatIsRepeatedLooksForEditsOnce(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		in.talk(channelID, authorID, "recent")
		pass(10 * time.Minute)
		in.outage(func() {
			in.write(talkThread, authorID, "missed")
			in.faults[channelID], in.faults[talkThread] = &message.Fault{Kind: message.Refused}, badGateway
		})
		in.say(dmID, authorID, "dm")
		pass(time.Minute)
		in.expect("gap", "dm")
	})
}

func TestAnEditRevivesNothingThatHadNoSubscriber(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.wanted = func(context.Context, string) (time.Time, error) { return time.Time{}, nil }
		in.start()
		m := in.write(channelID, authorID, "unwanted")
		in.hear(m)
		pass(10 * time.Minute)
		subscribed := time.Now()
		in.outage(func() { in.wanted = func(context.Context, string) (time.Time, error) { return subscribed, nil } })
		in.hearEdit(in.editTagIn(m))
		in.expect()
	})
}

func TestEditsDoNotGetAGuestPastTheRate(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		var written []message.Message
		for range 25 {
			written = append(written, in.talk(channelID, visitorID, "untagged"))
		}
		for i := range written {
			in.hearEdit(in.editTagIn(written[len(written)-1-i]))
		}
		require.Len(in, in.texts(), 20)
		require.Equal(in, 5, in.inbox.Refusals()[inbox.GuestRate])
	})
}
