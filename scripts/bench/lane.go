package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/signature"
)

const (
	accepted = "HTTP/1.1 204 No Content\r\n\r\n"
	refused  = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n"
)

// lane is one subscription's receiver. It reads its connections itself, since an ordered sender waits
// for it and http.Server would add two goroutine switches to each request.
type lane struct {
	net.Listener
	secret   signature.Secret
	hanging  atomic.Bool
	refusing atomic.Bool

	mu      sync.Mutex
	arrived []time.Time // by number; zero if it has not
	latest  []byte      // the body of the last event
	tally   tally
	fault   error
	wanted  int
	reached chan struct{}
}

// tally accounts for the events of a lane.
type tally struct{ received, repeated, reordered int }

func (t *tally) add(other tally) {
	t.received += other.received
	t.repeated += other.repeated
	t.reordered += other.reordered
}

func newLane() (*lane, error) {
	secret, err := signature.NewSecret(rand.Reader)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &lane{Listener: listener, secret: secret}
	go func() {
		conn, err := l.Accept()
		for ; err == nil; conn, err = l.Accept() {
			go l.serve(conn)
		}
		if !errors.Is(err, net.ErrClosed) {
			l.fail(err)
		}
	}()
	return l, nil
}

func (l *lane) url() string { return "http://" + l.Addr().String() }

func (l *lane) serve(conn net.Conn) {
	defer conn.Close()
	var body bytes.Buffer
	for reader := bufio.NewReader(conn); ; {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body.Reset()
		if _, err := body.ReadFrom(request.Body); err != nil {
			return
		}
		answer := refused
		switch {
		case l.hanging.Load():
			continue
		case !l.refusing.Load():
			if answer, err = l.take(request.Header, body.Bytes()); err != nil {
				l.fail(err)
				return
			}
		}
		if _, err := io.WriteString(conn, answer); err != nil {
			return
		}
	}
}

func (l *lane) take(header http.Header, body []byte) (answer string, err error) {
	signed := signature.Headers{ID: header.Get("Webhook-Id"), Timestamp: header.Get("Webhook-Timestamp"), Signature: header.Get("Webhook-Signature")}
	if err := signature.Verify(l.secret, signed, body, time.Now()); err != nil {
		return "", err
	}
	if _, text, ok := bytes.Cut(body, []byte(`"text":"#`)); ok {
		digits, _, _ := bytes.Cut(text, []byte(" "))
		number, err := strconv.Atoi(string(digits))
		if err == nil {
			l.note(number, body)
		}
		return accepted, err
	}
	var control struct{ Challenge string }
	if json.Unmarshal(body, &control) != nil || control.Challenge == "" {
		return "", fmt.Errorf("a webhook is neither an event nor a challenge: %s", body)
	}
	echo := fmt.Sprintf(`{"challenge":%q}`, control.Challenge)
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(echo), echo), nil
}

func (l *lane) note(number int, body []byte) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case number >= len(l.arrived):
		l.arrived = append(l.arrived, make([]time.Time, number+1-len(l.arrived))...)
	case l.arrived[number].IsZero():
		l.tally.reordered++
	default:
		l.tally.repeated++
		return
	}
	l.arrived[number], l.latest = now, append(l.latest[:0], body...)
	l.tally.received++
	l.release()
}

func (l *lane) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fault = errors.Join(l.fault, err)
	l.release()
}

// release wakes await only when it can return, so that waiting takes no time from the contestant.
func (l *lane) release() {
	if l.reached != nil && (l.tally.received >= l.wanted || l.fault != nil) {
		close(l.reached)
		l.reached = nil
	}
}

// await returns the arrival times once so many different events have come.
func (l *lane) await(ctx context.Context, count int) ([]time.Time, error) {
	reached := make(chan struct{})
	l.mu.Lock()
	l.wanted, l.reached = count, reached
	l.release()
	l.mu.Unlock()
	select {
	case <-reached:
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault == nil && l.tally.received < count {
		return nil, fmt.Errorf("%d of %d events did not arrive: %w", count-l.tally.received, count, ctx.Err())
	}
	return l.arrived, l.fault
}

// latestEvent returns the id of the last event that came.
func (l *lane) latestEvent() (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var event struct {
		ID string `json:"eventId"`
	}
	err := json.Unmarshal(l.latest, &event)
	return event.ID, err
}

func (l *lane) account() (tally, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally, l.fault
}
