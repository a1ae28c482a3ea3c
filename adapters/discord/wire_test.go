package discord

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestAGatewayMessageCarriesWhatTheRulesNeed(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	earlier := w.Mention(w.ChannelID, "earlier")
	author := w.AddUser("writer")
	e := w.connect()
	text := "<@" + w.BotID + "> <@&" + w.BotRoleID + "> @everyone"
	posted := id(w.Post(discordtest.Post{ChannelID: w.ChannelID, AuthorID: author, Text: text, ReplyTo: earlier.ID, Attachments: 2}).ID)
	m := next(w, e.messages)
	require.Len(t, m.Extras.Files, 2)
	require.Equal(t, "<@"+w.BotID+"> earlier", m.Quoted.Text)
	m.Extras, m.Quoted = nil, nil
	require.Equal(t, message.Message{
		ID: posted, Channel: id(w.ChannelID), Place: message.Place{Kind: message.InGuild, Guild: id(w.GuildID)},
		Type: message.Reply, Author: message.Author{ID: id(author), Name: "writer"}, Time: posted.Time(), Text: text,
		Mentions: []message.ID{id(w.BotID)}, TagsBotRole: true, TagsEveryone: true, Attachments: 2,
		Reference: &message.Reference{Message: id(earlier.ID), Channel: id(w.ChannelID)},
		Venue:     message.InChannel,
	}, m)

	w.Post(discordtest.Post{ChannelID: w.ChannelID, Text: "<@&" + w.AddRole(w.GuildID, "other", 0) + ">", Webhook: true, System: true})
	m = next(w, e.messages)
	require.False(t, m.TagsBotRole)
	require.True(t, m.TagsOtherRole)
	require.True(t, m.Author.Webhook && m.Author.System)

	w.Post(discordtest.Post{Forward: "passed on"})
	require.Nil(t, next(w, e.messages).Reference)

	require.NoError(t, w.send(w.dm))
	echo := next(w, e.messages)
	require.Equal(t, "n1", echo.Nonce)
	require.True(t, echo.Author.Bot)
}

func TestPlaceComesFromThePayloadOrFromWhatIsKnown(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	thread := w.AddThread(discordtest.Thread{})
	e := w.connect()
	place := func(channel string, bare bool) message.Place {
		w.Post(discordtest.Post{ChannelID: channel, Text: "x", OmitChannelType: bare, OmitGuildID: bare})
		return next(w, e.messages).Place
	}
	inGuild := message.Place{Kind: message.InGuild, Guild: id(w.GuildID)}
	require.Equal(t, inGuild, place(w.ChannelID, true))
	require.Equal(t, inGuild, place(thread, true))
	require.Zero(t, place(w.AddThread(discordtest.Thread{Silent: true}), true))
	require.Equal(t, message.Group, place(w.AddGroupDM(w.AuthorID), false).Kind)
	require.Zero(t, place(w.DMChannelID, true))
	require.Equal(t, message.Direct, place(w.DMChannelID, false).Kind)
	_, err := w.client.Place(w.ctx, w.dm)
	require.NoError(t, err)
	require.Equal(t, message.Direct, place(w.DMChannelID, true).Kind)
}

func TestWithoutAGuildOnlyDMsArrive(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect(func(l *Listener) { l.Guild = 0 })
	w.Mention(w.ChannelID, "in the guild")
	w.DM("direct")
	require.Equal(t, "direct", next(w, e.messages).Text)
}

const sampleMessage = `{"id":"1300000000000000000","channel_id":"2","guild_id":"3","channel_type":0,"type":0,
"author":{"id":"4","username":"user","global_name":"Shown","avatar":null},"member":{"roles":[],"deaf":false},
"content":"hello","timestamp":"2026-01-01T00:00:00+00:00","mentions":[{"id":"5"}],"mention_roles":["6"],
"attachments":[],"embeds":[],"components":[{"type":17}],"webhook_id":null,"message_reference":null,"nonce":12345678901234567890}`

const (
	eventFirst = `{"t":"MESSAGE_CREATE","s":9,"op":0,"d":` + sampleMessage + `}`
	eventLast  = `{"d":` + sampleMessage + `,"op":0,"s":9,"t":"MESSAGE_CREATE"}`
)

func TestAFrameDecodesWhateverTheOrderOfItsKeys(t *testing.T) {
	for _, data := range []string{eventFirst, eventLast} {
		f, err := decodeFrame([]byte(data))
		require.NoError(t, err)
		require.EqualValues(t, 9, f.Sequence)
		m := f.message.gatewayMessage(new(directory))
		require.Equal(t, "12345678901234567890", m.Nonce)
		require.Equal(t, message.Author{ID: 4, Name: "Shown"}, m.Author)
	}
}

func FuzzDecodeFrame(f *testing.F) {
	for _, seed := range []string{eventFirst, eventLast, `{"op":9,"d":false}`, `{"t":"MESSAGE_CREATE","d":null}`, `null`} {
		f.Add([]byte(seed))
	}
	for _, event := range []string{eventMessage, "MESSAGE_UPDATE"} {
		for _, data := range []string{wholeReply, wholeForward, `{"id":"1","channel_id":"2","embeds":[null,1],"poll":[]}`} {
			f.Add(framed(event, data))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := decodeFrame(data)
		if err != nil {
			require.Equal(t, errUnreadableFrame, err, "an error quotes nothing")
		}
		if edit, _, ok := decodeEdit(decoded.Data, new(directory)); ok {
			requireSound(t, edit)
		}
		if decoded.message == nil {
			return
		}
		require.Equal(t, eventMessage, decoded.Event)
		requireSound(t, decoded.message.gatewayMessage(new(directory)))
	})
}

// requireSound checks what core relies on in every message.
func requireSound(t *testing.T, m message.Message) {
	t.Helper()
	require.NotZero(t, m.ID)
	require.NotZero(t, m.Channel)
	require.Equal(t, m.Place.Kind == message.InGuild, m.Place.Guild != 0)
	if m.Quoted != nil {
		require.False(t, m.QuotedGone)
		require.Nil(t, m.Quoted.Quoted)
		requireSound(t, *m.Quoted)
	}
	if m.Extras == nil {
		return
	}
	require.NotZero(t, *m.Extras)
	require.True(t, utf8.ValidString(m.Extras.ExtraText))
	require.LessOrEqual(t, utf8.RuneCountInString(m.Extras.ExtraText), message.MaxExtraText)
	_, err := json.Marshal(m.Extras)
	require.NoError(t, err)
	files := m.Extras.Files
	if m.Extras.Forwarded != nil {
		files = slices.Concat(files, m.Extras.Forwarded.Files)
	}
	for _, file := range files {
		require.NotZero(t, file.ID)
		require.GreaterOrEqual(t, file.Size, int64(0))
	}
}

func BenchmarkDecodeMessage(b *testing.B) {
	data, known := []byte(plainMessage), new(directory)
	b.ReportAllocs()
	for b.Loop() {
		f, err := decodeFrame(data)
		if err != nil {
			b.Fatal(err)
		}
		f.message.gatewayMessage(known)
	}
}

// plainMessage has every member that Discord sends with a line of text in a guild.
const plainMessage = `{"t":"MESSAGE_CREATE","s":9,"op":0,"d":{"type":0,"tts":false,
"timestamp":"2026-01-01T00:00:00.000000+00:00","pinned":false,"nonce":"1300000000000000009","mentions":[],
"mention_roles":[],"mention_everyone":false,"member":{"roles":[],"nick":null,"mute":false,"flags":0,"deaf":false},
"id":"1300000000000000000","flags":0,"embeds":[],"edited_timestamp":null,"content":"hello","components":[],
"channel_type":0,"channel_id":"1300000000000000002","author":{"username":"user","public_flags":0,
"id":"1300000000000000004","global_name":"Shown","discriminator":"0","avatar":null},"attachments":[],
"guild_id":"1300000000000000003"}}`
