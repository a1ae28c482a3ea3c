package mcpauth

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

// Store keeps one Record for each MCP server URL. Handlers in any number of
// processes may share it.
type Store interface {
	// Get returns the saved record, or the zero Record if there is none. It is
	// called before every MCP request.
	Get(ctx context.Context, serverURL string) (Record, error)

	// Update locks the record, whether or not it exists yet, calls change once
	// with its current value and saves the result. If change fails, Update
	// saves nothing and returns that error.
	//
	// change may make one HTTP request. Holding the lock through it is what
	// stops two clients from spending the same refresh token, so a
	// compare-and-swap with retries is not enough.
	Update(ctx context.Context, serverURL string, change func(*Record) error) error
}

// Record is what a client knows about one server. It holds secrets, and
// survives encoding/json.
type Record struct {
	Registration Registration `json:"registration,omitzero"`
	Tokens       Tokens       `json:"tokens,omitzero"`
}

// Registration is a dynamically registered client.
type Registration struct {
	Issuer       string           `json:"issuer"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	SecretExpiry time.Time        `json:"secretExpiry,omitzero"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	RedirectURL  string           `json:"redirectUrl"`
}

// Tokens is the result of a login, with what a refresh needs to skip discovery.
type Tokens struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh,omitempty"`
	Expiry  time.Time `json:"expiry,omitzero"`
	Scopes  []string  `json:"scopes,omitempty"` // as asked for

	Issuer    string           `json:"issuer"`
	Resource  string           `json:"resource"`
	TokenURL  string           `json:"tokenUrl"`
	ClientID  string           `json:"clientId"`
	AuthStyle oauth2.AuthStyle `json:"authStyle"`
}

// MemoryStore is a Store that lasts as long as the process. Its zero value is
// ready to use.
type MemoryStore struct {
	mu      sync.Mutex
	records map[string]Record
	locks   map[string]lock
}

// Get implements Store. It does not wait for an Update in progress.
func (s *MemoryStore) Get(_ context.Context, serverURL string) (Record, error) {
	return s.copyOf(serverURL), nil
}

// Update implements Store.
func (s *MemoryStore) Update(ctx context.Context, serverURL string, change func(*Record) error) error {
	held := s.lockFor(serverURL)
	if err := held.acquire(ctx); err != nil {
		return err
	}
	defer held.release()

	record := s.copyOf(serverURL)
	if err := change(&record); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[serverURL] = record
	return nil
}

func (s *MemoryStore) copyOf(serverURL string) Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.records[serverURL]
	record.Tokens.Scopes = slices.Clone(record.Tokens.Scopes)
	return record
}

func (s *MemoryStore) lockFor(serverURL string) lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locks == nil {
		s.records, s.locks = map[string]Record{}, map[string]lock{}
	}
	if s.locks[serverURL] == nil {
		s.locks[serverURL] = make(lock, 1)
	}
	return s.locks[serverURL]
}

// lock is a mutex whose waiters can give up.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

// update lets ctx end the wait for the record's lock but nothing after it:
// what the authorization server has issued must reach the store.
func (h *Handler) update(ctx context.Context, change func(context.Context, *Record) error) error {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, cancel)
	defer stop()

	var changeErr error
	err := h.config.Store.Update(detached, h.config.ServerURL, func(record *Record) error {
		stop()
		changeErr = change(detached, record)
		return changeErr
	})
	switch {
	case changeErr != nil:
		return changeErr
	case err == nil:
		return nil
	case detached.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrStore, err)
}
