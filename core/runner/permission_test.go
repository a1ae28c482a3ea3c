package runner_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

// asking says nothing if it is denied, as real agents do.
func asking(request tool.Permission) behavior {
	return func(ctx context.Context, _ runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
		switch watcher.Permit(ctx, request) {
		case runner.Allow:
			return runner.Answer{Text: "once"}, nil
		case runner.AlwaysAllow:
			return runner.Answer{Text: "always"}, nil
		default:
			return runner.Answer{End: runner.Cancelled}, nil
		}
	}
}

func TestAPermissionIsAskedInTheDMAndTheClickDecides(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = asking(tool.Permission{Input: private})
		m := w.write(dm, "a")
		w.click("Allow")
		assert.Equal(t, "once", m.replied())
		assert.Equal(t, []string{"Allow", "Deny"}, w.questions[0].Choices)
		assert.NotContains(t, w.questions[0].Content, "https:")

		w.agent = asking(tool.Permission{Input: private, Always: "all edits"})
		m = w.write(2, "b")
		w.click("Always allow")
		assert.Equal(t, "always", m.replied())
		q := w.questions[1]
		assert.Empty(t, q.EventID, "which is the author's DM")
		assert.Equal(t, []string{"Allow", "Deny", "Always allow"}, q.Choices)
		assert.Regexp(t, "(?s)all edits.*https://discord.com/channels/50/2/1001$", q.Content)

		m = w.write(dm, "c")
		w.click("Deny")
		assert.Contains(t, m.replied(), "You denied a permission")
	})
}

func TestWithNoAnswerOrNoWayToAskAPermissionIsDenied(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = asking(tool.Permission{Input: strings.Repeat(private, 3000)})
		assert.Contains(t, w.tell("a"), "too long to show whole")
		assert.Empty(t, w.questions)

		w.agent = asking(tool.Permission{Input: private})
		m := w.write(dm, "b")
		w.pass(time.Hour)
		assert.Contains(t, m.replied(), "got no answer")

		w.off["ask"] = true
		assert.Contains(t, w.tell("c"), "could not ask you")
	})
}

func TestAnAskEndsWithItsTurn(t *testing.T) {
	for want, end := range map[string]func(*world){
		"was stopped": func(w *world) { w.tell("/stop") },
		"interrupted": (*world).restart,
		"ended after": func(w *world) { w.pass(time.Minute) },
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.agent, w.config.Timeout = asking(tool.Permission{Input: private}), time.Minute
			w.start()
			m := w.write(dm, "a")
			assert.Contains(t, w.tell("/status"), "waits for your permission")
			end(w)
			assert.Contains(t, m.replied(), want)
			require.Len(t, w.questions, 1)
			assert.Equal(t, tool.Expired, w.questions[0].status, want)
		})
	}
}
