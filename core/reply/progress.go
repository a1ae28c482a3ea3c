package reply

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/internal/markdown"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	progressHint = "This event shows no progress message, which needs no mending. Go on, and send the reply."
	deletedLine  = "somebody deleted the progress message"
)

func progressRef(eventID string) Ref { return Ref{EventID: eventID, Key: progressKey} }

// Progress shows the draft's text in the event's one progress message, which the first call creates. It does not
// wait for an edit. Without text it only tells the status. After the reply it refuses with [tool.AlreadyAnswered].
func (l *Ledger) Progress(ctx context.Context, draft Draft) (tool.Receipt, error) {
	if err := l.checkEdits(); err != nil {
		return tool.Receipt{}, err
	}
	text := l.progressText(draft.Text)
	var ln *line
	if text != "" {
		// The text is noted first, so that calls which overtake each other below still leave the latest.
		if ln = l.lines.hold(draft.Question, text); ln == nil {
			return tool.Receipt{}, tool.Refuse(tool.RateLimited, "too many progress messages are waiting for an edit")
		}
		defer l.lines.release(ln)
	}
	if replied, err := l.replied(ctx, draft.EventID); err != nil {
		return tool.Receipt{}, err
	} else if replied {
		return tool.Receipt{}, tool.Refuse(tool.AlreadyAnswered, "the event has been answered")
	}
	e, err := l.read(ctx, progressRef(draft.EventID))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return tool.Receipt{}, err
	}
	if ln == nil {
		return e.progressReceipt(draft.Channel), nil
	}
	created := ""
	if !e.fixed() || e.State() == Sending {
		result, err := l.createProgress(ctx, draft, text)
		if err != nil {
			return tool.Receipt{}, err
		}
		if e = result.entry; !result.repeated && !e.last().Reconciled {
			created = e.last().Text
		}
	}
	if e.State() == Sent && l.lines.place(ln, e.last().Message, created) {
		l.spawn(func() { l.editLines(draft.Channel) })
	}
	return e.progressReceipt(draft.Channel), nil
}

func (l *Ledger) createProgress(ctx context.Context, draft Draft, text string) (delivery, error) {
	defer l.dueChanged.Fire()
	draft.Kind, draft.Key, draft.Text = tool.Progress, progressKey, text
	fresh := l.entryOf(draft, maxPart)
	fresh.Parts, fresh.Due = []Part{{Text: text, State: Pending}}, fresh.Created.Add(firstRecheck)
	return l.deliver(ctx, fresh, nil)
}

// progressText fits a text into one message by keeping its end, where a log has its news.
func (l *Ledger) progressText(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if l.config.Tables {
		if aligned := markdown.Tabulate(text); utf8.RuneCountInString(aligned) <= maxPart {
			return aligned
		}
	}
	if utf8.RuneCountInString(text) <= maxPart {
		return text
	}
	runes := []rune(strings.TrimSpace(text))
	if len(runes) <= maxPart {
		return string(runes)
	}
	return "…" + string(runes[len(runes)-maxPart+1:])
}

// replied reports whether all of an event's reply is sent.
func (l *Ledger) replied(ctx context.Context, eventID string) (bool, error) {
	e, err := l.read(ctx, Ref{EventID: eventID})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil && e.State() == Sent, err
}

func (e Entry) progressReceipt(channel message.ID) tool.Receipt {
	if !e.fixed() || e.State() == Sending {
		return tool.Receipt{Status: tool.Pending, Channel: channel, MessageIDs: []message.ID{}}
	}
	receipt := e.receipt()
	if receipt.Status != tool.Sent {
		receipt.RecoveryHint = progressHint
	}
	return receipt
}
