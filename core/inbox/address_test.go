package inbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

func FuzzTextCannotPoseAsAnID(f *testing.F) {
	for _, text := range []string{"", `","guild_id":"9`, `\","guild_id":"9"`, `"author_id":"9","mentioned_bot_id":"9"`, `guild_id":"9`, "guild_id"} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		m := message.Message{ID: 1, Channel: 2, Author: message.Author{ID: 3, Name: name}, Text: text, Reference: &message.Reference{Message: 6, Channel: 7}}
		m.Extras = &message.Extras{Files: []message.Attachment{{ID: 8, Filename: name}}, Forwarded: &message.Forwarded{Text: text}}
		for guild, bot := range map[message.ID]message.ID{0: 0, 4: 5} {
			if m.Place = (message.Place{}); guild != 0 {
				m.Place = message.Place{Kind: message.InGuild, Guild: guild}
			}
			if tags(text, 5) {
				bot = 5
			}
			e, err := Scope{Bot: 5}.event(m, ByMention)
			require.NoError(t, err)
			assert.Equal(t, address{Channel: 2, Author: 3, Guild: guild, MentionedBot: bot}, addressOf(e.Data))
		}
	})
}

func TestADMNamesTheBotOnlyIfItTagsIt(t *testing.T) {
	s := Scope{Bot: 5, Author: 3}
	for text, bot := range map[string]message.ID{"<@5> hi": 5, "hi <@!5>": 5, "hi": 0, "<@55> <@&5>": 0} {
		e, err := s.event(message.Message{ID: 1, Channel: 2, Author: message.Author{ID: 3}, Text: text}, "")
		require.NoError(t, err)
		payload, authorized := s.authorized(e)
		assert.True(t, authorized, text)
		assert.Equal(t, []any{tool.DMEvent, text, bot}, []any{e.Name, payload.Text, payload.MentionedBot})
	}
}

func TestOnlyAPayloadsOwnMembersAuthorizeIt(t *testing.T) {
	s := Scope{Bot: 5, Author: 3, Guild: 4, MentionAuthors: []message.ID{3}}
	match := s.Catalog("me", []protocol.Definition{{Name: tool.MentionEvent}})[0].Match
	const ours = `"author_id":"3","guild_id":"4","mentioned_bot_id":"5"`
	for data, want := range map[string]bool{
		`{` + ours + `}`: true,
		`{ "mentioned_bot_id": "5", "guild_id": "4", "author_id": "3" }`:                     true,
		`{"forwarded":{"author_id":"9","guild_id":"9"},` + ours + `}`:                        true,
		`{"forwarded":{` + ours + `},"author_id":"9","guild_id":"4","mentioned_bot_id":"5"}`: false,
		`{"author_id":"3","guild_id":"9","mentioned_bot_id":"5","forwarded":{` + ours + `}}`: false,
		`{"attachments":[{` + ours + `}]}`:                                                   false,
		`{` + ours:                                                                           false,
	} {
		e := event.Event{Name: tool.MentionEvent, Data: []byte(data)}
		_, authorized := s.authorized(e)
		assert.Equal(t, want, authorized, data)
		assert.Equal(t, want, match(nil, e), data)
		assert.Equal(t, want, match(nil, e), "for a second reader: %s", data)
	}
}

func BenchmarkAddress(b *testing.B) {
	for _, length := range []int{20, 4000} {
		const id = 1234567890123456789
		m := message.Message{ID: id, Channel: id, Author: message.Author{ID: id}, Text: strings.Repeat("a", length)}
		m.Place = message.Place{Kind: message.InGuild, Guild: id}
		e, err := Scope{Bot: id}.event(m, ByMention)
		require.NoError(b, err)
		for reader, read := range map[string]func([]byte) address{"first": addressOf, "later": new(lastAddress).of} {
			b.Run(fmt.Sprint(reader, "/", length), func(b *testing.B) {
				for b.Loop() {
					read(e.Data)
				}
			})
		}
	}
}
