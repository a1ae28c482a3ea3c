package scenario

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

const talkThread, visitorID = 61, 12

// runFollowups is runIntake with every feature, and a thread.
func runFollowups(t *testing.T, story func(in *intake)) {
	runIntake(t, func(in *intake) {
		in.scope.Features = feature.All()
		in.threads = []message.Channel{{ID: talkThread, Parent: channelID}}
		story(in)
	})
}

// bothWays runs a story with the gateway passing its messages on, and again during an outage.
func bothWays(t *testing.T, story func(in *intake, send func(message.Message)), check func(in *intake)) {
	for name, live := range map[string]bool{"live": true, "after an outage": false} {
		t.Run(name, func(t *testing.T) {
			runFollowups(t, func(in *intake) {
				in.lookBack = 7 * day
				in.start()
				if live {
					story(in, in.hear)
				} else {
					in.outage(func() { story(in, func(message.Message) {}) })
				}
				check(in)
				pass(6 * time.Minute)
				in.outage(func() {})
				check(in)
			})
		})
	}
}

// talk adds a message without a tag to history.
func (in *intake) talk(channel, author message.ID, text string, changes ...func(*message.Message)) message.Message {
	return in.rewrite(in.write(channel, author, "chatter"), func(m *message.Message) {
		m.Text = text
		for _, change := range changes {
			change(m)
		}
	})
}

func (in *intake) rewrite(m message.Message, change func(*message.Message)) message.Message {
	change(&m)
	in.change(func() {
		in.messages[slices.IndexFunc(in.messages, func(old message.Message) bool { return old.ID == m.ID })] = m
	})
	return m
}

func (in *intake) hear(m message.Message) {
	in.history.Offer(in.ctx, m)
	pass(time.Millisecond)
}

func (in *intake) payloads() (payloads []inbox.Payload) {
	_, entries, err := in.store.Read(in.Context(), 0, 1<<20)
	require.NoError(in, err)
	payloads = make([]inbox.Payload, len(entries))
	for i, e := range entries {
		require.NoError(in, json.Unmarshal(e.Data, &payloads[i]))
	}
	return payloads
}

func (in *intake) expectLookups(n int) {
	in.Helper()
	in.change(func() { require.Equal(in, n, in.lookups) })
}

// answering makes a reply without a ping, for which Discord has not looked up the message.
func answering(to message.Message) func(*message.Message) {
	return func(m *message.Message) {
		m.Type, m.Reference = message.Reply, &message.Reference{Message: to.ID, Channel: to.Channel}
	}
}

func quoting(to message.Message) func(*message.Message) {
	return func(m *message.Message) {
		answering(to)(m)
		m.Quoted = &to
	}
}

func tagsRole(m *message.Message) { m.TagsBotRole = true }

func withFile(m *message.Message) {
	m.Attachments = 1
	m.Extras = &message.Extras{Files: []message.Attachment{{ID: 7, Filename: "shot.png", Size: 3, URL: "http://127.0.0.1/signed"}}}
}

func TestAMessageWithoutTextCountsIfItHoldsSomething(t *testing.T) {
	bothWays(t, func(in *intake, send func(message.Message)) {
		send(in.talk(dmID, authorID, "", withFile))
		send(in.talk(dmID, authorID, ""))
		send(in.talk(dmID, visitorID, "", withFile))
	}, func(in *intake) {
		in.expect("")
		require.Equal(in, []message.Attachment{{ID: 7, Filename: "shot.png", Size: 3}}, in.payloads()[0].Files)
	})
}

func TestWithoutFeaturesOnlyThePayloadIsNew(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.scope.Features = 0
		in.start()
		in.hear(in.talk(dmID, authorID, "", withFile))
		in.hear(in.rewrite(in.write(talkThread, authorID, "tagged"), withFile))
		in.hear(in.talk(talkThread, authorID, "talk"))
		in.hear(in.talk(channelID, authorID, "role", tagsRole))
		in.hear(in.talk(channelID, authorID, "reply", answering(in.talk(channelID, botID, "answer"))))
		in.hearEdit(in.editTagIn(in.talk(channelID, authorID, "edited")))
		in.expect("tagged")
		require.Len(in, in.payloads()[0].Files, 1)
		require.Equal(in, inbox.ByMention, in.payloads()[0].Trigger)
		in.expectLookups(0)
		threads, err := in.store.Document(in.ctx, "threads")
		require.NoError(in, err)
		require.Empty(in, threads)
	})
}

func TestRepliesToTheBotAndTagsOfItsRoleCountFromTrustedPeople(t *testing.T) {
	bothWays(t, func(in *intake, send func(message.Message)) {
		ours, theirs := in.talk(channelID, botID, "answer"), in.talk(channelID, visitorID, "remark")
		for _, person := range []message.ID{visitorID, authorID} {
			send(in.talk(channelID, person, "quoted", quoting(ours)))
			send(in.talk(channelID, person, "pinged", answering(ours), func(m *message.Message) { m.Mentions = []message.ID{botID} }))
			send(in.talk(channelID, person, "looked up", answering(ours)))
			send(in.talk(channelID, person, "role", tagsRole))
			send(in.talk(channelID, person, "to another", answering(theirs)))
			send(in.talk(channelID, person, "to a deleted one", answering(message.Message{ID: 1, Channel: channelID})))
		}
	}, func(in *intake) {
		in.expect("quoted", "pinged", "looked up", "role")
		for i, want := range []inbox.Trigger{inbox.ByReply, inbox.ByReply, inbox.ByReply, inbox.ByRole} {
			require.Equal(in, want, in.payloads()[i].Trigger)
		}
	})
}

func TestTalkInAThreadCountsForADayAfterATrustedEvent(t *testing.T) {
	bothWays(t, func(in *intake, send func(message.Message)) {
		send(in.write(talkThread, visitorID, "a guest's tag"))
		send(in.talk(talkThread, authorID, "before"))
		asked := in.write(talkThread, authorID, "tag")
		send(asked)
		send(in.talk(talkThread, authorID, "next"))
		guests := in.talk(talkThread, visitorID, "a guest's talk")
		send(guests)
		send(in.talk(talkThread, authorID, "to the guest", quoting(guests)))
		send(in.talk(talkThread, authorID, "<@12>", func(m *message.Message) { m.Mentions = []message.ID{visitorID} }))
		send(in.talk(talkThread, authorID, "<@&5>", func(m *message.Message) { m.TagsOtherRole = true }))
		pass(23 * time.Hour)
		send(in.talk(talkThread, authorID, "to myself", quoting(asked)))
		pass(23 * time.Hour)
		send(in.talk(talkThread, authorID, "extended"))
		pass(day)
		send(in.talk(talkThread, authorID, "too late"))
		send(in.write(talkThread, authorID, "new tag"))
	}, func(in *intake) {
		in.expect("a guest's tag", "tag", "next", "to myself", "extended", "new tag")
		require.Equal(in, inbox.ByThread, in.payloads()[2].Trigger)
	})
}

func TestTalkInAChannelNeverCountsAndItsVenueIsAskedOnce(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		in.hear(in.talk(channelID, authorID, "before"))
		in.say(channelID, authorID, "tag")
		in.hear(in.talk(channelID, visitorID, "a guest"))
		in.expectLookups(0)
		in.hear(in.talk(channelID, authorID, "one"))
		in.hear(in.talk(channelID, authorID, "two"))
		in.outage(func() { in.talk(channelID, authorID, "three") })
		in.expect("tag")
		in.expectLookups(1)
	})
}

func TestTalkCountsInTheBatchOfItsTagAndAfterARestart(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		in.inbox.OfferAll(in.ctx, []message.Message{
			in.talk(talkThread, authorID, "before"), in.write(talkThread, authorID, "tag"), in.talk(talkThread, authorID, "behind"),
		})
		in.expect("tag", "behind")
		pass(time.Hour)
		in.outage(func() {})
		in.hear(in.talk(talkThread, authorID, "restarted"))
		in.expect("tag", "behind", "restarted")
	})
}

func TestTalkBehindATagThatTheGatewaySkippedComesWithIt(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		in.write(talkThread, authorID, "skipped")
		in.hear(in.talk(talkThread, authorID, "talk"))
		pass(5 * time.Minute)
		in.expect("skipped", "talk")
	})
}

func TestABlankedFollowUpIsFetchedOnce(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		blanked := in.talk(channelID, authorID, "REST has it", tagsRole)
		blanked.Text = ""
		in.hear(blanked)
		in.hear(in.talk(channelID, authorID, "", tagsRole))
		in.hear(in.talk(channelID, authorID, "", tagsRole, func(m *message.Message) { m.Extras = &message.Extras{Forwarded: &message.Forwarded{}} }))
		in.hear(in.talk(channelID, visitorID, "", tagsRole))
		in.hear(in.talk(talkThread, authorID, ""))
		in.expect("REST has it")
		pass(5 * time.Minute)
		in.expectLookups(3)
		require.Equal(in, 2, in.inbox.Refusals()[inbox.ContentWithheld])
	})
}

func TestAStickerIsNoEventWhereItsWordsMayBeWithheld(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.scope.Features |= feature.Media
		in.start()
		sticker := func(m *message.Message) { m.Extras = &message.Extras{Stickers: []string{"wave"}} }
		in.hear(in.talk(channelID, authorID, "", tagsRole, sticker, func(m *message.Message) { m.Blanked = true }))
		pass(5 * time.Minute)
		in.expect()
		require.Equal(in, 1, in.inbox.Refusals()[inbox.ContentWithheld])
		in.hear(in.talk(channelID, authorID, "", tagsRole, sticker))
		in.expect("")
	})
}

func TestALookupThatFailsIsAGapOrIsLeftToTheNextPass(t *testing.T) {
	runFollowups(t, func(in *intake) {
		in.start()
		ours := in.talk(channelID, botID, "answer")
		in.change(func() { in.lookupFault = badGateway })
		in.hear(in.talk(channelID, authorID, "reply", answering(ours)))
		pass(10 * time.Minute)
		in.expect("gap")
		in.change(func() { in.lookupFault = nil })
		pass(5 * time.Minute)
		in.expect("gap", "reply")

		in.outage(func() {
			in.lookupFault = &message.Fault{Kind: message.Refused, Status: 403, Code: 50001}
			in.talk(channelID, authorID, "never known", answering(ours))
			in.write(channelID, authorID, "tag")
		})
		in.expect("gap", "reply", "gap", "tag")
	})
}
