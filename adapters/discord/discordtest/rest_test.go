package discordtest_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	dt "github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestRequestsNeedTokenUserAgentAndAKnownRoute(t *testing.T) {
	s := start(t, dt.Options{})
	for header, status := range map[string]int{"Authorization": 401, "User-Agent": 403, "Accept": 200} {
		r := s.request(http.MethodGet, "/users/@me", "")
		r.Header.Set(header, "wrong")
		require.Equal(t, status, s.do(r, nil), header)
	}
	require.Equal(t, 404, s.do(s.request(http.MethodGet, "/nothing", ""), nil))
	require.Equal(t, 1, s.RequestCount(dt.UnknownRoute))
}

func TestHistoryPagesAreNextToTheAnchorAndNewestFirst(t *testing.T) {
	s := start(t, dt.Options{})
	a, b, c, d := s.DM("a").ID, s.DM("b").ID, s.DM("c").ID, s.DM("d").ID
	old := s.Post(dt.Post{Text: "old", At: time.Now().Add(-time.Hour)}).ID
	s.DeleteMessage(d)
	for query, want := range map[string][]string{
		"":                       {c, b, a, old},
		"after=0&limit=2":        {a, old},
		"after=" + a:             {c, b},
		"limit=2&before=" + c:    {b, a},
		"limit=3&around=" + a:    {b, a, old},
		"limit=100&after=00" + c: nil,
	} {
		require.Equal(t, want, ids(s.history(s.DMChannelID, query)), query)
	}
	require.Equal(t, d, s.get("/channels/"+s.DMChannelID).LastMessageID)
	require.Equal(t, 50035, s.get("/channels/"+s.DMChannelID+"/messages?limit=101").Code)
}

func TestHistoryShowsEditedTextOnlyWhereTheBotIsMentioned(t *testing.T) {
	s := start(t, dt.Options{})
	s.Post(dt.Post{ChannelID: s.ChannelID, Text: "chatter"})
	s.EditMessage(s.Mention(s.ChannelID, "tpyo").ID, "<@!"+s.BotID+"> fixed")
	page := s.history(s.ChannelID, "")
	require.Equal(t, "<@!"+s.BotID+"> fixed", page[0].Content)
	require.Empty(t, page[0].GuildID)
	require.Empty(t, page[1].Content)
	s.DenyHistory(s.ChannelID)
	require.Equal(t, []object{}, s.history(s.ChannelID, ""))
}

func TestPingingReplyCarriesItsTarget(t *testing.T) {
	s := start(t, dt.Options{})
	target := s.Post(dt.Post{ChannelID: s.ChannelID, AuthorID: s.BotID, ComponentType: 17})
	s.Post(dt.Post{ChannelID: s.ChannelID, Text: "thanks", ReplyTo: target.ID, Ping: true})
	reply := s.history(s.ChannelID, "")[0]
	require.Equal(t, 19, reply.Type)
	require.Equal(t, []string{s.BotID}, ids(reply.Mentions))
	require.Equal(t, 17, reply.Referenced.Components[0].Type)
}

func TestForumPostSharesItsIDWithItsThread(t *testing.T) {
	s := start(t, dt.Options{})
	first := s.AddForumPost(s.AddChannel(dt.Channel{Type: dt.Forum}), dt.Post{Text: "topic"})
	require.Empty(t, s.history(first.ID, "after="+first.ID))
	require.Equal(t, []string{first.ID}, ids(s.history(first.ID, "")))
	require.Equal(t, []string{first.ID}, ids(s.get("/guilds/"+s.GuildID+"/threads/active").Threads))
}

func TestArchivedThreadsPageWithoutLoss(t *testing.T) {
	s := start(t, dt.Options{})
	var want, got []string
	for range 7 {
		want = append(want, s.AddThread(dt.Thread{Archived: true}))
	}
	joined := s.AddThread(dt.Thread{Archived: true, Private: true, Joined: true})
	s.AddThread(dt.Thread{Archived: true, Private: true})
	for query, more := "", true; more; {
		page := s.get("/channels/" + s.ChannelID + "/threads/archived/public?limit=2" + query)
		got, more = append(got, ids(page.Threads)...), page.HasMore
		query = "&before=" + url.QueryEscape(page.Threads[len(page.Threads)-1].Metadata.ArchivedAt)
	}
	slices.Reverse(want)
	require.Equal(t, want, got)
	require.Equal(t, []string{joined}, ids(s.get("/channels/"+s.ChannelID+"/users/@me/threads/archived/private").Threads))
}

func TestSendIsRefusedWithDiscordsCodes(t *testing.T) {
	s := start(t, dt.Options{})
	channel := func(change func(string)) string {
		id := s.AddChannel(dt.Channel{})
		change(id)
		return id
	}
	const hi, reply = `{"content":"hi"}`, `{"content":"hi","message_reference":{"message_id":"1"}}`
	long := func(n int) string { return `{"content":"` + strings.Repeat("🙂", n) + `"}` }
	for i, c := range []struct {
		channel, body string
		code          int
	}{
		{s.ChannelID, long(2000), 0},
		{s.ChannelID, long(2001), 50035},
		{s.ChannelID, `{"content":" \n"}`, 50006},
		{s.ChannelID, `{`, 50109},
		{s.ChannelID, `{"content":"hi","nonce":"` + strings.Repeat("n", 26) + `"}`, 50035},
		{s.ChannelID, reply, 50035},
		{channel(s.DeleteChannel), hi, 10003},
		{channel(s.DenyView), hi, 50001},
		{channel(s.DenySend), hi, 50013},
		{channel(s.DenyHistory), reply, 160002},
		{s.AddThread(dt.Thread{Locked: true}), hi, 160005},
		{s.AddChannel(dt.Channel{Type: dt.Forum}), hi, 50008},
		{s.DMChannel(s.AddBot("other")), hi, 50007},
	} {
		require.Equal(t, c.code, s.send(c.channel, c.body).Code, "case %d", i)
	}
	require.Len(t, s.BotMessages(""), 1)
}

func TestReplyToADeletedMessageIsSentAndRecorded(t *testing.T) {
	s := start(t, dt.Options{})
	question := s.DM("gone")
	s.DeleteMessage(question.ID)
	s.send(s.DMChannelID, fmt.Sprintf(`{"content":" hi ","allowed_mentions":{"parse":[]},
		"message_reference":{"message_id":%q,"fail_if_not_exists":false}}`, question.ID))
	replies, err := s.WaitReplies(s.ctx, question.ID, 1)
	require.NoError(t, err)
	require.Equal(t, "hi", replies[0].Text)
	require.Equal(t, &dt.AllowedMentions{Parse: []string{}}, replies[0].AllowedMentions)
}

func TestNonceDeduplicatesAndEchoesButStaysOutOfHistory(t *testing.T) {
	s := start(t, dt.Options{})
	l := s.connect(dmIntent)
	const body = `{"content":"hi","nonce":42,"enforce_nonce":true}`
	first := s.send(s.DMChannelID, body)
	require.Equal(t, first.ID, s.send(s.DMChannelID, body).ID)
	require.Equal(t, "42", string(l.event("MESSAGE_CREATE").Nonce))
	require.Nil(t, s.history(s.DMChannelID, "")[0].Nonce)

	s.SetNonceWindow(0)
	s.SuppressEcho(true)
	require.NotEqual(t, first.ID, s.send(s.DMChannelID, body).ID)
	require.Equal(t, s.DM("next").ID, l.event("MESSAGE_CREATE").ID)
}

func TestFaultMakesAMessageOnlyAfterEffect(t *testing.T) {
	for _, fault := range []dt.Fault{
		{Status: 502}, {Status: 307}, {Drop: true},
		dt.RateLimited(time.Second, false), dt.RateLimitedPlain(time.Second), dt.Refusal(400, 200000),
	} {
		s := start(t, dt.Options{})
		for made, after := range []bool{false, true} {
			fault.AfterEffect = after
			s.Fail(dt.CreateMessage, 1, fault)
			if r := s.sendRequest(s.ChannelID, `{"content":"hi"}`); fault.Drop {
				_, err := s.client.Do(r)
				require.Error(t, err)
			} else {
				require.Equal(t, fault.Status, s.do(r, nil))
			}
			require.Len(t, s.BotMessages(s.ChannelID), made)
			require.Equal(t, fault.Status, s.Requests(dt.CreateMessage)[made].Status)
		}
		require.NotEmpty(t, s.send(s.ChannelID, `{"content":"hi"}`).ID)
	}
}

func TestHeldRequestTakesEffectOnRelease(t *testing.T) {
	s := start(t, dt.Options{})
	release, done := make(chan struct{}), make(chan error, 1)
	s.OnRequest(func(dt.Request) dt.Fault { return dt.Fault{Hold: release} })
	r := s.sendRequest(s.ChannelID, `{"content":"hi"}`)
	go func() {
		response, err := s.client.Do(r)
		if err == nil {
			err = response.Body.Close()
		}
		done <- err
	}()
	require.NoError(t, s.Wait(s.ctx, func() bool { return s.RequestCount(dt.CreateMessage) == 1 }))
	require.Empty(t, s.BotMessages(""))
	close(release)
	require.NoError(t, <-done)
	require.Len(t, s.BotMessages(""), 1)
}

func TestGlobalLimitRefusesTheFiftyFirstRequestInASecond(t *testing.T) {
	now := time.Now()
	s := start(t, dt.Options{GlobalLimit: true, Now: func() time.Time { return now }})
	for range 50 {
		require.Equal(t, s.BotID, s.get("/users/@me").ID)
	}
	require.Equal(t, object{Global: true, RetryAfter: 1}, s.get("/gateway/bot"))
}
