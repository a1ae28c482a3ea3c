package sdk

import (
	"context"
	"net/http"
	"sync/atomic"
)

type statusKey struct{}

// AllowStatus lets the methods behind next choose the HTTP status, which the SDK derives from a
// fixed list of error codes.
func AllowStatus(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writer := &statusWriter{ResponseWriter: w}
		next.ServeHTTP(writer, r.WithContext(context.WithValue(r.Context(), statusKey{}, writer)))
	})
}

// SetStatus chooses the status of the response, if the request came through [AllowStatus].
func SetStatus(ctx context.Context, status int32) {
	if writer, ok := ctx.Value(statusKey{}).(*statusWriter); ok {
		writer.status.Store(status)
	}
}

type statusWriter struct {
	http.ResponseWriter
	status atomic.Int32
}

func (w *statusWriter) Write(body []byte) (int, error) {
	if status := w.status.Swap(0); status != 0 {
		w.WriteHeader(int(status))
	}
	return w.ResponseWriter.Write(body)
}

// Unwrap lets an http.ResponseController flush.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
