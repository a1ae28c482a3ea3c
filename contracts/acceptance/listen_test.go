package acceptance

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// listener is a running earshot-listen.
type listener struct {
	*launch.Process
	w      *world
	stdout *bufio.Reader
}

// listenArgs are the flags for DMs, unless more names the events. Of the other flags, later ones win.
func (w *world) listenArgs(more ...string) []string {
	args := []string{"--server", w.url, "--listen", "127.0.0.1:0", "--db", filepath.Join(w.home, "my 100% #1?.sqlite")}
	if !slices.Contains(more, "--event") {
		args = append(args, "--event", dms)
	}
	return append(args, more...)
}

func (w *world) spawnListener(command *exec.Cmd) *listener {
	r, pipe, err := os.Pipe()
	require.NoError(w, err)
	defer pipe.Close()
	w.Cleanup(func() { _ = r.Close() })
	require.NoError(w, r.SetReadDeadline(time.Now().Add(patient)))
	command.Stdout, command.Dir = pipe, w.home
	return &listener{Process: w.spawn(command), w: w, stdout: bufio.NewReader(r)}
}

// listen returns a listener that has subscribed.
func (w *world) listen(args ...string) *listener {
	l := w.spawnListener(w.command("listen", nil, w.listenArgs(args...)...))
	l.says("subscribed")
	return l
}

func (l *listener) says(parts ...string) string {
	l.w.Helper()
	return must(l.Await(l.w.ctx, parts...))(l.w)
}

func (l *listener) line() string { return must(l.stdout.ReadString('\n'))(l.w) }

func (l *listener) next() webhook { return decode[webhook](l.w, []byte(l.line())) }

func (l *listener) subscriptionID() string { return strings.Fields(l.says("subscribed"))[5] }

// answers waits until the bot has written n messages, and returns all their texts.
func (w *world) answers(n int) []string {
	_, texts := idsAndTexts(must(w.discord.WaitBotMessages(w.ctx, "", n))(w))
	return texts
}

func TestListenGoesOnWithItsSubscriptionAfterAKill(t *testing.T) {
	w := running(t)
	first := w.listen("--exec", "cat")
	id := w.dm("PRIVATE one")
	assert.Equal(t, id, first.next().EventID)
	first.says(id, "sent")
	w.kill(first.Process)
	missed := w.dm("PRIVATE two")

	second := w.listen()
	assert.Equal(t, first.subscriptionID(), second.subscriptionID())
	assert.Equal(t, missed, second.next().EventID)
	w.stop(second.Process)
}

func TestListenPrintsARepeatedDeliveryOnce(t *testing.T) {
	w := running(t)
	l := w.listen()
	var restore func()
	w.outage(func() { restore = w.backUp() })
	assert.Equal(t, w.dm("one"), l.next().EventID)
	w.outage(restore) // the worker has forgotten the delivery

	assert.Equal(t, w.dm("two"), l.next().EventID)
}

func TestListenEscapesWhatATerminalWouldObey(t *testing.T) {
	w := running(t)
	l := w.listen()
	const text = "a\x1b[2J\u009b\x7f\u202e\u2028\nb é 👩‍👧"
	w.dm(text)

	line := l.line()
	assert.Equal(t, text, decode[webhook](w, []byte(line)).Data["text"])
	assert.Contains(t, line, `a\u001b[2J\u009b\u007f\u202e\u2028\nb é 👩‍👧`)
}

func TestExecGetsTheTextOnStandardInputAndNoSecret(t *testing.T) {
	w := running(t)
	w.listen("--exec", `printf '%s|%s|' "$*" "$DISCORD_MCP_ACCESS_TOKEN"; cat`)
	texts := []string{"PRIVATE $(touch made) `touch made`", "'; touch made; '", "-n\nsecond line"}
	for _, text := range texts {
		w.discord.DM(text)
	}

	assert.Equal(t, []string{"||" + texts[0], "||" + texts[1], "||" + texts[2]}, w.answers(3))
	assert.NoFileExists(t, filepath.Join(w.home, "made"))
}

func TestExecRepeatsTheStoredReplyAfterAKill(t *testing.T) {
	w := running(t)
	const counting = `echo >> runs; echo "$(cat) in run" $(wc -l < runs)`
	// The command waits at the FIFO until the worker is gone, so that its output cannot be sent.
	shell(t, w.home, "mkfifo gate")
	first := w.listen("--exec", "cat gate; "+counting)
	ids := []string{w.dm("one"), w.dm("two")}
	assert.Equal(t, ids, []string{first.next().EventID, first.next().EventID})
	w.stop(w.worker)
	require.NoError(t, os.WriteFile(filepath.Join(w.home, "gate"), nil, 0))
	first.says(ids[0], "WORKER_UNAVAILABLE")
	w.kill(first.Process)

	second := w.spawnListener(w.command("listen", nil, w.listenArgs("--exec", counting)...))
	second.says(ids[0], "WORKER_UNAVAILABLE")
	w.startWorker()
	assert.Equal(t, []string{"one in run 1", "two in run 2"}, w.answers(2))
}

func TestExecSendsNothingForACommandThatGivesNoAnswer(t *testing.T) {
	w := running(t)
	l := w.listen("--exec-timeout", "3s", "--exec", `case $(cat) in
		fail) echo half; exit 3;; blank) echo " ";; endless) yes;; slow) echo half; sleep 600;;
		long) head -c 16001 /dev/zero | tr '\0' x;; *) echo fine;; esac`)
	for text, reason := range map[string]string{
		"fail": "exit status 3", "blank": "printed nothing", "endless": "over 64 KiB", "slow": "--exec-timeout", "long": "16,000",
	} {
		l.says(w.dm(text), reason)
	}
	w.dm("last")
	assert.Equal(t, []string{"fine"}, w.answers(1))
}

func TestOnlyAllowedAuthorsReachTheCommand(t *testing.T) {
	w := running(t)
	d := w.discord
	friend, stranger := d.AddUser("friend"), d.AddUser("stranger")
	w.listen("--event", mentions, "--exec", "cat >> heard; echo yes", "--allow-author", "1, "+friend, "--allow-author", d.AuthorID)
	for _, author := range []string{stranger, friend, d.AuthorID} {
		d.Post(discordtest.Post{ChannelID: d.ChannelID, AuthorID: author, Text: "<@" + d.BotID + "> from " + author})
	}

	w.answers(2)
	heard := string(must(os.ReadFile(filepath.Join(w.home, "heard")))(t))
	assert.Regexp(t, friend+".*"+d.AuthorID, heard)
	assert.NotContains(t, heard, stranger)
}

func TestListenWaitsForAServerThatIsDown(t *testing.T) {
	w := running(t)
	_, port, _ := net.SplitHostPort(strings.Split(w.url, "/")[2])
	w.stop(w.server)
	l := w.spawnListener(w.command("listen", nil, w.listenArgs("--exec", "cat")...))
	l.says("trying again")
	w.server = w.spawn(w.command("server", nil, "serve", "--http", "--port", port))
	l.says("subscribed")

	w.kill(w.server)
	l.says(w.dm("PRIVATE echo"), "trying again")
	w.spawn(w.command("server", nil, "serve", "--http", "--port", port))
	assert.Equal(t, []string{"PRIVATE echo"}, w.answers(1))
}

func TestListenEndsWhenItsSubscriptionIsTerminated(t *testing.T) {
	w := running(t)
	l := w.listen()
	w.stop(w.worker)
	w.startWorker("MCP_EVENTS_AUTHOR_ID=" + w.discord.AddUser("another"))

	assert.Equal(t, 1, l.Exit(w.ctx))
	assert.Contains(t, l.Log(), "has ended the subscription")
}

func TestASecondListenLeavesTheFirstOnesFileAlone(t *testing.T) {
	w := running(t)
	shell(t, w.home, "mkfifo gate")
	first := w.listen("--exec", "cat gate")
	assert.Equal(t, w.dm("one"), first.next().EventID)

	for _, args := range [][]string{{"--unsubscribe"}, {"--exec", "echo second", "--callback", "https://127.0.0.1:1"}} {
		second := w.spawn(w.command("listen", nil, w.listenArgs(args...)...))
		assert.Equal(t, 1, second.Exit(w.ctx))
		assert.Contains(t, second.Log(), "another runner")
	}
	require.NoError(t, os.WriteFile(filepath.Join(w.home, "gate"), []byte("first"), 0))
	assert.Equal(t, []string{"first"}, w.answers(1))
}

func TestListenOnAnotherAddressAsksForACallback(t *testing.T) {
	probe, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skip("this system has only one loopback address")
	}
	require.NoError(t, probe.Close())
	w := running(t)
	p := w.spawn(w.command("listen", nil, w.listenArgs("--listen", "127.0.0.2:0")...))
	assert.Equal(t, 1, p.Exit(w.ctx))
	assert.Contains(t, p.Log(), "give an HTTPS --callback")
}

func TestListenNamesEachMistake(t *testing.T) {
	w := running(t)
	fails := func(want string, settings []string, args ...string) {
		p := w.spawn(w.command("listen", settings, w.listenArgs(args...)...))
		assert.Contains(t, []int{1, 2}, p.Exit(w.ctx), args)
		assert.Contains(t, p.Log(), want)
	}
	fails("check DISCORD_MCP_ACCESS_TOKEN", []string{"DISCORD_MCP_ACCESS_TOKEN=wrong"})
	fails("set DISCORD_MCP_ACCESS_TOKEN", []string{"DISCORD_MCP_ACCESS_TOKEN="})
	for want, args := range map[string][]string{
		"such as 127.0.0.1:":    {"--listen", "127.0.0.1:"},
		`"message.created"`:     {"--event", "message.create"},
		"--event is required":   {"--event", ""},
		"not defined":           {"--evnt", dms},
		"needs quotes":          {"--exec", "my-agent", "quiet"},
		"a host and a port":     {"--listen", "8080"},
		"must be a JSON object": {"--arguments", "{repo:x}"},
		"author_id":             {"--arguments", `{"author_id":"1"}`},
		"needs --allow-author":  {"--event", mentions, "--exec", "cat"},
		"names nobody":          {"--event", mentions, "--exec", "cat", "--allow-author", ""},
		"Copy User ID":          {"--exec", "cat", "--allow-author", "@me"},
		"must use HTTPS":        {"--callback", "http://localhost:1"},
		"URL":                   {"--server", "127.0.0.1:1"},
		"404":                   {"--server", strings.TrimSuffix(w.url, "/mcp")},
		"not an Earshot store":  {"--db", filepath.Join(w.stateDir, "earshot.sqlite")},
	} {
		fails(want, nil, args...)
	}

	// None of that has spoilt the file. A subscription in it is not dropped without being asked to.
	l := w.listen()
	fails("address already in use", nil, "--db", filepath.Join(w.home, "other.sqlite"), "--listen", strings.Split(w.url, "/")[2])
	w.stop(l.Process)
	fails("--unsubscribe", nil, "--event", mentions)
	require.Zero(t, w.spawn(w.command("listen", nil, w.listenArgs("--unsubscribe")...)).Exit(w.ctx))
	w.listen("--event", mentions)
	w.subscriber(dms)
}

// byFeedAndByWebhook runs a test with each value of --listen.
func byFeedAndByWebhook(t *testing.T, test func(w *world, listen string)) {
	t.Parallel()
	for name, listen := range map[string]string{"feed": "", "webhook": "127.0.0.1:0"} {
		t.Run(name, func(t *testing.T) { test(running(t), listen) })
	}
}

func TestListenTakesAFurtherEventAndKeepsACursorForEach(t *testing.T) {
	byFeedAndByWebhook(t, func(w *world, listen string) {
		both := func() *listener {
			l := w.listen("--listen", listen, "--event", mentions+","+dms)
			l.says("subscribed to " + dms)
			l.says("subscribed to " + mentions)
			return l
		}
		ends := func(code int, want string, args ...string) {
			p := w.spawn(w.command("listen", nil, w.listenArgs(append(args, "--listen", listen)...)...))
			require.Equal(w, code, p.Exit(w.ctx), args)
			assert.Contains(w, p.Log(), want)
		}
		w.stop(w.listen("--listen", listen).Process)
		missed := w.dm("before the second event")
		l := both()
		assert.Equal(w, missed, l.next().EventID)
		w.stop(l.Process)

		ends(1, "holds a subscription to "+mentions, "--event", dms)
		ends(1, "holds a subscription to "+dms, "--event", dms, "--event", mentions, "--arguments", `{"author_id":"1"}`)
		ids := []string{w.mention(w.discord.ChannelID, "one"), w.dm("two")}
		l = both()
		assert.ElementsMatch(w, ids, []string{l.next().EventID, l.next().EventID})
		w.stop(l.Process)

		ends(0, "has ended", "--unsubscribe")
		w.listen("--listen", listen, "--event", mentions)
	})
}

func TestListenWithChatCatchesUpWithoutAFalseGap(t *testing.T) {
	byFeedAndByWebhook(t, func(w *world, listen string) {
		early := w.dm("early")
		l := w.listen("--listen", listen, "--chat", "--exec", "cat")
		l.says(early, "sent")
		assert.Equal(w, []string{"early"}, w.answers(1))
		assert.NotRegexp(w, "gap|truncated", l.Log())
	})
}

func TestListenWithChatBeginsNowIfTheServerKnowsNoEarliest(t *testing.T) {
	byFeedAndByWebhook(t, func(w *world, listen string) {
		// To an older server that word is a malformed cursor like any other.
		older := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				body, _ := io.ReadAll(r.In.Body)
				r.Out.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("earliest"), []byte("nonsense"))))
				r.Out.URL, _ = url.Parse(w.url)
				r.Out.Host = ""
			},
			ErrorHandler: func(rw http.ResponseWriter, _ *http.Request, _ error) { rw.WriteHeader(http.StatusBadGateway) },
		})
		w.Cleanup(older.Close)
		w.dm("early")
		l := w.listen("--server", older.URL, "--listen", listen, "--chat", "--exec", "cat")
		l.says("doing without", "from before this start")
		l.says(w.dm("late"), "sent")
		assert.Equal(w, []string{"late"}, w.answers(1))
		assert.NotRegexp(w, "gap|truncated", l.Log())
	})
}

func TestTheListOfAuthorsCountsInDMsOnlyWithoutMentions(t *testing.T) {
	w := running(t)
	l := w.listen("--exec", "cat", "--allow-author", "1")
	l.says(w.dm("one"), "not in --allow-author")
	w.stop(l.Process)

	w.listen("--event", dms, "--event", mentions, "--exec", "cat", "--allow-author", "1")
	w.dm("two")
	assert.Equal(t, []string{"two"}, w.answers(1))
}

func TestListenTakesItsSecretFromAFileAndEndsItsAgentBeforeItself(t *testing.T) {
	w := running(t)
	require.NoError(t, os.WriteFile(filepath.Join(w.home, "secret"), []byte(bearer+"\n"), 0o600))
	const stubborn = `trap '' TERM; echo $$ > pid; echo "began with [$DISCORD_MCP_ACCESS_TOKEN_FILE]" >&2; exec sleep 600`
	settings := []string{"DISCORD_MCP_ACCESS_TOKEN=", "DISCORD_MCP_ACCESS_TOKEN_FILE=secret"}
	l := w.spawnListener(w.command("listen", settings, w.listenArgs("--chat", "--exec", stubborn)...))
	w.dm("one")
	assert.Contains(t, l.says("began with"), "[]")
	pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(w.home, "pid")))(t)))))(t)

	w.stop(l.Process)
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}
