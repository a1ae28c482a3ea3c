package scenario

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/signature"
)

const (
	catalogJSON    = `{"events":[{"name":"polled","delivery":["poll"]},{"name":"note","delivery":["poll","webhook"]}]}`
	terminatedJSON = `{"type":"terminated","error":{"code":-32012,"message":"revoked"}}`
)

var (
	errLink      = errors.New("the link broke")
	errForbidden = &client.ServerError{Code: -32012, Message: "no"}
)

// agent is a Subscriber and a Receiver on one store, and the server that they talk to. Unless a
// story says otherwise, that grants an hour to every request.
type agent struct {
	*testing.T
	*client.Subscriber
	store    client.Store
	config   client.Config
	receiver client.Receiver

	mu      sync.Mutex
	calls   []rpc
	methods map[string]method
	heard   []string // by the callbacks
}

// rpc is one request as the server saw it.
type rpc struct {
	Method, Name, Params string
	At                   time.Time
}

type method func(ctx context.Context, params json.RawMessage) (string, error)

func saying(result string, err error) method {
	return func(context.Context, json.RawMessage) (string, error) { return result, err }
}

// granting answers events/subscribe with a lifetime and further members.
func granting(lifetime time.Duration, members string) method {
	return func(context.Context, json.RawMessage) (string, error) {
		return fmt.Sprintf(`{"id":"sub","refreshBefore":%q%s}`, time.Now().Add(lifetime).Format(time.RFC3339Nano), members), nil
	}
}

// after lets something happen while the request is under way.
func (m method) after(meanwhile func()) method {
	return func(ctx context.Context, params json.RawMessage) (string, error) {
		meanwhile()
		return m(ctx, params)
	}
}

func runAgent(t *testing.T, story func(a *agent)) {
	synctest.Test(t, func(t *testing.T) { story(newAgent(t)) })
}

func newAgent(t *testing.T) *agent {
	a := &agent{T: t, store: memstore.NewClient(), methods: map[string]method{
		"events/list": saying(catalogJSON, nil), "events/subscribe": granting(time.Hour, `,"cursor":"c0"`), "events/unsubscribe": saying("{}", nil),
	}}
	a.receiver = client.Receiver{
		Store:   a.store,
		OnEvent: func(_ context.Context, _ client.Subscription, e client.Event) error { return a.hear(e.ID) },
		OnGap:   func(context.Context, client.Subscription, client.Gap) error { return a.hear("gap") },
	}
	a.config = client.Config{Server: a, Store: a.store, Clock: clock.System{}, Random: rand.Reader}
	a.Subscriber = client.NewSubscriber(a.config)
	return a
}

// restartWith replaces the Subscriber, as a new process would.
func (a *agent) restartWith(change func(*client.Config)) {
	change(&a.config)
	a.Subscriber = client.NewSubscriber(a.config)
}

func (a *agent) Call(ctx context.Context, method, name string, params json.RawMessage) (json.RawMessage, error) {
	a.mu.Lock()
	a.calls = append(a.calls, rpc{method, name, string(params), time.Now()})
	serve := a.methods[method]
	a.mu.Unlock()
	result, err := serve(ctx, params)
	return json.RawMessage(result), err
}

func (a *agent) on(verb string, serve method) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.methods["events/"+verb] = serve
}

// asked takes the requests since the last call, and returns those with the verb.
func (a *agent) asked(verb string) []rpc {
	synctest.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	calls := a.calls
	a.calls = nil
	return slices.DeleteFunc(calls, func(c rpc) bool { return c.Method != "events/"+verb })
}

func (a *agent) hear(what string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.heard = append(a.heard, what)
	return nil
}

// hears takes what the callbacks have heard since the last call, which must be this.
func (a *agent) hears(want ...string) {
	a.Helper()
	synctest.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	require.Equal(a, want, a.heard)
	a.heard = nil
}

type wish = client.Request

func (a *agent) trySubscribe(changes ...func(*wish)) (client.Subscription, error) {
	request := wish{Name: "note", URL: hookURL, Key: "k"}
	for _, change := range changes {
		change(&request)
	}
	return a.Subscribe(a.Context(), request)
}

func (a *agent) subscribe(changes ...func(*wish)) client.Subscription {
	a.Helper()
	subscription, err := a.trySubscribe(changes...)
	require.NoError(a, err)
	return subscription
}

func (a *agent) refresh() error {
	_, err := a.Refresh(a.Context(), "k")
	return err
}

func (a *agent) records() []client.Record {
	records, err := a.store.List(a.Context())
	require.NoError(a, err)
	return records
}

func (a *agent) record() client.Record {
	a.Helper()
	records := a.records()
	require.Len(a, records, 1)
	return records[0]
}

// deliver posts a body to the only subscription, and returns the status.
func (a *agent) deliver(body string) int {
	record := a.record()
	headers, err := signature.Sign("m", time.Now(), []byte(body), record.Secret)
	require.NoError(a, err)
	return a.receiver.Receive(a.Context(), client.Webhook{Key: record.Key, ID: "sub", Headers: headers, Body: []byte(body)}, time.Now()).Status
}

func eventAt(cursor string) string {
	return fmt.Sprintf(`{"eventId":"e","name":"note","timestamp":"2026-01-02T03:04:05Z","data":{},"cursor":%q}`, cursor)
}

// renew runs the loop until stop or the end of the story. The bubble fails a test that leaks a goroutine.
func (a *agent) renew() (stop func()) {
	ctx, cancel := context.WithCancel(a.Context())
	var loop sync.WaitGroup
	loop.Go(func() {
		a.Renew(ctx, client.RenewOptions{
			OnTruncated: func(s client.Subscription) { _ = a.hear("truncated " + s.Key) },
			OnError:     func(s client.Subscription, err error) { _ = a.hear(s.Key + ": " + err.Error()) },
		})
	})
	stop = func() {
		cancel()
		loop.Wait()
	}
	a.Cleanup(stop)
	synctest.Wait()
	return stop
}
