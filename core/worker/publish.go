package worker

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/report"
)

const (
	publishPeriod  = 2 * time.Second
	publishTimeout = time.Second // a store that is away must not hold up a stop
)

// publishNews tells the store that this worker runs. Where the store is shared it goes on with each
// change, since a command on another machine cannot ask the worker itself.
func (w *Worker) publishNews(ctx context.Context) {
	var published report.Worker
	for {
		if live := w.Report(); live.Differs(published) && w.publish(ctx, live) {
			published = live
		}
		if w.sharing == nil {
			<-ctx.Done()
		}
		if clock.Sleep(ctx, w.config.Clock, publishPeriod) != nil {
			return
		}
	}
}

// publishEnd leaves word for a status after the stop.
func (w *Worker) publishEnd(ctx context.Context, err error) {
	var cause string
	if err != nil && ctx.Err() == nil {
		cause = w.config.Explain(err).Error()
	}
	w.publish(context.WithoutCancel(ctx), w.Report().Ended(cause, w.config.Clock.Now()))
}

func (w *Worker) publish(ctx context.Context, live report.Worker) (done bool) {
	ctx, cancel := clock.WithTimeout(ctx, w.config.Clock, publishTimeout)
	defer cancel()
	var roll map[string]bool
	var err error
	if w.sharing != nil {
		roll, err = w.sharing.store.Roll(ctx)
	}
	if err == nil {
		err = report.Publish(ctx, w.config.Store, live, func(run string) bool { return roll[run] })
	}
	if err != nil {
		w.config.Logger.Debug("status not stored", "error", err)
	}
	return err == nil
}
