package acceptance

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const noLoopback = "MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=false"

func (w *world) listenByPush(args ...string) *listener {
	l := w.listen(append([]string{"--listen", ""}, args...)...)
	l.says("subscribed", "by push")
	return l
}

func TestListenByPushGoesOnFromItsCursorAfterAKill(t *testing.T) {
	w := running(t, noLoopback)
	w.dm("before the first start")
	w.kill(w.listenByPush().Process) // it has seen no event yet
	one := w.dm("PRIVATE one")

	second := w.listenByPush("--exec", "cat")
	line := second.line()
	assert.Contains(t, line, one)
	assert.NotContains(t, line, "_meta")
	second.says(one, "sent")
	w.kill(second.Process)
	missed := []string{w.dm("PRIVATE two"), w.dm("PRIVATE three")}

	third := w.listenByPush("--exec", "cat")
	assert.Equal(t, missed, []string{third.next().EventID, third.next().EventID})
	assert.Equal(t, []string{"PRIVATE one", "PRIVATE two", "PRIVATE three"}, w.answers(3))
	w.stop(third.Process)
}

func TestListenByPushOutlivesServerAndWorker(t *testing.T) {
	w := running(t, noLoopback)
	_, port, _ := net.SplitHostPort(strings.Split(w.url, "/")[2])
	l := w.listenByPush()
	for _, end := range []func(){func() { w.kill(w.server) }, func() { w.stop(w.server) }} {
		end()
		missed := w.dm("while the server is away")
		w.server = w.spawn(w.command("server", nil, "serve", "--http", "--port", port))
		assert.Equal(t, missed, l.next().EventID)
	}

	var missed string
	w.outage(func() { missed = w.eventID(w.discord.DM("while the worker is away")) })
	assert.Equal(t, missed, l.next().EventID)
	assert.Equal(t, w.dm("afterwards"), l.next().EventID)
	assert.NotContains(t, l.Log(), "gap")
}

func TestListenByPushReportsAGap(t *testing.T) {
	w := running(t)
	l := w.listenByPush()
	var restore func()
	w.outage(func() { restore = w.backUp() })
	assert.Equal(t, w.dm("one"), l.next().EventID)
	w.outage(restore) // the log no longer has the entry that the cursor names

	l.says("gap")
	assert.Equal(t, w.dm("two"), l.next().EventID)
}

func TestListenByPushEndsWhenItsFeedIsTerminated(t *testing.T) {
	w := running(t)
	l := w.listenByPush("--arguments", `{"author_id":"`+w.discord.AuthorID+`"}`)
	w.stop(w.worker)
	w.startWorker("MCP_EVENTS_AUTHOR_ID=" + w.discord.AddUser("another"))

	assert.Equal(t, 1, l.Exit(w.ctx))
	assert.Contains(t, l.Log(), "terminated: the server has ended the subscription")
}

func TestAFileOfListenHoldsOneSubscriptionOfEitherKind(t *testing.T) {
	w := running(t)
	ends := func(code int, want string, args ...string) {
		p := w.spawn(w.command("listen", nil, w.listenArgs(args...)...))
		require.Equal(t, code, p.Exit(w.ctx), args)
		assert.Contains(t, p.Log(), want)
	}
	ends(2, "--callback needs --listen", "--listen", "", "--callback", "https://127.0.0.1:1")
	ends(1, `"message.created"`, "--listen", "", "--event", "message.create")
	ends(1, "author_id", "--listen", "", "--arguments", `{"author_id":"1"}`)

	w.stop(w.listenByPush().Process)
	ends(1, "--unsubscribe", "--listen", "", "--event", mentions)
	ends(1, "without --listen")
	ends(0, "has ended", "--unsubscribe")

	w.stop(w.listen().Process)
	ends(1, "give its --listen again", "--listen", "")
	ends(0, "has ended", "--unsubscribe")
	w.listenByPush("--event", mentions)
}
