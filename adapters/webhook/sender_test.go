package webhook

import (
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/signature"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, options SenderOptions, url string) callback.Outcome {
	sender := NewSender(options)
	defer sender.Close()
	return sender.Post(t.Context(), callback.Request{URL: url, Body: []byte("{}")})
}

var loopback = SenderOptions{AllowLoopback: true}

func TestPostsCarryTheHeadersAndShareAConnection(t *testing.T) {
	seen := make(chan *http.Request, 2)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r })
	sender := NewSender(loopback)
	defer sender.Close()
	request := callback.Request{
		URL: server.URL, Subscription: "sub_1", Body: []byte("{}"),
		Headers: signature.Headers{ID: "id", Timestamp: "12", Signature: "v1,x"},
	}
	require.True(t, sender.Post(t.Context(), request).Accepted())
	require.True(t, sender.Post(t.Context(), request).Accepted())

	first, second := <-seen, <-seen
	assert.Equal(t, first.RemoteAddr, second.RemoteAddr)
	for name, want := range map[string]string{
		"content-type": "application/json", "content-length": "2", "x-mcp-subscription-id": "sub_1",
		"webhook-id": "id", "webhook-timestamp": "12", "webhook-signature": "v1,x",
	} {
		assert.Equal(t, want, first.Header.Get(name), name)
	}
}

func TestARedirectIsAnAnswer(t *testing.T) {
	target := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	server := serve(t, http.RedirectHandler(target.URL, http.StatusTemporaryRedirect).ServeHTTP)
	assert.Equal(t, http.StatusTemporaryRedirect, post(t, loopback, server.URL).Status)
}

func TestAnEndlessAnswerIsCutShort(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for {
			if _, err := w.Write(make([]byte, 4096)); err != nil {
				return
			}
		}
	})
	outcome := post(t, loopback, server.URL)
	assert.True(t, outcome.Accepted())
	assert.Len(t, outcome.Body, 16384)
}

func TestFaultsSayWhetherTheRequestMayHaveArrived(t *testing.T) {
	closed := serve(t, nil)
	closed.Close()
	assert.Equal(t, callback.Unreachable, post(t, loopback, closed.URL).Fault)

	dropping := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	assert.Equal(t, callback.Broken, post(t, loopback, dropping.URL).Fault)
	assert.Equal(t, callback.Unreachable, post(t, SenderOptions{}, dropping.URL).Fault, "HTTP without the option")

	hung := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	sender := NewSender(loopback)
	sender.timeout = 300 * time.Millisecond
	assert.Equal(t, callback.AnswerTimeout, sender.Post(t.Context(), callback.Request{URL: hung.URL}).Fault)
}

func TestHTTPSNeedsATrustedCertificateAndAnAllowedAddress(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	ranges := []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

	assert.True(t, post(t, SenderOptions{RootCAs: roots, AllowCIDRs: ranges}, server.URL).Accepted())
	assert.Equal(t, callback.Unreachable, post(t, SenderOptions{RootCAs: roots}, server.URL).Fault)
	assert.Equal(t, callback.BadTLS, post(t, loopback, server.URL).Fault)
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	assert.Equal(t, 7*time.Second, retryAfter("7"))
	assert.Greater(t, retryAfter("99999999999999999999"), time.Hour)
	assert.InDelta(t, time.Hour, retryAfter(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), float64(time.Minute))
	assert.Zero(t, retryAfter("soon"))
	assert.Zero(t, retryAfter("-3"))
}
