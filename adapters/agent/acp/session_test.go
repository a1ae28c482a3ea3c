//go:build unix

package acp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
)

const introduced = "read on a phone"

func command(text string) func(*Config) { return func(c *Config) { c.Command = text } }

func TestAConversationKeepsItsProcessUntilANewSession(t *testing.T) {
	w := newWorld(t, command(`echo 'a private greeting'; exec "$SELF"`))
	r := w.run(turnOf(1, ""))
	p := w.accept()
	hello := p.serve("initialize", `{"protocolVersion":1}`)
	require.Contains(t, hello, `"protocolVersion":1`)
	require.Contains(t, hello, `"session":{"notices":{}}`)
	where := p.serve("session/new", `{"sessionId":"s"}`)
	require.JSONEq(t, fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, w.agent.config.Dir), where)
	require.Contains(t, p.expect("session/prompt"), introduced)
	require.Equal(t, []string{"s"}, w.handles())
	p.say("hi")
	p.stops("end_turn")
	require.Equal(t, runner.Answer{Text: "hi"}, r.succeeds())
	require.Contains(t, w.log.String(), "its own default applies")
	require.NotContains(t, w.log.String(), "private")

	r = w.run(turnOf(1, "s"))
	second := p.answers()
	require.Contains(t, second, "/outbox")
	require.NotContains(t, second, introduced)
	require.Empty(t, r.succeeds().Text)

	next := w.idle(1, resumes)
	p.isGone()
	w.agent.Close()
	next.isGone()
	w.run(turnOf(1, "s")).fails(runner.Crashed)
}

func TestKnownAgentsGetTheirModeAfterNewResumeAndLoad(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, handle, can, method, mode string }{
		{"@agentclientprotocol/claude-agent-acp", "", resumes, "session/new", "default"},
		{"@agentclientprotocol/codex-acp", "s", resumes, "session/resume", "workspace-write"},
		{"gemini-cli", "s", loads, "session/load", "default"},
	} {
		t.Run(c.method, func(t *testing.T) {
			w := newWorld(t)
			r := w.run(turnOf(1, c.handle))
			p := w.greet(c.name, c.can)
			p.serve(c.method, `{"sessionId":"s"}`)
			require.JSONEq(t, `{"sessionId":"s","modeId":"`+c.mode+`"}`, p.serve("session/set_mode", `null`))
			require.Equal(t, c.handle == "", strings.Contains(p.answers(), introduced))
			r.succeeds()
			require.Equal(t, c.handle == "", len(w.handles()) == 1)
			require.Contains(t, w.agent.Describe(), `mode "`+c.mode+`", in which it asks`)
			require.Contains(t, w.log.String(), w.agent.Describe())
		})
	}
}

func TestCommandsAreRecognised(t *testing.T) {
	t.Parallel()
	for _, known := range Known() {
		require.Equal(t, known, byCommand(known.Command).KnownAgent)
	}
	for text, want := range map[string]string{
		"npx -y @agentclientprotocol/claude-agent-acp@0.101.0": "Claude Code",
		`KEY=secret "/opt/my tools/codex-acp" -c x=1`:          "Codex",
		"cd app && npx @google/gemini-cli -m flash --acp":      "Gemini CLI",
		"npx opencode-ai@latest acp":                           "OpenCode",
		"cd ~/opencode && goose acp":                           "",
		"qwen --acp --model gemini":                            "",
	} {
		require.Equal(t, want, byCommand(text).Name, text)
		require.NotContains(t, New(Config{Command: text}).Describe(), "secret")
	}
}

func TestAModeThatIsNotSetMeansNoPrompt(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.Mode = "careful" })
	r := w.run(turnOf(1, ""))
	p := w.greet("codex-acp", resumes)
	p.serve("session/new", `{"sessionId":"s"}`)
	require.Contains(t, p.expect("session/set_mode"), "careful")
	p.refuse(-32602)
	require.Equal(t, `it refused the mode "careful"`, r.fails(runner.ModeRefused).Detail)
	p.isGone()

	r = w.run(turnOf(1, "s"))
	p = w.greet("codex-acp", resumes)
	p.serve("session/resume", `{"modes":{"currentModeId":"a","availableModes":[{"id":"a","name":"A"},{"id":"b","name":"B"}]}}`)
	require.Equal(t, `it has no mode "careful", only a, b`, r.fails(runner.ModeRefused).Detail)
	p.isGone()
	require.Contains(t, w.agent.Describe(), "That mode decides")
}

func permissionOf(p *peer) []string {
	return slices.DeleteFunc(p.Env, func(entry string) bool { return !strings.HasPrefix(entry, "OPENCODE_PERMISSION=") })
}

func TestOpenCodeBehindAWrapperIsStartedAgainWithItsSetting(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.Env = append(c.Env, "OPENCODE_PERMISSION=") })
	r := w.run(turnOf(1, ""))
	first := w.greet("OpenCode", resumes)
	p := w.greet("OpenCode", resumes)
	first.isGone()
	require.Equal(t, []string{`OPENCODE_PERMISSION={"bash":"ask","edit":"ask","webfetch":"ask"}`}, permissionOf(p))
	p.serve("session/new", `{"sessionId":"s"}`)
	p.answers()
	r.succeeds()
	require.Contains(t, w.agent.Describe(), "so that it asks")
}

func TestTheUsersOwnOpenCodeSettingStays(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.Env = append(c.Env, "OPENCODE_PERMISSION={}") })
	w.run(turnOf(1, ""))
	p := w.greet("OpenCode", resumes)
	p.expect("session/new")
	require.Equal(t, []string{"OPENCODE_PERMISSION={}"}, permissionOf(p))
	require.Contains(t, w.agent.Describe(), "Your own OPENCODE_PERMISSION")
}

func TestALongReplayIsDropped(t *testing.T) {
	w := newWorld(t)
	r := w.run(turnOf(1, "s"))
	p := w.greet("other", loads)
	p.expect("session/load")
	for range 5000 {
		p.say("old")
		p.send(`"method":"_vendor/note"`)
	}
	p.say(strings.Repeat("x", 11<<20))
	p.reply(`{}`)
	p.expect("session/prompt")
	p.say("new")
	p.stops("end_turn")
	require.Equal(t, runner.Answer{Text: "new"}, r.succeeds())
}

func TestALostSessionBeginsAnew(t *testing.T) {
	t.Parallel()
	refusing := func(code int) func(w *world) *peer {
		return func(w *world) *peer {
			p := w.greet("other", resumes)
			p.expect("session/resume")
			p.refuse(code)
			return p
		}
	}
	for name, lose := range map[string]func(*world) *peer{
		"not found": refusing(-32002),
		"internal":  refusing(-32603),
		"no memory": func(w *world) *peer { return w.greet("other", forgetful) },
		"crash": func(w *world) *peer {
			p := w.greet("other", loads)
			p.expect("session/load")
			p.exit()
			return w.greet("other", loads)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := w.run(turnOf(1, "old"))
			p := lose(w)
			p.serve("session/new", `{"sessionId":"s"}`)
			require.Contains(t, p.answers(), introduced)
			r.succeeds()
			require.Equal(t, []string{"s"}, w.handles())
			require.NotContains(t, w.log.String(), "private")
		})
	}
}

func TestAMissingLoginEndsTheProcess(t *testing.T) {
	w := newWorld(t)
	r := w.run(turnOf(1, ""))
	p := w.greet("other", resumes)
	p.expect("session/new")
	p.refuse(-32000)
	r.fails(runner.LoggedOut)
	p.isGone()

	r, p = w.prompted(1, resumes)
	p.refuse(-32000)
	r.fails(runner.LoggedOut)
	p.isGone()
}

func TestCommandsThatAreNoAgent(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]runner.Failure{
		"./absent":          {Cause: runner.Missing, Detail: "exit status 127"},
		"/dev/null":         {Cause: runner.Missing, Detail: "exit status 126"},
		"echo usage; false": {Detail: "exit status 1"},
		"true":              {Detail: "it exited without an answer over ACP"},
	} {
		t.Run(text, func(t *testing.T) {
			require.Equal(t, want, newWorld(t, command(text)).run(turnOf(1, "")).fails(want.Cause))
		})
	}
}

func TestAnswersToTheHandshakeThatCannotBeUsed(t *testing.T) {
	w := newWorld(t)
	r := w.run(turnOf(1, ""))
	w.accept().serve("initialize", `{"protocolVersion":2}`)
	require.Contains(t, r.fails(runner.Crashed).Detail, "version 2")

	r = w.run(turnOf(1, ""))
	w.greet("other", resumes).serve("session/new", `{}`)
	require.Contains(t, r.fails(runner.Crashed).Detail, "no usable id")
	require.Empty(t, w.handles())
}

func TestAStartThatHangsEnds(t *testing.T) {
	w := newWorld(t)
	r := w.run(turnOf(1, ""))
	p := w.accept()
	p.expect("initialize")
	w.clock.fire(2 * time.Minute)
	require.Contains(t, r.fails(runner.Crashed).Detail, "not ready within 2 minutes")
	p.isGone()

	r = w.run(turnOf(1, "s"))
	p = w.greet("other", resumes)
	p.expect("session/resume")
	r.stop()
	r.isCancelled()
	p.isGone()
	require.Empty(t, w.handles())
	require.Empty(t, w.log.String(), "a stop is no lost session")
}

func TestIdleProcessesAreBoundedInNumberAndTime(t *testing.T) {
	w := newWorld(t)
	var peers []*peer
	for conversation := range message.ID(maxIdle) {
		peers = append(peers, w.idle(conversation, resumes))
	}
	r := w.run(turnOf(0, "s"))
	peers[0].answers()
	r.succeeds()
	w.idle(maxIdle, resumes)
	peers[1].isGone()

	w.clock.fire(30 * time.Minute)
	peers[2].isGone()
	require.True(t, peers[0].runs())

	r = w.run(turnOf(2, "s"))
	p := w.greet("other", resumes)
	p.serve("session/resume", `{}`)
	p.answers()
	r.succeeds()
}

func TestAProcessThatDiedWhileIdleIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.idle(1, resumes).exit()
	receive(w, w.agent.pool.all[0].exited)

	r := w.run(turnOf(1, "s"))
	p := w.greet("other", resumes)
	p.serve("session/resume", `{}`)
	p.answers()
	r.succeeds()
}

func TestAPromptThatCouldNotBeWrittenGoesToANewProcess(t *testing.T) {
	const first = `read x; echo '{"id":1,"result":{"protocolVersion":1}}'
		read x; echo '{"id":2,"result":{"sessionId":"s"}}'
		read x; exec <&-; echo '{"id":3,"result":{"stopReason":"end_turn"}}'; sleep 600`
	w := newWorld(t, command(`test -e once && exec "$SELF"; touch once; `+first))
	w.run(turnOf(1, "")).succeeds()

	r := w.run(turnOf(1, "s"))
	w.clock.fire(exitGrace)
	p := w.greet("other", resumes)
	p.serve("session/resume", `{}`)
	p.answers()
	r.succeeds()
}
