//go:build unix

package daemon

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/report"
)

const (
	publishPeriod  = 2 * time.Second
	publishTimeout = time.Second // a database that is away must not hold up a stop
)

// publishNews tells the store that this worker runs. Where the store is shared it goes on with each
// change, since a command on another machine cannot ask through admin.sock.
func (w *worker) publishNews(ctx context.Context) {
	var published report.Worker
	for {
		if live := w.live(); live.Differs(published) && w.publish(ctx, live) {
			published = live
		}
		if w.database == nil {
			<-ctx.Done()
		}
		if clock.Sleep(ctx, clock.System{}, publishPeriod) != nil {
			return
		}
	}
}

// publishEnd leaves word for a status after the stop.
func (w *worker) publishEnd(ctx context.Context, err error) {
	var cause string
	if err != nil && ctx.Err() == nil {
		cause = explain(err, w.config).Error()
	}
	w.publish(context.WithoutCancel(ctx), w.live().Ended(cause, time.Now()))
}

func (w *worker) publish(ctx context.Context, live report.Worker) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	var roll map[string]bool
	var err error
	if w.database != nil {
		roll, err = w.database.Roll(ctx)
	}
	if err == nil {
		err = report.Publish(ctx, w.store, live, func(run string) bool { return roll[run] })
	}
	if err != nil {
		w.logger.Debug("status not stored", "error", err)
	}
	return err == nil
}
