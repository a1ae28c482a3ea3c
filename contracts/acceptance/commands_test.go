package acceptance

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// printed runs a command with --json, and decodes its standard output.
func printed[T any](w *world, args ...string) T {
	w.Helper()
	command := w.command("worker", []string{"DISCORD_TOKEN="}, append(args, "--json")...)
	var out strings.Builder
	command.Stdout = &out
	p := w.spawn(command)
	require.Zero(w, p.Exit(w.ctx), p.Log())
	return decode[T](w, []byte(out.String()))
}

type shownEvent struct {
	EventID, Text string
	Deliveries    []struct{ Outcome string }
	Reply         struct{ State string }
}

func (e shownEvent) story() string {
	words := []string{e.EventID}
	for _, d := range e.Deliveries {
		words = append(words, d.Outcome)
	}
	return strings.TrimSpace(strings.Join(append(words, e.Reply.State), " "))
}

type listedItem struct{ ID, EventID, State string }

func messageOf(eventID string) string { return eventID[strings.LastIndex(eventID, "_")+1:] }

func TestEventsTellsWhatBecameOfEachMessageWhetherOrNotTheWorkerRuns(t *testing.T) {
	w := running(t)
	early := w.dm("early")
	agent := w.subscriber(dms)
	answered := agent.expect(w.dm("answered")).EventID
	receipt := w.reply(answered, "answer")
	agent.answerWith(always(410))
	refused := w.dm("refused")
	w.await("event given up", refused)
	agent.answerWith(always(503))
	waiting, mention := w.dm("waiting"), w.mention(w.discord.ChannelID, "mention")

	check := func() {
		var stories []string
		for _, e := range printed[[]shownEvent](w, "events", "list") {
			stories = append(stories, e.story())
		}
		assert.Equal(t, []string{early + " before_start", answered + " delivered sent", refused + " given_up", waiting + " pending", mention}, stories)
		assert.Equal(t, mention, printed[shownEvent](w, "events", "show", messageOf(mention)).EventID)
		assert.Equal(t, early, printed[shownEvent](w, "events", "show", "https://discord.com/channels/@me/1/"+messageOf(early)).EventID)
		assert.Contains(t, w.operate(0, "events", "show", answered), receipt.MessageID)
		assert.Regexp(t, `given up .*\(410\).* --to `+refused, w.operate(0, "events", "show", refused))
		assert.Regexp(t, `^\s*EVENT .*\n`+mention+` .*no subscription +none\n$`, w.operate(0, "events", "list", "--limit", "1"))
	}
	check()
	w.stop(w.worker)
	check()
}

func TestCommandsShowTextOnlyOnRequestAndHarmlessly(t *testing.T) {
	w := running(t)
	const text = "PRIVATE \x1b[2J\a\u009b\u202e\r\n%s end"
	id := w.dm(text)
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	require.Equal(t, "needs_review", w.reply(id, text).Status)

	for _, args := range [][]string{{"events", "list"}, {"events", "show", id}, {"review", "list"}} {
		assert.NotContains(t, w.operate(0, args...)+w.operate(0, append(args, "--json")...), "PRIVATE")
		assert.Contains(t, w.operate(0, append(args, "--text")...), `PRIVATE \x1b[2J\a\u009b\u202e\r\n%s end`)
		assert.Contains(t, w.operate(0, append(args, "--text", "--json")...), `PRIVATE \u001b[2J\u0007\u009b\u202e\r\n%s end`)
	}
	assert.Equal(t, text, printed[shownEvent](w, "events", "show", id, "--text").Text)

	w.settings = append(w.settings, "MCP_EVENTS_AUTHOR_ID="+w.discord.AddUser("successor"))
	assert.NotContains(t, w.operate(0, "events", "show", id, "--text"), "PRIVATE")
}

func TestCommandsNameEachMistake(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_MAX_RECIPIENTS=17")
	assert.Contains(t, w.operate(1, "events", "list"), "there is no store yet")
	assert.NoFileExists(t, w.sqliteFile())
	w.startServer()
	w.startWorker()
	for _, kind := range []string{"events", "review", "subscriptions", "grants"} {
		assert.Equal(t, []listedItem{}, printed[[]listedItem](w, kind, "list"))
	}

	var id, shared string
	for seen := map[string]bool{}; shared == ""; seen[id[:5]] = true { // an id's first hex digit soon repeats
		if id = w.receiver(dms).subscribe(nil).ID; seen[id[:5]] {
			shared = id[:5]
		}
	}
	mention := w.mention(w.discord.ChannelID, "question")
	w.reply(mention, "answer")
	for _, c := range [][]string{
		{"the log has no event", "events", "show", "123"},
		{`"'; --\x1b" is not an eventId`, "events", "show", "'; --\x1b"},
		{"from 1 to 1000", "events", "list", "--limit", "0"},
		{"no reply to", "review", "sent", "discord_dm_1"},
		{"nothing to review", "review", "release", mention},
		{"2 subscriptions have an id that begins", "subscriptions", "revoke", shared},
		{"give more of the subscription's id", "subscriptions", "revoke", "sub_"},
		{"no subscription has", "subscriptions", "revoke", "sub_z"},
		{"the log has no event", "subscriptions", "rewind", id, "--to", "123"},
		{"another type", "subscriptions", "rewind", id, "--to", mention},
		{"no grant has", "grants", "revoke", "z"},
		{"name a file", "backup", "-"},
		{"a folder that exists", "backup", filepath.Join(w.home, "absent", "backup")},
	} {
		assert.Contains(t, w.operate(1, c[1:]...), c[0])
	}
	assert.NotContains(t, w.operate(0, "subscriptions", "list"), "terminat")
}

func TestReviewSentLetsTheRestFollow(t *testing.T) {
	w := running(t)
	text, parts := paragraphs(3)
	id := w.doubtful(text)
	assert.Equal(t, []listedItem{{EventID: id, State: "uncertain"}}, printed[[]listedItem](w, "review", "list"))
	assert.Contains(t, w.operate(0, "review", "sent", messageOf(id)), "Part 1 of 3")
	assert.Contains(t, w.operate(0, "review", "list"), "No reply needs review")

	assert.Equal(t, "sent", w.reply(id, text).Status)
	_, texts := idsAndTexts(w.discord.BotMessages(""))
	assert.Equal(t, parts, texts)
}

func TestReviewReleaseAllowsAnotherTryButNoSecondReply(t *testing.T) {
	w := running(t)
	arrived, lost, refused := w.doubtful("answer"), w.dm("lost"), w.dm("refused")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	require.Equal(t, "needs_review", w.reply(lost, "answer").Status)
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Refusal(403, 50007))
	require.Equal(t, "failed", w.reply(refused, "answer").Status)
	assert.Contains(t, w.operate(1, "review", "sent", refused), "review release")

	for _, id := range []string{arrived, lost, refused} {
		assert.Contains(t, w.operate(0, "review", "release", id), "with any text")
		assert.Equal(t, "sent", w.reply(id, "another answer").Status)
	}
	_, texts := idsAndTexts(w.discord.BotMessages(""))
	assert.Equal(t, []string{"answer", "another answer", "another answer"}, texts)
}

// held begins a reply that Discord leaves hanging until the channel is closed.
func (w *world) held(hold <-chan struct{}) (eventID string, outcome <-chan toolResult) {
	eventID = w.dm("question")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Hold: hold})
	done := make(chan toolResult, 1)
	go func() { done <- w.reply(eventID, "answer") }()
	require.NoError(w, w.discord.Wait(w.ctx, func() bool { return w.discord.RequestCount(discordtest.CreateMessage) == 1 }))
	return eventID, done
}

func TestReviewReleaseWarnsOfALiveSenderAndNobodyOvertakesIt(t *testing.T) {
	w := running(t)
	hold := make(chan struct{})
	id, outcome := w.held(hold)
	assert.Equal(t, "sending", printed[[]listedItem](w, "review", "list")[0].State)
	assert.Contains(t, w.operate(0, "review", "release", id), "warning: the sender may still be alive")
	assert.True(t, w.reply(id, "another answer").Retriable)
	close(hold)
	assert.Equal(t, "sent", (<-outcome).Status)
	assert.Equal(t, "REPLY_CHANGED", w.reply(id, "another answer").Code)
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestReviewWorksAfterACrashWhileSending(t *testing.T) {
	onlyOn(t, sqlite) // in Postgres a killed worker counts as alive for a while
	w := running(t)
	id, outcome := w.held(make(chan struct{}))
	w.kill(w.worker)
	<-outcome
	assert.Equal(t, []listedItem{{EventID: id, State: "stuck"}}, printed[[]listedItem](w, "review", "list"))
	assert.Equal(t, "pending", printed[shownEvent](w, "review", "release", id).Reply.State)
	w.startWorker()
	assert.Equal(t, "sent", w.reply(id, "answer").Status)
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestReviewCallsASendStuckOnceItsWorkerIsReplaced(t *testing.T) {
	onlyOn(t, sqlite) // in Postgres a killed worker counts as alive for a while
	w := running(t)
	id, outcome := w.held(make(chan struct{}))
	w.kill(w.worker)
	<-outcome
	w.startWorker()
	assert.Equal(t, []listedItem{{EventID: id, State: "stuck"}}, printed[[]listedItem](w, "review", "list"))
	assert.Equal(t, "needs_review", w.reply(id, "answer").Status)
}

func TestRewindDeliversAgainInOrderWhetherOrNotTheWorkerRuns(t *testing.T) {
	w := running(t, keyA)
	all := []string{w.dm("before the subscription")}
	agent := w.receiver(dms)
	id := agent.subscribe(nil).ID
	all = append(all, w.write(w.discord.DMChannelID, 5)...)
	agent.expect(all[1:]...)

	assert.Equal(t, listedItem{ID: id, EventID: all[3]}, printed[listedItem](w, "subscriptions", "rewind", id[:10], "--to", messageOf(all[3])))
	agent.expect(all[3:]...)
	w.outage(func() { w.operate(0, "subscriptions", "rewind", id, "--to", all[0]) })
	agent.expect(append(all, w.dm("later"))...)
}

func TestRevokingASubscriptionStopsItsDeliveryAndFreesItsPlace(t *testing.T) {
	w := running(t)
	for _, around := range []func(func()){func(revoke func()) { revoke() }, func(revoke func()) { w.outage(revoke) }} {
		old, successor := w.receiver(dms), w.receiver(dms)
		id := old.subscribe(nil).ID
		listed := w.operate(0, "subscriptions", "list") + w.operate(0, "subscriptions", "list", "--json")
		assert.Regexp(t, id[:16]+" .* active ", listed)
		assert.NotContains(t, listed, "hook-")
		assert.NotContains(t, listed, secretA[6:])
		assert.Contains(t, w.call("events/subscribe", successor.params(nil)).Error.Message, "subscriptions revoke "+id)

		around(func() { w.operate(0, "subscriptions", "revoke", id[:16]) })
		old.expect("terminated")
		successor.subscribe(nil)
		event := successor.expect(w.dm("question")).EventID
		assert.Contains(t, w.operate(1, "subscriptions", "revoke", id), "already ended")
		assert.Contains(t, w.operate(1, "subscriptions", "rewind", id, "--to", event), "subscribe again")
		assert.Empty(t, old.got)
		successor.unsubscribe()
	}
}

func TestRevokingAGrantEndsItsTokensSubscriptionsAndStreamsAndNoOthers(t *testing.T) {
	w := running(t, publicURL)
	revoked := w.logIn()
	agent, stream := w.subscriberWith(revoked.Access), w.streamWith(revoked.Access)
	id := printed[[]listedItem](w, "grants", "list")[0].ID
	kept := w.logIn()
	assert.Regexp(t, id+" +app.example .* App", w.operate(0, "grants", "list"))

	w.operate(0, "grants", "revoke", id[:8])
	assert.Equal(t, http.StatusUnauthorized, w.statusWith(revoked.Access))
	assert.Equal(t, http.StatusBadRequest, w.refreshTokens(revoked))
	agent.expect("terminated")
	stream("terminated")
	assert.Equal(t, http.StatusOK, w.statusWith(kept.Access))

	w.outage(func() { w.operate(0, "grants", "revoke", printed[[]listedItem](w, "grants", "list")[0].ID) })
	assert.Equal(t, http.StatusUnauthorized, w.statusWith(kept.Access))
}

func TestTheServersSocketOffersNoOperatorCommand(t *testing.T) {
	w := running(t)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(w.stateDir, "worker.sock"))
	}}}
	status := func(route string) int {
		request := w.posting("http://worker"+route, "application/json", "{}")
		request.Header.Set("Earshot-Owner", "me")
		response := must(client.Do(request))(t)
		defer response.Body.Close()
		return response.StatusCode
	}
	require.Equal(t, http.StatusOK, status("/v1/health"))
	for _, route := range []string{
		"/admin/live", "/admin/wake", "/v1/events/show", "/v1/review/sent", "/v1/review/release",
		"/v1/subscriptions/list", "/v1/subscriptions/revoke", "/v1/subscriptions/rewind", "/v1/grants/list", "/v1/backup",
	} {
		assert.Equal(t, http.StatusNotFound, status(route), route)
	}
	assert.NotRegexp(t, "review|rewind|revoke|backup|grant", fmt.Sprint(w.names("tools")))
}

func TestABackupOfARunningWorkerRestoresAndBackfillClosesTheDistance(t *testing.T) {
	w := running(t, keyA)
	w.discord.SetNonceWindow(0)
	w.awaitBackfill(1)
	agent := w.subscriber(dms)
	saved := agent.expect(w.dm("saved")).EventID
	receipt := w.reply(saved, "answer")
	require.Equal(t, saved+" delivered sent", printed[shownEvent](w, "events", "show", saved).story())

	folder := t.TempDir()
	file := filepath.Join(folder, "my backup?.sqlite")
	assert.Contains(t, w.operate(0, "backup", file), "subscriptions: 1, replies: 1")
	assert.Contains(t, w.operate(1, "backup", file), "exists")
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(file))(t).Mode().Perm())
	assert.Len(t, must(os.ReadDir(folder))(t), 1)
	later := w.write(w.discord.DMChannelID, 3)
	agent.expect(later...)
	forgotten := w.reply(later[0], "answer")

	w.outage(func() {
		later = append(later, w.write(w.discord.DMChannelID, 1)...)
		w.wipe()
		require.NoError(t, os.Mkdir(w.stateDir, 0o700))
		require.NoError(t, os.WriteFile(w.sqliteFile(), must(os.ReadFile(file))(t), 0o600))
		if w.database != "" {
			w.operate(0, "copy-store", "--to", w.database)
		}
	})
	agent.expect(later...)
	assert.Equal(t, receipt, w.reply(saved, "answer"))
	assert.Equal(t, forgotten.MessageID, w.reply(later[0], "another answer").MessageID)
	assert.Len(t, w.discord.BotMessages(""), 2)
}
