package discord

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func (w *world) answerHistory(messages ...string) {
	w.Fail(discordtest.GetMessages, 1, discordtest.Fault{
		Status: http.StatusOK, Body: "[" + strings.Join(messages, ",") + "]",
		Header: http.Header{"Content-Type": {"application/json"}},
	})
}

func TestAnOddMessageCostsNoOtherInHistory(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.answerHistory(`{"id":"3","channel_id":[],"mentions":[{"id":"x"}],"content":"b"}`, `null`, `7`, `{"id":"x"}`, `{"id":"2","content":"a"}`)
	page, err := w.client.After(w.ctx, w.dm, 0)
	require.NoError(t, err)
	require.Len(t, page, 2)
	require.Equal(t, []any{"a", "b", w.dm}, []any{page[0].Text, page[1].Text, page[1].Channel})
	require.Contains(t, w.logs.String(), "count=3")
}

func TestASkippedMessageDoesNotMakeAFullPageLookLikeTheLast(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	first := []string{`{}`}
	for n := 1; n < message.PageSize; n++ {
		first = append(first, fmt.Sprintf(`{"id":"%d"}`, n))
	}
	w.answerHistory(first...)
	following := w.DM("follows")
	w.DM("on the next page")
	page, err := w.client.After(w.ctx, w.dm, 0)
	require.NoError(t, err)
	require.Len(t, page, message.PageSize)
	require.Equal(t, id(following.ID), page[message.PageSize-1].ID)
}

func TestAMessageIsFetchedAsItReadsNow(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	posted := w.DM("before")
	w.EditMessage(posted.ID, "after")
	m, err := w.client.Message(w.ctx, w.dm, id(posted.ID))
	require.NoError(t, err)
	require.Equal(t, "after", m.Text)
	require.NotZero(t, m.Edited)

	w.DeleteMessage(posted.ID)
	_, err = w.client.Message(w.ctx, w.dm, id(posted.ID))
	require.True(t, message.FaultOf(err).Gone())
}

func TestTheBotsRoleIsKnownInHistoryWithoutTheGateway(t *testing.T) {
	w := newWorld(t, discordtest.Options{MessageContent: true})
	w.Post(discordtest.Post{ChannelID: w.ChannelID, Text: "<@&" + w.BotRoleID + ">"})
	_, err := w.client.Roles(w.ctx, id(w.GuildID))
	require.NoError(t, err)
	_, err = w.client.Me(w.ctx)
	require.NoError(t, err)
	page, err := w.client.Latest(w.ctx, id(w.ChannelID), 1)
	require.NoError(t, err)
	require.True(t, page[0].TagsBotRole)
	require.False(t, page[0].TagsOtherRole)
}

func TestAVenueIsAskedForOnce(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	for channel, want := range map[string]message.Venue{
		w.AddThread(discordtest.Thread{}): message.InThread, w.ChannelID: message.InChannel, w.DMChannelID: message.InChannel,
	} {
		for range 2 {
			venue, err := w.client.Venue(w.ctx, id(channel))
			require.NoError(t, err)
			require.Equal(t, want, venue)
		}
	}
	require.Equal(t, 3, w.RequestCount(discordtest.GetChannel))
}
