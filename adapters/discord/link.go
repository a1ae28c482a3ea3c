package discord

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// checksPerBeat is how often in one heartbeat interval keepAlive looks for the ack.
	checksPerBeat = 8
	closeTimeout  = 250 * time.Millisecond
	// closeResumable is a close code that leaves the session open, as any but 1000 and 1001 does.
	closeResumable = 4000
)

var errNoAck = errors.New("heartbeats went unanswered")

// closeCode is a close frame from Discord, without its text.
type closeCode int

func (c closeCode) Error() string {
	switch c {
	case websocket.CloseNoStatusReceived:
		return "closed with no code"
	case websocket.CloseAbnormalClosure:
		return "the connection was cut"
	default:
		return fmt.Sprintf("closed with code %d", int(c))
	}
}

// link is one WebSocket to the gateway. Only one goroutine reads it.
type link struct {
	ws      *websocket.Conn
	timeout time.Duration
	buffer  bytes.Buffer
	writing sync.Mutex

	reading    atomic.Bool // the reader waits for Discord, and not for a callback
	unanswered atomic.Bool // no ack has been read since the last heartbeat
}

// expect gives reads a deadline from now, or takes it away.
func (l *link) expect(soon bool) {
	var deadline time.Time
	if soon {
		deadline = time.Now().Add(l.timeout)
	}
	_ = l.ws.SetReadDeadline(deadline) // fails only on a closed link, which the next read reports
}

func (l *link) read() (frame, error) {
	l.buffer.Reset()
	l.reading.Store(true)
	_, payload, err := l.ws.NextReader()
	if err == nil {
		_, err = l.buffer.ReadFrom(payload)
	}
	l.reading.Store(false)
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		return frame{}, closeCode(closed.Code)
	}
	if err != nil {
		return frame{}, err
	}
	f, err := decodeFrame(l.buffer.Bytes())
	if f.Op == opAck {
		l.unanswered.Store(false)
	}
	return f, err
}

func write[Data any](l *link, op int, data Data) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.ws.SetWriteDeadline(time.Now().Add(l.timeout)) // only stores the time
	return l.ws.WriteJSON(envelope[Data]{Op: op, Data: data})
}

// keepAlive sends heartbeats until ctx ends or the link is dead: the reader has spent most of an
// interval waiting, and no ack has come. Time in a callback does not count, since the ack may
// lie unread behind the message being handled.
func (l *link) keepAlive(ctx context.Context, interval time.Duration, heartbeat func() error) error {
	beat := time.NewTimer(rand.N(interval))
	defer beat.Stop()
	check := time.NewTicker(interval / checksPerBeat)
	defer check.Stop()
	for missed := 0; missed < checksPerBeat-1; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-beat.C:
			beat.Reset(interval)
			if !l.unanswered.Swap(true) {
				missed = 0
			}
			// A failed write shows as a missing ack. Until then the reader may still find a close code.
			_ = heartbeat()
		case <-check.C:
			if l.unanswered.Load() && l.reading.Load() {
				missed++
			}
		}
	}
	return errNoAck
}

// close with forGood ends the session too, so that the bot shows as offline. Otherwise it stays resumable.
func (l *link) close(forGood bool) {
	if forGood {
		goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
		_ = l.ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(closeTimeout))
	}
	_ = l.ws.Close()
}
