package acceptance

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

type status struct {
	Running       bool
	Gateway       string
	LastBackfill  time.Time `json:"last_backfill"`
	Events        int
	Capacity      int
	Streams       int
	Contested     []string
	Refusals      map[string]int
	Hints         map[string]string
	Review        []struct{ EventID string }
	Subscriptions []struct {
		Lag       int
		LastError string `json:"last_error"`
	}
	GivenUp struct {
		Last []struct{ EventID string }
	} `json:"given_up"`
	NeverDelivered struct{ Last []string } `json:"never_delivered"`
	Failed         struct {
		Last []struct{ EventID, Reason string }
	} `json:"failed_replies"`
}

func (w *world) printed(app string, args ...string) string {
	w.Helper()
	return string(must(w.command(app, []string{"DISCORD_TOKEN="}, args...).Output())(w))
}

func (w *world) status() status {
	return decode[status](w, []byte(w.printed("worker", "status", "--json")))
}

// watchUntil reads `status --watch` until it shows what is wanted.
func (w *world) watchUntil(wanted func(status) bool) {
	w.Helper()
	command := w.command("worker", nil, "status", "--watch", "--json")
	lines := bufio.NewScanner(must(command.StdoutPipe())(w))
	require.NoError(w, command.Start())
	timeout := time.AfterFunc(patient, func() { _ = command.Process.Kill() })
	defer timeout.Stop()
	for lines.Scan() && !wanted(decode[status](w, lines.Bytes())) {
	}
	require.NoError(w, command.Process.Signal(os.Interrupt))
	require.NoError(w, command.Wait())
}

func (w *world) get(url string) (int, string) {
	code, body := w.do(must(http.NewRequestWithContext(w.ctx, http.MethodGet, url, nil))(w))
	return code, string(body)
}

// troubled brings about one of everything that an operator should hear of.
func (w *world) troubled() (unheard, refused, doubted string) {
	w.awaitBackfill(1)
	w.discord.Post(discordtest.Post{ChannelID: w.discord.DMChannelID, Text: " "})
	unheard = w.dm("PRIVATE before any subscription")
	agent := w.subscriber(dms)
	agent.answerWith(func(hook webhook) int {
		return map[bool]int{true: http.StatusGone, false: http.StatusServiceUnavailable}[hook.Data["text"] == "PRIVATE refused"]
	})
	refused = w.dm("PRIVATE refused")
	w.await("event given up")
	doubted = w.dm("PRIVATE pending")
	agent.distinct(3)
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: http.StatusBadGateway})
	require.Equal(w, "needs_review", w.reply(doubted, "PRIVATE answer").Status)
	return unheard, refused, doubted
}

func TestStatusSaysWhyAMessageWasNotAnsweredAlsoAfterAStop(t *testing.T) {
	w := running(t)
	unheard, refused, doubted := w.troubled()
	w.streamOnHTTP(object{"name": dms}).next()

	live := w.status()
	assert.Equal(t, []any{true, "up", 1, []string{dms}}, []any{live.Running, live.Gateway, live.Streams, live.Contested})
	page := w.printed("worker", "status")
	t.Log(page)
	for _, part := range []string{"3 of 10000 events", "Two agents may act", "HTTP 410", "http_5xx", unheard, refused, doubted, "add some words"} {
		assert.Contains(t, page, part)
	}
	assert.NotRegexp(t, "PRIVATE|hook-path|\x1b", page)

	w.stop(w.worker)
	stopped := w.status()
	assert.Equal(t, []any{false, "down", 0}, []any{stopped.Running, stopped.Gateway, stopped.Streams})
	for _, s := range []status{live, stopped} {
		assert.Equal(t, map[string]int{"blank_text": 1}, s.Refusals)
		assert.NotEmpty(t, s.Hints["blank_text"])
		assert.WithinDuration(t, time.Now(), s.LastBackfill, patient)
		assert.Equal(t, []string{unheard}, s.NeverDelivered.Last)
		assert.Equal(t, []struct{ EventID string }{{refused}}, s.GivenUp.Last)
		assert.Equal(t, []struct{ EventID string }{{doubted}}, s.Review)
		require.Len(t, s.Subscriptions, 1)
		assert.Equal(t, []any{1, "http_5xx"}, []any{s.Subscriptions[0].Lag, s.Subscriptions[0].LastError})
	}
}

func TestStatusShowsAReplyThatDiscordRefused(t *testing.T) {
	w := running(t)
	id := w.dm("question")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Refusal(http.StatusForbidden, 50007))
	require.Equal(t, "failed", w.reply(id, "answer").Status)
	assert.Regexp(t, `Refused by Discord: 1.*review release.*\n +`+id+` .*50007`, w.printed("worker", "status"))
	require.Len(t, w.status().Failed.Last, 1)

	w.operate(0, "review", "release", id)
	assert.Empty(t, w.status().Failed.Last)
}

func TestStatusGivesTheCauseOfAStopAtCapacity(t *testing.T) {
	w := running(t, "MCP_EVENTS_MAX_RECORDS=100")
	w.write(w.discord.DMChannelID, 101)
	require.Equal(t, 78, w.worker.Exit(w.ctx))
	assert.Regexp(t, `(?s)stopped \S+ ago: the store holds its limit.*100 of 100 events: full`, w.printed("worker", "status"))
}

func TestStatusOnAStandbyShowsWhatTheListenerKnows(t *testing.T) {
	pairs := sharedWorld(t).threePairs()
	pairs[0].discord.Post(discordtest.Post{ChannelID: pairs[0].discord.DMChannelID, Text: " "})
	pairs[1].streamOnHTTP(object{"name": dms}).next()
	pairs[2].watchUntil(func(s status) bool { return s.Gateway == "up" && s.Refusals["blank_text"] == 1 && s.Streams == 1 })
}

func TestHealthTellsTheTruthOnBothPrograms(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_METRICS_ADDR=127.0.0.1:0")
	w.startServer()
	expect := func(code int, body string, exit int) {
		t.Helper()
		gotCode, got := w.get(strings.TrimSuffix(w.url, "/mcp") + "/healthz")
		assert.Equal(t, code, gotCode)
		assert.JSONEq(t, body, got)
		assert.Equal(t, exit, w.spawn(w.command("worker", nil, "healthcheck")).Exit(w.ctx))
	}
	const absent = `{"healthy":false,"worker":"unavailable","store":"unknown","gateway":"unknown"}`
	expect(503, absent, 1)
	w.startWorker()
	w.awaitBackfill(1)
	expect(200, `{"healthy":true,"worker":"ok","store":"ok","gateway":"up"}`, 0)

	w.discord.RefuseConnections(true)
	w.discord.Inject(discordtest.Cut)
	w.watchUntil(func(s status) bool { return s.Gateway == "down" })
	expect(503, `{"healthy":false,"worker":"ok","store":"ok","gateway":"down"}`, 1)
	assert.Equal(t, `503 {"healthy":false,"store":"ok","gateway":"down"}`, w.health())

	w.startServer("MCP_EVENTS_OWNER=another")
	expect(503, `{"healthy":false,"worker":"other_owner","store":"unknown","gateway":"unknown"}`, 1)
	w.kill(w.worker)
	expect(503, absent, 1)
}

func TestMetricsCountWhatHappenedAndAreThoseOfTheManual(t *testing.T) {
	w := running(t, "MCP_EVENTS_METRICS_ADDR=127.0.0.1:0")
	w.troubled()
	_, address, _ := strings.Cut(w.await("monitoring ready"), "url=")
	_, text := w.get(address + "/metrics")
	for _, line := range []string{
		"earshot_gateway_up 1", "earshot_store_up 1", "earshot_events_stored 3", "earshot_give_ups_stored 1", "earshot_replies_unsettled 1",
		`earshot_refusals_total{reason="blank_text"} 1`, `earshot_reply_calls_total{status="needs_review"} 1`,
		`earshot_webhook_attempts_total{outcome="accepted"} 1`, `earshot_webhook_attempts_total{outcome="http_4xx"} 1`,
	} {
		assert.Contains(t, text, "\n"+line+"\n")
	}
	assert.NotRegexp(t, "PRIVATE|hook-path|earshot_store_commits_total 0", text)

	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return found
	}
	manual := must(os.ReadFile(filepath.Join(must(launch.Root())(t), "docs/monitoring.md")))(t)
	assert.ElementsMatch(t, names("`(earshot_\\w+)", string(manual)), names(`# TYPE (earshot_\w+)`, text))
}

func TestBothProgramsNameTheirVersion(t *testing.T) {
	w := newWorld(t)
	for _, app := range []string{"worker", "server"} {
		version := decode[struct{ Version string }](w, []byte(w.printed(app, "version", "--json"))).Version
		require.NotEmpty(t, version)
		assert.Contains(t, w.printed(app, "version"), "earshot-"+app+" "+version)
		assert.Contains(t, w.printed(app, "--version"), "earshot-"+app+" "+version)
	}
}
