package program

import (
	"net/http"
	"sync/atomic"
	"time"
)

// timeWrites gives each write of an answer its own deadline, so that a call may take long and its
// reader may not. A handler that sets a write deadline itself, as a stream does, takes that over.
func timeWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writer := &timedWriter{ResponseWriter: w}
		next.ServeHTTP(writer, r)
		writer.renew() // for what net/http still holds in its buffer
	})
}

type timedWriter struct {
	http.ResponseWriter
	takenOver atomic.Bool
}

func (w *timedWriter) Write(body []byte) (int, error) {
	if !w.takenOver.Load() {
		w.renew()
	}
	return w.ResponseWriter.Write(body)
}

func (w *timedWriter) renew() {
	// It fails only if the connection is closed, and then so does the write.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(peerTimeout))
}

// SetWriteDeadline is called by an http.ResponseController.
func (w *timedWriter) SetWriteDeadline(deadline time.Time) error {
	w.takenOver.Store(true)
	return http.NewResponseController(w.ResponseWriter).SetWriteDeadline(deadline)
}

// Unwrap lets an http.ResponseController flush.
func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
