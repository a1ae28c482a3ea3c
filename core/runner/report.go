package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/internal/markdown"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	retryHint       = "`/retry` runs it again."
	stoppedLine     = "⏹ This turn was stopped."
	interruptedLine = "⚠️ This turn was interrupted by a restart, and may be partly done. " + retryHint
	unsentLine      = "⚠️ Discord refused the answer. `/retry` sends it again."
	forgotNote      = "-# The agent no longer had this conversation's session, so a new one began."

	answerFile    = "answer.md"
	previewLength = 1500 // characters of an answer that goes as a file
)

var (
	errTimeout   = errors.New("it ran out of time")
	errNoFolders = errors.New("its folders could not be made")
)

// report makes the reply to a turn that has run its course.
func (t *turn) report(folders Folders, answer Answer, err error) Reply {
	t.mu.Lock()
	denial, forgot := t.denial, t.work.Forgot
	t.mu.Unlock()

	d := draft{body: plainText(answer.Text)}
	if len(d.body) > MaxAnswer {
		d.body, answer.End = strings.ToValidUTF8(d.body[:MaxAnswer], ""), Exhausted
	}
	if !errors.Is(err, errNoFolders) { // what a failed turn has made goes too, since /retry gets an empty outbox
		t.collect(folders, &d)
	}
	switch empty := blank(d.body) && len(d.files) == 0; {
	case err != nil:
		t.Log.Printf("the turn for %q failed: %v", t.lead.eventID, err)
		d.head = "⚠️ " + t.explain(err)
	case empty && denial != "":
		d.head, denial = "⚠️ "+denial+" The agent said no more. Tell it what to do instead, or send `/retry`.", ""
	case answer.End == Declined:
		d.head = "⚠️ The agent's model declined to go on. Put it another way, or send `/new`."
	case answer.End == Exhausted:
		d.head = "⚠️ The agent reached a limit before it had finished. Tell it to go on."
	case empty:
		d.head = "⚠️ The agent ended without an answer. " + retryHint
	}
	if denial != "" {
		d.notes = append(d.notes, "-# "+denial)
	}
	if forgot {
		d.notes = append(d.notes, forgotNote)
	}
	return t.fit(folders, d)
}

func (t *turn) explain(err error) string {
	failure, known := errors.AsType[*Failure](err)
	if !known {
		failure = &Failure{Detail: err.Error()}
	}
	detail := oneLine(failure.Detail, 300)
	var line string
	switch {
	case errors.Is(err, errTimeout):
		line = fmt.Sprintf("This turn was ended after %s, the limit that `%s` sets. %s", spell(t.Timeout), t.Names.Timeout, retryHint)
	case errors.Is(err, errNoFolders):
		line = "The agent was not started, since its working folder cannot be written. The log has the cause. Mend it, then send `/retry`."
	case failure.Cause == Missing:
		line = fmt.Sprintf("The agent's command could not be started (%s). Install it, or correct the command, then send `/retry`.", detail)
	case failure.Cause == LoggedOut:
		line = "The agent needs a login. Start it in a terminal on its machine and log in, then send `/retry`."
	case failure.Cause == ModeRefused:
		line = fmt.Sprintf("The agent got no prompt, since its mode could not be set (%s). Correct the mode, then send `/retry`.", detail)
	default:
		line = fmt.Sprintf("The agent failed (%s). The log may say more. %s", detail, retryHint)
	}
	if t.inDM && !blank(failure.Said) {
		line += "\nIt said: " + code(oneLine(failure.Said, 500))
	}
	return line
}

// draft is a reply of any length.
type draft struct {
	head  string // what went wrong, if anything did
	body  string
	notes []string
	files []message.File
}

// collect leaves room for the answer's own file, if it may need one.
func (t *turn) collect(folders Folders, d *draft) {
	maxFiles, maxBytes := tool.MaxFiles, int64(tool.MaxFileBytes)
	if utf8.RuneCountInString(d.body) > tool.MaxContent-previewLength {
		maxFiles, maxBytes = maxFiles-1, maxBytes-int64(len(d.body))
	}
	files, left, err := t.Workspace.Collect(folders, maxFiles, maxBytes)
	if d.files = files; err != nil {
		t.Log.Printf("cannot read the outbox for %q: %v", t.lead.eventID, err)
		d.notes = append(d.notes, "-# The agent's outbox could not be read. The log has the cause.")
	}
	if left > 0 {
		d.notes = append(d.notes, fmt.Sprintf("-# Left in the outbox: %s. A reply takes %d files and 10 MiB, and no link or folder.",
			count(left, "item"), tool.MaxFiles))
	}
}

// fit turns a draft that is too long into its beginning and a file.
func (t *turn) fit(folders Folders, d draft) Reply {
	reply := Reply{Text: d.text(d.body), Files: d.files, Answer: d.head == ""}
	unsent := "-# The files could not be sent, which needs the `media` feature. They are still in the turn's outbox."
	if utf8.RuneCountInString(reply.Text) > tool.MaxContent {
		name := answerFile
		for slices.ContainsFunc(d.files, func(f message.File) bool { return f.Name == name }) {
			name = "whole-" + name
		}
		reply.Text = d.text(beginning(d.body, previewLength), "-# The whole answer is in "+name+".")
		reply.Files = append([]message.File{{Name: name, Data: []byte(d.body)}}, d.files...)
		unsent = "-# The rest, and any files, could not be sent, which needs the `media` feature."
		if _, err := t.Workspace.Save(folders, answerFile, strings.NewReader(d.body)); err == nil {
			unsent += " The whole answer is " + answerFile + " among the turn's files."
		}
	}
	if len(reply.Files) > 0 {
		room := tool.MaxContent - utf8.RuneCountInString(d.text("x", unsent))
		reply.Bare = d.text(beginning(d.body, room), unsent)
	}
	return reply
}

func (d draft) text(body string, more ...string) string {
	var parts []string
	for _, part := range []string{d.head, body, strings.Join(append(more, d.notes...), "\n")} {
		if !blank(part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "\n\n")
}

// beginning returns at most limit characters, cut so that their markup is whole.
func beginning(text string, limit int) string {
	parts := markdown.Split(strings.ToValidUTF8(text[:min(len(text), 2*limit*utf8.UTFMax)], ""), limit)
	if len(parts) == 0 {
		return ""
	}
	return strings.TrimRight(parts[0], "\n")
}
