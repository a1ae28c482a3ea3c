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

// limit is the size of the largest request. Only somebody known may send a large one.
func (c Config) limit() int64 {
	return sdk.RequestLimit(c.Uploads && (c.Token != "" || c.OAuth != nil))
}

// checkBody reads the request, and lets it pass once there is room for its calls.
func (c Config) checkBody(next http.Handler) http.Handler {
	calls := sdk.NewSeats(sdk.MaxCalls)
	tiers := []tier{{sdk.SmallRequest, sdk.NewSeats(sdk.MaxLargeRequests)}, {sdk.MaxRequest, sdk.NewSeats(sdk.MaxUploads)}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > c.limit() {
			c.reject(w, http.StatusRequestEntityTooLarge, sdk.TooLarge(c.limit()))
			return
		}
		body, release, err := readBody(r, http.MaxBytesReader(w, r.Body, c.limit()), tiers)
		defer release()
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			c.reject(w, http.StatusRequestEntityTooLarge, sdk.TooLarge(c.limit()))
		case errors.Is(err, errBusy):
			c.rejectAsBusy(w)
		case err != nil:
			c.refuse(w, http.StatusBadRequest, "the body could not be read to its end")
		case r.Method == http.MethodPost && !json.Valid(body):
			c.reject(w, http.StatusBadRequest, sdk.NotJSON())
		case sdk.Crowded(body):
			c.reject(w, http.StatusRequestEntityTooLarge, sdk.TooCrowded())
		default:
			c.serveCalls(w, r, body, calls, next)
		}
	})
}

// tier is the seats for the requests that are over a size.
type tier struct {
	over  int64
	seats sdk.Seats
}

// readBody takes a seat of each tier before it reads past that size, and leaves the one below. release gives up the last.
func readBody(r *http.Request, source io.Reader, tiers []tier) (body []byte, release func(), err error) {
	var buffer bytes.Buffer
	release = func() {}
	for i, tier := range tiers {
		if i+1 < len(tiers) && r.ContentLength > tiers[i+1].over {
			continue // it would only keep smaller ones waiting
		}
		if r.ContentLength <= tier.over {
			_, err = buffer.ReadFrom(io.LimitReader(source, tier.over+1-int64(buffer.Len())))
			if err != nil || int64(buffer.Len()) <= tier.over {
				return buffer.Bytes(), release, err
			}
		}
		leave, ok := tier.seats.Take(r.Context(), 1)
		release()
		if !ok {
			return nil, release, errBusy
		}
		release = leave
		buffer.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	}
	_, err = buffer.ReadFrom(source)
	return buffer.Bytes(), release, err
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
