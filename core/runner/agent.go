package runner

import (
	"context"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// MaxAnswer is the most text, in bytes, that an Agent needs to keep of one turn.
const MaxAnswer = 8 << 20

// Agent does the work of a turn. Up to four turns run at once, but never two of one conversation.
type Agent interface {
	// Run returns when the turn is over. If ctx ends first, it ends the turn and all that the turn has started, and
	// returns only after that. An error is a *Failure where the cause is known. The Answer that comes with one holds
	// what the agent had said by then.
	Run(ctx context.Context, turn Turn, watcher Watcher) (Answer, error)
	// Describe says at once, in a line that anybody may read, what the agent is and whether it asks before it acts.
	Describe() string
}

// Turn is one piece of work. Without Config.Chat it has only the ids and the prompt.
type Turn struct {
	EventID      string // the event that gets the reply
	Author       message.ID
	Conversation message.ID
	// Prompt is what people wrote, with the runner's notes on it. A third party's words never begin it.
	Prompt string
	// Command is the message if that is a command of the agent's own, such as /compact.
	Command string
	Session Session
	Folders Folders
	Files   []File // the prompt names them too
}

// Session is the agent's memory of one conversation. It lasts until /new.
type Session struct {
	ID      string `json:"id"`                // a UUID
	Turn    int    `json:"turn"`              // the number of the latest turn, from 1
	Handle  string `json:"handle,omitempty"`  // the agent's own name for it, from Watcher.Began
	Briefed bool   `json:"briefed,omitempty"` // the agent has been told where it is read
}

// File is an attachment on disk.
type File struct {
	Name string // as its sender called it
	Path string
}

// Watcher is how an Agent reaches the person during a turn. Any goroutine may call it until Run returns.
type Watcher interface {
	// Began records that the agent has made a new session, in place of Turn.Session.Handle if there was one.
	Began(handle string)
	// Show replaces what the progress message shows. It does not block, and keeps the Activity.
	Show(Activity)
	// Permit asks the author, and waits for the answer or the end of ctx or of the turn.
	Permit(ctx context.Context, request tool.Permission) Verdict
}

// Activity is what an agent is doing.
type Activity struct {
	Plan []Step
	Tool string // the title of the tool call in progress, if any
	Kind string // its kind: read, edit, delete, move, search, execute, think, fetch or other
	Text string // the end of what the agent has said so far; 2 KiB is enough
}

// Step is a line of an agent's plan.
type Step struct {
	Title        string
	Active, Done bool
}

// Verdict is the author's answer to a request for permission.
type Verdict int

// The verdicts.
const (
	Deny Verdict = iota
	Allow
	AlwaysAllow // only if the request has Always
)

// Answer is what a turn has brought.
type Answer struct {
	Text string
	End  End
}

// End is why an agent stopped by itself.
type End int

// The ends.
const (
	Finished  End = iota
	Cancelled     // as some agents say after a denied permission
	Exhausted     // it reached a limit of its own, or MaxAnswer
	Declined      // its model refused to go on
)

// Failure is a turn that went wrong for a known cause.
type Failure struct {
	Cause Cause
	// Detail is in the adapter's own words, such as "exit status 3". It goes into logs and replies.
	Detail string
	// Said is the agent's own error, which may hold anything. It is shown in a DM, and never logged.
	Said string
}

func (f *Failure) Error() string { return f.Detail }

// Cause is a kind of Failure.
type Cause int

// The causes.
const (
	Crashed     Cause = iota // the agent ended, or answered with an error
	Missing                  // its command cannot be found or started
	LoggedOut                // it needs a login
	ModeRefused              // it could not be put into the mode that was wanted, so it got no prompt
)
