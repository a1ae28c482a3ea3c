package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
)

func FuzzTextCannotPoseAsAnID(f *testing.F) {
	for _, text := range []string{"", `","guild_id":"9`, `\","guild_id":"9"`, `"author_id":"9","mentioned_bot_id":"9"`, `guild_id":"9`, "guild_id"} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		m := message.Message{ID: 1, Channel: 2, Author: message.Author{ID: 3, Name: name}, Text: text, Reference: &message.Reference{Message: 6, Channel: 7}}
		for guild, bot := range map[message.ID]message.ID{0: 0, 4: 5} {
			if m.Place = (message.Place{}); guild != 0 {
				m.Place = message.Place{Kind: message.InGuild, Guild: guild}
			}
			e, err := Scope{Bot: 5}.event(m)
			require.NoError(t, err)
			for member, want := range map[string]message.ID{"channel_id": 2, "author_id": 3, "guild_id": guild, "mentioned_bot_id": bot} {
				assert.Equal(t, want, idIn(e.Data, member), member)
			}
		}
	})
}
