//go:build unix

package acceptance

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// newUpChat is a world whose runner will be "earshot up", with the puppet as its agent.
func newUpChat(t *testing.T) *chat {
	onlyOn(t, sqlite)
	c := newWorld(t, "MCP_EVENTS_FEATURES=all").chat()
	c.settings = append(c.settings, "EARSHOT_AGENT_EXEC="+puppet, "EARSHOT_AGENT_DIR="+c.dir)
	return c
}

func (c *chat) upWith(settings []string, args ...string) *exec.Cmd {
	secrets := []string{"DISCORD_TOKEN=" + c.discord.Token, "DISCORD_MCP_ACCESS_TOKEN=" + bearer}
	return launch.Command(c.home, filepath.Join(binDir, "earshot"), slices.Concat(c.settings, secrets, settings),
		append([]string{"up", "--port", "0"}, args...)...)
}

func (c *chat) bringUp(settings ...string) {
	c.Helper()
	command := c.upWith(settings)
	command.Stdout = must(os.OpenFile(filepath.Join(c.home, "stdout"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))(c)
	c.runner = c.spawn(command)
	c.logs("Earshot is ready")
}

// upPublished returns the server's address and the process of each part.
func (c *chat) upPublished() (url string, pids map[string]int) {
	var state struct {
		URL   string
		Parts []struct {
			Name string
			PID  int
		}
	}
	require.NoError(c, json.Unmarshal(must(os.ReadFile(filepath.Join(c.stateDir, "up.json")))(c), &state))
	pids = map[string]int{}
	for _, part := range state.Parts {
		pids[part.Name] = part.PID
	}
	return state.URL, pids
}

// awaitNoParts waits for a lock that every part holds until it has ended.
func (c *chat) awaitNoParts() {
	c.Helper()
	lock := must(os.Open(filepath.Join(c.stateDir, "up.parts.lock")))(c)
	defer lock.Close()
	c.within("a part lives on", func() error { return syscall.Flock(int(lock.Fd()), syscall.LOCK_SH) })
}

// upRefusal returns the last line of an "earshot up" that must give up.
func (c *chat) upRefusal(settings []string, args ...string) string {
	c.Helper()
	p := c.spawn(c.upWith(settings, args...))
	assert.Equal(c, 78, p.Exit(c.ctx), p.Log())
	assert.NotContains(c, p.Log(), "starts again")
	return p.Log()[strings.LastIndex(p.Log(), "\n")+1:]
}

func TestUpGoesOnAnsweringWhenAPartIsKilledAndLeavesNothingWhenItIs(t *testing.T) {
	c := newUpChat(t)
	c.bringUp()
	url, pids := c.upPublished()
	assert.Equal(t, "PRIVATE hello", c.say("PRIVATE hello"))
	assert.Equal(t, "PRIVATE too", c.sayIn(c.discord.ChannelID, "PRIVATE too"))

	c.step("secrets", func(t *testing.T) {
		assert.NotRegexp(t, "TOKEN|TETHER", c.say("sh env"))
		assert.Equal(t, "none", c.say(`sh for fd in 3 4 5; do [ -e /dev/fd/$fd ] && echo $fd; done; printf none`))
		if runtime.GOOS != "linux" {
			return
		}
		for part, pid := range pids {
			proc := func(name string) string { return string(must(os.ReadFile("/proc/" + strconv.Itoa(pid) + name))(t)) }
			assert.Equal(t, part == "worker", strings.Contains(proc("/environ"), c.discord.Token), part)
			assert.Equal(t, part != "worker", strings.Contains(proc("/environ"), bearer), part)
			assert.NotContains(t, proc("/cmdline"), bearer)
		}
	})
	c.step("a second one", func(t *testing.T) {
		assert.Contains(t, c.upRefusal(nil), "another earshot up is already running in "+c.stateDir)
	})
	for _, part := range []string{"worker", "server", "runner"} {
		c.step("kill the "+part, func(t *testing.T) {
			require.NoError(t, syscall.Kill(pids[part], syscall.SIGKILL))
			c.logs("The " + part + " has ended (signal: killed)")
			assert.Equal(t, "without the "+part, c.say("without the "+part))
			c.logs("The " + part + " is back")
			sameURL, now := c.upPublished()
			assert.Equal(t, url, sameURL)
			assert.NotEqual(t, pids[part], now[part])
			pids[part] = now[part]
			assert.Equal(t, pids, now)
		})
	}
	c.step("kill up", func(t *testing.T) {
		agent := c.lifeline()
		c.discord.DM(`sh exec 9> lifeline; printf '\033[2Jbusy\n' >&2; cat gate`)
		assert.Equal(t, `runner  | \u001b[2Jbusy`, c.logs("busy"))
		require.True(t, agent.held())
		c.kill(c.runner)
		c.awaitNoParts()
		agent.awaitRelease()
	})
	assert.Equal(t, 1, strings.Count(c.runner.Log(), "Earshot is ready"))
	for line := range strings.Lines(c.runner.Log()) {
		assert.Regexp(t, `^(worker |server |runner |earshot) \| `, line)
	}
	assert.Empty(t, must(os.ReadFile(filepath.Join(c.home, "stdout")))(t))
}

func TestUpGoesOnWhenTheOfferedEventsChange(t *testing.T) {
	c := newUpChat(t)
	mention := func(text string) discordtest.Message { return c.discord.Mention(c.discord.ChannelID, text) }
	c.bringUp("MCP_EVENTS_GUILD_ID=", "LOG_LEVEL=fatal")
	assert.Equal(t, "no guild", c.say("no guild"))
	c.stop(c.runner)

	waiting := c.discord.DM("while it was down")
	c.bringUp()
	assert.Equal(t, waiting.Text, c.answerTo(waiting).Text)
	stranger := c.discord.Post(discordtest.Post{
		ChannelID: c.discord.ChannelID, AuthorID: c.discord.AddUser("eve"), Text: "<@" + c.discord.BotID + "> stranger",
	})
	c.logs("event recorded", c.eventID(stranger))
	assert.Equal(t, "a guild", c.answerTo(mention("a guild")).Text)
	c.kill(c.runner) // the next one waits for these parts

	c.bringUp("MCP_EVENTS_CATALOG=dm")
	hidden := mention("hidden")
	c.logs("event recorded", c.eventID(hidden))
	assert.Equal(t, "only DMs", c.say("only DMs"))
	c.stop(c.runner)

	c.bringUp()
	assert.Equal(t, "hidden", c.answerTo(hidden).Text)
	c.stop(c.runner)

	c.bringUp("MCP_EVENTS_GUILD_ID=")
	assert.Equal(t, "no guild again", c.say("no guild again"))
	assert.Equal(t, []string{"no guild", "while it was down", "a guild", "only DMs", "hidden", "no guild again"}, c.prompts())
}

func TestUpOnAnotherAddressNamesTheSettingThatEndedATurn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8")
	}
	c := newUpChat(t)
	c.runner = c.spawn(c.upWith([]string{"EARSHOT_AGENT_TIMEOUT=1 s"}, "--host", "127.0.0.2"))
	assert.Contains(t, c.logs("Earshot is ready"), "http://127.0.0.2:")
	assert.Regexp(t, "ended after 1 s.*EARSHOT_AGENT_TIMEOUT", c.say("sh cat gate"))
}

func TestUpStopsWithTheCauseOfWhatARestartCannotMend(t *testing.T) {
	c := newUpChat(t)
	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	assert.Contains(t, c.upRefusal(nil, "--port", port), "address already in use; choose another --host or --port")
	for settings, cause := range map[string]string{
		"MCP_EVENTS_METRICS_ADDR=" + taken.Addr().String(): "the worker cannot go on: MCP_EVENTS_METRICS_ADDR: .* in use",
		"DISCORD_TOKEN=PRIVATE.wrong.token":                "the worker cannot go on: .*DISCORD_TOKEN",
		"DISCORD_MCP_ACCESS_TOKEN=PRIVATE":                 "the server cannot go on: .*DISCORD_MCP_ACCESS_TOKEN is needed",
		"MCP_EVENTS_CATALOG=mentions MCP_EVENTS_GUILD_ID=": "the runner cannot go on: the server offers none",
		"EARSHOT_AGENT_DIR=":                               "EARSHOT_AGENT_DIR is not set",
		"EARSHOT_AGENT_DIR=.":                              "EARSHOT_AGENT_DIR must be an absolute path",
		"EARSHOT_AGENT_DIR=~/gone":                         "EARSHOT_AGENT_DIR is not a folder",
	} {
		assert.Regexp(t, cause, c.upRefusal(strings.Fields(settings)))
		c.awaitNoParts()
	}
	c.startWorker()
	assert.Contains(t, c.upRefusal(nil), "a worker is already running by itself")
}

func TestUpOnEveryAddressStopsInOrderAtCtrlC(t *testing.T) {
	c := newUpChat(t)
	k := c.atTerminal(c.upWith(nil, "--host", "0.0.0.0"))
	k.read("Earshot is ready")
	url, _ := c.upPublished()
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+/mcp$`, url)
	// The agent's last words can reach the terminal only if up still runs, and must come before the worker's.
	c.discord.DM(`sh trap 'echo agent stopped >&2; exit' TERM; echo busy >&2; cat gate & wait`)
	k.answer("busy", "\x03")
	assert.Zero(t, k.exit(), k.seen)
	assert.Regexp(t, `(?s)agent stopped.*worker stopped.*Earshot has stopped\.\s*$`, k.seen)
	assert.NotContains(t, k.seen, "starts again")
	c.awaitNoParts()
}

func TestOneHelpListsEveryCommandAndEachRuns(t *testing.T) {
	onlyOn(t, sqlite)
	t.Parallel()
	home := t.TempDir()
	run := func(binary string, args ...string) string {
		return string(must(launch.Command(home, filepath.Join(binDir, binary), nil, args...).Output())(t))
	}
	commands := func(binary string) (names []string) {
		for _, found := range regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) `).FindAllStringSubmatch(run(binary, "--help"), -1) {
			names = append(names, found[1])
		}
		return slices.Compact(names)
	}
	listed := commands("earshot")
	assert.Subset(t, append(listed, "run"), commands("earshot-worker"))
	assert.Subset(t, listed, []string{"up", "worker", "server", "listen", "notify", "service"})
	for _, name := range listed {
		assert.Contains(t, run("earshot", name, "--help"), "Usage: earshot "+name)
	}
	assert.Equal(t, run("earshot", "doctor", "--help"), run("earshot", "help", "doctor"))
	assert.Contains(t, run("earshot", "--env-file", "x", "status", "--help"), "Usage: earshot status")
	for args, says := range map[string]string{"": "no settings", "--port 0": "no settings", "docter": `did you mean "doctor"`} {
		said, err := launch.Command(home, filepath.Join(binDir, "earshot"), nil, strings.Fields(args)...).CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(said), says)
	}
	assert.Regexp(t, `^earshot \S+ \(go`, run("earshot", "version"))
}
