//go:build unix

package listencli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/earshot-mcp/earshot/apps/listen/internal/source"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

const usage = `Usage: %[1]s --server URL --event NAME --db FILE [--acp COMMAND | --exec COMMAND] [options]
       %[1]s --server URL --db FILE --unsubscribe

Subscribes to MCP events, and prints each one as a line of JSON. With --acp or --exec, your agent answers
Discord messages. A bearer secret for the server is taken from %[2]s, or from the
file that %[2]s_FILE names.

`

type options struct {
	source      source.Config
	db          string
	unsubscribe bool

	exec, acp, acpMode string
	chat               bool
	dir, transcribe    string
	timeout            time.Duration // zero leaves it to the runner
	authors            []message.ID
}

func (o options) answers() bool { return o.exec != "" || o.acp != "" }

func (o options) follows(event string) bool { return slices.Contains(o.source.Events, event) }

// parseOptions returns flag.ErrHelp once it has written the help.
func parseOptions(name string, args []string, help io.Writer) (o options, err error) {
	flags := o.flags()
	if err = flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(help, usage, name, source.TokenVariable)
		flags.SetOutput(help)
		flags.PrintDefaults()
	}
	if err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag; a value with spaces needs quotes", flags.Arg(0))
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	o.chat = o.chat || o.acp != ""
	if err := o.checkSource(); err != nil || o.unsubscribe {
		return o, err
	}
	if err := o.checkAgent(given); err != nil || !o.answers() {
		return o, err
	}
	o.dir, err = workingFolder(o.dir)
	return o, err
}

func (o *options) flags() *flag.FlagSet {
	f := flag.NewFlagSet("", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	f.StringVar(&o.source.Server, "server", "", "the `URL` of the MCP endpoint, such as http://127.0.0.1:3000/mcp")
	f.Func("event", "an event's `NAME`, such as message.created; repeat it, or use commas", o.addEvents)
	f.BoolVar(&o.source.IfOffered, "if-offered", false,
		"leave out an --event that the server does not offer at the start, and keep its place in --db")
	f.StringVar(&o.db, "db", "", "the SQLite `FILE` for the subscriptions, their events and the sessions")
	f.StringVar(&o.source.Arguments, "arguments", "{}", "the arguments of every event, a `JSON` object")
	f.StringVar(&o.source.Listen, "listen", "",
		"the `HOST:PORT` on which to receive webhooks; without it, events come by push or poll")
	f.StringVar(&o.source.Callback, "callback", "",
		"the HTTPS `URL` that leads to --listen, for a server on another machine")
	f.BoolVar(&o.unsubscribe, "unsubscribe", false, "end the subscriptions in --db, and exit")

	f.StringVar(&o.acp, "acp", "",
		"the shell `COMMAND` of an agent that speaks the Agent Client Protocol, such as claude-agent-acp; implies --chat")
	f.StringVar(&o.acpMode, "acp-mode", "", "the `ID` of the agent's mode; by default a known agent asks before it acts")
	f.StringVar(&o.exec, "exec", "",
		"a shell `COMMAND` that gets each message on standard input, and whose output is the reply")
	f.BoolVar(&o.chat, "chat", false, "give --exec sessions, files, progress, and commands such as /stop")
	f.StringVar(&o.dir, "dir", ".", "the `FOLDER` in which the agent works")
	f.StringVar(&o.transcribe, "transcribe", "",
		"a shell `COMMAND` that gets a voice note on standard input, and prints its words")
	f.Func("exec-timeout", "the longest `DURATION` of a turn (default 10m, and 2h with --chat or --acp)", o.setTimeout)
	f.Func("allow-author", "the `ID` of a user whose messages may reach the agent; repeat it, or use commas", o.addAuthors)
	return f
}

func (o *options) setTimeout(text string) (err error) {
	if o.timeout, err = time.ParseDuration(text); err != nil {
		return errors.New("it needs a number and the unit s, m or h, such as 90s or 1h30m")
	}
	return nil
}

func (o *options) addEvents(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" && !o.follows(name) {
			o.source.Events = append(o.source.Events, name)
		}
	}
	return nil
}

func (o *options) addAuthors(list string) error {
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		id, err := message.ParseID(text)
		if err != nil {
			return errors.New("a user's id is the number that Copy User ID gives in Discord")
		}
		o.authors = append(o.authors, id)
	}
	if len(o.authors) == 0 { // an unset shell variable must not admit everybody
		return errors.New("it names nobody")
	}
	return nil
}

func (o options) checkSource() error {
	s := o.source
	_, port, badAddress := net.SplitHostPort(s.Listen)
	_, badArguments := protocol.Canonical([]byte(s.Arguments))
	switch {
	case s.Server == "":
		return errors.New("--server is required")
	case o.db == "":
		return errors.New("--db is required")
	case o.unsubscribe:
		return nil
	case len(s.Events) == 0:
		return errors.New("--event is required")
	case s.Listen == "" && s.Callback != "":
		return errors.New("--callback needs --listen; without both, events come by push or poll")
	case s.Listen != "" && s.IfOffered:
		return errors.New("--if-offered is for push and poll; leave out --listen")
	case s.Listen != "" && (badAddress != nil || port == ""):
		return errors.New("--listen needs a host and a port, such as 127.0.0.1:8080")
	case badArguments != nil:
		return errors.New(`--arguments must be a JSON object, such as '{"repo":"acme/site"}'`)
	}
	return nil
}

func (o options) checkAgent(given map[string]bool) error {
	agent := "--exec"
	if o.acp != "" {
		agent = "--acp"
	}
	foreign := func(event string) bool { return event != tool.DMEvent && event != tool.MentionEvent }
	for _, c := range [][2]string{{"--acp", o.acp}, {"--exec", o.exec}, {"--transcribe", o.transcribe}} {
		if strings.HasPrefix(c[1], "-") { // it has swallowed the next flag, which would show only at the first message
			return fmt.Errorf("%s is followed by a flag, not a command; a command with spaces needs quotes", c[0])
		}
	}
	switch {
	case given["acp"] && strings.TrimSpace(o.acp) == "":
		return errors.New("--acp needs the agent's command, such as claude-agent-acp or 'gemini --acp'")
	case o.acp != "" && o.exec != "":
		return errors.New("--acp and --exec each name the agent; give only one")
	case o.acpMode != "" && o.acp == "":
		return errors.New("--acp-mode has no effect without --acp")
	case o.chat && !o.answers():
		return errors.New("--chat needs an agent; give --exec or --acp")
	case o.transcribe != "" && !o.chat:
		return errors.New("--transcribe has no effect without --chat or --acp")
	case given["exec-timeout"] && o.timeout <= 0:
		return errors.New("--exec-timeout must be positive, such as 90s")
	case !o.answers() && len(o.authors) > 0:
		return errors.New("--allow-author has no effect without --exec or --acp")
	case !o.answers() && given["dir"]:
		return errors.New("--dir has no effect without --exec or --acp")
	case o.answers() && slices.ContainsFunc(o.source.Events, foreign):
		return fmt.Errorf("%s can answer only %s and %s", agent, tool.DMEvent, tool.MentionEvent)
	case o.answers() && o.follows(tool.MentionEvent) && len(o.authors) == 0:
		return fmt.Errorf("%s needs --allow-author for mentions, or anybody in the guild could reach the command", agent)
	}
	return nil
}

// workingFolder returns an absolute path, since the agent is told of its folders by path.
func workingFolder(dir string) (string, error) {
	switch info, err := os.Stat(dir); {
	case dir == "": // an unset shell variable must not put the agent in some other folder
		return "", errors.New("--dir is empty; name a folder, or leave the flag out for the current one")
	case err != nil && strings.HasPrefix(dir, "~"):
		return "", fmt.Errorf("--dir %q: no shell has replaced the ~; write the whole path, or $HOME in its place", dir)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("--dir %q does not exist", dir)
	case err != nil:
		return "", fmt.Errorf("--dir: %w", err)
	case !info.IsDir():
		return "", fmt.Errorf("--dir %q is not a folder", dir)
	}
	return filepath.Abs(dir)
}
