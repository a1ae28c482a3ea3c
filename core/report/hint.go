package report

import "github.com/earshot-mcp/earshot/core/inbox"

// Hint says why such a message is not an event, and what would make it one.
func Hint(reason inbox.Reason) string { return hints[reason] }

const withFollowups = "with followups in MCP_EVENTS_FEATURES"

var hints = map[inbox.Reason]string{
	inbox.BotAuthor:       "written by another bot; only people count",
	inbox.WebhookAuthor:   "posted by a webhook; only people count",
	inbox.SystemMessage:   "a notice of Discord, such as a pin or a call",
	inbox.GroupDM:         "written in a group DM; write to the bot alone",
	inbox.OtherAuthor:     "a DM from somebody else; if it was yours, correct MCP_EVENTS_AUTHOR_ID",
	inbox.OtherGuild:      "written in a guild that MCP_EVENTS_GUILD_ID does not name",
	inbox.UnknownPlace:    "Discord would not say where it was written; run the doctor command",
	inbox.Undecided:       "it may have been a follow-up, but Discord refused the lookup that would tell; run the doctor command, or tag the bot",
	inbox.NotMentioned:    "talk in the guild that did not tag the bot",
	inbox.BotRoleMention:  "it tagged the bot's role, which counts only from a trusted person, " + withFollowups + "; after @, pick the bot itself",
	inbox.EveryoneMention: "@everyone and @here do not count; tag the bot",
	inbox.ReplyPing:       "a reply to the bot counts only from a trusted person, " + withFollowups + "; tag the bot in the text",
	inbox.AuthorNotListed: "its author is not in MCP_EVENTS_MENTION_AUTHOR_IDS",
	inbox.BlankText:       "it has no text; add some words, or have media in MCP_EVENTS_FEATURES for an upload, voice note, sticker, poll or forward to count",
	inbox.ContentWithheld: "Discord withheld its text; turn on Message Content Intent on the Bot page of the developer portal and restart the worker, or tag the bot",
	inbox.GuestRate:       "a member tagged the bot more than 20 times in a minute",
	inbox.GuestShare:      "a member's mentions fill a twentieth of the store; raise MCP_EVENTS_MAX_RECORDS",
	inbox.GuestsShare:     "members' mentions fill half of the store; raise MCP_EVENTS_MAX_RECORDS",
	inbox.TooOld:          "older than events that cleanup has removed; write it again",
	inbox.Overtaken:       "reported as lost in an outage, it came only after newer messages; write it again",
	inbox.NoSubscriber:    "MCP_EVENTS_RECORD=subscribed stores nothing without a webhook subscriber",
}
