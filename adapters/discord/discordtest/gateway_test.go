package discordtest_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	dt "github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestIdentifyChecksTokenAndIntents(t *testing.T) {
	s := start(t, dt.Options{})
	require.Equal(t, 4004, s.identify("wrong", dmIntent).closeCode())
	require.Equal(t, 4013, s.identify(s.Token, 1<<30).closeCode())
	require.Equal(t, 4014, s.identify(s.Token, 1<<15).closeCode())
	require.Equal(t, 3, s.Stats().Identifies)
}

func TestIdentifyPastTheDailyLimitRevokesTheToken(t *testing.T) {
	s := start(t, dt.Options{})
	s.SetSessionStarts(1, time.Hour)
	s.connect(dmIntent)
	require.Zero(t, s.Stats().SessionStarts)
	require.Equal(t, 4004, s.identify(s.Token, dmIntent).closeCode())
	require.Equal(t, 401, s.do(s.request(http.MethodGet, "/users/@me", ""), nil))
}

func TestEachSessionGetsWhatItsIntentsAllow(t *testing.T) {
	s := start(t, dt.Options{MessageContent: true})
	dms, guild, content := s.connect(dmIntent), s.connect(allIntents), s.connect(allIntents|1<<15)
	s.Post(dt.Post{ChannelID: s.ChannelID, Text: "<@&" + s.BotRoleID + "> hi"})
	s.Mention(s.ChannelID, "hello")
	s.Post(dt.Post{Text: "psst", OmitChannelType: true})

	dm := dms.event("MESSAGE_CREATE")
	require.Equal(t, "psst", dm.Content)
	require.Nil(t, dm.ChannelType)
	tag := guild.event("MESSAGE_CREATE")
	require.Empty(t, tag.Content)
	require.Empty(t, tag.Mentions)
	require.Equal(t, []string{s.BotRoleID}, tag.MentionRoles)
	mention := guild.event("MESSAGE_CREATE")
	require.Equal(t, "<@"+s.BotID+"> hello", mention.Content)
	require.Equal(t, s.GuildID, mention.GuildID)
	require.Contains(t, content.event("MESSAGE_CREATE").Content, "hi")
}

func TestSilentAndHiddenMessagesAreNotDispatched(t *testing.T) {
	s := start(t, dt.Options{})
	s.DenyView(s.ChannelID)
	l := s.connect(allIntents)
	s.Mention(s.ChannelID, "hidden")
	silent := s.Post(dt.Post{Text: "silent", Silent: true})
	heard := s.DM("heard")
	s.Redispatch(silent.ID)
	require.Equal(t, heard.ID, l.event("MESSAGE_CREATE").ID)
	require.Equal(t, silent.ID, l.event("MESSAGE_CREATE").ID)
}

func TestMentionRevealsPrivateAndArchivedThreads(t *testing.T) {
	s := start(t, dt.Options{})
	l := s.connect(allIntents)
	for event, spec := range map[string]dt.Thread{"THREAD_CREATE": {Private: true}, "THREAD_UPDATE": {Archived: true}} {
		id := s.AddThread(spec)
		m := s.Mention(id, "here")
		require.Equal(t, id, l.event(event).ID)
		require.Equal(t, m.ID, l.event("MESSAGE_CREATE").ID)
	}
}

func TestResumeReplaysOnlyWhatWasMissed(t *testing.T) {
	for _, fault := range []dt.GatewayFault{
		dt.Cut, dt.Reconnect, dt.InvalidSessionResumable, dt.Silence, dt.CloseWithoutCode, dt.CloseWith(4000),
	} {
		s := start(t, dt.Options{})
		l := s.connect(dmIntent)
		s.DM("seen")
		l.event("MESSAGE_CREATE")
		s.Inject(fault)
		require.Zero(t, s.Stats().Live)
		s.DM("missed")
		l = l.resume()
		require.Equal(t, "missed", l.event("MESSAGE_CREATE").Content)
		l.event("RESUMED")
		require.Equal(t, 1, s.Stats().Live)
	}
}

func TestEndedSessionCannotBeResumed(t *testing.T) {
	for name, end := range map[string]func(*link){
		"op 9":      func(l *link) { l.Inject(dt.InvalidSession) },
		"4009":      func(l *link) { l.Inject(dt.CloseWith(4009)) },
		"forgotten": func(l *link) { l.Inject(dt.Cut); l.ForgetSessions() },
		"closed with 1000": func(l *link) {
			require.NoError(l.t, l.ws.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(1000, "")))
			l.closeCode()
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t, dt.Options{}).connect(dmIntent)
			end(l)
			require.Equal(t, payload{Op: 9, D: json.RawMessage("false")}, l.resume().next())
		})
	}
}

func TestGatewayFaultsStrikeTheirStepInOrder(t *testing.T) {
	s := start(t, dt.Options{})
	s.FailGateway(dt.AtHello, 1, dt.Reconnect)
	require.Equal(t, 7, s.dial(s.get("/gateway").URL).next().Op)

	s.FailGateway(dt.AtIdentify, 1, dt.InvalidSession)
	s.FailGateway(dt.AtIdentify, 1, dt.StrayAck)
	require.Equal(t, 9, s.identify(s.Token, dmIntent).next().Op)
	l := s.identify(s.Token, dmIntent)
	require.Equal(t, 11, l.next().Op)
	l.ready = l.event("READY")

	s.FailGateway(dt.AtResume, dt.Always, dt.CloseWithoutCode)
	require.Equal(t, 1005, l.resume().closeCode())
	require.Equal(t, 1005, l.resume().closeCode())
	s.ClearFaults()
	l.resume().event("RESUMED")
}

func TestEventsFlowWhileHeartbeatsGoUnanswered(t *testing.T) {
	s := start(t, dt.Options{})
	l := s.connect(dmIntent)
	l.write(1, "1")
	require.Equal(t, 11, l.next().Op)
	s.FailGateway(dt.AtHeartbeat, dt.Always, dt.Silence)
	l.write(1, "1")
	require.NoError(t, s.Wait(s.ctx, func() bool { return s.Stats().Heartbeats == 2 }))
	s.DM("still here")
	l.event("MESSAGE_CREATE")
}

func TestRefusedDialOpensNoConnection(t *testing.T) {
	s := start(t, dt.Options{})
	s.RefuseConnections(true)
	_, _, err := new(websocket.Dialer).DialContext(s.ctx, s.get("/gateway").URL, nil)
	require.ErrorIs(t, err, websocket.ErrBadHandshake)
	require.Equal(t, dt.Stats{Dials: 1, SessionStarts: 1000}, s.Stats())
}

// toSimulator sends each of discordgo's requests to the simulator, whatever its URL.
type toSimulator struct{ sim }

func (s toSimulator) RoundTrip(r *http.Request) (*http.Response, error) {
	local := s.request(r.Method, r.URL.RequestURI()[len("/api/v9"):], "")
	local.Header, local.Body, local.ContentLength = r.Header, r.Body, r.ContentLength
	return s.client.Transport.RoundTrip(local)
}

func TestDiscordgoConnectsComputesPermissionsAndAnswers(t *testing.T) {
	s := start(t, dt.Options{})
	role := s.AddRole(s.GuildID, "reader", 0)
	s.SetBotRoles(s.GuildID, role)
	s.SetOverwrites(s.ChannelID, dt.Overwrite{ID: s.GuildID, Deny: dt.ViewChannel}, dt.Overwrite{ID: role, Allow: dt.ViewChannel})
	s.DenyHistory(s.ChannelID)
	thread := s.AddThread(dt.Thread{})

	bot, err := discordgo.New("Bot " + s.Token)
	require.NoError(t, err)
	bot.Client, bot.Dialer = &http.Client{Transport: toSimulator{s}}, new(websocket.Dialer)
	bot.SyncEvents, bot.ShouldReconnectOnError = true, false
	bot.AddHandler(func(_ *discordgo.Session, m *discordgo.MessageCreate) {
		if !m.Author.Bot {
			_, _ = bot.ChannelMessageSend(m.ChannelID, "pong")
		}
	})
	require.NoError(t, bot.Open())
	defer bot.Close()

	s.Mention(thread, "ping")
	sent, err := s.WaitBotMessages(s.ctx, thread, 1)
	require.NoError(t, err)
	require.Equal(t, "pong", sent[0].Text)
	permissions, err := bot.State.UserChannelPermissions(s.BotID, s.ChannelID)
	require.NoError(t, err)
	const byRole = dt.AddReactions | dt.EmbedLinks | dt.AttachFiles
	require.EqualValues(t, dt.DefaultPermissions&^dt.ReadMessageHistory|byRole, permissions)
}
