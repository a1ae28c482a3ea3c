package acceptance

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestDMsSentDuringAStopArriveInOrderOverSeveralPages(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	for _, n := range []int{3, 230} {
		var missed []string
		w.outage(func() { missed = w.write(w.discord.DMChannelID, n) })
		w.await("event delivered", agent.expect(missed...).EventID)
	}
	agent.expect(w.dm("live"))
}

func TestMentionsAreRecoveredFromEveryKindOfConversationInOrder(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	forum := d.AddChannel(discordtest.Channel{Type: discordtest.Forum})
	known, closing := d.AddThread(discordtest.Thread{}), d.AddThread(discordtest.Thread{})
	w.startServer()
	w.startWorker()
	agent := w.subscriber(mentions)

	want := map[string][]string{}
	w.outage(func() {
		post := func() string {
			first := d.AddForumPost(forum, discordtest.Post{Text: "<@" + d.BotID + "> first"})
			want[first.ChannelID] = []string{w.eventID(first)}
			return first.ChannelID
		}
		active := []string{
			d.ChannelID, known, post(), d.AddThread(discordtest.Thread{}), d.AddThread(discordtest.Thread{Private: true}),
			d.AddChannel(discordtest.Channel{}), d.AddChannel(discordtest.Channel{Type: discordtest.Voice}),
		}
		archived := []string{closing, post(), d.AddThread(discordtest.Thread{}), d.AddThread(discordtest.Thread{Private: true})}
		for range 2 {
			for _, id := range slices.Concat(active, archived) {
				want[id] = append(want[id], w.write(id, 1)...)
			}
			for range 120 {
				d.Post(discordtest.Post{ChannelID: d.ChannelID, Text: "chatter"})
			}
		}
		post() // one that has nothing but its first message
		for _, id := range archived {
			d.ArchiveThread(id)
		}
	})

	got, last := map[string][]string{}, w.mention(d.ChannelID, "live")
	for hook := agent.next(); hook.EventID != last; hook = agent.next() {
		require.Equal(t, d.GuildID, hook.Data["guild_id"])
		id := hook.Data["channel_id"].(string)
		got[id] = append(got[id], hook.EventID)
	}
	assert.Equal(t, want, got)
}

func TestRecoveredMessagesComeBeforeLiveOnes(t *testing.T) {
	w := running(t)
	d := w.discord
	direct, guild := w.subscriber(dms), w.subscriber(mentions)
	w.awaitBackfill(1)
	w.stop(w.worker)
	inDM, inGuild := w.write(d.DMChannelID, 2), w.write(d.ChannelID, 2)
	slow := make(chan struct{})
	d.Fail(discordtest.GetMessages, discordtest.Always, discordtest.Fault{Hold: slow, AfterEffect: true})

	before := d.RequestCount(discordtest.GetMessages)
	w.startWorker()
	w.awaitRequests(discordtest.GetMessages, before+2)
	inDM, inGuild = append(inDM, w.write(d.DMChannelID, 2)...), append(inGuild, w.write(d.ChannelID, 2)...)
	// The gateway keeps its order, so this refusal shows that the live messages have arrived.
	d.DM(" ")
	w.await("message refused", "blank_text")
	close(slow)

	direct.expect(inDM...)
	guild.expect(inGuild...)
}

func TestTheFirstStartReadsNoOldHistory(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	for _, id := range []string{d.DMChannelID, d.ChannelID, d.AddThread(discordtest.Thread{})} {
		d.Mention(id, "PRIVATE-OLD")
	}
	w.pass(time.Minute)
	w.startWorker()
	w.outage(func() {})
	w.dm("PRIVATE-NEW")
	assert.Contains(t, w.stored(), "PRIVATE-NEW")
	assert.NotContains(t, w.stored(), "PRIVATE-OLD")
}

func TestAMentionWhileTheLinkIsCutSurvivesAnInvalidSession(t *testing.T) {
	w := running(t)
	d := w.discord
	agent := w.subscriber(mentions)
	w.awaitBackfill(1)
	d.RefuseConnections(true)
	d.Inject(discordtest.Cut)
	missed := w.write(d.ChannelID, 1)
	d.ForgetSessions()
	d.RefuseConnections(false)

	agent.expect(missed...)
	agent.expect(w.mention(d.ChannelID, "live"))
	assert.Equal(t, 2, d.Stats().Identifies)
}

func TestFiveNewSessionsLeaveAnUnansweredDMOneEvent(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	w.await("event delivered", agent.expect(w.dm("unanswered")).EventID)
	for range 4 {
		w.outage(func() {})
	}
	w.discord.ForgetSessions()
	w.awaitBackfill(2)

	agent.expect(w.dm("next"))
	assert.Equal(t, 6, w.discord.Stats().Identifies)
}

func TestAnOutageBeyondTheLookBackGivesOneGapAndThenWhatIsRecent(t *testing.T) {
	w := running(t, "MCP_EVENTS_BACKFILL=1h")
	d := w.discord
	direct, guild := w.subscriber(dms), w.subscriber(mentions)
	var inDM, inGuild []string
	w.outage(func() {
		for _, id := range []string{d.DMChannelID, d.ChannelID, d.AddChannel(discordtest.Channel{})} {
			w.write(id, 2)
		}
		w.pass(2 * time.Hour)
		inDM, inGuild = w.write(d.DMChannelID, 2), w.write(d.ChannelID, 2)
	})
	w.await("gap recorded", "MCP_EVENTS_BACKFILL")
	direct.expect("gap")
	guild.expect("gap")
	w.await("event delivered", direct.expect(inDM...).EventID)
	w.await("event delivered", guild.expect(inGuild...).EventID)

	w.outage(func() {})
	direct.expect(w.dm("live"))
	guild.expect(w.mention(d.ChannelID, "live"))
}

func TestHistoryThatBecameUnreadableGivesOneGap(t *testing.T) {
	for name, deny := range map[string]func(*discordtest.Server, string){
		"no history": (*discordtest.Server).DenyHistory,
		"no view":    (*discordtest.Server).DenyView,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			d := w.discord
			closed := d.AddChannel(discordtest.Channel{})
			w.startServer()
			w.startWorker()
			agent := w.subscriber(mentions)
			w.outage(func() {
				w.write(closed, 2)
				deny(d, closed)
			})
			w.await("gap recorded", closed)
			w.await("event delivered", agent.expect("gap", w.mention(d.ChannelID, "live")).EventID)

			w.outage(func() {})
			agent.expect(w.mention(d.ChannelID, "live"))
		})
	}
}

func TestIdleAndNeverVisibleChannelsGiveNoGap(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_BACKFILL=1h")
	d := w.discord
	hidden, pastless, closing := d.AddChannel(discordtest.Channel{}), d.AddChannel(discordtest.Channel{}), d.AddChannel(discordtest.Channel{})
	d.OmitHiddenChannels(false) // only a list that has the closed channel can tell that it was idle
	d.DenyView(hidden)
	d.DenyHistory(pastless)
	w.startServer()
	w.startWorker()
	direct, guild := w.subscriber(dms), w.subscriber(mentions)
	w.outage(func() {
		w.write(hidden, 1)
		d.DenyView(closing)
		w.pass(2 * time.Hour)
	})

	direct.expect(w.dm("live"))
	guild.expect(w.mention(d.ChannelID, "live"))
	assert.NotContains(t, w.worker.Log(), "gap recorded")
}

func TestAMentionDuringAnOutageWhereTheBotMayOnlyViewIsAGapAndALogLine(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	d.DenyHistory(d.ChannelID)
	w.startServer()
	w.startWorker()
	agent := w.subscriber(mentions)
	w.outage(func() { w.write(d.ChannelID, 1) })
	w.await("gap recorded", d.ChannelID, "not read its history")
	agent.expect("gap", w.mention(d.ChannelID, "live"))
}

func TestNoneOf500IdleChannelsIsRead(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	for range 500 {
		d.Post(discordtest.Post{ChannelID: d.AddChannel(discordtest.Channel{}), Text: "long ago"})
	}
	w.pass(time.Minute)
	w.startWorker()
	w.awaitBackfill(1)
	assert.Less(t, len(d.Requests()), 12)

	w.stop(w.worker)
	missed := w.write(d.ChannelID, 1)[0]
	w.startWorker()
	w.recorded(missed)
	w.awaitRequests(discordtest.GetArchivedThreads, 1) // archives come after all channels
	for _, request := range d.Requests(discordtest.GetMessages) {
		assert.Contains(t, []string{d.DMChannelID, d.ChannelID}, request.ChannelID)
	}
}
