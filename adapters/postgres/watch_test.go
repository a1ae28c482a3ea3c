//go:build unix

package postgres

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// watch returns what a store's Watcher hears, from the moment at which it listens.
func watch(t *testing.T, s *Store, pollEvery time.Duration) <-chan news {
	s.pollEvery = pollEvery
	heard := make(chan news, 100)
	hear := func(n news) func() { return func() { heard <- n } }
	var watching sync.WaitGroup
	watching.Go(func() {
		s.Watch(t.Context(), Watcher{Appended: hear(appended), Changed: hear(changed), Freed: hear(freed)})
	})
	t.Cleanup(watching.Wait)
	expect(t, heard, appended, changed, freed)
	return heard
}

func expect(t *testing.T, heard <-chan news, all ...news) {
	t.Helper()
	for _, want := range all {
		select {
		case got := <-heard:
			require.Equal(t, want, got)
		case <-time.After(time.Minute):
			require.FailNow(t, "heard nothing", "want %s", want)
		}
	}
}

func release(ctx context.Context, t *testing.T, s *Store) {
	require.NoError(t, errorOf(s.TakeLease(ctx, "worker", time.Hour)))
	require.NoError(t, s.ReleaseLease(ctx, "worker"))
}

func file(ctx context.Context, s *Store, content string) error {
	return s.UpdateDocument(ctx, "name", func([]byte) ([]byte, error) { return []byte(content), nil })
}

func TestAStoreHearsWhatAnotherDoes(t *testing.T) {
	ctx, url := t.Context(), postgrestest.URL(t)
	heard, other := watch(t, openAt(t, url), time.Hour), openAt(t, url)
	require.NoError(t, grow(ctx, other, 3))
	require.NoError(t, save(ctx, other, subscription.Subscription{ID: "a"}))
	require.NoError(t, other.ChangeSubscriptions(ctx, func(all []subscription.Subscription) (subscription.Change, error) {
		all[0].Refreshes++
		return subscription.Change{Save: all}, nil
	}))
	require.NoError(t, other.ChangeSubscriptions(ctx, func([]subscription.Subscription) (subscription.Change, error) {
		return subscription.Change{Delete: []string{"a"}}, nil
	}))
	require.NoError(t, file(ctx, other, "content"))
	release(ctx, t, other)
	expect(t, heard, appended, changed, changed, changed, changed, freed)
}

func TestAStoreIsNotWokenForNothing(t *testing.T) {
	ctx, url := t.Context(), postgrestest.URL(t)
	s, other, neighbour := openAt(t, url), openAt(t, url), openAt(t, postgrestest.URL(t))
	heard, sub := watch(t, s, time.Hour), subscription.Subscription{ID: "a", Arguments: []byte(`{}`), Began: at(1)}
	for _, unheard := range []*Store{s, neighbour} {
		require.NoError(t, grow(ctx, unheard, 1))
		require.NoError(t, save(ctx, unheard, sub))
		require.NoError(t, file(ctx, unheard, "content"))
	}
	sub.Progress.Done.Position++
	require.NoError(t, save(ctx, other, sub))
	require.NoError(t, grow(ctx, other, 0))
	require.NoError(t, file(ctx, other, "content"))
	release(ctx, t, other) // notifications come in order, so any other would come first
	expect(t, heard, freed)
}

func TestThePollFindsWhatNoNotificationTold(t *testing.T) {
	ctx, url := t.Context(), postgrestest.URL(t)
	heard, other := watch(t, openAt(t, url), time.Millisecond), openAt(t, url)
	other.channel = "lost"
	for _, content := range []string{"one", "two"} {
		require.NoError(t, grow(ctx, other, 1))
		expect(t, heard, appended)
		require.NoError(t, file(ctx, other, content))
		expect(t, heard, changed)
		require.NoError(t, save(ctx, other, subscription.Subscription{ID: content}))
		expect(t, heard, changed)
	}
}

func TestListeningGoesOnAfterASilence(t *testing.T) {
	t.Parallel()
	url := postgrestest.URL(t)
	s, c := openAt(t, url), outsider(t, url)
	s.listener.RuntimeParams["application_name"] = s.origin
	heard := watch(t, s, time.Hour)
	require.Eventually(t, func() (pinged bool) {
		err := c.QueryRow(t.Context(), `SELECT query NOT LIKE 'LISTEN%' FROM pg_stat_activity WHERE application_name = $1`, s.origin).Scan(&pinged)
		return err == nil && pinged
	}, time.Minute, 100*time.Millisecond)
	release(t.Context(), t, openAt(t, url))
	expect(t, heard, freed)
}
