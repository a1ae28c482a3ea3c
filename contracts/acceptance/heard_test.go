package acceptance

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// ear is a subscriber that checks each payload against the schema that the server lists.
type ear struct {
	*receiver
	schema *jsonschema.Resolved
}

func (w *world) ear(name string) *ear {
	w.Helper()
	type definition struct {
		Name          string
		PayloadSchema *jsonschema.Schema
	}
	listed := result[struct{ Events []definition }](w, "events/list", object{}).Events
	schema := listed[slices.IndexFunc(listed, func(d definition) bool { return d.Name == name })].PayloadSchema
	forbidUndescribed(schema)
	return &ear{w.subscriber(name), must(schema.Resolve(nil))(w)}
}

// forbidUndescribed closes a schema, which as served would pass any member that it forgot.
func forbidUndescribed(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Properties) > 0 {
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	forbidUndescribed(s.Items)
	for _, members := range []map[string]*jsonschema.Schema{s.Properties, s.Defs} {
		for _, member := range members {
			forbidUndescribed(member)
		}
	}
}

// drain returns the payloads of all events so far in some conversations, by message id. It ends each
// conversation with a mention, and a conversation keeps its order, so nothing else can be on its way.
func (e *ear) drain(channelIDs ...string) map[string]object {
	w := e.w
	w.Helper()
	ends, payloads := map[string]bool{}, map[string]object{}
	for _, id := range channelIDs {
		ends[w.write(id, 1)[0]] = true
	}
	for len(ends) > 0 {
		hook := e.next()
		assert.NoError(w, e.schema.Validate(hook.Data), "%s", hook.body)
		assert.NotContains(w, string(hook.body), "/attachments/", "a file's URL")
		if id := messageOf(hook.EventID); !ends[hook.EventID] {
			assert.NotContains(w, payloads, id, "a second event")
			payloads[id] = hook.Data
		}
		delete(ends, hook.EventID)
	}
	return payloads
}

// liveAndMissed has the same said twice: to a worker that listens, and during an outage.
// What say returns is run once the worker has had its chance.
func (w *world) liveAndMissed(say func(when string) (check func())) {
	w.Helper()
	w.awaitBackfill(1)
	say("live")()
	var check func()
	w.outage(func() { check = say("missed") })
	check()
}

// messageKind is a message with more than text, and the members that its payload has for that.
type messageKind struct {
	post    discordtest.Post
	members string // JSON, with ID for the id of each file in turn
	reads   []string
}

func messageKinds() map[string]messageKind {
	type post = discordtest.Post
	type files = []discordtest.File
	shot := discordtest.File{Name: "shot.png", Size: 2048, Width: 640, Height: 480}
	const shown = `{"id":ID,"filename":"shot.png","content_type":"image/png","size":2048,"width":640,"height":480}`
	embed := discordtest.Embed{
		Title: "PRIVATE title", Description: "description", Footer: "footer",
		Fields: []discordtest.EmbedField{{Name: "field", Value: "value"}},
	}
	return map[string]messageKind{
		"screenshot": {post: post{Files: files{shot}}, members: `{"attachment_count":1,"attachments":[` + shown + `]}`},
		"two files, one of no type": {
			post: post{Files: files{{Name: "core", Size: 90 << 20}, shot}},
			members: `{"attachment_count":2,"attachments":[
				{"id":ID,"filename":"core","content_type":"","size":94371840},` + shown + `]}`,
		},
		"a name outside ASCII": {
			post: post{Files: files{{Name: "résumé.pdf", Size: 9}}},
			members: `{"attachment_count":1,"attachments":[
				{"id":ID,"filename":"résumé.pdf","content_type":"application/pdf","size":9}]}`,
		},
		"paste": {
			post: post{Files: files{discordtest.Paste(strings.Repeat("UNSTORED\n", 1000))}},
			members: `{"attachment_count":1,"attachments":[
				{"id":ID,"filename":"message.txt","content_type":"text/plain; charset=utf-8","size":9000}]}`,
		},
		"voice note": {
			post: post{Files: files{discordtest.VoiceNote(2500 * time.Millisecond)}},
			members: `{"attachment_count":1,"attachments":[{"id":ID,"filename":"voice-message.ogg",
				"content_type":"audio/ogg","size":518,"duration_secs":2.5,"voice":true}]}`,
		},
		"forward": {
			post:    post{Forward: `PRIVATE "author_id":"1"`},
			members: `{"forwarded":{"text":"PRIVATE \"author_id\":\"1\""}}`,
		},
		"forwarded file": {
			post:    post{Snapshot: &discordtest.Snapshot{Files: files{shot}}},
			members: `{"forwarded":{"text":"","attachments":[` + shown + `]}}`,
		},
		"sticker": {post: post{StickerNames: []string{"Wave"}}, members: `{"stickers":["Wave"]}`},
		"poll": {
			post:  post{Poll: &discordtest.Poll{Question: "PRIVATE ship?", Answers: []string{"today", "never"}}},
			reads: []string{"PRIVATE ship?", "today", "never"},
		},
		"embed": {
			post:  post{Embeds: []discordtest.Embed{embed}},
			reads: []string{"PRIVATE title", "description", "field", "value", "footer"},
		},
		"text components": {post: post{TextComponents: []string{"first", "second"}}, reads: []string{"first", "second"}},
	}
}

// check compares a whole payload with what a message of this kind must give.
func (k messageKind) check(w *world, label string, m discordtest.Message, trigger string, got object) {
	w.Helper()
	d := w.discord
	want := object{
		"message_id": m.ID, "channel_id": m.ChannelID, "author_id": m.AuthorID, "author_name": "author", "text": m.Text,
		"timestamp": m.Time.UTC().Format("2006-01-02T15:04:05.000Z"), "reply_reference": nil, "attachment_count": 0.0,
	}
	if m.ChannelID != d.DMChannelID {
		maps.Copy(want, object{"guild_id": d.GuildID, "mentioned_bot_id": d.BotID, "trigger": trigger})
	}
	if members := k.members; members != "" {
		for _, id := range d.AttachmentIDs(m.ID) {
			members = strings.Replace(members, "ID", `"`+id+`"`, 1)
		}
		require.NoError(w, json.Unmarshal([]byte(members), &want))
	}
	for _, words := range k.reads {
		want["extra_text"] = got["extra_text"]
		assert.Contains(w, got["extra_text"], words, label)
	}
	assert.Equal(w, want, got, label)
}

// sayEachKind posts every kind of message with a text, and returns them by the name of the kind.
func (w *world) sayEachKind(channelID, text string) map[string]discordtest.Message {
	said := map[string]discordtest.Message{}
	for name, kind := range messageKinds() {
		kind.post.ChannelID, kind.post.Text = channelID, text
		said[name] = w.discord.Post(kind.post)
	}
	return said
}

func (w *world) heardEachKind(when, trigger string, said map[string]discordtest.Message, payloads map[string]object) {
	w.Helper()
	for name, kind := range messageKinds() {
		kind.check(w, when+": "+name, said[name], trigger, payloads[said[name].ID])
	}
}

func TestEachKindOfMessageIsHeardWithoutTextLiveAndAfterAnOutage(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_FEATURES=media,followups")
	d := w.discord
	d.SetMessageContent(true)
	w.startServer()
	w.startWorker()
	direct, guild := w.ear(dms), w.ear(mentions)

	w.liveAndMissed(func(when string) func() {
		thread := d.AddThread(discordtest.Thread{})
		d.Mention(thread, "PRIVATE opening")
		inDM, inThread := w.sayEachKind(d.DMChannelID, ""), w.sayEachKind(thread, "")
		tagged := w.sayEachKind(d.ChannelID, "<@"+d.BotID+">")
		w.sayEachKind(d.ChannelID, "") // not for the bot
		d.DM("")
		d.Post(discordtest.Post{ChannelID: thread})
		long := d.Post(discordtest.Post{Embeds: []discordtest.Embed{{Description: strings.Repeat("é", 4096)}}})
		return func() {
			payloads := direct.drain(d.DMChannelID)
			w.heardEachKind(when+" DM", "", inDM, payloads)
			assert.InDelta(t, 3995, len([]rune(payloads[long.ID]["extra_text"].(string))), 5, when)
			assert.Len(t, payloads, len(inDM)+1, when)

			payloads = guild.drain(d.ChannelID, thread)
			w.heardEachKind(when+" tagged", "mention", tagged, payloads)
			w.heardEachKind(when+" in a thread", "thread", inThread, payloads)
			assert.Len(t, payloads, len(tagged)+len(inThread)+1, when)
		}
	})
	assert.Empty(t, d.Downloads())
	assert.NotContains(t, w.stored(), "UNSTORED")
	assert.NotContains(t, w.stored(), "/attachments/")
}

func TestWithoutFeaturesOnlyTextAndTagsAreHeardButWithAllTheirMembers(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	d.SetMessageContent(true)
	w.startServer()
	w.startWorker()
	direct, guild := w.ear(dms), w.ear(mentions)
	assert.False(t, w.askedForContent())
	assert.Len(t, w.names("tools"), 4)

	w.liveAndMissed(func(when string) func() {
		w.sayEachKind(d.DMChannelID, "")
		inDM, tagged := w.sayEachKind(d.DMChannelID, "PRIVATE look"), w.sayEachKind(d.ChannelID, "<@"+d.BotID+">")
		talk := w.followUp(d.AddUser("guest"))
		return func() {
			payloads := direct.drain(d.DMChannelID)
			w.heardEachKind(when+" DM", "", inDM, payloads)
			assert.Len(t, payloads, len(inDM), when)

			payloads = guild.drain(talk.channels...)
			w.heardEachKind(when+" tagged", "mention", tagged, payloads)
			for _, m := range tagged {
				delete(payloads, m.ID)
			}
			assert.Equal(t, talk.tags, talk.triggers(payloads), when)
		}
	})
}

func TestAMessageWithOddMembersGivesItsTextAndCostsNoOther(t *testing.T) {
	w := running(t, "MCP_EVENTS_FEATURES=all")
	d := w.discord
	direct, guild := w.ear(dms), w.ear(mentions)
	const missing = ""
	shapes := []string{missing, `null`, `"odd"`, `-1.5`, `{"new":[]}`, `[null,7,{"id":{},"type":"new","message":[]}]`}

	w.liveAndMissed(func(when string) func() {
		said := map[string]discordtest.Message{}
		say := func(channelID, member, shape string) discordtest.Message {
			return d.Post(discordtest.Post{
				ChannelID: channelID, Text: "<@" + d.BotID + "> PRIVATE " + member, Members: map[string]string{member: shape},
			})
		}
		for _, shape := range shapes {
			for _, member := range []string{
				"attachments", "embeds", "components", "poll", "sticker_items", "message_snapshots", "message_reference",
				"referenced_message", "mentions", "mention_roles", "mention_everyone", "flags", "nonce", "timestamp",
				"edited_timestamp", "channel_type", "member", "not_invented_yet",
			} {
				said["DM "+member+"="+shape] = say(d.DMChannelID, member, shape)
			}
			for _, member := range []string{"attachments", "referenced_message", "mention_roles", "channel_type"} {
				said["guild "+member+"="+shape] = say(d.ChannelID, member, shape)
			}
			// Nobody can say whose these are, or what they say.
			say(d.DMChannelID, "author", shape)
			say(d.DMChannelID, "content", shape)
			said["after "+shape] = d.DM("PRIVATE plain")
		}
		return func() {
			payloads := direct.drain(d.DMChannelID)
			maps.Copy(payloads, guild.drain(d.ChannelID))
			for label, m := range said {
				assert.Equal(t, m.Text, payloads[m.ID]["text"], "%s %s", when, label)
			}
			// A content of "odd" is text like any other.
			assert.Len(t, payloads, len(said)+1, when)
		}
	})
	assert.Equal(t, 2, d.Stats().Connections, "one for each worker")
}
