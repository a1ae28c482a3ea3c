package discord

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

// heard is a request as a stub got it.
type heard struct {
	*http.Request
	body string
}

func (h heard) line() string { return h.Method + " " + h.RequestURI }

// newStub returns a client of a server that keeps the exact requests. Without a handler, each gets an id.
func newStub(t *testing.T, handler http.HandlerFunc) (*Client, <-chan heard) {
	t.Helper()
	requests := make(chan heard, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		kept := r.Clone(t.Context())
		kept.Body = io.NopCloser(bytes.NewReader(body))
		requests <- heard{kept, string(body)}
		if handler != nil {
			handler(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"id":"7"}`)
	}))
	t.Cleanup(server.Close)
	client, err := New(Config{Token: "abc", APIURL: server.URL})
	require.NoError(t, err)
	return client, requests
}

const pingsNobody = `"allowed_mentions":{"parse":[],"replied_user":false}`
