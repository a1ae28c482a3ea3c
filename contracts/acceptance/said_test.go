package acceptance

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const (
	replyTool    = "events_message_reply"
	postTool     = "events_message_post"
	progressTool = "events_message_progress"
	askTool      = "events_message_ask"
	notifyTool   = "events_dm_notify"

	// speechFeatures leaves receipts out, so that the bot says only what a test has it say.
	speechFeatures = "MCP_EVENTS_FEATURES=media,updates,ask,notify"
)

// spoken is the result of a tool that sends.
type spoken struct {
	toolResult
	Repeated bool
	Choice   string
}

// outcome is the status, or else the code of the refusal.
func (s spoken) outcome() string { return s.Status + s.Code }

// speaking starts both programs with the tools that send. At the end, none of the bot's messages may have pinged.
func speaking(t *testing.T, settings ...string) *world {
	w := running(t, append([]string{speechFeatures}, settings...)...)
	w.discord.SetNonceWindow(0) // Discord must not hide a double
	t.Cleanup(func() {
		for _, m := range w.discord.BotMessages("") {
			assert.False(t, w.discord.Show(m.ID).Pinged, m.Text)
		}
	})
	return w
}

// speak calls a tool with the members of all objects; a later one wins.
func (w *world) speak(name string, arguments ...object) spoken {
	w.Helper()
	all := object{}
	for _, some := range arguments {
		maps.Copy(all, some)
	}
	called := result[struct {
		StructuredContent spoken
		IsError           bool
	}](w, "tools/call", object{"name": name, "arguments": all})
	require.Equal(w, called.StructuredContent.Code != "", called.IsError)
	return called.StructuredContent
}

// spoke calls a tool that must give this status, and returns its last message as it reads now.
func (w *world) spoke(status, name string, arguments ...object) discordtest.Shown {
	w.Helper()
	got := w.speak(name, arguments...)
	require.Equal(w, status, got.outcome(), "%+v", got)
	if n := len(got.MessageIDs); n > 0 {
		return w.discord.Show(got.MessageIDs[n-1])
	}
	require.NotEmpty(w, got.MessageID)
	return w.discord.Show(got.MessageID)
}

func postOf(eventID, key, content string) object {
	return object{"event_id": eventID, "key": key, "content": content}
}

func about(eventID, content string) object { return object{"event_id": eventID, "content": content} }

// loud is a text that would ping, if it were allowed to.
func (w *world) loud() string { return "PRIVATE @everyone <@" + w.discord.AuthorID + ">" }

func (w *world) botTexts(channelID string) []string {
	_, texts := idsAndTexts(w.discord.BotMessages(channelID))
	return texts
}

func TestPostsSurroundTheOneReplyAndEachKeyIsSentOnce(t *testing.T) {
	w := speaking(t)
	d := w.discord
	id := w.mention(d.ChannelID, "question")
	var results [4]spoken
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = w.speak(postTool, postOf(id, "a", w.loud())) })
	}
	calls.Wait()
	require.Len(t, d.BotMessages(""), 1, results)
	first := d.BotMessages("")[0]
	for _, got := range results {
		assert.Equal(t, []string{"sent", first.ID, d.ChannelID}, []string{got.Status, got.MessageID, got.ChannelID})
	}
	assert.True(t, w.speak(postTool, postOf(id, "a", w.loud())).Repeated)
	assert.Equal(t, "REPLY_CHANGED", w.speak(postTool, postOf(id, "a", "other")).Code)
	assert.Equal(t, "REPLY_CHANGED", w.speak(askTool, postOf(id, "a", w.loud()), yesOrNo).Code)

	d.SetNonceWindow(time.Minute) // the same text under another key must have another nonce
	assert.False(t, w.speak(postTool, postOf(id, "b", w.loud())).Repeated)
	w.outage(func() {})
	shown, _ := w.contextOf(id)
	assert.False(t, shown.Answered)
	reply := w.spoke("sent", replyTool, about(id, w.loud()))
	long, parts := paragraphs(2)
	w.spoke("sent", postTool, postOf(id, strings.Repeat("é", 64), long))
	assert.Equal(t, first.ID, w.spoke("sent", postTool, postOf(id, "a", w.loud())).ID)

	assert.Equal(t, append([]string{w.loud(), w.loud(), w.loud()}, parts...), w.botTexts(d.ChannelID))
	assert.Equal(t, []discordtest.Message{reply.Message}, d.Replies(messageOf(id)), "only the reply references the question")
}

func TestANotificationGoesToTheAuthorsDMOnceOrSaysWhyNot(t *testing.T) {
	w := speaking(t)
	d := w.discord
	note := object{"key": "build", "content": w.loud()}
	d.CloseDM(d.AuthorID, discordtest.CreateDM, 50278)
	assert.Equal(t, "DISCORD_UNAVAILABLE", w.speak(notifyTool, note).Code)
	d.CloseDM(d.AuthorID, discordtest.CreateDM, 0)

	sent := w.spoke("sent", notifyTool, note)
	assert.Equal(t, []string{d.DMChannelID, ""}, []string{sent.ChannelID, sent.ReplyTo})
	w.outage(func() {})
	again := w.speak(notifyTool, note)
	assert.Equal(t, []any{sent.ID, true}, []any{again.MessageID, again.Repeated})
	assert.Equal(t, "REPLY_CHANGED", w.speak(notifyTool, note, object{"content": "other"}).Code)

	d.CloseDM(d.AuthorID, discordtest.CreateMessage, 50007)
	refused := w.speak(notifyTool, note, object{"key": "later"})
	assert.Equal(t, "failed", refused.Status)
	assert.Contains(t, refused.Reason, "50007")
	assert.Len(t, d.BotMessages(""), 1)
}

func TestAPostInDoubtIsSettledByItsNonceOrTheOperatorButNotByItsText(t *testing.T) {
	w := speaking(t)
	d := w.discord
	id := w.dm("question")
	d.SuppressEcho(true)
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Drop: true, AfterEffect: true})
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	arrived, lost := postOf(id, "arrived", "same"), postOf(id, "lost", "same")
	for _, post := range []object{arrived, lost, arrived, lost} {
		require.Equal(t, "needs_review", w.speak(postTool, post).Status)
	}
	assert.Regexp(t, `(?s)arrived.*lost`, w.operate(0, "review", "list"))
	assert.Regexp(t, `(?s)arrived.*lost`, w.operate(0, "events", "show", id))

	d.Redispatch(d.BotMessages("")[0].ID)
	w.await("reply settled", id)
	assert.True(t, w.speak(postTool, arrived).Reconciled)
	assert.Equal(t, "needs_review", w.speak(postTool, lost).Status)
	w.spoke("sent", replyTool, about(id, "same"))
	assert.Equal(t, 3, d.RequestCount(discordtest.CreateMessage))
}

func TestWhatIsSaidKeepsItsLimits(t *testing.T) {
	w := speaking(t)
	id := w.dm("question")
	for name, limit := range map[string]int{postTool: 50, notifyTool: 60} {
		call := func(i int) spoken {
			arguments := postOf(id, fmt.Sprint(i), "PRIVATE")
			if name == notifyTool {
				delete(arguments, "event_id")
			}
			return w.speak(name, arguments)
		}
		for i := range limit {
			require.Equal(t, "sent", call(i).outcome(), name)
		}
		assert.Equal(t, "LIMIT_REACHED", call(limit).Code, name)
		assert.True(t, call(0).Repeated, name)
	}
	w.spoke("sent", replyTool, about(id, "the reply is no post"))
	other := w.dm("another")
	w.spoke("sent", postTool, postOf(other, "0", "nor is another event's"))

	for _, wrong := range []object{
		{"key": ""}, {"key": strings.Repeat("k", 65)}, {"content": " "}, {"content": strings.Repeat("x", 16_001)},
	} {
		assert.Equal(t, "VALIDATION_FAILED", w.speak(postTool, postOf(other, "k", "text"), wrong).Code, "%.80v", wrong)
	}
	for _, wrong := range []object{
		{"choices": []string{"a"}}, {"choices": []string{"a", "a"}}, {"choices": strings.Fields("a b c d e f")},
		{"choices": []string{"a", strings.Repeat("b", 81)}}, {"wait_seconds": 46}, {"expires_seconds": 86_401},
	} {
		assert.Equal(t, "VALIDATION_FAILED", w.speak(askTool, postOf(other, "k", "text"), yesOrNo, wrong).Code, wrong)
	}
	assert.Equal(t, "EVENT_NOT_FOUND", w.speak(postTool, postOf("discord_dm_1", "k", "text")).Code)
	assert.Len(t, w.discord.BotMessages(""), 112)
}

func TestProgressIsOneQuietLineThatOutlivesARestartButNotTheReply(t *testing.T) {
	w := speaking(t)
	d := w.discord
	id := w.mention(d.ChannelID, "question")
	assert.Equal(t, "pending", w.speak(progressTool, object{"event_id": id}).outcome())
	w.awaitRequests(discordtest.Typing, 1)
	line := w.spoke("sent", progressTool, about(id, w.loud()))
	assert.Equal(t, []any{discordtest.FlagNoAlert | discordtest.FlagNoPreviews, ""}, []any{line.Flags, line.ReplyTo})

	slow := make(chan struct{})
	d.Fail(discordtest.PatchMessage, 1, discordtest.Fault{Hold: slow})
	for i := range 20 { // no call waits for the edit
		require.Equal(t, line.ID, w.spoke("sent", progressTool, about(id, fmt.Sprint(w.loud(), i))).ID)
	}
	close(slow)
	must(d.WaitText(w.ctx, line.ID, w.loud()+"19"))(t)
	edits := d.Requests(discordtest.PatchMessage)
	for i := 1; i < len(edits); i++ {
		assert.Greater(t, edits[i].Time.Sub(edits[i-1].Time), time.Second)
	}

	w.outage(func() {})
	w.spoke("sent", progressTool, about(id, strings.Repeat("early ", 500)+"the end"))
	must(d.WaitShown(w.ctx, line.ID, func(m discordtest.Shown) bool { return strings.HasSuffix(m.Text, "the end") }))(t)

	reply := w.spoke("sent", replyTool, about(id, "done"))
	assert.Equal(t, []string{"done", messageOf(id)}, []string{reply.Text, reply.ReplyTo})
	must(d.WaitDeleted(w.ctx, line.ID))(t)
	assert.Equal(t, "ALREADY_ANSWERED", w.speak(progressTool, about(id, "more")).Code)
	assert.Len(t, d.BotMessages(""), 2)
}

func TestAProgressLineIsDeletedThoughTheWorkerDiedAfterTheReply(t *testing.T) {
	w := speaking(t)
	d := w.discord
	id := w.dm("question")
	line := w.spoke("sent", progressTool, about(id, "working"))
	d.Fail(discordtest.RemoveMessage, 1, discordtest.Fault{Hold: make(chan struct{})})
	w.spoke("sent", replyTool, about(id, "done"))
	w.awaitRequests(discordtest.RemoveMessage, 1)
	w.kill(w.worker)
	w.startWorker()
	must(d.WaitDeleted(w.ctx, line.ID))(t)
}

func TestARestoredBackupRepeatsNoPostSwallowsNoReplyAndHonoursNoOldButton(t *testing.T) {
	w := speaking(t)
	d := w.discord
	d.SetNonceWindow(time.Hour) // nor may Discord answer the new ask with the old message
	id := w.dm("question")
	known := postOf(id, "known", "twice")
	w.spoke("sent", postTool, known)
	var restore func()
	w.outage(func() { restore = w.backUp() })
	forgotten, ask := postOf(id, "forgotten", "done"), postOf(id, "ask", "sure?")
	w.spoke("sent", postTool, forgotten)
	w.spoke("sent", progressTool, about(id, "done"))
	old := w.spoke("pending", askTool, ask, yesOrNo)
	w.outage(restore)

	assert.Equal(t, "needs_review", w.speak(postTool, forgotten).Status)
	assert.True(t, w.speak(postTool, known).Repeated)
	w.spoke("sent", postTool, known, object{"key": "new"})
	fresh := w.spoke("pending", askTool, ask, yesOrNo)
	require.NotEqual(t, old.ID, fresh.ID)
	w.answeredClick(d.ClickLabel(old.ID, "Yes"))
	assert.Equal(t, "pending", w.speak(askTool, ask, yesOrNo).Status)
	w.answeredClick(d.ClickLabel(fresh.ID, "No"))
	assert.Equal(t, "No", w.speak(askTool, ask, yesOrNo).Choice)

	assert.Equal(t, messageOf(id), w.spoke("sent", replyTool, about(id, "done")).ReplyTo)
	assert.Equal(t, []string{"twice", "done", "done", "sure?", "twice", "sure?", "done"}, w.botTexts(""))
}
