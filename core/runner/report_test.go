package runner_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestEveryFailureGetsItsCauseAndWhatToDo(t *testing.T) {
	failing := func(cause runner.Cause) behavior {
		return answering(runner.Answer{}, &runner.Failure{Cause: cause, Detail: "why", Said: private})
	}
	for want, agent := range map[string]behavior{
		`failed \(why\).*/retry`:           failing(runner.Crashed),
		`not be started \(why\). Install`:  failing(runner.Missing),
		`needs a login.*terminal`:          failing(runner.LoggedOut),
		`no prompt.*mode`:                  failing(runner.ModeRefused),
		`(?s)failed \(odd\).*\n\nhalf$`:    answering(runner.Answer{Text: "half"}, errors.New("odd")),
		`without an answer.*/retry`:        answering(runner.Answer{Text: " \x1b[0m\n"}, nil),
		`declined.*/new`:                   answering(runner.Answer{End: runner.Declined}, nil),
		`(?s)reached a limit.*\n\nso far$`: answering(runner.Answer{Text: "so far", End: runner.Exhausted}, nil),
		`ended after 2 h.*Config.Timeout`: func(ctx context.Context, _ runner.Turn, _ runner.Watcher) (runner.Answer, error) {
			<-ctx.Done()
			return runner.Answer{End: runner.Cancelled}, nil
		},
	} {
		chat(t, func(t *testing.T, w *world) {
			w.agent = agent
			m := w.write(2, private)
			w.pass(2 * time.Hour)
			assert.Regexp(t, want, m.replied())
			assert.NotContains(t, m.replied(), private, "a guild is not shown the agent's own error")
			w.agent = echo
			assert.Equal(t, "re: [This message was written 2 h ago.]\nprivate", w.write(2, "/retry").replied())
		})
	}
	chat(t, func(t *testing.T, w *world) {
		w.agent = failing(runner.Crashed)
		assert.Contains(t, w.tell("a"), "It said: `private`")
		w.disk.broken = errors.New("disk full")
		assert.Contains(t, w.tell("b"), "folder cannot be written")
		assert.Len(t, w.turns, 1)
	})
}

func TestAnAnswerLosesWhatWasMeantForATerminal(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = answering(runner.Answer{Text: "\x1b]0;title\a\x1b[1;32mpassed\x1b[0m\x1b(B\r\n\tb\x00\xff\n"}, nil)
		assert.Equal(t, "passed\n\tb\uFFFD", w.tell("test"))
	})
}

func TestALongAnswerGoesAsItsBeginningAndAFile(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		full := strings.Repeat("語", tool.MaxContent)
		w.agent = answering(runner.Answer{Text: full}, nil)
		assert.Equal(t, full, w.tell("fits"))

		w.agent = answering(runner.Answer{Text: full + "!"}, nil)
		w.disk.outbox = slices.Repeat([]message.File{{Name: private}}, tool.MaxFiles)
		reply := w.write(dm, "too long").reply
		require.Len(t, reply.Files, tool.MaxFiles)
		assert.Equal(t, message.File{Name: "answer.md", Data: []byte(full + "!")}, reply.Files[0])
		assert.Regexp(t, "(?s)^語+\n\n.*answer.md.*Left in the outbox: 1 item", reply.Content)

		w.off["media"] = true
		for range 2 {
			assert.Regexp(t, "(?s)^語+\n\n.*needs the `media` feature", w.tell("no files"))
		}
		assert.Equal(t, 1, strings.Count(w.log.String(), "doing without sending files"))
	})
}

func TestFilesAloneAreAnAnswer(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent, w.disk.outbox = answering(runner.Answer{}, nil), []message.File{{Name: private, Data: []byte("x")}}
		m := w.write(dm, "draw")
		assert.Equal(t, &tool.SayRequest{Kind: tool.Reply, EventID: m.eventID, Files: w.disk.outbox}, m.reply)
	})
}

func TestProgressShowsMoreInADMThanInAGuild(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = func(ctx context.Context, turn runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
			watcher.Show(runner.Activity{
				Plan: []runner.Step{{Title: "look", Done: true}, {Title: "mend", Active: true}},
				Tool: "cat `private`", Kind: "execute", Text: "so far",
			})
			sleep(ctx, 25*time.Second)
			return slow(ctx, turn, watcher)
		}
		direct, public := w.write(dm, "a"), w.write(2, "b")
		w.pass(2999 * time.Millisecond)
		assert.Empty(t, direct.progress)
		w.pass(time.Millisecond)
		assert.Equal(t, []string{"⏳ Working for 3 s.\n✅ look\n▶️ mend\n🔧 `cat 'private'`\n\nso far"}, direct.progress)
		w.pass(time.Hour)
		require.Len(t, public.progress, 9, "one every 10 s keeps typing on until the end, and no longer")
		assert.Equal(t, "⏳ Working for 1 min 23 s.\n🔧 Running a command", public.progress[8])
	})
}

func TestWhatTheServerLacksIsDoneWithoutAndLoggedOnce(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent, w.off = slow, map[string]bool{"progress": true, "context": true, "media": true}
		for range 2 {
			m := w.write(2, "a", carrying(message.Extras{Files: []message.Attachment{w.attach(private, "x")}}))
			w.pass(time.Minute)
			assert.Equal(t, "re: [A file, \"private\", could not be fetched: media is off]\na", m.replied())
		}
		m := w.write(dm, "b", func(m *post) { m.AttachmentCount = 2 })
		w.pass(time.Minute)
		assert.Equal(t, "re: [It has 2 files, which the server cannot hand over.]\nb", m.replied())
		assert.Equal(t, 3, strings.Count(w.log.String(), "doing without"))
	})
}

func TestAFailedTurnSendsItsFilesAndItsLongAnswerUnderAFreeName(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		made := message.File{Name: "answer.md", Data: []byte("the agent's own")}
		long := strings.Repeat("line\n", tool.MaxContent) + "end"
		w.disk.outbox = []message.File{made}
		w.agent = answering(runner.Answer{Text: long}, &runner.Failure{Detail: "exit status 3"})
		m := w.write(dm, "a")
		assert.Regexp(t, `(?s)exit status 3.*line\n\n-# The whole answer is in whole-answer\.md\.$`, m.replied())
		assert.Equal(t, []message.File{{Name: "whole-answer.md", Data: []byte(long)}, made}, m.reply.Files)
	})
}
