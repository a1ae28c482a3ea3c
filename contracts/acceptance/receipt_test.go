//go:build unix

package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestReceiptsStayTrueAcrossAKill(t *testing.T) {
	w := running(t, featuresSetting+"=receipts")
	agent := w.subscriber(dms)
	answered, cut := w.discord.DM("answered"), w.discord.DM("cut")
	agent.expect(w.eventID(answered))
	w.discord.Post(discordtest.Post{Files: []discordtest.File{discordtest.Paste("refused, since media is off")}})
	assert.Contains(t, w.answers(1)[0], "it has no text")
	must(w.discord.WaitReactions(w.ctx, answered.ID, "👀"))(t)
	must(w.discord.WaitReactions(w.ctx, cut.ID, "👀"))(t)

	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	assert.Equal(t, "needs_review", w.reply(w.eventID(cut), "answer").Status)
	w.kill(w.worker)
	w.startWorker()
	assert.Equal(t, "sent", w.reply(w.eventID(answered), "answer").Status)
	must(w.discord.WaitReactions(w.ctx, cut.ID, "⚠️"))(t)
	must(w.discord.WaitReactions(w.ctx, answered.ID))(t)
	assert.Len(t, w.discord.BotMessages(""), 2)
}

func TestDoctorNotesWhatAFeatureLacksInDiscord(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	const lacks = "cannot send files|cannot show receipts|Interactions Endpoint"
	assert.NotRegexp(t, lacks, w.diagnose(featuresSetting+"=all").text("note"))

	w.discord.DenyFiles(w.discord.ChannelID)
	w.discord.DenyReactions(w.discord.ChannelID)
	w.discord.SetInteractionsEndpoint("https://app.example/interactions")
	assert.NotRegexp(t, lacks, w.diagnose(featuresSetting+"=followups,updates").text("note"))
	d := w.diagnose(featuresSetting + "=all")
	assert.Zero(t, d.Failures)
	assert.Regexp(t, "cannot send files in #.* => .*Attach Files, which media needs", d.text("note"))
	assert.Regexp(t, "cannot show receipts in #.* => .*Add Reactions, which receipts needs", d.text("note"))
	assert.Regexp(t, "buttons: .*Interactions Endpoint URL.* => clear", d.text("note"))
}
