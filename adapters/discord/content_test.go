package discord

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestMessageContentIsAskedForOnlyWhereItIsAllowed(t *testing.T) {
	for name, c := range map[string]struct {
		wanted, allowed bool
		arrange         func(*world)
		text            string
		warnings        int
	}{
		"allowed":    {wanted: true, allowed: true, text: "plain"},
		"not wanted": {allowed: true},
		"switch off": {wanted: true, warnings: 1},
		"look-up fails for a moment": {wanted: true, allowed: true, text: "plain", arrange: func(w *world) {
			w.Fail(discordtest.GetApplication, maxLookRetries, discordtest.Fault{Status: http.StatusBadGateway})
		}},
		"look-up keeps failing": {wanted: true, allowed: true, warnings: 1, arrange: func(w *world) {
			w.Fail(discordtest.GetApplication, maxLookRetries+1, discordtest.Fault{Status: http.StatusBadGateway})
		}},
		"refused despite the flags": {wanted: true, allowed: true, warnings: 1, arrange: func(w *world) {
			w.FailGateway(discordtest.AtIdentify, 1, discordtest.CloseWith(closeDisallowedIntent))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, discordtest.Options{MessageContent: c.allowed})
			if c.arrange != nil {
				c.arrange(w)
			}
			e := w.connect(func(l *Listener) { l.Content = c.wanted })
			w.Post(discordtest.Post{ChannelID: w.ChannelID, Text: "plain"})
			require.Equal(t, c.text, next(w, e.messages).Text)

			w.Inject(discordtest.InvalidSession)
			require.False(t, next(w, e.ups))
			w.Post(discordtest.Post{ChannelID: w.ChannelID, Text: "plain"})
			require.Equal(t, c.wanted && c.allowed, next(w, e.messages).Text != "", "each session looks again")
			require.Equal(t, c.warnings, strings.Count(w.logs.String(), "Message Content Intent"))
		})
	}
}

func TestASessionThatCannotLookAtTheSwitchGoesByTheLatestLook(t *testing.T) {
	w := newWorld(t, discordtest.Options{MessageContent: true})
	e := w.connect(func(l *Listener) { l.Content = true })
	w.Fail(discordtest.GetApplication, discordtest.Always, discordtest.Fault{Status: http.StatusBadGateway})
	w.Inject(discordtest.InvalidSession)
	require.False(t, next(w, e.ups))
	w.Post(discordtest.Post{ChannelID: w.ChannelID, Text: "plain"})
	require.Equal(t, "plain", next(w, e.messages).Text)
}

func TestASwitchThatIsTurnedOffLaterMarksFetchedMessagesAsBlanked(t *testing.T) {
	w := newWorld(t, discordtest.Options{MessageContent: true})
	e := w.connect(func(l *Listener) { l.Content = true })
	w.SetMessageContent(false)
	w.Inject(discordtest.CloseWith(closeDisallowedIntent))
	require.False(t, next(w, e.ups))
	w.Post(discordtest.Post{ChannelID: w.ChannelID, Text: "plain"})
	live := next(w, e.messages)
	fetched, err := w.client.Message(t.Context(), live.Channel, live.ID)
	require.NoError(t, err)
	require.True(t, fetched.Blanked)
}

func TestAFetchedMessageSaysThatItMayBeBlanked(t *testing.T) {
	for _, allowed := range []bool{true, false} {
		w := newWorld(t, discordtest.Options{MessageContent: allowed})
		e := w.connect(func(l *Listener) { l.Content = true })
		w.Post(discordtest.Post{ChannelID: w.ChannelID, Stickers: 1})
		live := next(w, e.messages)
		fetched, err := w.client.Message(t.Context(), live.Channel, live.ID)
		require.NoError(t, err)
		require.Equal(t, !allowed, fetched.Blanked)
	}
}

func TestEditsArriveWholeOrPartial(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	posted := w.DM("before")
	partials := make(chan bool, 2)
	edits := make(chan message.Message, 2)
	w.connect(func(l *Listener) {
		l.Edit = func(m message.Message, partial bool) {
			edits <- m
			partials <- partial
		}
	})
	w.EditMessage(posted.ID, "after")
	m := next(w, edits)
	require.False(t, next(w, partials))
	require.Equal(t, "after", m.Text)
	require.NotZero(t, m.Edited)

	w.Dispatch("MESSAGE_UPDATE", json.RawMessage(`{"id":"1","channel_id":"2","embeds":[{"title":"a preview"}]}`))
	require.Equal(t, message.Message{ID: 1, Channel: 2}, next(w, edits))
	require.True(t, next(w, partials))

	for list, want := range map[string][]message.ID{`[]`: {}, `[{"id":"3"}]`: {3}, `[{"id":{}}]`: nil, `null`: nil, `7`: nil} {
		w.Dispatch("MESSAGE_UPDATE", json.RawMessage(`{"id":"1","channel_id":"2","mentions":`+list+`}`))
		require.Equal(t, want, next(w, edits).Mentions, list)
		require.True(t, next(w, partials))
	}
}

func TestRolesAndThreadsThatComeLateAreLearned(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	tags := `"tags":{"bot_id":"` + w.BotID + `"}`
	for _, c := range []struct{ event, data, channel, role string }{
		{"GUILD_CREATE", `{"id":"1","channels":7,"threads":[{"id":"x"},{"id":"20"}],"roles":[{"id":"30",` + tags + `}]}`, "20", "30"},
		{"THREAD_CREATE", `{"id":"21","type":12}`, "21", "30"},
		{"THREAD_LIST_SYNC", `{"guild_id":"1","threads":[{"id":"22"}]}`, "22", "30"},
		{"GUILD_ROLE_CREATE", `{"guild_id":"1","role":{"id":"31",` + tags + `}}`, "22", "31"},
	} {
		w.Dispatch(c.event, json.RawMessage(c.data))
		w.Dispatch(eventMessage, json.RawMessage(`{"id":"9","channel_id":"`+c.channel+`","mention_roles":["`+c.role+`"]}`))
		m := next(w, e.messages)
		require.Equal(t, message.InThread, m.Venue, c.event)
		require.True(t, m.TagsBotRole, c.event)
	}
}
