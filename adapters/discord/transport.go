package discord

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// maxPayload bounds a REST answer and a gateway frame. A large guild takes a few megabytes.
	maxPayload     = 16 << 20
	maxHeaderBytes = 64 << 10
	connectTimeout = 10 * time.Second
	// warmFor is how long a connection is trusted after its last answer. One that has rested longer may have died
	// unnoticed, and a failure on it would leave a send in doubt.
	warmFor = 10 * time.Second
)

// newTransport speaks HTTP/1.1 only, where a request that times out takes its dead connection with it.
// net/http measures a connection's rest by the wall clock too, so a machine's sleep counts.
//
// It moves a POST to another connection only if not one byte was written, unless the request has an Idempotency-Key
// header. So none may ever be set. GetBody stays, since without it a send that never left would be in doubt.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)},
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    paceBurst,
		IdleConnTimeout:        warmFor,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// exchange carries one request for discordgo, and keeps what discordgo does not pass on.
type exchange struct {
	transport http.RoundTripper
	connected atomic.Bool // until then no byte of the request can have left
	status    int
	header    http.Header
}

func (e *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	trace := &httptrace.ClientTrace{
		// A second connection is asked for only if the first carried nothing, or a read.
		GetConn: func(string) { e.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { e.connected.Store(true) },
	}
	resp, err := e.transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err != nil {
		return nil, err
	}
	// The headers stop here. Without Location no redirect is followed, and discordgo cannot throw
	// an answer away over a rate limit header that it fails to parse.
	e.status, e.header, resp.Header = resp.StatusCode, resp.Header, http.Header{}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxPayload)
	return resp, nil
}
