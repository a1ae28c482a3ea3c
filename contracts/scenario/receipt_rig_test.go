package scenario

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

// phone is whole workers with receipts on, and the Discord in which a person sees them.
type phone struct {
	*testing.T
	*guild
	message.Downloader
	message.Editor
	message.ClickAnswerer

	receiver *engine
	config   worker.Config
	worker   *worker.Worker
	stop     func()

	// The guild's mutex guards these.
	listener   *message.Listener
	signs      map[message.ID][]string
	reactions  []time.Time // of each request, to add or to remove
	lines      []message.Outgoing
	reactFault error
	replyFault error
	lineFault  error
}

// ownStore hides that the memory store can be shared.
type ownStore struct{ worker.Store }

func runPhone(t *testing.T, story func(p *phone)) {
	synctest.Test(t, func(t *testing.T) {
		pass(20 * 365 * day) // the fake clock starts before Discord's ids do
		p := &phone{T: t, guild: newGuild(), receiver: &engine{T: t}, signs: map[message.ID][]string{}}
		p.config = worker.Config{
			Scope: scope, Owner: "me", Store: ownStore{memstore.New()}, Discord: p, Poster: p.receiver, NoTyping: true,
		}
		p.config.Scope.Features = feature.Receipts
		story(p)
	})
}

func (p *phone) launch() (w *worker.Worker, stop func()) {
	w, err := worker.Open(p.Context(), p.config)
	require.NoError(p, err)
	ctx, cancel := context.WithCancel(p.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(p, w.Run(ctx)) })
	p.Cleanup(running.Wait)
	pass(2 * time.Second)
	return w, func() {
		cancel()
		running.Wait()
	}
}

func (p *phone) start() { p.worker, p.stop = p.launch() }

func (p *phone) restart() {
	p.stop()
	p.start()
}

func (p *phone) Listen(ctx context.Context, l message.Listener) error {
	l.Up(false)
	p.change(func() { p.listener = &l })
	<-ctx.Done()
	p.change(func() { p.listener = nil })
	return nil
}

func (*phone) Type(context.Context, message.ID) error { return nil }

func (p *phone) Send(_ context.Context, m message.Outgoing) (id message.ID, err error) {
	p.change(func() {
		if err = p.replyFault; m.Answers == 0 {
			if err = p.lineFault; err == nil || message.FaultOf(err).Kind == message.Uncertain {
				p.lines = append(p.lines, m)
			}
		}
	})
	return message.IDBefore(time.Now()) + 2, err
}

func (p *phone) React(ctx context.Context, channel, id message.ID, emoji string) error {
	err := p.Unreact(ctx, channel, id, emoji)
	if err == nil {
		p.change(func() { p.signs[id] = append(p.signs[id], emoji) })
	}
	return err
}

func (p *phone) Unreact(_ context.Context, _, id message.ID, emoji string) (err error) {
	p.change(func() {
		if p.reactions, err = append(p.reactions, time.Now()), p.reactFault; err == nil {
			p.signs[id] = slices.DeleteFunc(p.signs[id], func(other string) bool { return other == emoji })
		}
	})
	return err
}

// say writes a message, which the gateway passes on if a worker listens.
func (p *phone) say(channel, author message.ID, text string) message.Message {
	m := p.write(channel, author, text)
	m.Place, _ = p.Place(p.Context(), channel)
	p.dispatch(m)
	return m
}

func (p *phone) dispatch(m message.Message) {
	var listener *message.Listener
	if p.change(func() { listener = p.listener }); listener != nil {
		listener.Message(m)
	}
	synctest.Wait()
}

func (p *phone) dm(text string) message.Message { return p.say(dmID, authorID, text) }

func (p *phone) subscribe(name string) {
	_, err := p.worker.Events().Subscribe(p.Context(), protocol.Caller{Principal: "me"},
		params{Name: name, Delivery: protocol.Delivery{Mode: "webhook", URL: hookURL, Secret: secretA}})
	require.NoError(p, err)
}

// poller returns a function that takes the DMs from now on, through any worker.
func (p *phone) poller() (poll func(*worker.Worker)) {
	at := protocol.Position{Name: tool.DMEvent}
	poll = func(w *worker.Worker) {
		result, err := w.Feeds().Poll(p.Context(), protocol.Caller{Principal: "me"}, protocol.PollParams{Position: at})
		require.NoError(p, err)
		at.Cursor = &result.Cursor
	}
	poll(p.worker)
	return poll
}

func dmEvent(m message.Message) string { return inbox.EventIDs(m.ID)[0] }

func (p *phone) reply(w *worker.Worker, m message.Message) {
	_, err := w.Tools().Reply(p.Context(), tool.ReplyRequest{EventID: dmEvent(m), Content: "answer"})
	require.NoError(p, err)
}

// shows waits, and then expects the signs of the messages, with a dash for none.
func (p *phone) shows(wait time.Duration, want string, messages ...message.Message) {
	p.Helper()
	pass(wait)
	var got []string
	p.change(func() {
		for _, m := range messages {
			if got = append(got, strings.Join(p.signs[m.ID], "+")); len(p.signs[m.ID]) == 0 {
				got[len(got)-1] = "-"
			}
		}
	})
	require.Equal(p, want, strings.Join(got, " "))
}

func (p *phone) cost() (reactions, lines int) {
	p.change(func() { reactions, lines = len(p.reactions), len(p.lines) })
	return reactions, lines
}

func (p *phone) costs(reactions, lines int) {
	p.Helper()
	gotReactions, gotLines := p.cost()
	require.Equal(p, [2]int{reactions, lines}, [2]int{gotReactions, gotLines}, "reactions and lines")
}
