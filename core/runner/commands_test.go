package runner_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestCommandsAreWholeMessagesInAnyCase(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		for _, text := range []string{"/stop", "!STOP", " /Stop. "} {
			assert.Equal(t, "Nothing is running here.", w.tell(text), text)
		}
		assert.Regexp(t, "(?s)/stop.*/new.*/retry.*/status", w.write(2, "!help").replied())
		for _, text := range []string{"stop", "/stop it", "do not /stop", "/stopped", "!", "/"} {
			assert.Equal(t, "re: "+text, w.tell(text))
		}
	})
}

func TestStopEndsTheTurnAndTheQueueAndSaysSoOnceItIsTrue(t *testing.T) {
	for _, text := range []string{"/stop", "Stop!", "/new"} {
		chat(t, func(t *testing.T, w *world) {
			w.agent = func(ctx context.Context, turn runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
				defer time.Sleep(time.Second)
				return slow(ctx, turn, watcher)
			}
			running, elsewhere := w.write(dm, "a"), w.write(2, "b")
			w.tell("dropped")
			stop := w.write(dm, text)
			assert.Empty(t, running.replied()+stop.replied(), text)
			w.pass(time.Second)
			assert.Contains(t, running.replied(), "was stopped", text)
			assert.Contains(t, stop.replied(), "Stopped. Dropped 1 message", text)
			w.pass(time.Hour)
			w.restart()
			assert.Equal(t, []string{"a", "b"}, w.prompts(), text)
			assert.Equal(t, "re: b", elsewhere.replied(), text)
		})
	}
}

func TestAStopInABacklogComesFirst(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = slow
		w.write(2, "running")
		w.kill()
		work, stop, bare := w.compose(dm, "work"), w.compose(dm, "/stop"), w.compose(2, "stop")
		w.restart()
		for _, m := range []*post{work, stop, bare} {
			w.deliver(m)
			w.pass(500 * time.Millisecond)
		}
		w.pass(time.Hour)
		assert.Equal(t, []string{"running"}, w.prompts())
		assert.Equal(t, "Nothing is running here.", bare.replied())
	})
}

func TestStatusSaysWhatRunsSinceWhenAndWhatWaits(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = slow
		w.tell("a")
		w.tell("b")
		w.pass(42 * time.Second)
		assert.Equal(t, "Turn 1 has been running for 42 s, since <t:946684800:t>.\nWaiting: 1 message.\n"+
			"This session has had 1 turn.\nA scripted agent.", w.tell("/status"))
	})
}

func TestRetryNeverRepeatsATurnThatHadNotFailedYet(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = answering(runner.Answer{}, nil)
		w.tell("failed")
		w.agent = slow
		w.tell("deploy")
		assert.Contains(t, w.tell("/retry"), "Another turn is under way")
		w.restart()
		w.pass(time.Hour)
		assert.Equal(t, []string{"failed", "deploy"}, w.prompts())
	})
}

func TestRetryReadsItsMessageAgain(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = answering(runner.Answer{}, nil)
		m := w.write(dm, "typo")
		m.edit = "mended"
		w.tell("/retry")
		m.deleted = true
		assert.Contains(t, w.tell("/retry"), "is gone")
		assert.Equal(t, []string{"typo", "mended"}, w.prompts())
	})
}

func TestRetrySendsTheStoredAnswerIfOnlyItsReplyFailed(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.disk.outbox = []message.File{{Name: private, Data: []byte("x")}}
		refused := func(m *post) { m.status = tool.Failed }
		m := w.write(dm, private, refused)
		require.Len(t, m.posts, 1)
		assert.Contains(t, m.posts[0], "`/retry` sends it again")
		w.restart()
		again := w.write(dm, "/retry", refused)
		assert.Equal(t, "re: private", again.replied())
		assert.Equal(t, w.disk.outbox, again.reply.Files)
		last := w.write(dm, "/retry")
		assert.Contains(t, last.replied(), "re: private")
		assert.Empty(t, last.reply.Files)
		assert.Len(t, w.turns, 1)
	})
}
