package scenario

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	secretA = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	secretB = "whsec_BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB"
	hookURL = "https://agent.example/hook"
)

// engine is the log, subscriptions and delivery with an event type that is not Discord's, and the
// receiver of all its webhooks.
type engine struct {
	*testing.T
	store   *memstore.Store
	config  subscription.Config
	log     *event.Log
	service *subscription.Service
	caller  protocol.Caller
	stop    func()

	mu     sync.Mutex
	posts  []post
	answer func(post) callback.Outcome
}

// post is one webhook as the receiver saw it.
type post struct {
	callback.Request
	At        time.Time
	EventID   string
	Type      protocol.ControlType
	Cursor    string
	Challenge string
	Error     protocol.WireError
}

func (p post) label() string { return p.EventID + string(p.Type) }

func runEngine(t *testing.T, story func(e *engine)) {
	synctest.Test(t, func(t *testing.T) {
		e := &engine{T: t, store: memstore.New(), caller: protocol.Caller{Principal: "owner"}}
		e.config = subscription.Config{
			Catalog: event.Catalog{{Definition: protocol.Definition{Name: "note"}}, {Definition: protocol.Definition{Name: "other"}}},
			Poster:  e, Clock: clock.System{}, Random: rand.Reader, RetryWindow: time.Minute,
		}
		e.start()
		defer func() { e.stop() }()
		story(e)
	})
}

func (e *engine) start() { e.startWith(e.store) }

func (e *engine) startWith(subscriptions subscription.Store) {
	var err error
	e.log, err = event.Open(e.Context(), event.Config{Store: e.store, Clock: clock.System{}, Random: rand.Reader})
	require.NoError(e, err)
	e.deliver(subscriptions)
}

func (e *engine) deliver(subscriptions subscription.Store) {
	e.config.Log, e.config.Store = e.log, subscriptions
	e.service = subscription.NewService(e.config)
	ctx, cancel := context.WithCancel(e.Context())
	done := make(chan error, 1)
	go func() { done <- e.service.Deliver(ctx) }()
	e.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(e, <-done)
	})
	synctest.Wait()
}

// restartOn stops cleanly and starts on a store, which may be a copy taken earlier.
func (e *engine) restartOn(store *memstore.Store) {
	e.stop()
	e.store = store
	e.start()
}

func (e *engine) Post(ctx context.Context, request callback.Request) callback.Outcome {
	p := post{Request: request, At: time.Now()}
	require.NoError(e, json.Unmarshal(request.Body, &p))
	e.mu.Lock()
	e.posts = append(e.posts, p)
	answer := e.answer
	e.mu.Unlock()
	switch {
	case p.Type == protocol.Verification:
		return callback.Outcome{Status: 200, Body: fmt.Appendf(nil, `{"challenge":%q}`, p.Challenge)}
	case answer != nil:
		if outcome := answer(p); ctx.Err() == nil {
			return outcome
		}
		return callback.Outcome{Fault: callback.Broken}
	}
	return callback.Outcome{Status: 204}
}

func (e *engine) answerWith(answer func(post) callback.Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answer = answer
}

// refuse makes the receiver answer posts of these labels with these statuses, and accept the rest.
func (e *engine) refuse(statuses map[string]int) {
	e.answerWith(func(p post) callback.Outcome { return callback.Outcome{Status: max(statuses[p.label()], 204)} })
}

func (e *engine) emit(ids ...string) {
	for _, id := range ids {
		require.NoError(e, e.log.Append(e.Context(), event.Event{ID: id, Name: "note", Data: []byte("{}")}))
	}
	synctest.Wait()
}

type params = protocol.SubscribeParams

func (e *engine) trySubscribe(changes ...func(*params)) (protocol.SubscribeResult, error) {
	p := params{Name: "note", Delivery: protocol.Delivery{Mode: "webhook", URL: hookURL, Secret: secretA}}
	for _, change := range changes {
		change(&p)
	}
	return e.service.Subscribe(e.Context(), e.caller, p)
}

func (e *engine) subscribe(changes ...func(*params)) protocol.SubscribeResult {
	result, err := e.trySubscribe(changes...)
	require.NoError(e, err)
	synctest.Wait()
	return result
}

func (e *engine) unsubscribe() error {
	return e.service.Unsubscribe(e.Context(), e.caller, protocol.UnsubscribeParams{Name: "note", Delivery: protocol.Delivery{URL: hookURL}})
}

func from(cursor string) func(*params) { return func(p *params) { p.Cursor = &cursor } }
func to(url string) func(*params)      { return func(p *params) { p.Delivery.URL = url } }
func lasting(d time.Duration) func(*params) {
	return func(p *params) { p.TTLMs = new(float64(d.Milliseconds())) }
}

// pass lets fake time go by.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// expect takes the posts since the last call, which must have these labels, and returns them.
func (e *engine) expect(labels string) []post {
	e.Helper()
	posts := e.take()
	var got []string
	for _, p := range posts {
		got = append(got, p.label())
	}
	require.Equal(e, labels, strings.Join(got, " "))
	return posts
}

func (e *engine) take() []post {
	synctest.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	posts := e.posts
	e.posts = nil
	return posts
}
