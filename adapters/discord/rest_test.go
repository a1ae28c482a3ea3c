package discord

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestNewNamesWhatIsWrongWithoutRepeatingIt(t *testing.T) {
	for cfg, cause := range map[Config]string{
		{}:                   "empty",
		{Token: "Bot "}:      "empty",
		{Token: "secret\nx"}: "white space",
		{Token: "secret", APIURL: "127.0.0.1/api"}:             "API URL",
		{Token: "secret", APIURL: "http://a:secret@127.0.0.1"}: "API URL",
		{Token: "secret", APIURL: "http://127.0.0.1/?secret"}:  "API URL",
	} {
		_, err := New(cfg)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestRequestsGoToVersion10OfTheConfiguredURLAndNameTheBot(t *testing.T) {
	seen := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r
		_, _ = w.Write([]byte(`{"id":"7","username":"ear","bot":true}`))
	}))
	defer server.Close()
	for _, token := range []string{"abc", "Bot abc", " abc\n"} {
		client, err := New(Config{Token: token, APIURL: server.URL + "/api/", Version: "1.2.3"})
		require.NoError(t, err)
		me, err := client.Me(t.Context())
		require.NoError(t, err)
		require.Equal(t, User{ID: 7, Name: "ear", Bot: true}, me)
		r := <-seen
		require.Equal(t, "/api/v10/users/@me", r.URL.Path)
		require.Equal(t, "Bot abc", r.Header.Get("Authorization"))
		require.Regexp(t, `^DiscordBot \(https://\S+, 1\.2\.3\)$`, r.UserAgent())
	}
}

func TestSendAnswersWithANonceAndPingsNobodyEvenIfTheQuestionIsGone(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	question := w.DM("why?")
	w.DeleteMessage(question.ID)
	sent, err := w.client.Send(w.ctx, message.Outgoing{Channel: w.dm, Answers: id(question.ID), Text: "@everyone <b>", Nonce: "n1"})
	require.NoError(t, err)
	require.Equal(t, sent.String(), w.Replies(question.ID)[0].ID)
	require.JSONEq(t, `{"content":"@everyone <b>","nonce":"n1","enforce_nonce":true,
		"allowed_mentions":{"parse":[],"replied_user":false},
		"message_reference":{"message_id":"`+question.ID+`","fail_if_not_exists":false}}`,
		w.Requests(discordtest.CreateMessage)[0].Body)
}

func TestHistoryComesInTheOrderAskedForAndTellsNoPlace(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	var ids []message.ID
	for i := range message.PageSize + 5 {
		ids = append(ids, id(w.DM(strconv.Itoa(i)).ID))
	}
	_, err := w.client.Place(w.ctx, w.dm)
	require.NoError(t, err)

	page, err := w.client.After(w.ctx, w.dm, ids[1])
	require.NoError(t, err)
	require.Len(t, page, message.PageSize)
	for i, m := range page {
		require.Equal(t, ids[i+2], m.ID)
		require.Zero(t, m.Place)
	}
	latest, err := w.client.Latest(w.ctx, w.dm, 2)
	require.NoError(t, err)
	require.Len(t, latest, 2)
	require.Equal(t, []string{"104", "103"}, []string{latest[0].Text, latest[1].Text})
}

func TestAnUnknownComponentSpoilsNeitherAMessageNorAPage(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	odd := w.Post(discordtest.Post{Text: "odd", ComponentType: 17})
	w.Post(discordtest.Post{Text: "reply", ReplyTo: odd.ID})
	page, err := w.client.After(w.ctx, w.dm, 0)
	require.NoError(t, err)
	for i, text := range []string{"odd", "reply"} {
		require.Equal(t, text, page[i].Text)
		require.Equal(t, text, next(w, e.messages).Text)
	}
}

func TestPlaceAsksOnceForEachChannel(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	inGuild := message.Place{Kind: message.InGuild, Guild: id(w.GuildID)}
	places := map[string]message.Place{
		w.DMChannelID: {Kind: message.Direct}, w.AddGroupDM(w.AuthorID): {Kind: message.Group},
		w.ChannelID: inGuild, w.AddThread(discordtest.Thread{}): inGuild,
	}
	for range 2 {
		for channel, want := range places {
			place, err := w.client.Place(w.ctx, id(channel))
			require.NoError(t, err)
			require.Equal(t, want, place)
		}
	}
	require.Equal(t, len(places), w.RequestCount(discordtest.GetChannel))
}

func TestTypeTakesAnEmptyAnswerAsSuccess(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	require.NoError(t, w.client.Type(w.ctx, w.dm))
	require.Equal(t, w.DMChannelID, w.Requests(discordtest.Typing)[0].ChannelID)
}

func TestNowFollowsTheDateHeader(t *testing.T) {
	for _, offset := range []time.Duration{time.Hour, -time.Hour, 0} {
		w := newWorld(t, discordtest.Options{Now: func() time.Time { return time.Now().Add(offset) }})
		require.NoError(t, w.read(w.dm))
		require.WithinDuration(t, time.Now().Add(offset), w.client.Now(), 2*time.Second)
	}
}

func TestAMemoStaysBoundedAndKeepsTheNewest(t *testing.T) {
	var m memo[int, bool]
	for i := range memoSize + 10 {
		m.put(i, true)
	}
	require.Len(t, m.entries, memoSize)
	require.True(t, m.get(memoSize+9))
}
