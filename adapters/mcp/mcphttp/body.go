package mcphttp

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
)

var errBusy = errors.New("no seat came free")

// checkBody reads the request, and lets it pass once there is room for its calls.
func (c Config) checkBody(next http.Handler) http.Handler {
	large, calls := sdk.NewSeats(sdk.MaxLargeRequests), sdk.NewSeats(sdk.MaxCalls)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > sdk.MaxRequest {
			c.reject(w, http.StatusRequestEntityTooLarge, sdk.TooLarge())
			return
		}
		body, release, err := readBody(w, r, large)
		defer release()
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			c.reject(w, http.StatusRequestEntityTooLarge, sdk.TooLarge())
		case errors.Is(err, errBusy):
			c.rejectAsBusy(w)
		case err != nil:
			c.refuse(w, http.StatusBadRequest, "the body could not be read to its end")
		case r.Method == http.MethodPost && !json.Valid(body):
			c.reject(w, http.StatusBadRequest, sdk.NotJSON())
		default:
			c.serveCalls(w, r, body, calls, next)
		}
	})
}

// readBody takes a seat before it reads more than a small request holds. release gives that up.
func readBody(w http.ResponseWriter, r *http.Request, large sdk.Seats) (body []byte, release func(), err error) {
	source := http.MaxBytesReader(w, r.Body, sdk.MaxRequest)
	body, err = io.ReadAll(io.LimitReader(source, sdk.SmallRequest+1))
	if err != nil || len(body) <= sdk.SmallRequest {
		return body, func() {}, err
	}
	release, ok := large.Take(r.Context(), 1)
	if !ok {
		return nil, func() {}, errBusy
	}
	body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), source))
	return body, release, err
}

func (c Config) serveCalls(w http.ResponseWriter, r *http.Request, body []byte, calls sdk.Seats, next http.Handler) {
	n := countMessages(body)
	if n > sdk.MaxBatch {
		c.reject(w, http.StatusRequestEntityTooLarge, sdk.BatchTooLong())
		return
	}
	leave, ok := calls.Take(r.Context(), n)
	if !ok {
		c.rejectAsBusy(w)
		return
	}
	defer leave()
	r.Body = io.NopCloser(bytes.NewReader(body))
	sdk.ServeStreams(c.Stopping, next, streamWriter{w, leave}, r, body)
}

// countMessages stops counting once a batch is too long.
func countMessages(body []byte) (n int64) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return 1
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	_, err := decoder.Token()
	for ; err == nil && n <= sdk.MaxBatch && decoder.More(); n++ {
		err = decoder.Decode(new(json.RawMessage))
	}
	return n
}

func (c Config) rejectAsBusy(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	c.reject(w, http.StatusServiceUnavailable, sdk.Busy())
}

// streamWriter gives up the seat of a call that turns into a stream, which may last for days. Only
// a stream flushes.
type streamWriter struct {
	http.ResponseWriter
	leave func()
}

// FlushError is called by an http.ResponseController.
func (w streamWriter) FlushError() error {
	w.leave()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Unwrap lets an http.ResponseController set deadlines.
func (w streamWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
