package inbox

import (
	"testing"

	"github.com/earshot-mcp/earshot/core/message"
)

const bot, author, guest, guild = 10, 20, 30, 40

func dm(change func(*message.Message)) message.Message {
	m := message.Message{Author: message.Author{ID: author}, Place: message.Place{Kind: message.Direct}, Text: "hi"}
	change(&m)
	return m
}

func mention(change func(*message.Message)) message.Message {
	return dm(func(m *message.Message) {
		m.Author.ID, m.Place = guest, message.Place{Kind: message.InGuild, Guild: guild}
		m.Text, m.Mentions = "<@10> hi", []message.ID{bot}
		change(m)
	})
}

func TestWhichMessagesAreEvents(t *testing.T) {
	type M = *message.Message
	scope := Scope{Bot: bot, Author: author, Guild: guild}
	for name, c := range map[string]struct {
		message message.Message
		want    Reason
	}{
		"the author's DM":         {dm(func(M) {}), ""},
		"a DM that is a reply":    {dm(func(m M) { m.Type = message.Reply }), ""},
		"a captioned upload":      {dm(func(m M) { m.Attachments = 1 }), ""},
		"a mention":               {mention(func(M) {}), ""},
		"a nickname mention":      {mention(func(m M) { m.Text = "so <@!10>?" }), ""},
		"the bot and its role":    {mention(func(m M) { m.TagsBotRole = true }), ""},
		"a stranger's DM":         {dm(func(m M) { m.Author.ID = guest }), OtherAuthor},
		"a group DM":              {dm(func(m M) { m.Place.Kind = message.Group }), GroupDM},
		"white space":             {dm(func(m M) { m.Text = " \n\u00a0" }), BlankText},
		"a pin notice":            {dm(func(m M) { m.Type = 6 }), SystemMessage},
		"the bot's own":           {dm(func(m M) { m.Author.ID = bot }), OwnMessage},
		"another bot":             {mention(func(m M) { m.Author.Bot = true }), BotAuthor},
		"a webhook":               {mention(func(m M) { m.Author.Webhook = true }), WebhookAuthor},
		"a system account":        {mention(func(m M) { m.Author.System = true }), SystemMessage},
		"a thread notice":         {mention(func(m M) { m.Type = 21 }), SystemMessage},
		"another guild":           {mention(func(m M) { m.Place.Guild = 41 }), OtherGuild},
		"a tag that pings nobody": {mention(func(m M) { m.Mentions = nil }), NotMentioned},
		"a reply's implicit ping": {mention(func(m M) { m.Text = "hi <@100>" }), ReplyPing},
		"the bot's role":          {mention(func(m M) { m.Text, m.Mentions, m.TagsBotRole = "", nil, true }), BotRoleMention},
		"everyone":                {mention(func(m M) { m.Text, m.Mentions, m.TagsEveryone = "", nil, true }), EveryoneMention},
		"the author, somewhere":   {dm(func(m M) { m.Place = message.Place{} }), UnknownPlace},
		"a mention, somewhere":    {mention(func(m M) { m.Place = message.Place{} }), UnknownPlace},
		"a stranger, somewhere":   {dm(func(m M) { m.Place, m.Author.ID = message.Place{}, guest }), OtherAuthor},
	} {
		if got := scope.Judge(c.message); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAStoredEventIsServedOnlyWhileTodaysScopeCoversIt(t *testing.T) {
	then := Scope{Bot: bot, Author: author, Guild: guild}
	for name, c := range map[string]struct {
		today       Scope
		dm, mention bool
	}{
		"unchanged":      {then, true, true},
		"another author": {Scope{Bot: bot, Author: 21, Guild: guild}, false, true},
		"another guild":  {Scope{Bot: bot, Author: author, Guild: 41}, true, false},
		"no guild":       {Scope{Bot: bot, Author: author}, true, false},
		"a mention list": {Scope{Bot: bot, Author: author, Guild: guild, MentionAuthors: []message.ID{author}}, true, false},
	} {
		for i, m := range []message.Message{dm(func(*message.Message) {}), mention(func(*message.Message) {})} {
			e, err := then.event(m, ByMention)
			_, served := c.today.authorized(e)
			if want := []bool{c.dm, c.mention}[i]; err != nil || served != want || (c.today.Judge(m) == "") != want {
				t.Errorf("%s, %s: served %v, judged %q, %v", name, e.Name, served, c.today.Judge(m), err)
			}
		}
	}
}
