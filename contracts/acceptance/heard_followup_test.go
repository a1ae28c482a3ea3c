package acceptance

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func (w *world) askedForContent() bool {
	return decode[struct{ Intents int }](w, []byte(w.discord.LastIdentify())).Intents&(1<<15) != 0
}

// followUps is talk in a guild that tries every way of addressing the bot, and every near miss.
type followUps struct {
	channels []string
	labels   map[string]string // by message id
	// The triggers that are due, by label: always, with followups, and with Message Content as well.
	tags, pings, unpinged map[string]string
}

func (f followUps) triggers(payloads map[string]object) map[string]string {
	triggers := map[string]string{}
	for id, payload := range payloads {
		triggers[f.labels[id]], _ = payload["trigger"].(string)
	}
	return triggers
}

func (w *world) followUp(guest string) followUps {
	type post = discordtest.Post
	d := w.discord
	f := followUps{
		labels: map[string]string{}, tags: map[string]string{}, pings: map[string]string{}, unpinged: map[string]string{},
	}
	var here string
	enter := func(channelID string) { here, f.channels = channelID, append(f.channels, channelID) }
	say := func(label string, p post) string {
		p.ChannelID, p.Text = here, p.Text+" PRIVATE "+label
		id := d.Post(p).ID
		f.labels[id] = label
		return id
	}
	due := func(when map[string]string, trigger, label string, p post) string {
		when[label] = trigger
		return say(label, p)
	}
	tag, role := "<@"+d.BotID+">", "<@&"+d.BotRoleID+">"
	otherRole := "<@&" + d.AddRole(d.GuildID, "staff", 0) + ">"

	enter(d.ChannelID)
	own, guests := say("UNQUOTED answer", post{AuthorID: d.BotID}), say("a guest's talk", post{AuthorID: guest})
	asked := due(f.tags, "mention", "a tag", post{Text: tag})
	due(f.tags, "mention", "a reply with a tag", post{Text: tag, ReplyTo: own, Ping: true})
	due(f.pings, "reply", "a reply", post{ReplyTo: own, Ping: true})
	due(f.unpinged, "reply", "a reply without the ping", post{ReplyTo: own})
	due(f.unpinged, "role", "the bot's role", post{Text: role})
	say("talk outside a thread", post{})
	say("another role", post{Text: otherRole})
	say("everyone", post{Text: "@everyone"})
	say("a reply to a guest", post{ReplyTo: guests, Ping: true})
	say("a guest's reply", post{AuthorID: guest, ReplyTo: own, Ping: true})
	say("a guest's reply without the ping", post{AuthorID: guest, ReplyTo: own})
	say("a guest's tag of the role", post{AuthorID: guest, Text: role})

	enter(d.AddThread(discordtest.Thread{}))
	say("talk before the bot is called", post{})
	due(f.tags, "mention", "a tag in a thread", post{Text: tag})
	due(f.unpinged, "thread", "talk in the thread", post{})
	guests = say("a guest's talk in the thread", post{AuthorID: guest})
	say("a tag of a guest in the thread", post{Text: "<@" + guest + ">"})
	say("another role in the thread", post{Text: otherRole})
	say("a reply to a guest in the thread", post{ReplyTo: guests})
	due(f.unpinged, "thread", "talk that does not say where it is", post{OmitChannelType: true})

	enter(d.AddThread(discordtest.Thread{From: asked}))
	due(f.tags, "mention", "a tag in a thread made from a message", post{Text: tag})
	due(f.unpinged, "thread", "talk in a thread made from a message", post{})

	enter(d.AddThread(discordtest.Thread{}))
	due(f.tags, "mention", "a guest's tag", post{AuthorID: guest, Text: tag})
	say("a guest's talk after that tag", post{AuthorID: guest})
	say("talk in a thread where only a guest called", post{})
	return f
}

func hearsFollowUps(t *testing.T, messageContent bool) *world {
	w := newWorld(t, "MCP_EVENTS_FEATURES=followups")
	d := w.discord
	d.SetMessageContent(messageContent)
	w.startServer()
	w.startWorker()
	direct, guild := w.ear(dms), w.ear(mentions)
	assert.Equal(t, messageContent, w.askedForContent())

	w.liveAndMissed(func(when string) func() {
		talk := w.followUp(d.AddUser("guest"))
		d.Post(discordtest.Post{Attachments: 1}) // that takes the other feature
		return func() {
			want := maps.Clone(talk.tags)
			maps.Copy(want, talk.pings)
			if messageContent {
				maps.Copy(want, talk.unpinged)
			}
			assert.Equal(t, want, talk.triggers(guild.drain(talk.channels...)), when)
			assert.Empty(t, direct.drain(d.DMChannelID), when)
		}
	})
	assert.NotContains(t, w.stored(), "UNQUOTED")
	return w
}

func TestFollowUpsAreHeardWithMessageContent(t *testing.T) {
	assert.NotContains(t, hearsFollowUps(t, true).status().Refusals, "content_withheld")
}

func TestWithoutMessageContentOnlyPingsAreHeardAndStatusNamesTheSwitch(t *testing.T) {
	status := hearsFollowUps(t, false).status()
	assert.Positive(t, status.Refusals["content_withheld"])
	assert.Contains(t, status.Hints["content_withheld"], "Message Content")
}

func TestAListedPersonsThreadIsHeardAcrossARestartForADay(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_FEATURES=followups", "MCP_EVENTS_BACKFILL=72h")
	d := w.discord
	friend, unlisted := d.AddUser("friend"), d.AddUser("unlisted")
	w.settings = append(w.settings, "MCP_EVENTS_MENTION_AUTHOR_IDS="+d.AuthorID+","+friend)
	d.SetMessageContent(true)
	w.startServer()
	w.startWorker()
	guild, thread := w.ear(mentions), d.AddThread(discordtest.Thread{})
	say := func(author, text string) discordtest.Message {
		return d.Post(discordtest.Post{ChannelID: thread, AuthorID: author, Text: text})
	}
	called := w.recorded(w.eventID(say(friend, "<@"+d.BotID+">")))
	w.await("event delivered", guild.expect(called).EventID)

	var inTime discordtest.Message
	w.outage(func() {
		w.pass(23 * time.Hour)
		say(unlisted, "PRIVATE not trusted")
		inTime = say(friend, "PRIVATE in time")
		w.pass(25 * time.Hour)
		say(friend, "PRIVATE too late")
	})
	payloads := guild.drain(thread)
	assert.Equal(t, "thread", payloads[inTime.ID]["trigger"])
	assert.Len(t, payloads, 1)
}

func TestSwitchingMessageContentOffDoesNotEndTheWorker(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_FEATURES=followups")
	d := w.discord
	d.SetMessageContent(true)
	w.startWorker()
	d.SetMessageContent(false)
	d.Inject(discordtest.CloseWith(4014))
	must(w.worker.AwaitNth(w.ctx, 2, "gateway up"))(w)
	assert.False(t, w.askedForContent())
	w.mention(d.ChannelID, "PRIVATE still heard")
}
