package worker

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/report"
)

// A try at listening may cost one of the day's identifies, so the rest between tries grows fast: a store
// that passes each probe and fails each try costs under 60 a day.
const (
	firstRest   = time.Second
	restGrowth  = 4
	longestRest = 30 * time.Minute
)

// listening is the work that fails when a step of listening does.
const listening = "listen"

// persist runs a step of listening, and runs it again after a failure, once the store is fit for it.
func (w *Worker) persist(ctx context.Context, step stage) error {
	defer w.troubles.mended(listening)
	for rest := firstRest; ; rest = min(restGrowth*rest, longestRest) {
		began := w.config.Clock.Now()
		err := step(ctx)
		if ctx.Err() != nil || !w.outlasts(err) {
			return err
		}
		failed := w.config.Clock.Now()
		if failed.Sub(began) >= longestRest {
			rest = firstRest
		}
		w.troubles.note(failure{work: listening, err: err, held: true})
		w.config.Logger.Error("listening paused", "error", err, "retry", rest)
		if clock.Sleep(ctx, w.config.Clock, rest) != nil {
			return nil //nolint:nilerr // a stop ends the wait
		}
		if err := w.awaitStore(ctx, err); err != nil {
			return unlessStopped(ctx, err)
		}
	}
}

// awaitStore returns nil once the store takes a write. cause is the failure that came before, if any.
func (w *Worker) awaitStore(ctx context.Context, cause error) error {
	defer w.troubles.mended(listening)
	for {
		cause = w.troubles.fit(ctx, cause)
		if ctx.Err() != nil || !w.outlasts(cause) {
			return errors.Join(cause, ctx.Err())
		}
		w.troubles.note(failure{work: listening, err: cause, held: true})
		if err := clock.Sleep(ctx, w.config.Clock, recheckPeriod); err != nil {
			return err
		}
	}
}

// outlasts reports whether to wait out an error. A shared store that is merely unavailable may answer
// another worker, so that error ends the term.
func (w *Worker) outlasts(err error) bool {
	if err == nil || Lasting(err) || errors.Is(err, lease.ErrLost) {
		return false
	}
	return w.sharing == nil || report.ConditionOf(err) != report.Unavailable
}
