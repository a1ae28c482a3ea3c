package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/tool"
)

// outgoing is a stored reply.
type outgoing struct {
	entry
	work  Work
	after <-chan struct{} // if set, it is sent only once this is closed
}

// dispatch sends a lane's replies in the order in which they were stored.
func (l *lane) dispatch(out outgoing) {
	if l.outgoing = append(l.outgoing, out); len(l.outgoing) > 1 {
		return
	}
	l.tasks.Go(func() {
		for more := true; more; {
			arrived, err := l.send(out)
			if err != nil {
				return // the next start sends it
			}
			out, more = l.close(out, arrived)
		}
	})
}

// send returns an error only if the runner is ending.
func (l *lane) send(out outgoing) (arrived bool, err error) {
	if out.after != nil {
		<-out.after
	}
	for _, ask := range out.work.Asks {
		if _, err := l.say(l.ctx, "withdraw a question", ask.withdrawal()); err != nil && !refused(err) {
			return false, err
		}
	}
	reply := *out.work.Reply
	receipt, err := l.reply(out.eventID, reply)
	if refused(err) && len(reply.Files) > 0 {
		if !errors.Is(err, tool.ReplyChanged) { // then an earlier run may have sent it without them
			l.doWithout("sending files", err)
		}
		receipt, err = l.reply(out.eventID, reply.withoutFiles())
	}
	switch {
	case refused(err):
		l.Log.Printf("no reply to %q: %s", out.eventID, loggable(err))
	case err != nil:
		return false, err
	case receipt.Status == tool.Sent:
		l.Log.Printf("reply to %q: sent", out.eventID)
		return true, nil
	default:
		l.Log.Printf("reply to %q: %q: %q", out.eventID, receipt.Status, receipt.Reason)
	}
	if receipt.Status == tool.Failed && reply.Answer {
		l.apologize(out.eventID)
	}
	return false, nil
}

func (l *lane) reply(eventID string, reply Reply) (tool.Receipt, error) {
	request := tool.SayRequest{Kind: tool.Reply, EventID: eventID, Content: reply.Text, Files: reply.Files}
	return l.say(l.ctx, fmt.Sprintf("reply to %q", eventID), request)
}

// apologize tries once to say that there is an answer. What Discord refused may have been only its files.
func (l *lane) apologize(eventID string) {
	ctx, cancel := clock.WithTimeout(l.ctx, l.Clock, asideTimeout)
	defer cancel()
	_, _ = l.Tools.Say(ctx, tool.SayRequest{Kind: tool.Post, EventID: eventID, Key: "unsent", Content: unsentLine})
}

// close records that a reply is done with, and returns the next one.
func (l *lane) close(out outgoing, arrived bool) (next outgoing, more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	mark := Mark{Position: out.position, Closed: true}
	if !arrived && out.work.Reply.Answer {
		mark.Work.Reply, l.conversation.Retry = out.work.Reply, &Retry{Unsent: out.position}
	}
	if !l.store([]Mark{mark}) {
		return next, false
	}
	if l.outgoing = slices.Delete(l.outgoing, 0, 1); len(l.outgoing) > 0 {
		return l.outgoing[0], true
	}
	l.changed.Fire()
	return next, false
}

func (r Reply) withoutFiles() Reply {
	if len(r.Files) > 0 {
		r.Text, r.Files, r.Bare = r.Bare, nil, ""
	}
	return r
}
