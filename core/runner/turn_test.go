package runner_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestAFreshMessageRunsAtOnceAsItsTextAlone(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		assert.Equal(t, "re: private", w.tell("private"))
		assert.Zero(t, w.reads, "a fresh DM costs no request to Discord")
		assert.Equal(t, "re: ask <@7>", w.write(2, "ask <@7>").replied())
		assert.Equal(t, runner.Turn{
			EventID: "event-1000", Author: author, Conversation: dm, Prompt: "private",
			Session: runner.Session{ID: w.turns[0].Session.ID, Turn: 1}, Folders: runner.Folders{Files: "/in/1000", Outbox: "/out/1000"},
		}, w.turns[0])
	})
}

func TestAMessageWithoutTextWaitsTwoSecondsForItsCaption(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		sticker := carrying(message.Extras{Stickers: []string{"wave"}})
		w.write(dm, "", sticker)
		w.pass(1999 * time.Millisecond)
		assert.Equal(t, "re: [A sticker: \"wave\"]\n\ncaption", w.tell("caption"))
		alone := w.write(dm, "", sticker)
		w.pass(2 * time.Second)
		assert.Equal(t, `re: [A sticker: "wave"]`, alone.replied())
	})
}

func TestWhatQueuedUpIsReadAgainAndBecomesOneTurn(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = slow
		w.tell("first")
		a, b, c, d := w.write(dm, "a"), w.write(dm, "b"), w.write(dm, "c"), w.write(dm, "d")
		command, edited := w.write(dm, "/compact now"), w.write(dm, "e")
		b.edit, d.deleted, edited.edit = "B", true, "/help"
		w.pass(time.Hour)
		assert.Equal(t, []string{"first", "a\n\nB\n\nc", "/compact now"}, w.prompts())
		assert.Equal(t, []string{"", "", "re: a\n\nB\n\nc", ""}, []string{a.replied(), b.replied(), c.replied(), d.replied()})
		assert.Equal(t, "/compact now", w.turns[2].Briefing(true))
		assert.NotEmpty(t, command.replied())
		assert.Contains(t, edited.replied(), "`/stop`")
	})
}

func TestALongBacklogRunsInTurnsOfAHundred(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for i := range 150 {
			w.write(dm, fmt.Sprint(i))
		}
		w.restart()
		require.Len(t, w.turns, 2)
		assert.Regexp(t, `(?s)^re: 0\n.*\n99$`, w.posts[99].replied())
		assert.Regexp(t, `(?s)^re: 100\n.*\n149$`, w.posts[149].replied())
	})
}

func TestFourConversationsRunAtOnceAndTheOldestIsNext(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = slow
		for channel := range message.ID(6) {
			w.write(channel+1, fmt.Sprint(channel))
			w.pass(time.Second)
		}
		assert.Len(t, w.turns, 4)
		assert.Contains(t, w.write(6, "/status").replied(), "Waiting: 1 message.\nRunning elsewhere: 4 turns")
		w.pass(time.Hour)
		assert.Equal(t, []string{"0", "1", "2", "3", "4", "5"}, w.prompts())
		assert.NotEqual(t, w.turns[0].Session.ID, w.turns[1].Session.ID)
	})
}

func TestOnlyAllowedPeopleReachTheAgentOrItsCommands(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = slow
		work := w.write(2, "work", from(friend))
		talk, stop := w.write(2, private, from(stranger)), w.write(2, "/stop", from(stranger))
		w.write(dm, "unlisted", from(stranger))
		w.pass(time.Hour)
		assert.Equal(t, "re: work", work.replied())
		assert.Empty(t, talk.replied()+stop.replied())

		w.config.AuthorsInDMs = true
		w.restart()
		w.write(dm, private, from(stranger))
		assert.Equal(t, []string{"work", "unlisted"}, w.prompts())
	})
}

func TestWhatIsAnsweredForgottenOrFromBeforeTheFirstStartIsNotRun(t *testing.T) {
	for _, chatting := range []bool{false, true} {
		inWorld(t, func(t *testing.T, w *world) {
			w.write(dm, "before")
			w.pass(time.Minute)
			w.config.Chat, w.config.Since = chatting, time.Now()
			w.write(2, "answered").reply = &tool.SayRequest{}
			w.write(3, "past the server's retention").forgotten = true
			w.write(4, "open")
			w.journal.add(tool.DMEvent, "odd", []byte(`[]`))
			w.restart()
			assert.Equal(t, []string{"open"}, w.prompts())
			pending, _ := w.journal.Pending(0, 9)
			assert.Empty(t, pending)
		})
	}
}

func TestARestoreRunsNoPartOfAnOldTurn(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.agent = slow
		empty := w.journal.backup()
		w.tell("a")
		w.tell("b")
		w.tell("c")
		w.pass(7 * 24 * time.Hour)
		w.kill()
		w.journal.restore(empty)
		w.start()
		for _, m := range w.posts {
			w.deliver(m)
			w.pass(500 * time.Millisecond)
		}
		w.pass(time.Hour)
		assert.Equal(t, []string{"a", "b\n\nc"}, w.prompts())
	})
}

func TestAnInterruptedTurnSaysSoAndRunsAgainOnlyOnRetry(t *testing.T) {
	for name, end := range map[string]func(*world){"kill": (*world).kill, "shutdown": (*world).shutDown} {
		chat(t, func(t *testing.T, w *world) {
			w.agent = slow
			m := w.write(dm, "deploy")
			end(w)
			w.restart()
			w.pass(time.Minute)
			assert.Regexp(t, "interrupted.*`/retry`", m.replied(), name)
			assert.Len(t, w.turns, 1, name)
			w.agent = echo
			assert.Equal(t, "re: deploy", w.tell("/retry"), name)
			assert.Equal(t, "There is nothing to retry.", w.tell("/retry"), name)
		})
	}
}

func TestAStoredAnswerIsSentAfterAnOutageAndARestart(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.outage = errOutage
		m := w.write(dm, private)
		w.pass(time.Minute)
		w.kill()
		w.outage = nil
		w.restart()
		assert.Equal(t, "re: private", m.replied())
		assert.Len(t, w.turns, 1)
	})
}

func TestASessionOutlastsARestartAndEndsWithNew(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		lost := false
		w.agent = func(_ context.Context, turn runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
			fresh := turn.Session.Handle == "" || lost
			if fresh {
				watcher.Began(turn.EventID)
			}
			return runner.Answer{Text: turn.Briefing(fresh)}, nil
		}
		assert.Regexp(t, `(?s)^\[.*read on a phone.*/out/1000 go with this answer.\]\n\none$`, w.tell("one"))
		w.restart()
		assert.Equal(t, "[Files that you put into /out/1001 go with this answer.]\n\n/tmp/two", w.tell("/tmp/two"))
		first := w.turns[0].Session.ID
		assert.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-a[0-9a-f]{3}-[0-9a-f]{12}$`, first)
		assert.Equal(t, runner.Session{ID: first, Turn: 2, Handle: "event-1000", Briefed: true}, w.turns[1].Session)

		lost = true
		assert.Regexp(t, "(?s)read on a phone.*a new one began", w.tell("three"))
		w.tell("/new")
		assert.NotContains(t, w.tell("four"), "a new one began")
		assert.NotEqual(t, first, w.turns[3].Session.ID)
		assert.Equal(t, 1, w.turns[3].Session.Turn)
	})
}

func TestRunEndsWithItsCause(t *testing.T) {
	chat(t, func(t *testing.T, w *world) {
		w.outage = fmt.Errorf("401: %w", runner.ErrLockedOut)
		w.tell(private)
		<-w.process.done
		require.ErrorIs(t, w.process.err, runner.ErrLockedOut)
	})
	require.ErrorContains(t, runner.Run(t.Context(), runner.Config{Chat: true}), "Workspace")
	require.ErrorContains(t, runner.Run(t.Context(), runner.Config{Timeout: -1}), "negative")
}

func TestWithoutChatMessagesRunOneByOneAndOnlyAnswersAreSent(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.config.Chat, w.agent = false, slow
		w.start()
		a, b, c := w.write(dm, "a"), w.write(2, "/reset"), w.write(dm, "/stop")
		assert.Equal(t, []runner.Turn{{EventID: a.eventID, Author: author, Conversation: dm, Prompt: "a"}}, w.turns)
		w.restart()
		w.pass(time.Hour)
		assert.Equal(t, []string{"a", "a", "/reset", "/stop"}, w.prompts(), "as released, a restart runs it again")
		assert.Equal(t, "re: /reset re: /stop", b.replied()+" "+c.replied())
		assert.Empty(t, a.progress)

		w.agent = answering(runner.Answer{Text: "\x1b[32mpassed\x1b[0m\n"}, nil)
		assert.Equal(t, "passed", w.tell(private))
		assert.Contains(t, w.tell(""), "only text")
		w.agent = answering(runner.Answer{}, nil)
		assert.Empty(t, w.tell(private))
		w.agent = answering(runner.Answer{Text: private}, errors.New("exit status 3"))
		assert.Empty(t, w.tell(private))
		assert.Contains(t, w.log.String(), "the command failed: exit status 3")
	})
}
