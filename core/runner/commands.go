package runner

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/earshot-mcp/earshot/core/inbox"
)

// kind is what a message asks of the runner.
type kind int

const (
	talk         kind = iota
	bareStop          // talk, unless there is something to stop
	agentCommand      // such as /compact, which the agent must get by itself
	stopCommand
	newCommand
	retryCommand
	statusCommand
	helpCommand
)

var commands = map[string]kind{
	"stop": stopCommand, "new": newCommand, "retry": retryCommand, "status": statusCommand, "help": helpCommand,
}

var agentCommands = regexp.MustCompile(`^/[A-Za-z][\w:-]*(\s|$)`) // a path is none

const (
	helpText = "Write, speak or send files, and your agent answers. These messages are for me:\n" +
		"`/stop` ends what runs here, and drops what waits\n" +
		"`/new` does that, and begins a new session\n" +
		"`/retry` runs the last failed or interrupted turn again\n" +
		"`/status` says what runs and what waits\n" +
		"`!` works in place of `/`. Any other `/command` goes to the agent as it is."
	nothingToRetry = "There is nothing to retry."
	retryLater     = "Another turn is under way here. Send `/retry` again when it has ended."
)

func classify(payload inbox.Payload) kind {
	text := strings.TrimSpace(words(payload))
	word := strings.ToLower(strings.TrimRight(text, ".!")) // a phone adds the full stop
	switch {
	case word == "stop":
		return bareStop
	case strings.IndexAny(word, "/!") == 0 && commands[word[1:]] != talk:
		return commands[word[1:]]
	case agentCommands.MatchString(text) && !hasContent(payload.Extras):
		return agentCommand
	}
	return talk
}

func (k kind) merges() bool { return k == talk || k == bareStop }

// accept obeys a command, and queues all else.
func (l *lane) accept(e entry) {
	busy := l.turn != nil && !l.turn.settled || len(l.queue) > 0
	switch {
	case e.kind == stopCommand, e.kind == newCommand:
		l.stop(e)
	case e.kind == bareStop && (busy || e.late): // a late one may be meant for a turn that a restart has ended
		l.stop(e)
	case e.kind == statusCommand:
		l.store(nil, replyTo(e, l.status()))
	case e.kind == helpCommand:
		l.store(nil, replyTo(e, helpText))
	case e.kind == retryCommand && busy && l.conversation.Retry == nil:
		l.store(nil, replyTo(e, nothingToRetry))
	case e.kind == retryCommand && busy: // if it waited, it could repeat a turn that has not failed yet
		l.store(nil, replyTo(e, retryLater))
	default:
		l.queue = append(l.queue, e)
	}
}

func replyTo(e entry, text string) outgoing {
	return outgoing{entry: e, work: Work{Reply: &Reply{Text: text}}}
}

// stop commits all its effects as one, so that a crash cannot bring back a part of what it ended.
func (l *lane) stop(command entry) {
	var replies []outgoing
	var lines []string
	t := l.turn
	if t != nil && !t.settled && t.begun() {
		line := stoppedLine
		if command.kind != newCommand {
			line += " " + retryHint
		}
		replies, lines = append(replies, l.cutShort(t.lead, t.work, line)), append(lines, "Stopped.")
	}
	dropped := closing(positions(l.queue)...)
	if l.queue = nil; len(dropped) > 0 {
		lines = append(lines, fmt.Sprintf("Dropped %s that waited.", count(len(dropped), "message")))
	}
	if command.kind == newCommand {
		l.conversation = Conversation{}
		lines = append(lines, "Your next message begins a new session.")
	} else if lines == nil {
		lines = append(lines, "Nothing is running here.")
	}
	lines = append(lines, l.elsewhere()...)
	replies = append(replies, replyTo(command, strings.Join(lines, " ")))
	if t != nil {
		t.settled = true
		t.cancel()
		replies[0].after = t.over // nothing says "stopped" before it is true
	}
	l.store(dropped, replies...)
}

func (l *lane) status() string {
	lines := []string{"Nothing is running here."}
	if t := l.turn; t != nil && t.begun() && !t.settled {
		lines[0] = fmt.Sprintf("Turn %d has been running for %s, since <t:%d:t>.",
			l.conversation.Session.Turn, spell(l.Clock.Now().Sub(t.began)), t.began.Unix())
		if len(t.work.Asks) > 0 {
			lines[0] += " " + askingLine
		}
	}
	if n := len(l.queue); n > 0 {
		lines = append(lines, fmt.Sprintf("Waiting: %s.", count(n, "message")))
	}
	lines = append(lines, l.elsewhere()...)
	if l.conversation.Retry != nil {
		lines = append(lines, "`/retry` would take up the last turn that went wrong.")
	}
	lines = append(lines, fmt.Sprintf("This session has had %s.", count(l.conversation.Session.Turn, "turn")), l.Agent.Describe())
	return plainText(strings.Join(lines, "\n"))
}

// elsewhere has a line if other conversations are busy, since a command acts only where it is sent.
func (l *lane) elsewhere() []string {
	others := l.running
	if l.turn != nil {
		others--
	}
	if others == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Running elsewhere: %s, of at most %d at once.", count(others, "turn"), maxTurns)}
}
