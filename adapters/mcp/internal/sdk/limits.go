package sdk

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxRequest is the size of the largest request, in bytes, unless uploads are allowed.
	MaxRequest = 1 << 20
	// MaxUpload is the size of the largest request if they are. It has room for 10 MiB of files in base64.
	MaxUpload = 16 << 20
	// MaxUploads is how many requests over MaxRequest an endpoint or a session serves at once.
	MaxUploads = 2
	// SmallRequest is the size up to which a request over HTTP is read without a seat.
	SmallRequest = 64 << 10
	// MaxLargeRequests is how many larger ones an endpoint reads or holds at once.
	MaxLargeRequests = 8
	// MaxBatch is the most messages in one batch.
	MaxBatch = 32
	// MaxCalls is how many calls an endpoint or a session serves at once, open streams aside.
	MaxCalls = 64

	// maxOwed bounds a session's unanswered requests, open streams included.
	maxOwed = 1024
	// seatTimeout is how long a request waits for a seat.
	seatTimeout = 10 * time.Second
	// lastWriteTimeout is how long the response that ends a stream waits for its reader.
	lastWriteTimeout = 25 * time.Second
)

// RequestLimit returns the size of the largest request.
func RequestLimit(uploads bool) int64 {
	if uploads {
		return MaxUpload
	}
	return MaxRequest
}

// Seats bounds how much is served at once.
type Seats struct{ free *semaphore.Weighted }

// NewSeats returns n seats.
func NewSeats(n int64) Seats { return Seats{semaphore.NewWeighted(n)} }

// Take waits a while for n seats, and reports whether it got them. leave may be called more than once.
func (s Seats) Take(ctx context.Context, n int64) (leave func(), ok bool) {
	if !s.free.TryAcquire(n) {
		ctx, cancel := context.WithTimeout(ctx, seatTimeout)
		defer cancel()
		if s.free.Acquire(ctx, n) != nil {
			return nil, false
		}
	}
	return sync.OnceFunc(func() { s.free.Release(n) }), true
}
