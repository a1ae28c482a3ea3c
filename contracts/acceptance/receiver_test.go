package acceptance

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	secretA  = "whsec_QUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFB"
	secretB  = "whsec_QkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJC"
	hookPath = "/hook-path?hook-query"

	dms      = "message.created"
	mentions = "message.mentioned"

	hangUp = 0 // in place of a status
)

// webhook is one POST whose signature the reference library has accepted.
type webhook struct {
	EventID, Name, Cursor, Type, Challenge string
	Data                                   object
	Error                                  struct{ Code int }

	header http.Header
	body   []byte
	status int // what the receiver answered
}

func (h webhook) signedWith(secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.Verify(h.body, h.header) == nil
}

// receiver is a subscriber's callback.
type receiver struct {
	w      *world
	name   string
	url    string
	got    chan webhook // all but challenges
	answer atomic.Pointer[func(webhook) int]
}

func (w *world) receiver(name string) *receiver {
	r := &receiver{w: w, name: name, got: make(chan webhook, 1<<16)}
	r.answerWith(func(webhook) int { return http.StatusNoContent })
	server := httptest.NewServer(r)
	w.Cleanup(server.Close)
	r.url = server.URL + hookPath
	return r
}

// subscriber returns a receiver that has subscribed.
func (w *world) subscriber(name string) *receiver {
	r := w.receiver(name)
	r.subscribe(nil)
	return r
}

func (r *receiver) answerWith(answer func(webhook) int) { r.answer.Store(&answer) }

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the worker was killed
	}
	hook := webhook{header: request.Header, body: body}
	assert.NoError(r.w, json.Unmarshal(body, &hook))
	assert.True(r.w, hook.signedWith(secretA) || hook.signedWith(secretB), "bad signature")
	if hook.Type == "verification" {
		fmt.Fprintf(w, `{"challenge":%q}`, hook.Challenge)
		return
	}
	hook.status = (*r.answer.Load())(hook)
	r.got <- hook
	if hook.status == hangUp {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(hook.status)
}

func (r *receiver) params(more object) object {
	params := object{"name": r.name, "delivery": object{"mode": "webhook", "url": r.url, "secret": secretA}}
	maps.Copy(params, more)
	return params
}

type subscribed struct {
	ID, Cursor     string
	RefreshBefore  time.Time
	Truncated      bool
	DeliveryStatus struct {
		Active    bool
		LastError string
	}
}

func (r *receiver) subscribe(more object) subscribed {
	r.w.Helper()
	return result[subscribed](r.w, "events/subscribe", r.params(more))
}

func (r *receiver) unsubscribe() {
	r.w.Helper()
	result[object](r.w, "events/unsubscribe", object{"name": r.name, "delivery": object{"url": r.url}})
}

func (r *receiver) next() webhook {
	r.w.Helper()
	select {
	case hook := <-r.got:
		return hook
	case <-r.w.ctx.Done():
		require.FailNow(r.w, "no webhook came")
		return webhook{}
	}
}

// expect takes the next webhooks, which must have these event ids or control types.
func (r *receiver) expect(labels ...string) (last webhook) {
	r.w.Helper()
	for _, label := range labels {
		last = r.next()
		require.Equal(r.w, label, last.EventID+last.Type)
	}
	return last
}

// distinct takes webhooks until it has n event ids or control types, and returns them without repeats.
func (r *receiver) distinct(n int) (labels []string) {
	r.w.Helper()
	for len(labels) < n {
		if hook := r.next(); !slices.Contains(labels, hook.EventID+hook.Type) {
			labels = append(labels, hook.EventID+hook.Type)
		}
	}
	return labels
}

// skip drops repeats of an event, and returns the first other webhook.
func (r *receiver) skip(eventID string) webhook {
	for {
		if hook := r.next(); hook.EventID != eventID {
			return hook
		}
	}
}
