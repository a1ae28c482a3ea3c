package memstore

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/lease"
)

// holding is the latest term, on the system's clock, which testing/synctest can fake.
type holding struct {
	term   lease.Term
	worker string
	until  time.Time
}

func (h holding) lasts(term lease.Term) bool { return h.term == term && time.Now().Before(h.until) }

// lockToWrite takes the mutex unless the context has ended, or works under a term that is over.
func (s *Store) lockToWrite(ctx context.Context) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	if term := lease.TermOf(ctx); term != 0 && !s.lease.lasts(term) {
		s.mu.Unlock()
		return lease.ErrLost
	}
	return nil
}

// TakeLease implements lease.Store.
func (s *Store) TakeLease(ctx context.Context, worker string, ttl time.Duration) (lease.Term, error) {
	if err := s.lock(ctx); err != nil {
		return 0, err
	}
	defer s.mu.Unlock()
	if s.lease.lasts(s.lease.term) && s.lease.worker != worker {
		return 0, nil
	}
	s.lease = holding{s.lease.term + 1, worker, time.Now().Add(ttl)}
	return s.lease.term, nil
}

// RenewLease implements lease.Store.
func (s *Store) RenewLease(ctx context.Context, term lease.Term, ttl time.Duration) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	if !s.lease.lasts(term) {
		return lease.ErrLost
	}
	s.lease.until = time.Now().Add(ttl)
	return nil
}

// ReleaseLease implements lease.Store.
func (s *Store) ReleaseLease(ctx context.Context, worker string) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	if s.lease.worker == worker {
		s.lease.until = time.Time{}
	}
	return nil
}

// Attend implements lease.Store.
func (s *Store) Attend(ctx context.Context, worker string, ttl time.Duration) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	s.roll[worker] = time.Now().Add(ttl)
	return nil
}

// Roll implements lease.Store.
func (s *Store) Roll(ctx context.Context) (map[string]bool, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	alive := map[string]bool{}
	for worker, until := range s.roll {
		alive[worker] = time.Now().Before(until)
	}
	return alive, nil
}
