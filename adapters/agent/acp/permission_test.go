//go:build unix

package acp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestOptionsAreChosenByKind(t *testing.T) {
	const all = "reject_always allow_always reject_once allow_once"
	w := newWorld(t)
	_, p := w.prompted(1, resumes)
	for _, c := range []struct {
		offered string
		verdict runner.Verdict
		want    string
	}{
		{all, runner.Allow, "allow_once"},
		{all, runner.AlwaysAllow, "allow_always"},
		{all, runner.Deny, "reject_once"},
		{"allow_once reject_always", runner.Deny, "reject_always"},
		{"allow_once", runner.Deny, "cancelled"},
		{"allow_always reject_once", runner.Allow, "reject_once"},
		{"allow_always", runner.Allow, "cancelled"},
	} {
		p.request(`"toolCallId":"a"`, strings.Fields(c.offered)...)
		asked := receive(w, w.asks)
		require.Equal(t, strings.Contains(c.offered, "allow_always"), asked.Always == "name of allow_always", c)
		require.Equal(t, strings.Contains(c.offered, "allow_once"), asked.Description != onlyAlwaysNote, c)
		asked.verdict <- c.verdict
		require.Equal(t, c.want, p.outcome(), c)
	}
	p.request(`"toolCallId":"a"`, "reject_once")
	require.Equal(t, "reject_once", p.outcome(), "there is nothing to ask")
}

func TestAQuestionHoldsAllThatWasSaidOfTheCall(t *testing.T) {
	w := newWorld(t)
	_, p := w.prompted(1, resumes)
	same := strings.Repeat("same\n", 20_000)
	p.update("tool_call", `"toolCallId":"a","title":"Edit","rawInput":{"path":"old"},"locations":[{"path":"/a.go","line":7}]`)
	p.update("tool_call", `"toolCallId":"b","title":"Other","rawInput":{"other":1}`)
	p.update("tool_call_update", fmt.Sprintf(`"toolCallId":"a","rawInput":{"path": "a.go"},"content":[`+
		`{"type":"content","content":{"type":"text","text":"Mend it"}},{"type":"diff","path":"/a.go","oldText":%q,"newText":%q},`+
		`{"type":"diff","path":"/b.go","newText":"new"}]`, same+"bad\n"+same, same+"good\n"+same))
	p.request(`"toolCallId":"a","title":"Edit a.go","rawInput":{},"content":[],"locations":null`, "allow_once")
	require.Equal(t, tool.Permission{Tool: "Edit a.go", Description: "Mend it", Input: `{"path":"a.go"}
Change "/a.go", after unchanged lines (20000):
-bad
+good
Write "/b.go":
+new
At "/a.go", line 7`}, receive(w, w.asks).Permission)
}

func TestAQuestionLeavesOutWhatOnlyRepeats(t *testing.T) {
	w := newWorld(t)
	_, p := w.prompted(1, resumes)
	p.request(fmt.Sprintf(`"toolCallId":"a","rawInput":{"path":"/a.go"},"locations":[{"path":"/a.go"},{"path":%q},{"path":"/a"}]`,
		w.agent.config.Dir), "allow_once")
	require.Equal(t, `{"path":"/a.go"}`+"\n"+`At "/a"`, receive(w, w.asks).Input)

	text := strings.Repeat("\tsay(\"a line of a long file\")\n", 300)
	for more, want := range map[string]bool{"": true, "and this": false} {
		p.request(fmt.Sprintf(`"toolCallId":"b","rawInput":{"text":%q},"content":[{"type":"diff","path":"/b","newText":%q}]`,
			text, text+more), "allow_once")
		asked := receive(w, w.asks)
		_, fits := asked.Question()
		require.Equal(t, want, fits)
		require.Contains(t, asked.Input, `Write "/b"`)
	}
}

func TestARequestThatIsNotKnownWholeCannotBeShown(t *testing.T) {
	w := newWorld(t)
	_, p := w.prompted(1, resumes)
	fits := func(call string) bool {
		p.request(call, "allow_once")
		asked := receive(w, w.asks)
		asked.verdict <- runner.Deny
		p.outcome()
		_, fits := asked.Question()
		return fits
	}
	require.False(t, fits(`"toolCallId":"a","rawInput":"`+strings.Repeat("😀", 2*tool.MaxContent)+`"`))

	for i := range maxCalls + 1 {
		p.update("tool_call", fmt.Sprintf(`"toolCallId":"%d","title":"Run","rawInput":"ls"`, i))
	}
	require.True(t, fits(`"toolCallId":"5"`))
	require.False(t, fits(`"toolCallId":"0"`))

	p.update("tool_call_update", `"toolCallId":"5","rawInput":"`+strings.Repeat("x", 11<<20)+`"`)
	require.False(t, fits(`"toolCallId":"5"`))
	require.True(t, fits(`"toolCallId":"6","rawInput":"ls"`))
	p.update("tool_call", `"toolCallId":"later","title":"Run"`)
	require.True(t, fits(`"toolCallId":"later"`))
}

func TestARequestEndsWhenItIsTakenBackOrTheTurnIsOver(t *testing.T) {
	w := newWorld(t)
	r, p := w.prompted(1, resumes)
	p.request(`"toolCallId":"a"`, "allow_once", "reject_once")
	receive(w, w.asks)
	p.send(`"method":"$/cancel_request","params":{"requestId":"ask"}`)
	require.Equal(t, "cancelled", p.outcome())

	p.request(`"toolCallId":"b"`, "allow_once", "reject_once")
	receive(w, w.asks)
	p.stops("end_turn")
	r.succeeds()
	require.Equal(t, "cancelled", p.outcome())

	p.request(`"toolCallId":"c"`, "allow_once", "reject_once")
	require.Equal(t, "cancelled", p.outcome())
	p.send(`"id":1,"method":"fs/read_text_file","params":{"sessionId":"s","path":"/a"}`)
	require.Contains(t, string(p.read().Error), "-32601")
}
