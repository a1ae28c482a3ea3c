package reply

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	reviewHint = "The message may or may not be in Discord. Leave it to the owner, and do not send the text " +
		"by any other tool. Repeating the identical call is safe: it never sends that part again."
	failedHint = "Discord refused the message, and the identical call returns this same record. Leave it to the owner."
)

func newEntry(question Question, text string, now time.Time) Entry {
	entry := Entry{Question: question, Text: text, Created: now}
	for i, part := range split(text, maxPart) {
		// A derived nonce lets Discord catch a repeat even when the ledger has been lost.
		sum := sha256.Sum256(fmt.Append(nil, question.EventID, "\x00", i, "\x00", part))
		entry.Parts = append(entry.Parts, Part{Text: part, Nonce: base64.RawURLEncoding.EncodeToString(sum[:18]), State: Pending})
	}
	return entry
}

// fixed reports whether the text can no longer be changed.
func (e Entry) fixed() bool {
	return slices.ContainsFunc(e.Parts, func(p Part) bool { return p.State != Pending })
}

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
	p.State, p.Message, p.Reconciled, p.Reason = Sent, id, reconciled, ""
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
