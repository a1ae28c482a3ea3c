package scenario

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

const clickerID, strangerID = 20, 21

// parlour is a ledger that asks and shows progress, and the Discord channel in which it does.
type parlour struct {
	*testing.T
	store    *tardyStore
	ledger   *reply.Ledger
	stop     func() // ends the ledger and its tender
	question reply.Question

	mu      sync.Mutex
	posted  []message.Outgoing    // a message's id is its index plus one
	showing map[message.ID]string // the text of those that exist
	edits   []time.Time
	answers []message.ClickAnswer
	typed   []time.Time
	faults  map[string][]*message.Fault // for the coming calls, by method
	onSend  func()
}

// tardyStore counts the calls that asks and progress make, and can delay their commits.
type tardyStore struct {
	*memstore.Store
	delay, calls atomic.Int64
}

func (s *tardyStore) UpdateEntry(ctx context.Context, ref reply.Ref, quota reply.Quota, update func(*reply.Entry) error) error {
	s.calls.Add(1)
	time.Sleep(time.Duration(s.delay.Swap(0)))
	return s.Store.UpdateEntry(ctx, ref, quota, update)
}

func (s *tardyStore) EntryOfToken(ctx context.Context, token string) (reply.Entry, error) {
	s.calls.Add(1)
	return s.Store.EntryOfToken(ctx, token)
}

func (s *tardyStore) DueEntries(ctx context.Context, limit int) ([]reply.Entry, error) {
	s.calls.Add(1)
	return s.Store.DueEntries(ctx, limit)
}

func runParlour(t *testing.T, story func(p *parlour)) {
	synctest.Test(t, func(t *testing.T) {
		pass(20 * 365 * day) // the fake clock starts before Discord's ids do
		p := &parlour{
			T: t, store: &tardyStore{Store: memstore.New()}, showing: map[message.ID]string{}, faults: map[string][]*message.Fault{},
		}
		p.start(p.config("first"))
		pass(time.Second)
		p.question = reply.Question{EventID: "e", Position: 1, Channel: channelID, Message: message.IDBefore(time.Now()) + 1}
		story(p)
	})
}

func (p *parlour) config(name string) reply.Config {
	return reply.Config{Store: p.store, Sender: p, History: p, Editor: p, Clicks: p, Bot: botID, Author: clickerID, Worker: name}
}

// start replaces the ledger.
func (p *parlour) start(config reply.Config) {
	if p.stop != nil {
		p.stop()
	}
	ledger := reply.NewLedger(config)
	ctx, cancel := context.WithCancel(p.Context())
	var tender sync.WaitGroup
	tender.Go(func() { ledger.Tend(ctx) })
	p.ledger, p.stop = ledger, func() { cancel(); tender.Wait(); ledger.Close() }
	p.Cleanup(p.stop)
	synctest.Wait()
}

func (p *parlour) fail(method string, faults ...*message.Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults[method] = faults
}

// call runs effect, unless the method is to fail. An uncertain fault comes after the effect.
func (p *parlour) call(method string, effect func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.faults[method]) == 0 {
		return effect()
	}
	fault := p.faults[method][0]
	if p.faults[method] = p.faults[method][1:]; fault.Kind == message.Uncertain {
		_ = effect()
	}
	return fault
}

func (p *parlour) Send(_ context.Context, m message.Outgoing) (id message.ID, err error) {
	if during := p.onSend; during != nil {
		p.onSend = nil
		during()
	}
	err = p.call("send", func() error {
		p.posted = append(p.posted, m)
		id = message.ID(len(p.posted))
		p.showing[id] = m.Text
		return nil
	})
	return id, err
}

func (p *parlour) Edit(_ context.Context, r message.Revision) error {
	p.mu.Lock()
	p.edits = append(p.edits, time.Now())
	p.mu.Unlock()
	return p.call("edit", func() error {
		if _, ok := p.showing[r.Message]; !ok {
			return &message.Fault{Kind: message.Refused, Status: 404, Code: 10008}
		}
		p.showing[r.Message] = r.Text
		return nil
	})
}

func (p *parlour) Delete(_ context.Context, _, id message.ID) error {
	return p.call("delete", func() error { delete(p.showing, id); return nil })
}

func (p *parlour) AnswerClick(_ context.Context, click message.Click, answer message.ClickAnswer) error {
	return p.call("answer", func() error {
		if time.Since(click.ID.Time()) > message.ClickWindow {
			p.Error("a click was acknowledged too late")
		}
		if p.answers = append(p.answers, answer); answer.Revised != "" {
			p.showing[click.Message] = answer.Revised
		}
		return nil
	})
}

func (p *parlour) Type(context.Context, message.ID) error {
	return p.call("type", func() error { p.typed = append(p.typed, time.Now()); return nil })
}

func (p *parlour) After(context.Context, message.ID, message.ID) ([]message.Message, error) {
	return nil, nil
}

func (p *parlour) Latest(context.Context, message.ID, int) ([]message.Message, error) {
	return nil, nil
}

// shows returns the text of each message that exists, once all that can happen at this instant has.
func (p *parlour) shows() (texts []string) {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.posted {
		if text, ok := p.showing[message.ID(i+1)]; ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func (p *parlour) answered() []message.ClickAnswer {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.answers)
}

// press is a click, made now, on a button of the latest message.
func (p *parlour) press(user message.ID, button int) message.Click {
	p.mu.Lock()
	defer p.mu.Unlock()
	return message.Click{
		ID: message.IDBefore(time.Now()) + 1, Channel: channelID, Message: message.ID(len(p.posted)), User: user,
		Button: p.posted[len(p.posted)-1].With.Buttons[button].ID,
	}
}
