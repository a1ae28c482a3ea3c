package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	answerTimeout = time.Minute
	longestRetry  = 15 * time.Second
)

// errLeft unwinds a feed whose loop has been left.
var errLeft = errors.New("the loop has ended")

// Follower reads feeds. It is safe for concurrent use.
type Follower struct {
	Server FeedServer
	Clock  clock.Clock // nil is the system's
	Random io.Reader   // as in Config
}

// Follow yields the updates of a feed in order, and after a fault resumes from its cursor. An error
// is the last thing that it yields: that of ctx, a *[TerminatedError], or one that waiting cannot mend.
func (f Follower) Follow(ctx context.Context, feed Feed) iter.Seq2[Update, error] {
	f.Clock, f.Random = need.Clock(f.Clock), need.Random(f.Random)
	return func(yield func(Update, error) bool) {
		r := &reading{Follower: f, ctx: ctx, feed: feed, yield: yield}
		if err := r.run(); !errors.Is(err, errLeft) {
			yield(Update{Cursor: r.feed.Cursor, Mode: r.mode}, err)
		}
	}
}

// reading is one run of Follow.
type reading struct {
	Follower
	ctx   context.Context
	feed  Feed // its Cursor is that of the latest update
	yield func(Update, error) bool

	mode     string
	accepted bool // by the server, at any time
	live     bool // Started is more recent than Interrupted
	rejoined bool // the server has yet to accept a request that follows a broken one
}

func (r *reading) run() (err error) {
	if err := (need.Fields{"Server": r.Server != nil}).Check("client.Follower"); err != nil {
		return err
	}
	if r.feed, err = r.feed.check(); err != nil {
		return invalid(err)
	}
	for failures := 0; ; r.rejoined = r.accepted {
		began, from := r.Clock.Now(), r.feed.Cursor
		err := r.attempt()
		if end := r.ending(err); end != nil {
			return end
		}
		// Being accepted is not enough, or a server that hangs up at once would be asked without pause.
		if moved := r.feed.Cursor != from; moved && errors.Is(err, errBehind) {
			failures = 0
			continue
		} else if moved || r.live && r.Clock.Now().Sub(began) >= longestRetry {
			failures = 0
		}
		failures++
		if err := r.interrupted(err); err != nil {
			return err
		}
		if err := clock.Sleep(r.ctx, r.Clock, random.Jitter(r.Random, min(retry.Backoff(failures), longestRetry))); err != nil {
			return err
		}
	}
}

// attempt reads until something fails.
func (r *reading) attempt() (err error) {
	if r.mode == "" {
		if r.mode, err = timed(r, r.chooseMode); err != nil {
			return err
		}
	}
	if r.mode == protocol.Push {
		return r.stream()
	}
	return r.poll()
}

// ending returns the error with which the feed ends, or nil if the failure may pass.
func (r *reading) ending(err error) error {
	refusal, _ := errors.AsType[*ServerError](err)
	switch {
	case errors.Is(err, errLeft):
		return err
	case r.ctx.Err() != nil:
		return r.ctx.Err()
	case errors.As(err, new(*TerminatedError)), errors.Is(err, ErrUnknownEvent), errors.Is(err, ErrBadAnswer), r.Server.Lasting(err):
		return err
	case !refused(err), errors.Is(err, protocol.ResourceExhausted):
		return nil
	case r.accepted && (errors.Is(err, protocol.Forbidden) || errors.Is(err, protocol.NotFound)):
		return &TerminatedError{Cause: refusal} // a poll has no other way to say it
	}
	return err
}

func (r *reading) chooseMode(ctx context.Context) (string, error) {
	catalog, err := List(ctx, r.Server)
	if err != nil {
		return "", err
	}
	wanted := []string{protocol.Push, protocol.Poll}
	if r.feed.Mode != "" {
		wanted = []string{r.feed.Mode}
	}
	var offered []string
	for _, definition := range catalog {
		best := slices.IndexFunc(wanted, func(mode string) bool { return slices.Contains(definition.Delivery, mode) })
		if best < 0 {
			continue
		}
		if definition.Name == r.feed.Name {
			return wanted[best], nil
		}
		offered = append(offered, definition.Name)
	}
	return "", fmt.Errorf("%w by %s: %q is not among %q", ErrUnknownEvent, cmp.Or(r.feed.Mode, "push or poll"), r.feed.Name, offered)
}

// timed gives up on a call that gets no answer.
func timed[T any](r *reading, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	defer r.Clock.AfterFunc(answerTimeout, func() { cancel(ErrSilent) })()
	result, err := call(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// feedParams are the params of both events/poll and events/stream.
type feedParams struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Cursor    *string         `json:"cursor"`
	MaxAgeMs  *int64          `json:"maxAgeMs,omitempty"`
}

func (r *reading) params() feedParams {
	params := feedParams{Name: r.feed.Name, Arguments: r.feed.Arguments}
	if r.feed.Cursor != "" {
		params.Cursor = new(r.feed.Cursor)
	}
	if !r.accepted {
		params.MaxAgeMs = milliseconds(r.feed.MaxAge)
	}
	return params
}

// tell hands an update to the loop. Without a cursor the earlier one stands, which may repeat events but loses none.
func (r *reading) tell(update Update) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	r.feed.Cursor = cmp.Or(update.Cursor, r.feed.Cursor)
	update.Cursor, update.Mode = r.feed.Cursor, r.mode
	if !r.yield(update, nil) {
		return errLeft
	}
	return nil
}

// active handles the server's word that it serves the feed from the cursor on.
func (r *reading) active(cursor string, truncated bool) error {
	loss := Update{Kind: Skipped, Cursor: cursor}
	if r.rejoined && r.feed.Cursor == "" && !truncated {
		truncated, loss.Err = true, ErrNoCursor
	}
	wasLive := r.live
	r.accepted, r.live, r.rejoined = true, true, false
	if truncated {
		cursor = "" // only the update that reports a loss may lead past it
	}
	if !wasLive {
		if err := r.tell(Update{Kind: Started, Cursor: cursor}); err != nil {
			return err
		}
	}
	if truncated {
		return r.tell(loss)
	}
	return r.advance(cursor)
}

// arrival reports a malformed event as a loss, since asking again would bring the same one for ever.
func (r *reading) arrival(raw json.RawMessage) Update {
	var envelope members
	_ = json.Unmarshal(raw, &envelope) // what is no object has no eventId
	e, _, err := envelope.event(r.feed.Name, raw)
	if err != nil {
		return Update{Kind: Skipped, Cursor: e.Cursor, Err: fmt.Errorf("%w: %w", ErrBadAnswer, err)}
	}
	return Update{Kind: Received, Cursor: e.Cursor, Event: e}
}

func (r *reading) advance(cursor string) error {
	if cursor == "" || cursor == r.feed.Cursor {
		return nil
	}
	return r.tell(Update{Kind: Advanced, Cursor: cursor})
}

func (r *reading) interrupted(cause error) error {
	r.live = false
	return r.tell(Update{Kind: Interrupted, Err: cause})
}

// span holds a number of milliseconds from the server within bounds.
func span(ms *float64, fallback time.Duration) time.Duration {
	if ms == nil {
		return fallback
	}
	const longest = float64(24 * time.Hour)
	return time.Duration(min(max(*ms*float64(time.Millisecond), float64(shortestWait)), longest))
}
