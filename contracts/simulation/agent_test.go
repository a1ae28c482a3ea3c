package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

// partFormat begins each part of a reply, so that a message in Discord tells which call it came from.
const partFormat = "to %d text %d part %d of %d"

type part struct {
	question           message.ID
	text, index, parts int
}

func parsePart(text string) (p part, err error) {
	_, err = fmt.Sscanf(text, partFormat, (*uint64)(&p.question), &p.text, &p.index, &p.parts)
	return p, err
}

// paragraphs returns texts of which no two fit in one message.
func paragraphs(parts int, heading func(index int) string) []string {
	texts := make([]string, parts)
	for i := range texts {
		if texts[i] = heading(i); i < parts-1 {
			texts[i] += " " + strings.Repeat("x", 1800-len(texts[i]))
		} else if i > 0 {
			texts[i] += " " + strings.Repeat("x", 200)
		}
	}
	return texts
}

func joined(paragraphs []string) string { return strings.Join(paragraphs, "\n\n") }

func replyText(question message.ID, text, parts int) string {
	return joined(paragraphs(parts, func(i int) string { return fmt.Sprintf(partFormat, uint64(question), text, i, parts) }))
}

// replyFiles returns the files that go with any reply to a question.
func (w *world) replyFiles(question *said) []message.File {
	if !w.has(feature.Media) || rand.New(rand.NewPCG(uint64(question.ID), w.seed)).IntN(4) > 0 {
		return nil
	}
	return filesOf(uint64(question.ID), false)
}

// answer makes a few calls for one event: at once or much later, mostly with the same text.
func (w *world) answer(eventID string, question *said, r *rand.Rand) {
	// The length belongs to the question, so that the calls after a repeated delivery are identical too.
	parts := 1
	if n := rand.New(rand.NewPCG(w.seed, uint64(question.ID))).IntN(50); n < 4 {
		parts = 2 + n/3
	}
	for range 1 + r.IntN(3) {
		wait := upTo(r, pick(r, 10*time.Millisecond, 10*time.Millisecond, 20*time.Second, 10*time.Minute))
		text := pick(r, 0, 0, 0, 0, 1)
		w.tasks.Go(func() {
			if pause(w.ctx, wait) {
				w.callReply(eventID, question, text, parts)
			}
		})
	}
}

func (w *world) callReply(eventID string, question *said, text, parts int) {
	var k *process
	var open *worker.Worker
	if w.locked(func() { k, open = w.anyWorker(w.dice("reply to " + eventID)) }); k == nil {
		return
	}
	w.locked(func() { w.audience.tried[question], question.texts[text] = true, true })
	receipt, err := tool.Say(k.life, open.Tools(), tool.SayRequest{
		Kind: tool.Reply, EventID: eventID, Content: replyText(question.ID, text, parts), Files: w.replyFiles(question),
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if k.life.Err() != nil {
		return
	}
	w.note("agent: text %d for %s: %s %v, error %v", text, eventID, receipt.Status, receipt.MessageIDs, err)
	switch {
	case errors.Is(err, tool.ReplyChanged) && !question.texts[1-text], errors.Is(err, tool.ScopeRejected), errors.Is(err, tool.ValidationFailed):
		w.breach("swallowed reply: the one to %s was refused without a cause: %v", question.ID, err)
	case errors.Is(err, tool.ReplyChanged):
		w.count("other text refused")
	case errors.As(err, new(*tool.Refusal)):
	case err != nil && k.thaws.Load() != 0: // a freeze outlasts its deadlines
	case errors.Is(err, errNoRoom):
	case err != nil:
		w.breach("a reply to %s failed on a sound store: %v", question.ID, err)
	default:
		w.checkReceipt(receipt, question, text, parts)
		w.count("reply " + string(receipt.Status))
		if receipt.Status == tool.Sent {
			question.answered = time.Now()
		}
		if len(receipt.MessageIDs) > 1 {
			w.count("reply in parts")
		}
		if receipt.Reconciled && receipt.Reason == "" {
			w.count("evidence")
		} else if receipt.Reconciled && receipt.Status == tool.Sent {
			w.count("forgotten reply found")
		}
	}
}
