//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	tokenVariable = "DISCORD_MCP_ACCESS_TOKEN"
	usage         = `Usage: earshot-listen --server URL --event NAME --db FILE [options]
       earshot-listen --server URL --db FILE --unsubscribe

Subscribes to an MCP event, and prints each one as a line of JSON. A bearer secret for the server is
taken from ` + tokenVariable + `.

`
)

type options struct {
	server, token, db string
	event, arguments  string
	listen, callback  string
	unsubscribe       bool

	exec    string
	timeout time.Duration
	authors []message.ID
}

// parseOptions returns flag.ErrHelp once it has written the help.
func parseOptions(args []string, help io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.server, "server", "", "the `URL` of the MCP endpoint, such as http://127.0.0.1:3000/mcp")
	flags.StringVar(&o.event, "event", "", "the event's `NAME`, such as message.created")
	flags.StringVar(&o.listen, "listen", "", "the `HOST:PORT` on which to receive webhooks; without it, events come by push or poll")
	flags.StringVar(&o.db, "db", "", "the SQLite `FILE` for the subscription and its events")
	flags.StringVar(&o.arguments, "arguments", "{}", "the event's arguments, a `JSON` object")
	flags.StringVar(&o.callback, "callback", "", "the HTTPS `URL` that leads to --listen, for a server on another machine")
	flags.StringVar(&o.exec, "exec", "", "a shell `COMMAND` that gets each message on standard input, and whose output is the reply")
	flags.DurationVar(&o.timeout, "exec-timeout", 10*time.Minute, "how long the command may take for one message")
	flags.Func("allow-author", "the `ID` of a user whose messages may reach the command; repeat it, or use commas", o.addAuthors)
	flags.BoolVar(&o.unsubscribe, "unsubscribe", false, "end the subscription in --db, and exit")
	if err = flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(help, usage)
		flags.SetOutput(help)
		flags.PrintDefaults()
	}
	if err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag; a value with spaces needs quotes", flags.Arg(0))
	}
	o.token = strings.TrimSpace(os.Getenv(tokenVariable))
	return o, o.check()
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

func (o options) check() error {
	_, port, badAddress := net.SplitHostPort(o.listen)
	_, badArguments := protocol.Canonical(json.RawMessage(o.arguments))
	switch {
	case o.server == "":
		return errors.New("--server is required")
	case o.db == "":
		return errors.New("--db is required")
	case o.unsubscribe:
		return nil
	case o.event == "":
		return errors.New("--event is required")
	case o.listen == "" && o.callback != "":
		return errors.New("--callback needs --listen; without both, events come by push or poll")
	case o.listen != "" && (badAddress != nil || port == ""):
		return errors.New("--listen needs a host and a port, such as 127.0.0.1:8080")
	case badArguments != nil:
		return errors.New(`--arguments must be a JSON object, such as '{"repo":"acme/site"}'`)
	case o.exec == "" && len(o.authors) > 0:
		return errors.New("--allow-author has no effect without --exec")
	case o.exec != "" && replyTools[o.event] == "":
		return fmt.Errorf("--exec can answer only %s and %s", tool.DMEvent, tool.MentionEvent)
	case o.exec != "" && o.event == tool.MentionEvent && len(o.authors) == 0:
		return errors.New("--exec needs --allow-author for mentions, or anybody in the guild could reach the command")
	case o.timeout <= 0:
		return errors.New("--exec-timeout must be positive, such as 90s")
	}
	return nil
}
