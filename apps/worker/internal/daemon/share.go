//go:build unix

package daemon

import (
	"context"

	"github.com/earshot-mcp/earshot/adapters/postgres"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/seal"
)

// sharedLag is named here because assemble has a store of its own.
const sharedLag = store.SharedLag

// join makes the worker one of those that share a database.
func (w *worker) join(database *postgres.Store, run, predecessor string) {
	w.database = database
	w.intake.move(report.Standby, "")
	w.member = lease.NewMember(lease.Config{
		Store: database, Clock: clock.System{}, Worker: run, Predecessor: predecessor, Logger: w.logger,
		Fatal: func(err error) bool { return program.IsLasting(explain(err, w.config)) },
		// A standby that has taken over may lack the last commits.
		Recovered: func() { w.desk.Ledger.Doubt() },
	})
}

// attend keeps this worker on the roll, and tells it what the others do.
func (w *worker) attend(ctx context.Context) error {
	if w.member == nil {
		<-ctx.Done()
		return nil
	}
	return runStages(ctx, untilDone(w.member.Attend), untilDone(func(ctx context.Context) {
		w.database.Watch(ctx, postgres.Watcher{
			Appended: w.desk.Log.Wake, Changed: w.changed, Freed: w.member.Wake,
			Connected: func() { // a failover can fit between two of the member's beats
				w.desk.Ledger.Doubt()
				w.desk.Log.Wake()
			},
		})
	}))
}

// lead listens: always with a store of its own, and with a shared one whenever it has the lease.
func (w *worker) lead(ctx context.Context) error {
	if w.member == nil {
		return w.listen(ctx)
	}
	return w.member.Run(ctx, func(ctx context.Context) error {
		defer w.intake.move(report.Standby, "")
		// Another worker may have sealed the store since this one started. It could then deliver nothing.
		if err := seal.Check(ctx, w.store, w.config.EncryptionKey); err != nil {
			return err
		}
		return w.listen(ctx)
	})
}
