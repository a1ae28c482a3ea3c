package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestADMIsDeliveredReadAndAnswered(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	const text = "PRIVATE <b>\"quoted\"</b> 😀\n'; DROP TABLE entries; \x00 "
	dm := w.discord.Post(discordtest.Post{Text: text, Attachments: 2, OmitChannelType: true})

	hook := agent.expect("discord_dm_" + dm.ID)
	assert.Equal(t, hook.EventID, hook.header.Get("webhook-id"))
	assert.NotEmpty(t, hook.Data["author_name"])
	var files []any
	for i, id := range w.discord.AttachmentIDs(dm.ID) {
		name := fmt.Sprintf("upload-%d.png", i+1)
		files = append(files, object{"id": id, "filename": name, "content_type": "image/png", "size": 1024.0})
	}
	assert.Equal(t, object{
		"message_id": dm.ID, "channel_id": dm.ChannelID, "author_id": dm.AuthorID, "author_name": hook.Data["author_name"],
		"timestamp": dm.Time.UTC().Format("2006-01-02T15:04:05.000Z"), "text": text, "reply_reference": nil, "attachment_count": 2.0,
		"attachments": files,
	}, hook.Data)

	context := w.tool("events_dm_context", object{"event_id": hook.EventID})
	require.Len(t, context.Messages, 1)
	assert.Equal(t, text, context.Messages[0].Text)

	receipt := w.tool("events_dm_reply", object{"event_id": hook.EventID, "content": "PRIVATE @everyone", "channel_id": w.discord.ChannelID})
	sent := w.discord.BotMessages("")
	require.Len(t, sent, 1)
	assert.Equal(t, toolResult{Status: "sent", MessageID: sent[0].ID, MessageIDs: []string{sent[0].ID}, ChannelID: dm.ChannelID}, receipt)
	assert.Equal(t, []string{dm.ChannelID, dm.ID, "PRIVATE @everyone"}, []string{sent[0].ChannelID, sent[0].ReplyTo, sent[0].Text})
	assert.Equal(t, &discordtest.AllowedMentions{Parse: []string{}}, sent[0].AllowedMentions)
}

func TestAMentionInAnUnseenThreadIsAnsweredThere(t *testing.T) {
	w := running(t)
	agent := w.receiver(mentions)
	id := agent.subscribe(object{"_meta": sep, "arguments": object{"guild_id": w.discord.GuildID}}).ID
	thread := w.discord.AddThread(discordtest.Thread{Silent: true})

	hook := agent.expect(w.mention(thread, "PRIVATE question"))
	assert.Equal(t, []any{thread, w.discord.GuildID, w.discord.BotID}, []any{hook.Data["channel_id"], hook.Data["guild_id"], hook.Data["mentioned_bot_id"]})
	assert.Regexp(t, "^msg_", hook.header.Get("webhook-id"))
	assert.Equal(t, id, hook.header.Get("X-MCP-Subscription-Id"))

	assert.Contains(t, w.tool("events_message_context", object{"event_id": hook.EventID, "limit": 1}).Messages[0].Text, "PRIVATE question")
	assert.Equal(t, "VALIDATION_FAILED", w.tool("events_dm_reply", object{"event_id": hook.EventID, "content": "no"}).Code)
	assert.Equal(t, "sent", w.reply(hook.EventID, "PRIVATE answer").Status)
	assert.Len(t, w.discord.BotMessages(thread), 1)
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestNoUnauthorizedSourceGivesAnEventOrLeavesText(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	stranger, unlisted, bot := d.AddUser("stranger"), d.AddUser("unlisted"), d.AddBot("robot")
	elsewhere := d.AddChannel(discordtest.Channel{GuildID: d.AddGuild("other")})
	group := d.AddGroupDM(d.AuthorID, stranger)
	own := d.Post(discordtest.Post{ChannelID: d.ChannelID, AuthorID: d.BotID, Text: "earlier"})
	w.startServer()
	w.startWorker("MCP_EVENTS_MENTION_AUTHOR_IDS=" + strings.Join([]string{d.AuthorID, stranger, bot}, ","))
	direct, guild := w.subscriber(dms), w.subscriber(mentions)

	const text = "PRIVATE-REFUSED"
	tag := "<@" + d.BotID + "> " + text
	for _, post := range []discordtest.Post{
		{ChannelID: d.DMChannel(stranger), AuthorID: stranger, Text: text},
		{ChannelID: group, Text: text},
		{ChannelID: group, Text: text, OmitChannelType: true},
		{AuthorID: d.BotID, Text: text},
		{Text: text, Type: 6},
		{Text: text, System: true},
		{Text: " \n\t"},
		{Attachments: 1},
		{Stickers: 1},
		{Forward: text},
		{ChannelID: elsewhere, Text: tag},
		{ChannelID: elsewhere, Text: tag, OmitGuildID: true, OmitChannelType: true},
		{ChannelID: d.ChannelID, Text: text},
		{ChannelID: d.ChannelID, Text: text, OmitGuildID: true, OmitChannelType: true},
		{ChannelID: d.ChannelID, Text: tag, AuthorID: unlisted},
		{ChannelID: d.ChannelID, Text: tag, AuthorID: bot},
		{ChannelID: d.ChannelID, Text: tag, Webhook: true},
		{ChannelID: d.ChannelID, Text: tag, Type: 18},
		{ChannelID: d.ChannelID, Text: "@everyone " + text},
		{ChannelID: d.ChannelID, Text: fmt.Sprintf("<@&%s> %s", d.BotRoleID, text)},
		{ChannelID: d.ChannelID, Text: text, ReplyTo: own.ID, Ping: true},
	} {
		d.Post(post)
	}

	direct.expect(w.dm("PRIVATE-ADMITTED"))
	guild.expect(w.mention(d.ChannelID, "hello"))
	w.await("message refused", "bot_role_mention")
	assert.Contains(t, w.stored(), "PRIVATE-ADMITTED")
	assert.NotContains(t, w.stored(), text)
}

func TestRecordSubscribedStoresNothingForNobody(t *testing.T) {
	w := running(t, "MCP_EVENTS_RECORD=subscribed")
	w.awaitBackfill(1) // or the refusal could be history's, with the live copy still to come
	w.discord.DM("PRIVATE-UNWANTED")
	w.await("message refused", "no_subscriber")
	w.subscriber(dms).expect(w.dm("wanted"))
	assert.NotContains(t, w.stored(), "PRIVATE-UNWANTED")
}
