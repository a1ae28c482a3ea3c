//go:build unix

// Package postgrestest gives Earshot's tests and benchmark a real Postgres: a private cluster made by the
// initdb that is installed, or the database that EARSHOT_TEST_DATABASE_URL names. With neither a test is
// skipped, unless EARSHOT_TEST_REQUIRE_POSTGRES is 1; then it fails.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package postgrestest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// URLVariable names a database for URL to use in place of a private cluster.
const URLVariable = "EARSHOT_TEST_DATABASE_URL"

const requireVariable = "EARSHOT_TEST_REQUIRE_POSTGRES"

// shared is the cluster of the whole test binary. Main closes it.
var shared *Cluster

var sharedURL = sync.OnceValues(func() (_ string, err error) {
	if given := os.Getenv(URLVariable); given != "" {
		return given, nil
	}
	if shared, err = launch(withoutFsync); err != nil {
		return "", err
	}
	return shared.URL, nil
})

// Main runs the tests, then removes the cluster that URL started. Call it from TestMain.
func Main(m *testing.M) int {
	code := m.Run()
	if shared != nil {
		shared.Close()
	}
	return code
}

// URL returns a URL whose search_path is a new, empty schema, which is dropped after the test.
// The tests of one binary share a database, and so its advisory locks and notification channels.
func URL(t testing.TB) string {
	t.Helper()
	database, err := sharedURL()
	need(t, err)
	u, err := url.Parse(database)
	if err != nil || !strings.HasPrefix(u.Scheme, "postgres") {
		t.Fatalf("%s must be a postgres:// URL", URLVariable)
	}
	schema := "earshot_test_" + strings.ToLower(rand.Text())
	need(t, execute(database, "CREATE SCHEMA "+schema))
	t.Cleanup(func() { need(t, execute(database, "DROP SCHEMA "+schema+" CASCADE")) })
	others := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		return parameter == "" || strings.HasPrefix(parameter, "search_path=")
	})
	u.RawQuery = strings.Join(append(others, "search_path="+schema), "&")
	return u.String()
}

// Start starts a cluster that the test has to itself, and so may crash. It always needs an initdb.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := launch(withoutFsync)
	need(t, err)
	t.Cleanup(c.Close)
	return c
}

func need(t testing.TB, err error) {
	t.Helper()
	switch {
	case errors.Is(err, ErrNotInstalled) && os.Getenv(requireVariable) != "1":
		t.Skip(err)
	case err != nil:
		t.Fatal(err)
	}
}

func execute(database, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}
