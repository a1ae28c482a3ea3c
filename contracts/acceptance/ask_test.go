package acceptance

import (
	"database/sql"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

var (
	yesOrNo   = object{"choices": []string{"Yes", "No"}, "wait_seconds": 0}
	untilOver = object{"wait_seconds": 45}
)

func askOf(key string) object { return object{"key": key, "content": "PRIVATE sure?"} }

// answeredClick waits for the answer to a click, which Discord takes only within 3 s.
func (w *world) answeredClick(click discordtest.Click) discordtest.Click {
	w.Helper()
	click = must(w.discord.WaitClickAnswer(w.ctx, click.ID))(w)
	assert.False(w, click.MayPing)
	assert.NotContains(w, w.worker.Log(), click.Token)
	return click
}

// closedAsk waits until a message has lost its buttons.
func (w *world) closedAsk(messageID string) discordtest.Shown {
	w.Helper()
	return must(w.discord.WaitShown(w.ctx, messageID, func(m discordtest.Shown) bool { return len(m.Buttons) == 0 }))(w)
}

func pressOf(m discordtest.Shown, index int) discordtest.Press {
	return discordtest.Press{MessageID: m.ID, CustomID: m.Buttons[index].CustomID}
}

func TestOnlyTheAuthorsFirstClickAnswersAnAsk(t *testing.T) {
	w := speaking(t)
	d := w.discord
	long, _ := paragraphs(2)
	for channelID, ask := range map[string]object{
		d.ChannelID:   postOf(w.mention(d.ChannelID, "deploy"), "k", long+w.loud()),
		d.DMChannelID: askOf("k"),
	} {
		asked := w.spoke("pending", askTool, ask, yesOrNo)
		sent := d.BotMessages(channelID)
		require.Equal(t, sent[len(sent)-1].ID, asked.ID)
		require.Len(t, asked.Buttons, 2, "the buttons are on the last part")
		assert.Empty(t, asked.ReplyTo)

		stranger := pressOf(asked, 0)
		stranger.UserID = d.AddUser("stranger")
		assert.True(t, w.answeredClick(d.Press(stranger)).Private)
		w.answeredClick(d.Press(discordtest.Press{MessageID: asked.ID, CustomID: "guess:0"}))
		assert.Equal(t, "pending", w.speak(askTool, ask, yesOrNo).Status)
		assert.Equal(t, "REPLY_CHANGED", w.speak(askTool, ask, yesOrNo, object{"choices": []string{"No", "Yes"}}).Code)

		waiting := make(chan spoken, 1)
		go func() { waiting <- w.speak(askTool, ask, yesOrNo, untilOver) }()
		first, second := d.Press(pressOf(asked, 1)), d.Press(pressOf(asked, 0))
		w.answeredClick(first)
		w.answeredClick(second)
		for _, got := range []spoken{<-waiting, w.speak(askTool, ask, yesOrNo, object{"expires_seconds": 0})} {
			assert.Equal(t, []any{"answered", "No", true}, []any{got.Status, got.Choice, got.Repeated})
		}
		closed := w.closedAsk(asked.ID)
		assert.Contains(t, closed.Text, "No")
		assert.NotContains(t, closed.Text, "Yes")
		assert.NotContains(t, w.stored(), first.Token)
	}
	assert.Len(t, d.BotMessages(""), 3)
}

func TestAnAskThatExpiresOrIsWithdrawnIsNoYes(t *testing.T) {
	w := speaking(t)
	withdrawn := w.spoke("pending", askTool, askOf("withdrawn"), yesOrNo)
	w.spoke("expired", askTool, askOf("withdrawn"), yesOrNo, object{"expires_seconds": 0})
	unattended := w.spoke("pending", askTool, askOf("unattended"), yesOrNo, object{"expires_seconds": 3})
	w.outage(func() {})
	for key, asked := range map[string]discordtest.Shown{"withdrawn": withdrawn, "unattended": unattended} {
		w.closedAsk(asked.ID)
		w.answeredClick(w.discord.Press(pressOf(asked, 0)))
		got := w.speak(askTool, askOf(key), yesOrNo, untilOver)
		assert.Equal(t, []string{"expired", ""}, []string{got.Status, got.Choice}, key)
	}
}

func TestButtonsOutliveACrashAndAClickThatItsMakerSawFailIsIgnored(t *testing.T) {
	w := speaking(t)
	d := w.discord
	asked, other := w.spoke("pending", askTool, askOf("k"), yesOrNo), w.spoke("pending", askTool, askOf("other"), yesOrNo)
	w.kill(w.worker)
	d.Press(pressOf(asked, 0))
	w.startWorker()

	// A resume replays the old click. The answer to a later one shows that it has been heard.
	d.Inject(discordtest.Cut)
	stale := pressOf(asked, 0)
	stale.At = time.Now().Add(-time.Minute)
	d.Press(stale)
	require.NoError(t, d.WaitReady(w.ctx))
	w.answeredClick(d.Press(pressOf(other, 0)))
	assert.Equal(t, "pending", w.speak(askTool, askOf("k"), yesOrNo).Status)

	w.answeredClick(d.Press(pressOf(asked, 1)))
	w.kill(w.worker)
	w.startWorker()
	assert.Equal(t, "No", w.speak(askTool, askOf("k"), yesOrNo).Choice)
}

func TestAClickSettlesAnAskInDoubt(t *testing.T) {
	w := speaking(t)
	d := w.discord
	d.SuppressEcho(true)
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Drop: true, AfterEffect: true})
	require.Equal(t, "needs_review", w.speak(askTool, askOf("k"), yesOrNo).Status)
	sent := d.BotMessages("")[0]
	w.answeredClick(d.ClickLabel(sent.ID, "Yes"))
	got := w.speak(askTool, askOf("k"), yesOrNo)
	assert.Equal(t, []string{"answered", "Yes", sent.ID}, []string{got.Status, got.Choice, got.MessageID})
	assert.Empty(t, printed[[]listedItem](w, "review", "list"))
}

func TestNoAnswerOfDiscordToAClickStopsTheWorkerOrUndoesTheChoice(t *testing.T) {
	w := speaking(t)
	d := w.discord
	var asked []string
	for key, fault := range map[string]discordtest.Fault{
		"token": discordtest.Refusal(401, 50027), "bare 401": discordtest.Refusal(401, 0), "late": discordtest.Refusal(404, 10062),
		"twice": discordtest.Refusal(400, 40060), "502": {Status: 502}, "dropped": {Drop: true},
	} {
		d.Fail(discordtest.AnswerClick, discordtest.Always, fault)
		m, before := w.spoke("pending", askTool, askOf(key), yesOrNo), d.RequestCount(discordtest.AnswerClick)
		click := d.Press(pressOf(m, 0))
		w.awaitRequests(discordtest.AnswerClick, before+1)
		assert.Equal(t, "Yes", w.speak(askTool, askOf(key), yesOrNo, untilOver).Choice, key)
		d.ClearFaults()
		asked = append(asked, m.ID)
		defer func() { assert.NotContains(t, w.worker.Log(), click.Token) }()
	}
	for _, id := range asked {
		assert.Contains(t, w.closedAsk(id).Text, "Yes")
	}
	w.spoke("sent", replyTool, about(w.dm("still there?"), "yes"))
	w.stop(w.worker)
}

// blockWrites has every commit of the ledger and of intake wait.
func (w *world) blockWrites() (release func()) {
	if w.database != "" {
		conn := must(pgx.Connect(w.ctx, w.database))(w)
		must(conn.Exec(w.ctx, `BEGIN; LOCK earshot_entries, earshot_ledger IN EXCLUSIVE MODE`))(w)
		return func() { require.NoError(w, conn.Close(w.ctx)) }
	}
	db := must(sql.Open("sqlite", w.sqliteFile()+"?_pragma=busy_timeout(5000)"))(w)
	db.SetMaxOpenConns(1)
	must(db.Exec(`BEGIN IMMEDIATE`))(w)
	return func() { require.NoError(w, db.Close()) }
}

func TestAClickIsAcknowledgedInTimeWhileTheStoreIsSlowAndIntakeIsBackedUp(t *testing.T) {
	w := speaking(t)
	d := w.discord
	asked := w.spoke("pending", askTool, askOf("k"), yesOrNo)
	w.awaitBackfill(1)
	release := w.blockWrites()
	written := w.write(d.DMChannelID, 500)
	click := w.answeredClick(d.Press(pressOf(asked, 1)))
	assert.NotEqual(t, discordtest.CallbackUpdate, click.Answer, "the choice is shown only once it is committed")
	release()

	assert.Equal(t, "No", w.speak(askTool, askOf("k"), yesOrNo, untilOver).Choice)
	assert.Contains(t, w.closedAsk(asked.ID).Text, "No")
	w.recorded(written[len(written)-1])
}

func TestAClickReachesACallThatWaitsOnAnotherPairAndOutlivesTheListener(t *testing.T) {
	w := sharedWorld(t)
	d := w.discord
	w.settings = append(w.settings, speechFeatures)
	w.startServer()
	w.startWorker()
	standby := w.addPair("standby")
	standby.await("standing by")

	waiting := make(chan spoken, 1)
	go func() { waiting <- standby.speak(askTool, askOf("first"), yesOrNo, untilOver) }()
	w.answeredClick(d.ClickLabel(must(d.WaitBotMessages(w.ctx, "", 1))(t)[0].ID, "No"))
	assert.Equal(t, "No", (<-waiting).Choice)
	assert.Equal(t, "No", w.speak(askTool, askOf("first"), yesOrNo).Choice)

	second := w.spoke("pending", askTool, askOf("second"), yesOrNo)
	w.stop(w.worker)
	standby.await("gateway up")
	standby.answeredClick(d.Press(pressOf(second, 0)))
	assert.Equal(t, "Yes", standby.speak(askTool, askOf("second"), yesOrNo).Choice)
	assert.Len(t, d.BotMessages(""), 2)
}
