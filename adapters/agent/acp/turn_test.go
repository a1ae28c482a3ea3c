//go:build unix

package acp

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/runner"
)

func TestTheAnswerIsTheTextAfterTheLastToolCallOrElseAll(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	p.say("Looking.")
	p.update("tool_call", `"toolCallId":"a","title":"ls"`)
	p.update("agent_thought_chunk", `"content":{"type":"text","text":"hm"}`)
	p.update("notice", `"severity":"warning","title":"old model"`)
	p.update("current_mode_update", `"currentModeId":"plan"`)
	p.update("of_the_future", `"content":{"type":"text","text":"?"}`)
	p.say("[MODE_UPDATE] autoEdit")
	p.say("Two ")
	p.update("tool_call_update", `"toolCallId":"a","status":"completed"`)
	p.say("files.")
	p.stops("end_turn")
	require.Equal(t, "Two files.", r.succeeds().Text)
	require.Contains(t, w.stderr.String(), "old model")
	require.Contains(t, w.log.String(), `now in mode "plan"`)
	require.Contains(t, w.log.String(), `now in mode "autoEdit"`)

	r = w.run(turnOf(1, "s"))
	p.expect("session/prompt")
	p.update("agent_message_chunk", `"messageId":"1","content":{"type":"text","text":"One."}`)
	p.update("agent_message_chunk", `"messageId":"2","content":{"type":"text","text":"Two."}`)
	p.update("tool_call", `"toolCallId":"a","title":"ls"`)
	p.say("Three.")
	p.update("tool_call", `"toolCallId":"b","title":"ls"`)
	p.say("\n")
	p.stops("end_turn")
	require.Equal(t, "One.\n\nTwo.\n\nThree.", r.succeeds().Text)

	for reason, want := range map[string]runner.End{
		"cancelled": runner.Cancelled, "refusal": runner.Declined, "new_reason": runner.Finished,
		"max_tokens": runner.Exhausted, "max_turn_requests": runner.Exhausted,
	} {
		r = w.run(turnOf(1, "s"))
		p.expect("session/prompt")
		p.stops(reason)
		require.Equal(t, runner.Answer{End: want}, r.succeeds(), reason)
	}
}

func TestTextIsBoundedAndStaysWhole(t *testing.T) {
	t.Parallel()
	var s speech
	for range 4 {
		s.add("", strings.Repeat("€", 1<<20))
	}
	s.add("", "x")
	answer := s.answer()
	require.Equal(t, runner.Exhausted, answer.End)
	require.Equal(t, runner.MaxAnswer/3*3, len(answer.Text))
	require.True(t, utf8.ValidString(s.end) && len(s.end) <= shownEnd && strings.HasSuffix(s.end, "€x"))

	s.interrupt()
	s.add("", "done")
	require.Equal(t, runner.Answer{Text: "done"}, s.answer())
}

func TestProgressShowsPlanToolAndText(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	p.update("plan", `"entries":[{"content":"read","priority":"low","status":"completed"},`+
		`{"content":"test","priority":"low","status":"in_progress"}]`)
	p.say("Testing.")
	p.update("tool_call", `"toolCallId":"a","title":"Terminal","kind":"execute"`)
	p.update("tool_call_update", `"toolCallId":"a","title":"go test"`)
	p.update("tool_call", `"toolCallId":"b","title":"odd","kind":"a private word"`)
	p.update("tool_call_update", `"toolCallId":"b","status":"failed"`)
	p.update("tool_call_update", `"toolCallId":"a","status":"completed"`)
	p.stops("end_turn")
	r.succeeds()

	var tools []string
	for _, activity := range w.shown[2:] {
		tools = append(tools, activity.Kind+":"+activity.Tool)
	}
	require.Equal(t, []string{"execute:Terminal", "execute:go test", "other:odd", "execute:go test", ":"}, tools)
	plan := []runner.Step{{Title: "read", Done: true}, {Title: "test", Active: true}}
	require.Equal(t, runner.Activity{Plan: plan, Text: "Testing."}, w.shown[len(w.shown)-1])
}

func TestImagesGoAsBlocksByTheirBytes(t *testing.T) {
	const png, jpeg = "\x89PNG\r\n\x1a\n", "\xff\xd8\xff"
	w := newWorld(t)
	turn := turnOf(1, "")
	turn.Files = []runner.File{
		w.file("1.png", jpeg), w.file("2.png", "<svg/>"), w.file("3.ogg", "OggS\x00"), {Path: "absent.png"},
		w.file("4.png", png+strings.Repeat("x", maxImageBytes)),
		w.file("5.png", png+strings.Repeat("x", 3_000_000)),
		w.file("6.png", png+strings.Repeat("x", 3_000_000)),
		w.file("7.bin", png),
	}
	r := w.run(turn)
	p := w.greet("other", resumes)
	p.serve("session/new", `{"sessionId":"s"}`)
	var sent struct {
		Prompt []struct{ Type, MimeType, Data string }
	}
	require.NoError(t, json.Unmarshal([]byte(p.answers()), &sent))
	r.succeeds()
	var got []string
	for _, block := range sent.Prompt {
		data, err := base64.StdEncoding.DecodeString(block.Data)
		require.NoError(t, err)
		got = append(got, fmt.Sprintf("%s %s %d", block.Type, block.MimeType, len(data)))
	}
	require.Equal(t, []string{"text  0", "image image/jpeg 3", "image image/png 3000008", "image image/png 8"}, got)
	require.Len(t, blocks(turn, true, false), 1)

	turn.Session.Handle, turn.Command = "s", "/compact"
	r = w.run(turn)
	require.JSONEq(t, `{"sessionId":"s","prompt":[{"type":"text","text":"/compact"}]}`, p.answers())
	r.succeeds()
}

func TestAnErrorKeepsTheProcessAndACrashIsNotRunAgain(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	p.refuse(-32603)
	want := runner.Failure{Detail: "error -32603 at session/prompt", Said: `private {"why":"words"}`}
	require.Equal(t, want, r.fails(runner.Crashed))

	r = w.run(turnOf(1, "s"))
	p.expect("session/prompt")
	p.say("half")
	p.exit()
	require.Equal(t, "exit status 3", r.fails(runner.Crashed).Detail)
	require.Equal(t, "half", r.answer.Text)
	p.isGone()
	require.Len(t, w.agent.pool.all, 1)
}

func TestAnAgentMayExitStraightAfterItsAnswer(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	p.say("bye")
	p.stops("end_turn")
	p.exit()
	require.Equal(t, "bye", r.succeeds().Text)
}

func TestAnOverlongRequestFailsTheTurn(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	_, _ = fmt.Fprintf(p.conn, `{"id":9,"method":"session/request_permission","params":"%s`, strings.Repeat("x", 11<<20))
	require.Contains(t, r.fails(runner.Crashed).Detail, "10 MiB")
	p.isGone()
}

func TestAStopCancelsAndEndsAllThatTheTurnStarted(t *testing.T) {
	w := newWorld(t)
	other := w.idle(2, resumes)
	r, p := w.prompted(1, resumes)
	p.say("so far")
	p.request(`"toolCallId":"a"`, "allow_once", "reject_once")
	receive(w, w.asks)
	r.stop()
	require.JSONEq(t, `{"sessionId":"s"}`, p.expect("session/cancel"))
	require.Equal(t, "cancelled", p.outcome())
	p.request(`"toolCallId":"b"`, "allow_once", "reject_once")
	require.Equal(t, "cancelled", p.outcome())
	p.stops("cancelled")
	r.isCancelled()
	require.Equal(t, runner.Answer{Text: "so far", End: runner.Cancelled}, r.answer)
	p.isGone()
	require.True(t, other.runs())
}

func TestAStopEndsEvenAnAgentThatWillForgetAndOneThatDoesNotReturn(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, forgetful)
	r.stop()
	p.expect("session/cancel")
	p.stops("cancelled")
	r.isCancelled()
	p.isGone()

	r = w.run(turnOf(1, "s"))
	p = w.greet("other", forgetful)
	p.serve("session/new", `{"sessionId":"next"}`)
	p.expect("session/prompt")
	require.Equal(t, []string{"s", "next"}, w.handles(), "so the reply says that a new session began")
	r.stop()
	p.expect("session/cancel")
	w.clock.fire(cancelGrace)
	r.isCancelled()
	p.isGone()
}

func TestAStopEndsAnAgentThatDoesNotReadItsPrompt(t *testing.T) {
	w := newWorld(t, command(`read x; echo '{"id":1,"result":{"protocolVersion":1}}'
		read x; echo '{"id":2,"result":{"sessionId":"s"}}'; head -c 1 >/dev/null; exec "$SELF" 3<&0 </dev/null`))
	turn := turnOf(1, "")
	turn.Prompt = strings.Repeat("x", 2<<20)
	r := w.run(turn)
	p := w.accept()
	r.stop()
	w.clock.fire(cancelGrace)
	r.isCancelled()
	p.isGone()
}

func TestCloseEndsARunningTurn(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	w.agent.Close()
	p.isGone()
	r.fails(runner.Crashed)
}
