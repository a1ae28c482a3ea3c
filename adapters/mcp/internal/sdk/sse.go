package sdk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStreams serves a request with a stateless handler that answers in JSON, and turns the answer
// into server-sent events if the method opens a [Stream]. A refusal thus stays plain JSON, with its
// status. body is the request's. The stream ends with the request, or with stopping.
func ServeStreams(stopping context.Context, next http.Handler, w http.ResponseWriter, r *http.Request, body []byte) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	defer context.AfterFunc(stopping, end)()
	writer := &eventWriter{ResponseWriter: w, body: body, life: ctx}
	next.ServeHTTP(writer, r.WithContext(context.WithValue(r.Context(), outletKey{}, writer)))
}

// InBatch reports whether a call is part of a batch, whose answers the SDK holds until it has them all.
func InBatch(ctx context.Context) bool {
	w, overHTTP := ctx.Value(outletKey{}).(*eventWriter)
	if !overHTTP {
		return false
	}
	_, single := w.identify(nil)
	return !single
}

// eventWriter needs no lock: the SDK writes the response after the method has returned, and waits
// for the method before it lets go of the request.
type eventWriter struct {
	http.ResponseWriter
	body      []byte
	life      context.Context
	streaming bool
}

func (w *eventWriter) identify(*mcp.RequestExtra) (jsonrpc.ID, bool) {
	message, _ := jsonrpc.DecodeMessage(w.body) // fails for a batch
	request, ok := message.(*jsonrpc.Request)
	if !ok {
		return jsonrpc.ID{}, false
	}
	return request.ID, true
}

func (w *eventWriter) listening() context.Context { return w.life }

// abandon leaves the response in place: it ends the events cleanly when the server stops.
func (w *eventWriter) abandon(jsonrpc.ID) {}

func (w *eventWriter) send(ctx context.Context, message []byte) error {
	controller := http.NewResponseController(w.ResponseWriter)
	if !w.streaming {
		w.streaming = true
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		_ = controller.SetWriteDeadline(time.Time{}) // a writer without deadlines has none to lift
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = controller.SetWriteDeadline(time.Now()) // the only way to end a blocked write
	})
	err := errors.Join(w.writeEvent(message), controller.Flush())
	if !stop() {
		<-interrupted
		if err == nil { // it was not blocked, so the response can still follow
			_ = controller.SetWriteDeadline(time.Time{})
		}
	}
	return err
}

func (w *eventWriter) WriteHeader(status int) {
	if !w.streaming {
		w.ResponseWriter.WriteHeader(status)
	}
}

// Write takes one whole message at a time, which is how the SDK writes JSON.
func (w *eventWriter) Write(message []byte) (int, error) {
	if !w.streaming {
		return w.ResponseWriter.Write(message)
	}
	// This is the response, and a stream that has ended no longer waits for its reader without limit.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(lastWriteTimeout))
	if err := w.writeEvent(message); err != nil {
		return 0, err
	}
	return len(message), nil
}

func (w *eventWriter) writeEvent(message []byte) error {
	_, err := fmt.Fprintf(w.ResponseWriter, "event: message\ndata: %s\n\n", message)
	return err
}

// Unwrap lets an http.ResponseController flush.
func (w *eventWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
