package postgres

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	subscriptionColumns = `id, owner, grant_id, name, arguments, url, state, cause, dialect, began, expires, refreshes,
		secret, old_secret, old_secret_until, salt, start, reported,
		done_position, done_check, lost_position, lost_check, told, refused, last_delivery, last_error, failed_since,
		earlier_after, earlier_through`
	selectSubscriptions = `SELECT ` + subscriptionColumns + ` FROM earshot_subscriptions`
	giveUpColumns       = `position, subscription, event_id, reason, status, time`
	selectGiveUps       = `SELECT ` + giveUpColumns + ` FROM earshot_give_ups`
)

var (
	saveSubscription = upsert("earshot_subscriptions", "id", subscriptionColumns)
	saveGiveUp       = upsert("earshot_give_ups", "position, subscription", giveUpColumns)
)

func subscriptionFields(s *subscription.Subscription) []any {
	p := &s.Progress
	return []any{
		(*text)(&s.ID), (*text)(&s.Owner), (*text)(&s.Grant), (*text)(&s.Name), (*blob)(&s.Arguments), (*text)(&s.URL),
		(*text)(&s.State), (*text)(&s.Cause), (*text)(&s.Dialect), (*millis)(&s.Began), (*millis)(&s.Expires), &s.Refreshes,
		(*text)(&s.Secret), (*text)(&s.OldSecret), (*millis)(&s.OldSecretUntil), (*text)(&s.Salt), &s.Start, &s.Reported,
		&p.Done.Position, &p.Done.Check, &p.Lost.Position, &p.Lost.Check, &p.Told, &p.Refused,
		(*millis)(&p.LastDelivery), (*text)(&p.LastError), (*millis)(&p.FailedSince), &s.Earlier.After, &s.Earlier.Through,
	}
}

func giveUpFields(g *subscription.GiveUp) []any {
	return []any{&g.Position, (*text)(&g.Subscription), (*text)(&g.EventID), (*text)(&g.Reason), &g.Status, (*millis)(&g.Time)}
}

// Subscriptions implements subscription.Store.
func (s *Store) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	return list(ctx, s.db, subscriptionFields, selectSubscriptions+` ORDER BY id`)
}

// Subscription implements subscription.Store.
func (s *Store) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	return one(ctx, s.db, subscriptionFields, subscription.ErrNotFound, selectSubscriptions+` WHERE id = $1`, text(id))
}

// ChangeSubscriptions implements subscription.Store.
func (s *Store) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	var all []subscription.Subscription
	return s.db.update(ctx, subscriptionsLock, func(b *pgx.Batch) {
		scanAll(b, &all, subscriptionFields, selectSubscriptions+` ORDER BY id`)
	}, func(b *pgx.Batch) error {
		before := slices.Clone(all) // taken first, since plan may write to all
		for i := range before {
			before[i].Arguments = bytes.Clone(before[i].Arguments)
		}
		change, err := plan(all)
		if err != nil {
			return err
		}
		for _, sub := range change.Save {
			b.Queue(saveSubscription, subscriptionFields(&sub)...)
		}
		for _, id := range change.Delete {
			b.Queue(`DELETE FROM earshot_subscriptions WHERE id = $1`, text(id))
		}
		for _, g := range change.GiveUps {
			b.Queue(saveGiveUp, giveUpFields(&g)...)
		}
		if !onlyProgress(before, change) {
			s.notify(b, changed)
		}
		return nil
	})
}

// onlyProgress reports whether a change is of the kind that senders make all the time, and that no
// other worker has to hear of.
func onlyProgress(before []subscription.Subscription, change subscription.Change) bool {
	for _, sub := range change.Save {
		i := slices.IndexFunc(before, func(old subscription.Subscription) bool { return old.ID == sub.ID })
		if i < 0 {
			return false
		}
		if sub.Progress = before[i].Progress; !reflect.DeepEqual(sub, before[i]) {
			return false
		}
	}
	return len(change.Delete) == 0
}

// GiveUps implements subscription.Store.
func (s *Store) GiveUps(ctx context.Context, after event.Position, limit int) ([]subscription.GiveUp, error) {
	return list(ctx, s.db, giveUpFields, selectGiveUps+` WHERE position > $1 ORDER BY position, subscription LIMIT $2`, int64(after), max(limit, 0))
}

// PruneGiveUps implements subscription.Store.
func (s *Store) PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.db.remove(ctx, subscriptionsLock, `DELETE FROM earshot_give_ups WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM earshot_give_ups WHERE position <= $1 ORDER BY position, subscription LIMIT $2))`, int64(through), max(limit, 0))
}
