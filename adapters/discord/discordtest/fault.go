package discordtest

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// Always, as a number of times, keeps a fault until ClearFaults.
const Always = math.MaxInt

// Fault is something that goes wrong with a REST request. The zero value is no fault.
type Fault struct {
	// Status, with Body and Header, replaces the answer. A redirect without a
	// Location points at the same URL.
	Status int
	Body   string
	Header http.Header
	// Drop closes the connection instead of answering.
	Drop bool
	// Hold makes the request hang until the channel is closed; it then goes on
	// as the other fields say. It ends there if the client hangs up first.
	Hold <-chan struct{}
	// AfterEffect lets the request take effect first: the message is made, and
	// only the answer suffers.
	AfterEffect bool
}

// Refusal is one of Discord's JSON errors, such as (403, 50007).
func Refusal(status, code int) Fault {
	return refuse(status, code, http.StatusText(status)).fault()
}

// EdgeBlock is a 403 with a web page, as Discord's edge network gives while it blocks an address.
func EdgeBlock() Fault {
	return Fault{
		Status: http.StatusForbidden, Body: "<!DOCTYPE html><title>Access denied</title><p>You have been blocked.",
		Header: http.Header{"Content-Type": {"text/html; charset=UTF-8"}},
	}
}

// RateLimited is a 429 in JSON, with the headers that go with it.
func RateLimited(retryAfter time.Duration, global bool) Fault {
	return rateLimited(retryAfter, global, 0)
}

// OldEditsLimited is the 429 with code 30046, for too many edits of messages older than an hour.
func OldEditsLimited(retryAfter time.Duration) Fault { return rateLimited(retryAfter, false, 30046) }

func rateLimited(retryAfter time.Duration, global bool, code int) Fault {
	f := answer{http.StatusTooManyRequests, struct {
		Message    string  `json:"message"`
		RetryAfter float64 `json:"retry_after"`
		Global     bool    `json:"global"`
		Code       int     `json:"code,omitempty"`
	}{"You are being rate limited.", retryAfter.Seconds(), global, code}}.fault()
	f.Header.Set("Retry-After", wholeSeconds(retryAfter))
	f.Header.Set("X-RateLimit-Scope", "user")
	if global {
		f.Header.Set("X-RateLimit-Scope", "global")
		f.Header.Set("X-RateLimit-Global", "true")
	}
	return f
}

// RateLimitedPlain is a 429 that is not JSON, as from Discord's edge proxy. The
// wait is only in Retry-After, rounded up to seconds.
func RateLimitedPlain(retryAfter time.Duration) Fault {
	return Fault{
		Status: http.StatusTooManyRequests, Body: "error code: 1015",
		Header: http.Header{"Retry-After": {wholeSeconds(retryAfter)}},
	}
}

func wholeSeconds(d time.Duration) string { return strconv.Itoa(int(math.Ceil(d.Seconds()))) }

// Fail applies a fault to a route's next so many requests, or Always. Calls for
// one route queue up, so a zero Fault lets requests through before a later one.
func (s *Server) Fail(route Route, times int, fault Fault) {
	s.lock()
	defer s.unlock()
	s.restFaults[route] = s.restFaults[route].add(times, fault)
}

// OnRequest has hook choose the fault of each request for which Fail has none;
// nil removes it. The hook runs concurrently, and may call the Server.
func (s *Server) OnRequest(hook func(Request) Fault) {
	s.lock()
	defer s.unlock()
	s.hook = hook
}

// ClearFaults undoes Fail, OnRequest, FailGateway, FailDownload, RefuseConnections and SuppressEcho.
func (s *Server) ClearFaults() {
	s.lock()
	defer s.unlock()
	clear(s.restFaults)
	clear(s.gatewayFaults)
	s.downloadFaults = nil
	s.hook, s.refusing, s.noEcho = nil, false, false
}

// queue holds faults in the order they are due. A nil queue is empty.
type queue[F any] struct{ due []repeated[F] }

type repeated[F any] struct {
	fault F
	times int
}

func (q *queue[F]) add(times int, fault F) *queue[F] {
	if q == nil {
		q = new(queue[F])
	}
	if times > 0 {
		q.due = append(q.due, repeated[F]{fault, times})
	}
	return q
}

func (q *queue[F]) take() (fault F, ok bool) {
	if q == nil || len(q.due) == 0 {
		return fault, false
	}
	next := &q.due[0]
	if next.times--; next.times == 0 {
		q.due = q.due[1:]
	}
	return next.fault, true
}
