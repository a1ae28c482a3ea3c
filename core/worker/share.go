package worker

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/seal"
)

// SharedLag is how old a sender's view of a subscription may be on a shared store. A program that changes
// subscriptions there beside the workers gives it as subscription.Config.Lag.
const SharedLag = 25 * time.Millisecond

// lookPeriod is how often a worker looks for the work of others, where the store does not tell of it.
const lookPeriod = time.Second

// sharing is a worker's place among those that use one store.
type sharing struct {
	store  lease.Store
	member *lease.Member
}

func (w *Worker) join(store lease.Store) {
	c := w.config
	w.move(report.Standby, "")
	w.sharing = &sharing{store, lease.NewMember(lease.Config{
		Store: watchedLease{store, w.store}, Clock: c.Clock, Worker: c.Name, Predecessor: c.Predecessor,
		Fatal: Lasting, Recovered: w.distrustStore, Logger: c.Logger,
	})}
}

// distrustStore is for when the store may have become another: a replica that takes over can lack the last commits.
func (w *Worker) distrustStore() {
	w.ledger.Doubt()
	w.log.Wake()
}

// attend keeps this worker on the roll, and tells it what the others do.
func (w *Worker) attend(ctx context.Context) error {
	if w.sharing == nil {
		<-ctx.Done()
		return nil
	}
	return runStages(ctx, untilDone(w.sharing.member.Attend), untilDone(w.watch))
}

func (w *Worker) watch(ctx context.Context) {
	if notifier, ok := w.config.Store.(lease.Notifier); ok {
		notifier.Watch(ctx, lease.Watcher{
			Appended: w.log.Wake, Changed: w.wakeDelivery, Freed: w.sharing.member.Wake,
			Connected: w.distrustStore, // a failover can fit between two of the member's beats
		})
		return
	}
	// The two looks take turns, so that a sender does not wake for both at once.
	looks := []func(){w.log.Wake, w.wakeDelivery}
	for i := 0; clock.Sleep(ctx, w.config.Clock, lookPeriod/2) == nil; i++ {
		looks[i%2]()
	}
}

// lead listens: always on a store of its own, and on a shared one whenever it has the lease.
func (w *Worker) lead(ctx context.Context) error {
	if w.sharing == nil {
		return w.listen(ctx)
	}
	return w.sharing.member.Run(ctx, func(ctx context.Context) error {
		defer w.move(report.Standby, "")
		err := w.serveTerm(ctx)
		if err != nil && ctx.Err() == nil && !Lasting(err) {
			// The worker now rests, perhaps for minutes, and it may be that nobody listens meanwhile.
			w.troubles.note(failure{work: listening, err: err, held: true})
		}
		return err
	})
}

func (w *Worker) serveTerm(ctx context.Context) error {
	// Another worker may have sealed the store since this one started. This one could then deliver nothing.
	if err := seal.Check(ctx, w.config.Store, w.config.EncryptionKey); err != nil {
		return unlessStopped(ctx, err)
	}
	return w.listen(ctx)
}
