package scenario

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

const botID, channelID = 10, 50

// desk is a reply ledger with one question, and the Discord channel that it answers in.
type desk struct {
	*testing.T
	store    *memstore.Store
	ledger   *reply.Ledger
	question reply.Question

	mu      sync.Mutex
	history []message.Message
	closed  bool // the bot may not read history, which then looks empty
	sends   int
	script  []sendStep // one for each coming send; after them, sends succeed
}

// sendStep is what happens to one send.
type sendStep struct {
	arrives bool
	fault   *message.Fault
	during  func()
}

func runDesk(t *testing.T, story func(d *desk)) {
	synctest.Test(t, func(t *testing.T) {
		pass(20 * 365 * day) // the fake clock starts before Discord's ids do
		d := &desk{T: t, store: memstore.New()}
		d.ledger = d.worker("first", nil)
		pass(time.Second)
		d.question = reply.Question{EventID: "e", Position: 1, Channel: channelID, Message: message.IDBefore(time.Now()) + 1}
		pass(time.Second)
		story(d)
	})
}

func (d *desk) worker(name string, alive func(string) bool) *reply.Ledger {
	ledger := reply.NewLedger(reply.Config{Store: d.store, Sender: d, History: d, Clock: clock.System{}, Bot: botID, Worker: name, Alive: alive})
	d.Cleanup(ledger.Close)
	return ledger
}

func (d *desk) Send(_ context.Context, m message.Outgoing) (message.ID, error) {
	step := sendStep{arrives: true}
	d.mu.Lock()
	if d.sends++; len(d.script) > 0 {
		step, d.script = d.script[0], d.script[1:]
	}
	id := d.question.Message + message.ID(len(d.history)+1)
	if step.arrives {
		d.history = append(d.history, arrived(id, m))
	}
	d.mu.Unlock()
	if step.during != nil {
		step.during()
	}
	time.Sleep(100 * time.Millisecond)
	if step.fault != nil {
		return 0, step.fault
	}
	return id, nil
}

func arrived(id message.ID, m message.Outgoing) message.Message {
	made := message.Message{ID: id, Channel: m.Channel, Author: message.Author{ID: botID}, Text: m.Text, Nonce: m.Nonce}
	if m.Answers != 0 {
		made.Reference = &message.Reference{Message: m.Answers, Channel: m.Channel}
	}
	if m.With != nil {
		made.Attachments = len(m.With.Files)
	}
	return made
}

func (d *desk) After(_ context.Context, _, after message.ID) ([]message.Message, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	page := slices.DeleteFunc(slices.Clone(d.history), func(m message.Message) bool { return m.ID <= after || d.closed })
	return page[:min(len(page), message.PageSize)], nil
}

func (d *desk) Latest(context.Context, message.ID, int) ([]message.Message, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.closed:
		return nil, nil
	case len(d.history) == 0:
		return []message.Message{{ID: d.question.Message}}, nil
	}
	return slices.Clone(d.history[len(d.history)-1:]), nil
}

func (d *desk) try(text string) (tool.Receipt, error) {
	return d.ledger.Reply(d.Context(), d.question, text)
}

func (d *desk) reply(text string, want tool.Status) tool.Receipt {
	d.Helper()
	receipt, err := d.try(text)
	require.NoError(d, err)
	require.Equal(d, want, receipt.Status)
	return receipt
}
