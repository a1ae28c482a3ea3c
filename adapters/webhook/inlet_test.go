package webhook

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/signature"
)

const (
	ourSecret   = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	otherSecret = "whsec_BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB"

	eventBody        = `{"eventId":"e1","name":"note","timestamp":"2026-01-02T03:04:05Z","data":{"n":9007199254740993},"cursor":"new"}`
	verificationBody = `{"type":"verification","challenge":"a\"b"}`
	gapBody          = `{"type":"gap","cursor":"new"}`
	terminatedBody   = `{"type":"terminated","error":{"code":-32012,"message":"revoked"}}`
)

var errBusy = errors.New("a detail that is not for the sender")

func eventWith(old, replacement string) string {
	return strings.Replace(eventBody, old, replacement, 1)
}

// inlet is a handler with one record, and one signed request to it. A test alters them and calls serve.
type inlet struct {
	*testing.T
	store    client.Store
	record   client.Record
	receiver client.Receiver
	body     string
	request  *http.Request

	callback func() error // what each callback does
	told     []any        // the messages that they got
	errs     []error
}

func newInlet(t *testing.T, body string) *inlet {
	in := &inlet{T: t, store: memstore.NewClient(), body: body, callback: func() error { return nil }}
	in.record = client.Record{Secret: ourSecret, Subscription: client.Subscription{
		Key: "k", ID: "sub", Name: "note", Arguments: []byte("{}"), URL: "https://agent.example/hook",
		Status: client.Active, Cursor: "old", RefreshBefore: time.Now().Add(time.Hour).Truncate(time.Second).UTC(),
	}}
	in.receiver = client.Receiver{
		Store: in.store, OnEvent: hear[client.Event](in), OnGap: hear[client.Gap](in), OnTerminated: hear[client.Termination](in),
		OnError: func(err error) { in.errs = append(in.errs, err) },
	}
	in.request = httptest.NewRequest(http.MethodPost, "/hook?a=1&mcp_event_subscription=k", strings.NewReader(body))
	in.request.Header.Set("Content-Type", "application/json")
	in.request.Header.Set(headerSubscription, "sub")
	in.sign("m1", 0, ourSecret)
	return in
}

// hear also checks that the record is left alone until the callback returns.
func hear[M any](in *inlet) func(context.Context, client.Subscription, M) error {
	return func(_ context.Context, sub client.Subscription, message M) error {
		require.Equal(in, in.record.Subscription, sub)
		require.Equal(in, []client.Record{in.record}, in.stored())
		in.told = append(in.told, message)
		return in.callback()
	}
}

func (in *inlet) sign(id string, ahead time.Duration, secrets ...signature.Secret) {
	h, err := signature.Sign(id, time.Now().Add(ahead), []byte(in.body), secrets...)
	require.NoError(in, err)
	in.request.Header.Set(headerID, h.ID)
	in.request.Header.Set(headerTimestamp, h.Timestamp)
	in.request.Header.Set(headerSignature, h.Signature)
}

func (in *inlet) stored() []client.Record {
	all, err := in.store.List(in.Context())
	require.NoError(in, err)
	return all
}

// serve also checks what holds for every request: a refusal changes nothing, and only OnError hears why.
func (in *inlet) serve() *httptest.ResponseRecorder {
	require.NoError(in, in.store.Set(in.Context(), in.record))
	response := httptest.NewRecorder()
	NewHandler(in.receiver).ServeHTTP(response, in.request)
	if response.Code != 200 {
		require.Empty(in, response.Body.String())
	}
	if response.Code != 204 {
		require.Equal(in, []client.Record{in.record}, in.stored())
	}
	require.Equal(in, response.Code >= 400, len(in.errs) == 1, in.errs)
	return response
}

// faultyStore fails to write, and if asked to, to read.
type faultyStore struct {
	client.Store
	fault      func() error
	unreadable bool
}

func (s faultyStore) Get(ctx context.Context, key string) (client.Record, error) {
	if s.unreadable {
		return client.Record{}, s.fault()
	}
	return s.Store.Get(ctx, key)
}

func (s faultyStore) Update(context.Context, string, func(*client.Record) error) (client.Record, error) {
	return client.Record{}, s.fault()
}

func (s faultyStore) Delete(context.Context, string) error { return s.fault() }
