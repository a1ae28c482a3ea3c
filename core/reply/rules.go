package reply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	reviewHint = "The message may or may not be in Discord. Leave it to the owner, and do not send the text " +
		"by any other tool. Repeating the identical call is safe: it never sends that part again."
	failedHint = "Discord refused the message, and the identical call returns this same record. Leave it to the owner."
)

// fixed reports whether the text can no longer be changed.
func (e Entry) fixed() bool {
	return e.Ask.Outcome != "" || slices.ContainsFunc(e.Parts, func(p Part) bool { return p.State != Pending })
}

// moot reports whether what has not left must stay: the ask has ended, or the progress message has been tidied up
// before it was sent, so that nobody would delete it.
func (e Entry) moot() bool { return e.Ask.Outcome != "" || e.Kind == tool.Progress && e.Due.IsZero() }

// next returns the first part that is not sent, which holds back all later ones, or nil.
func (e Entry) next() *Part {
	if i := slices.IndexFunc(e.Parts, func(p Part) bool { return p.State != Sent }); i >= 0 {
		return &e.Parts[i]
	}
	return nil
}

func (e Entry) part(nonce string) *Part {
	if i := slices.IndexFunc(e.Parts, func(p Part) bool { return p.Nonce == nonce }); i >= 0 {
		return &e.Parts[i]
	}
	return nil
}

func (p *Part) markSent(id message.ID, reconciled bool) {
	p.State, p.Message, p.Reconciled, p.Reason, p.Released = Sent, id, reconciled, "", false
}

// markFault records how a send failed.
func (p *Part) markFault(fault *message.Fault) {
	switch fault.Kind {
	case message.Refused:
		p.State, p.Reason = Failed, fault.Error()
	case message.Uncertain:
		p.State, p.Reason = Uncertain, fault.Error()
	default:
		*p = Part{Text: p.Text, Nonce: p.Nonce, State: Pending}
	}
}

// receipt describes an entry whose next part, if any, is failed or unsettled.
func (e Entry) receipt() tool.Receipt {
	receipt := tool.Receipt{Status: tool.Sent, Channel: e.Channel, MessageIDs: []message.ID{}}
	for _, p := range e.Parts {
		if p.State == Sent && p.Message != 0 {
			receipt.MessageIDs = append(receipt.MessageIDs, p.Message)
		}
		receipt.Reconciled = receipt.Reconciled || p.Reconciled
	}
	if len(receipt.MessageIDs) > 0 {
		receipt.MessageID = &receipt.MessageIDs[0]
	}
	switch p := e.next(); {
	case p == nil:
		receipt.Reason = e.Parts[len(e.Parts)-1].Reason
	case p.State == Failed:
		receipt.Status, receipt.Reason, receipt.RecoveryHint = tool.Failed, p.Reason, failedHint
	default:
		receipt.Status, receipt.Reason, receipt.RecoveryHint = tool.NeedsReview, p.Reason, reviewHint
	}
	return receipt
}

// changed is the refusal of other content under this entry's key.
func (e Entry) changed() error {
	switch {
	case e.Key != "":
		return tool.Refuse(tool.ReplyChanged, "that key already stands for another message; a new message needs a new key")
	case len(e.Files) > 0:
		return tool.Refuse(tool.ReplyChanged, "this event already has a reply with another text or other files")
	}
	return tool.Refuse(tool.ReplyChanged, "this event already has a reply with another text")
}

// withPartsSent adds to a refusal how much of the entry is in Discord all the same.
func (e Entry) withPartsSent(err error) error {
	sent := slices.IndexFunc(e.Parts, func(p Part) bool { return p.State != Sent })
	refusal, ok := errors.AsType[*tool.Refusal](err)
	if !ok || sent <= 0 {
		return err
	}
	told := *refusal
	told.Message += fmt.Sprintf("; %d of %d parts went out, and the identical call sends the rest", sent, len(e.Parts))
	return &told
}
