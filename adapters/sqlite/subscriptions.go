package sqlite

import (
	"context"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	subscriptionColumns = `id, owner, grant_id, name, arguments, url, state, cause, dialect, began, expires, refreshes,
		secret, old_secret, old_secret_until, salt, start, reported,
		done_position, done_check, lost_position, lost_check, told, refused, last_delivery, last_error, failed_since,
		earlier_after, earlier_through`
	subscriptionValues = `?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?`
	giveUpColumns      = `position, subscription, event_id, reason, status, time`
)

func subscriptionFields(s *subscription.Subscription) []any {
	p := &s.Progress
	return []any{
		&s.ID, &s.Owner, &s.Grant, &s.Name, (*[]byte)(&s.Arguments), &s.URL, &s.State, &s.Cause, &s.Dialect,
		(*millis)(&s.Began), (*millis)(&s.Expires), &s.Refreshes,
		&s.Secret, &s.OldSecret, (*millis)(&s.OldSecretUntil), &s.Salt, &s.Start, &s.Reported,
		&p.Done.Position, &p.Done.Check, &p.Lost.Position, &p.Lost.Check, &p.Told, &p.Refused,
		(*millis)(&p.LastDelivery), &p.LastError, (*millis)(&p.FailedSince), &s.Earlier.After, &s.Earlier.Through,
	}
}

func giveUpFields(g *subscription.GiveUp) []any {
	return []any{&g.Position, &g.Subscription, &g.EventID, &g.Reason, &g.Status, (*millis)(&g.Time)}
}

// Subscriptions implements subscription.Store.
func (s *Store) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	return read(ctx, s.db, loadSubscriptions)
}

func loadSubscriptions(c *conn) ([]subscription.Subscription, error) {
	return list(c, subscriptionFields, `SELECT `+subscriptionColumns+` FROM subscriptions ORDER BY id`)
}

// Subscription implements subscription.Store.
func (s *Store) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	return read(ctx, s.db, func(c *conn) (subscription.Subscription, error) {
		return one(c, subscriptionFields, subscription.ErrNotFound, `SELECT `+subscriptionColumns+` FROM subscriptions WHERE id = ?`, id)
	})
}

// ChangeSubscriptions implements subscription.Store. A secret that it erases is gone from the files too.
func (s *Store) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	erased := false
	err := s.db.write(ctx, func(c *conn) error {
		all, err := loadSubscriptions(c)
		if err != nil {
			return err
		}
		before := secretsOf(all) // taken first, since plan may write to all
		change, err := plan(all)
		if err != nil {
			return err
		}
		erased = erasesSecret(before, change)
		if err := applyChange(c, change); err != nil || !erased {
			return err
		}
		return rewriteSubscriptions(c)
	})
	if err == nil && erased {
		s.db.scrub()
	}
	return err
}

func applyChange(c *conn, change subscription.Change) error {
	for _, sub := range change.Save {
		if err := c.exec(`REPLACE INTO subscriptions (`+subscriptionColumns+`) VALUES (`+subscriptionValues+`)`, subscriptionFields(&sub)...); err != nil {
			return err
		}
	}
	for _, id := range change.Delete {
		if err := c.exec(`DELETE FROM subscriptions WHERE id = ?`, id); err != nil {
			return err
		}
	}
	for _, g := range change.GiveUps {
		if err := c.exec(`REPLACE INTO give_ups (`+giveUpColumns+`) VALUES (?, ?, ?, ?, ?, ?)`, giveUpFields(&g)...); err != nil {
			return err
		}
	}
	return nil
}

// rewriteSubscriptions moves the table to zeroed pages. When SQLite moves a row between pages it can
// leave a copy in their unused space, which secure_delete clears only as a whole page is freed.
func rewriteSubscriptions(c *conn) error {
	all, err := loadSubscriptions(c)
	if err != nil {
		return err
	}
	if err := c.exec(`DELETE FROM subscriptions`); err != nil {
		return err
	}
	return applyChange(c, subscription.Change{Save: all})
}

// secrets are those of one subscription.
type secrets [2]signature.Secret

func secretsOf(all []subscription.Subscription) map[string]secrets {
	byID := make(map[string]secrets, len(all))
	for _, sub := range all {
		byID[sub.ID] = secrets{sub.Secret, sub.OldSecret}
	}
	return byID
}

func erasesSecret(before map[string]secrets, change subscription.Change) bool {
	for _, sub := range change.Save {
		for _, secret := range before[sub.ID] {
			if secret != "" && secret != sub.Secret && secret != sub.OldSecret {
				return true
			}
		}
	}
	for _, id := range change.Delete {
		if before[id] != (secrets{}) {
			return true
		}
	}
	return false
}

// GiveUps implements subscription.Store.
func (s *Store) GiveUps(ctx context.Context, after event.Position, limit int) ([]subscription.GiveUp, error) {
	return read(ctx, s.db, func(c *conn) ([]subscription.GiveUp, error) {
		return list(c, giveUpFields, `SELECT `+giveUpColumns+` FROM give_ups WHERE position > ? ORDER BY position, subscription`+limitClause, after, limit)
	})
}

// PruneGiveUps implements subscription.Store.
func (s *Store) PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.db.remove(ctx, `DELETE FROM give_ups WHERE (position, subscription) IN (
		SELECT position, subscription FROM give_ups WHERE position <= ? ORDER BY position`+limitClause+`)`, through, limit)
}
