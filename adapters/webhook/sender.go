// Package webhook carries signed webhooks over HTTP. A server posts them with [NewSender], which refuses
// private addresses. A subscriber receives them with [NewHandler].
//
// This package is for users of the library.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
)

const (
	attemptTimeout = 10 * time.Second
	maxAnswer      = 16 << 10
	maxIdle        = 100 // one for each subscription that can be stored
)

// The headers of a webhook.
const (
	headerID           = "Webhook-Id"
	headerTimestamp    = "Webhook-Timestamp"
	headerSignature    = "Webhook-Signature"
	headerSubscription = "X-Mcp-Subscription-Id"
)

// SenderOptions are the settings of a Sender. The zero value reaches public HTTPS addresses only.
type SenderOptions struct {
	// AllowLoopback admits callbacks, HTTP too, whose host is written as 127.0.0.1 or ::1.
	AllowLoopback bool
	// AllowCIDRs are ranges that HTTPS callbacks may resolve to although they are not public.
	AllowCIDRs []netip.Prefix
	// RootCAs replaces the system's certificate authorities.
	RootCAs   *x509.CertPool
	UserAgent string
}

// Sender posts webhooks on kept-alive connections. It follows no redirect, takes no proxy from the
// environment, and checks the address that it actually dials.
type Sender struct {
	options   SenderOptions
	transport *http.Transport
	timeout   time.Duration
}

var _ callback.Poster = (*Sender)(nil)

// NewSender returns a Sender.
func NewSender(options SenderOptions) *Sender {
	// HTTP/1.1 gives each subscription a connection of its own, so that a hung one delays no other.
	return &Sender{options: options, timeout: attemptTimeout, transport: &http.Transport{
		DialContext:            newGuard(options).dial,
		TLSClientConfig:        &tls.Config{RootCAs: options.RootCAs},
		TLSHandshakeTimeout:    attemptTimeout,
		DisableCompression:     true,
		MaxIdleConns:           maxIdle,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: maxAnswer,
	}}
}

// Close closes the idle connections.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Post implements [callback.Poster].
func (s *Sender) Post(ctx context.Context, r callback.Request) callback.Outcome {
	// The subscription may date from a time when the settings allowed more.
	if _, err := callback.ParseURL(r.URL, s.options.AllowLoopback); err != nil {
		return callback.Outcome{Fault: callback.Unreachable}
	}
	var link link
	ctx, cancel := context.WithTimeout(httptrace.WithClientTrace(ctx, link.trace()), s.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return callback.Outcome{Fault: callback.Unreachable}
	}
	request.Header = http.Header{
		"Content-Type":     {"application/json"},
		"User-Agent":       {cmp.Or(s.options.UserAgent, "Earshot")},
		headerID:           {r.Headers.ID},
		headerTimestamp:    {r.Headers.Timestamp},
		headerSignature:    {r.Headers.Signature},
		headerSubscription: {r.Subscription},
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return callback.Outcome{Fault: link.fault(err)}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status stands even if the body breaks off
	return callback.Outcome{Status: response.StatusCode, RetryAfter: retryAfter(response.Header.Get("Retry-After")), Body: body}
}

// link is how far one attempt has come.
type link struct{ connected, badTLS atomic.Bool }

func (l *link) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		GetConn:          func(string) { l.connected.Store(false) }, // again, if an idle connection proved dead
		GotConn:          func(httptrace.GotConnInfo) { l.connected.Store(true) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { l.badTLS.Store(err != nil) },
	}
}

func (l *link) fault(err error) callback.Fault {
	var timeout interface{ Timeout() bool }
	switch late := errors.As(err, &timeout) && timeout.Timeout(); {
	case l.connected.Load() && late:
		return callback.AnswerTimeout
	case l.connected.Load():
		return callback.Broken
	case late:
		return callback.ConnectTimeout
	case l.badTLS.Load():
		return callback.BadTLS
	}
	return callback.Unreachable
}

func retryAfter(header string) time.Duration {
	// A number that is out of range comes back as the largest one, which is right here.
	if seconds, _ := strconv.ParseUint(header, 10, 31); seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
