package discord

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
)

// In these two, each text that the decoder passes on is a different word that begins with "w-".
const (
	wholeReply = `{"id":"10","channel_id":"2","guild_id":"3","channel_type":11,"type":19,"webhook_id":null,"flags":8192,
"author":{"id":"4","username":"user","global_name":"w-name","bot":false,"system":false},"nonce":"w-nonce",
"mentions":[{"id":"5"},{"id":"6"}],"mention_roles":["7","8"],"mention_everyone":true,
"edited_timestamp":"2026-01-01T01:00:00.5+01:00",
"attachments":[{"id":"20","filename":"x.ogg","title":"w-title","content_type":"w-type","size":5,"duration_secs":1.5,
"url":"w-url"},{"id":"21","filename":"w-file.png","size":6,"width":7,"height":8}],
"sticker_items":[{"name":"w-wave"},{"name":"w-nod"}],
"embeds":[{"author":{"name":"w-by"},"title":"w-head","description":"w-about","fields":[{"name":"w-key","value":"w-value"}],
"footer":{"text":"w-foot"}},{"title":"w-second"}],
"poll":{"question":{"text":"w-ask"},"answers":[{"poll_media":{"text":"w-yes"}},{"poll_media":{"text":"w-never"}}]},
"components":[{"type":17,"components":[{"type":9,"components":[{"type":10,"content":"w-deep"}],
"accessory":{"content":"w-beside"}},{"component":{"content":"w-inside"}}]},{"type":10,"content":"w-last"}],
"message_reference":{"type":0,"message_id":"9","channel_id":"2"},
"referenced_message":{"id":"9","channel_id":"2","author":{"id":"5","username":"w-bot","bot":true},"content":"w-quote",
"sticker_items":[{"name":"w-smile"}],"referenced_message":{"id":"1","channel_id":"2"}},"content":"w-text"}`

	wholeForward = `{"id":"10","channel_id":"2","channel_type":1,"type":0,"author":{"id":"4"},"mentions":[],
"message_reference":{"type":1,"message_id":"9","channel_id":"30"},
"message_snapshots":[{"message":{"content":"w-theirs","flags":8192,"embeds":[{"title":"w-head"}],
"sticker_items":[{"name":"w-wave"}],"attachments":[{"id":"20","filename":"w-file","size":5}]}}],"content":"w-text"}`
)

func framed(event, data string) []byte {
	return []byte(`{"t":"` + event + `","s":9,"op":0,"d":` + data + `}`)
}

func decoded(t *testing.T, data string) message.Message {
	t.Helper()
	f, err := decodeFrame(framed(eventMessage, data))
	require.NoError(t, err)
	require.NotNil(t, f.message, data)
	known := new(directory)
	known.bot.Store(5)
	known.managed.put(7, 5)
	return f.message.gatewayMessage(known)
}

// with decodes the author's DM with some members added or replaced.
func with(t *testing.T, members string) message.Message {
	t.Helper()
	all := map[string]json.RawMessage{}
	for _, object := range []string{`"id":"10","channel_id":"2","channel_type":1,"author":{"id":"4"},"content":"hi"`, members} {
		require.NoError(t, json.Unmarshal([]byte("{"+object+"}"), &all))
	}
	data, err := json.Marshal(all)
	require.NoError(t, err)
	return decoded(t, string(data))
}

func TestEveryMemberOfAMessageIsRead(t *testing.T) {
	require.Equal(t, message.Message{
		ID: 10, Channel: 2, Place: message.Place{Kind: message.InGuild, Guild: 3}, Venue: message.InThread,
		Type: message.Reply, Author: message.Author{ID: 4, Name: "w-name"}, Time: message.ID(10).Time(), Text: "w-text",
		Mentions: []message.ID{5, 6}, TagsBotRole: true, TagsOtherRole: true, TagsEveryone: true, Attachments: 2,
		Reference: &message.Reference{Message: 9, Channel: 2}, Nonce: "w-nonce",
		Edited: time.Date(2026, 1, 1, 0, 0, 0, 5e8, time.UTC),
		Extras: &message.Extras{
			Files: []message.Attachment{
				{ID: 20, Filename: "w-title.ogg", ContentType: "w-type", Size: 5, Duration: 1.5, Voice: true, URL: "w-url"},
				{ID: 21, Filename: "w-file.png", Size: 6, Width: 7, Height: 8, Voice: true},
			},
			Stickers: []string{"w-wave", "w-nod"},
			ExtraText: "w-by\nw-head\nw-about\nw-key\nw-value\nw-foot\nw-second\nw-ask\nw-yes\nw-never\n" +
				"w-deep\nw-beside\nw-inside\nw-last",
		},
		Quoted: &message.Message{
			ID: 9, Channel: 2, Author: message.Author{ID: 5, Name: "w-bot", Bot: true}, Time: message.ID(9).Time(),
			Text: "w-quote", Extras: &message.Extras{Stickers: []string{"w-smile"}},
		},
	}, decoded(t, wholeReply))

	forward := decoded(t, wholeForward)
	require.Equal(t, "w-text", forward.Text)
	require.Nil(t, forward.Reference)
	require.Equal(t, &message.Extras{Forwarded: &message.Forwarded{
		Text:  "w-theirs\nw-head\n[sticker: w-wave]",
		Files: []message.Attachment{{ID: 20, Filename: "w-file", Size: 5, Voice: true}},
	}}, forward.Extras)
}

// mutate calls visit with each document that differs from doc in one member or element, at any depth.
func mutate(doc json.RawMessage, path string, visit func(path string, was json.RawMessage, changed []byte)) {
	shapes := []string{"", `null`, `true`, `-1.5`, `1e999`, `"odd"`, `[]`, `[null,[7],"odd"]`, `{}`, `{"odd":[]}`}
	each := func(path string, was json.RawMessage, put func(json.RawMessage) []byte) {
		for _, shape := range shapes {
			visit(path, was, put(json.RawMessage(shape)))
		}
		mutate(was, path, func(path string, was json.RawMessage, changed []byte) { visit(path, was, put(changed)) })
	}
	var object map[string]json.RawMessage
	var list []json.RawMessage
	_, _ = json.Unmarshal(doc, &object), json.Unmarshal(doc, &list)
	for key, was := range object {
		each(path+"/"+key, was, func(value json.RawMessage) []byte {
			changed := maps.Clone(object)
			if changed[key] = value; len(value) == 0 {
				delete(changed, key)
			}
			data, _ := json.Marshal(changed)
			return data
		})
	}
	for i, was := range list {
		each(fmt.Sprint(path, "/", i), was, func(value json.RawMessage) []byte {
			changed := slices.Clone(list)
			if changed[i] = value; len(value) == 0 {
				changed = slices.Delete(changed, i, i+1)
			}
			data, _ := json.Marshal(changed)
			return data
		})
	}
}

func TestAnOddMemberCostsOnlyItself(t *testing.T) {
	for _, whole := range []string{wholeReply, wholeForward} {
		words := slices.DeleteFunc(strings.Split(whole, `"`), func(s string) bool { return !strings.HasPrefix(s, "w-") })
		mutate(json.RawMessage(whole), "", func(path string, was json.RawMessage, changed []byte) {
			if path == "/id" || path == "/channel_id" {
				f, err := decodeFrame(framed(eventMessage, string(changed)))
				require.NoError(t, err)
				require.Nil(t, f.message, "without these it is no message")
				return
			}
			m := decoded(t, string(changed))
			requireSound(t, m)
			if whole == wholeForward {
				require.Nil(t, m.Reference, "a forward never becomes a reply: %s", changed)
			}
			fetched := new(Client).decodeFetched(changed, 2)
			require.Equal(t, []any{m.Text, m.Author, m.Extras, m.Quoted}, []any{fetched.Text, fetched.Author, fetched.Extras, fetched.Quoted})
			if strings.Contains(path, "/attachments/") && strings.HasSuffix(path, "/id") {
				require.Equal(t, "w-text", m.Text) // the file goes with its id
				return
			}
			shown := show(m)
			for _, word := range words {
				if !strings.Contains(string(was), word) && !strings.Contains(shown, word) {
					require.FailNow(t, "a sound member was lost", "%s, by %s in %s", word, path, changed)
				}
			}
		})
	}
}

func show(m message.Message) string {
	data, _ := json.Marshal(m)
	if m.Extras != nil {
		return fmt.Sprint(string(data), m.Extras.Files) // JSON leaves URLs out
	}
	return string(data)
}

func TestAnUnreadableMemberNeverCountsInAMessagesFavour(t *testing.T) {
	for _, odd := range []string{`"odd"`, `""`, `-1`, `0.5`, `[]`, `{}`, `true`} {
		require.True(t, with(t, `"author":`+odd).Author.System, odd)
		require.Equal(t, message.Author{System: true}, with(t, `"author":{"id":`+odd+`}`).Author, odd)
		require.True(t, with(t, `"author":{"id":"4","bot":`+odd+`}`).Author.Bot, odd)
		require.True(t, with(t, `"author":{"id":"4","system":`+odd+`}`).Author.System, odd)
		require.True(t, with(t, `"webhook_id":`+odd).Author.Webhook, odd)
		require.Zero(t, with(t, `"guild_id":`+odd).Place, odd)
		require.Zero(t, with(t, `"channel_type":`+odd).Place, odd)
		require.Zero(t, with(t, `"channel_type":`+odd).Venue, odd)
		require.EqualValues(t, unknownKind, with(t, `"type":`+odd).Type, odd)
		require.Nil(t, with(t, `"message_reference":{"message_id":"9","type":`+odd+`}`).Reference, odd)
	}
}

func TestAQuoteIsThereGoneOrUnknown(t *testing.T) {
	const reply = `"type":19,"message_reference":{"message_id":"9"}`
	require.False(t, with(t, reply).QuotedGone)
	require.True(t, with(t, reply+`,"referenced_message":null`).QuotedGone)
	require.False(t, with(t, `"referenced_message":null`).QuotedGone, "it answers nothing")
	odd := with(t, reply+`,"referenced_message":7`)
	require.False(t, odd.QuotedGone)
	require.Nil(t, odd.Quoted)
}

func TestAFileKeepsItsRealNameAndItsExtension(t *testing.T) {
	for _, c := range [][3]string{
		{"a.png", "", "a.png"}, {"1f3a.pdf", "отчёт", "отчёт.pdf"}, {"1f3a.pdf", "отчёт.PDF", "отчёт.PDF"},
		{"v1.2.txt", "é v1.2", "é v1.2.txt"}, {"Makefile", "Mäkefile", "Mäkefile"}, {"", "é.txt", "é.txt"},
	} {
		require.Equal(t, c[2], wireAttachment{Filename: c[0], Title: c[1]}.name())
	}
}

func TestExtraTextIsCutBetweenCharacters(t *testing.T) {
	long := strings.Repeat("🙂", message.MaxExtraText)
	m := with(t, `"embeds":[{"title":"a","description":"`+long+`"},{"title":"b"}]`)
	require.Equal(t, "a\n"+long[:4*(message.MaxExtraText-2)], m.Extras.ExtraText)

	nested := strings.Repeat(`[{"components":`, 2000) + `[{"content":"deep"}]` + strings.Repeat(`}]`, 2000)
	require.Equal(t, "deep", with(t, `"components":`+nested).Extras.ExtraText)
	require.Nil(t, with(t, `"embeds":[{"title":" "}],"components":[{"type":1}]`).Extras)
}
