package discordtest

import (
	"maps"
	"net/http"
	"strconv"
	"time"
)

// Discord bans an address after this many answers of 401, 403 or 429 within the window.
const (
	banThreshold = 10_000
	banWindow    = 10 * time.Minute
	banLength    = time.Hour
)

type limits struct {
	buckets     map[Route]*bucket
	invalid     []time.Time // when the window's invalid answers were given
	bannedUntil time.Time
}

// bucket is a rate limit that routes share, and that each channel or guild has for itself.
type bucket struct {
	name     string
	requests int
	period   time.Duration
	windows  map[string]window
}

type window struct {
	end  time.Time
	used int
}

// Limit puts routes into one bucket, which allows each channel or guild so many requests in a period.
// Their answers then carry the X-RateLimit headers, and a request too many gets 429.
func (s *Server) Limit(requests int, period time.Duration, routes ...Route) {
	s.lock()
	defer s.unlock()
	b := &bucket{name: "bucket-" + s.newID(time.Time{}), requests: requests, period: period, windows: map[string]window{}}
	for _, route := range routes {
		s.buckets[route] = b
	}
}

// limited runs a handler if the route's bucket has room.
func (s *Server) limited(route Route, handle handler, c call) Fault {
	b := s.buckets[route]
	if b == nil {
		return handle(c).fault()
	}
	now, major := s.opts.Now(), c.PathValue("channel")+c.PathValue("guild")
	w := b.windows[major]
	if !now.Before(w.end) {
		w = window{end: now.Add(b.period)}
	}
	w.used++
	b.windows[major] = w
	result := RateLimited(w.end.Sub(now), false)
	if w.used <= b.requests {
		result = handle(c).fault()
	}
	header := http.Header{}
	maps.Copy(header, result.Header)
	header.Set("X-RateLimit-Bucket", b.name)
	header.Set("X-RateLimit-Limit", strconv.Itoa(b.requests))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(b.requests-w.used, 0)))
	header.Set("X-RateLimit-Reset-After", strconv.FormatFloat(w.end.Sub(now).Seconds()+0.0005, 'f', 3, 64))
	result.Header = header
	return result
}

// countInvalid begins the ban if an answer is one too many.
func (s *Server) countInvalid(status int) {
	if status != http.StatusUnauthorized && status != http.StatusForbidden && status != http.StatusTooManyRequests {
		return
	}
	now := s.opts.Now()
	s.invalid = append(s.invalid, now)
	for now.Sub(s.invalid[0]) > banWindow {
		s.invalid = s.invalid[1:]
	}
	if len(s.invalid) >= banThreshold {
		s.invalid, s.bannedUntil = nil, now.Add(banLength)
	}
}
