package scenario

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// watchedPhone also shows typing and edits.
type watchedPhone struct {
	*phone
	store *memstore.Store

	// The guild's mutex guards these.
	typed  int
	edited []string
}

func runWatchedPhone(t *testing.T, features feature.Set, story func(p *watchedPhone)) {
	runPhone(t, func(plain *phone) {
		p := &watchedPhone{phone: plain, store: memstore.New()}
		p.config.Store, p.config.Discord, p.config.NoTyping, p.config.Scope.Features = p.store, p, false, features
		p.config.Retention = 2 * time.Hour
		p.start()
		story(p)
	})
}

func (p *watchedPhone) Type(context.Context, message.ID) error {
	p.change(func() { p.typed++ })
	return nil
}

func (p *watchedPhone) Edit(_ context.Context, r message.Revision) error {
	p.change(func() { p.edited = append(p.edited, r.Text) })
	return nil
}

func (p *watchedPhone) typesAfter(wait time.Duration) (typed int) {
	pass(wait)
	p.change(func() { typed, p.typed = p.typed, 0 })
	return typed
}

func (p *watchedPhone) tells(request tool.SayRequest, want tool.Status) {
	p.Helper()
	receipt, err := tool.Say(p.Context(), p.worker.Tools(), request)
	require.NoError(p, err)
	require.Equal(p, want, receipt.Status)
}

func TestAPostBringsTypingBackAndLeavesTheReceipt(t *testing.T) {
	runWatchedPhone(t, feature.Receipts|feature.Updates, func(p *watchedPhone) {
		poll := p.poller()
		m := p.dm("build it")
		poll(p.worker)
		require.Equal(p, 1, p.typesAfter(1100*time.Millisecond))

		p.tells(tool.SayRequest{Kind: tool.Post, EventID: dmEvent(m), Key: "k", Content: "begun"}, tool.Sent)
		assert.Equal(p, 1, p.typesAfter(300*time.Millisecond))
		p.shows(aMoment, "👀", m)

		p.reply(p.worker, m)
		assert.Zero(p, p.typesAfter(time.Minute))
		p.shows(0, "-", m)
	})
}

func TestThePrivateAnswerToAClickIsNoReply(t *testing.T) {
	runWatchedPhone(t, feature.Receipts, func(p *watchedPhone) {
		poll := p.poller()
		m := p.dm("deploy")
		poll(p.worker)
		p.shows(aMoment, "👀", m)

		ask := message.IDBefore(time.Now())
		private := message.Message{ID: ask + 1, Channel: dmID, Reference: &message.Reference{Message: ask}}
		private.Author.ID = botID
		p.dispatch(private)
		p.shows(aLongWait, "👀", m)
	})
}

func TestAnAskEndsAndIsRemovedAfterItsFeatureIsTurnedOff(t *testing.T) {
	runWatchedPhone(t, feature.Ask, func(p *watchedPhone) {
		p.tells(tool.SayRequest{
			Kind: tool.Ask, Key: "k", Content: "Deploy?", Choices: []string{"Yes", "No"}, WaitSeconds: new(0.0),
		}, tool.Pending)
		p.config.Scope.Features = 0
		p.restart()

		pass(time.Hour + time.Minute)
		p.change(func() { assert.Equal(p, []string{ranOut}, p.edited) })
		pass(2 * time.Hour)
		_, err := p.store.Entry(p.Context(), reply.Ref{Key: "k"})
		assert.ErrorIs(p, err, reply.ErrNotFound)
	})
}
