//go:build unix

package postgres

import (
	"context"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
)

const password = "hunter2"

func TestWorkersThatStartAtOnceMakeOneStore(t *testing.T) {
	t.Parallel()
	url := postgrestest.URL(t)
	var starts sync.WaitGroup
	for range 6 {
		starts.Go(func() {
			if s, err := Open(t.Context(), url); assert.NoError(t, err) {
				assert.NoError(t, grow(t.Context(), s, 1))
				assert.NoError(t, s.Close())
			}
		})
		starts.Go(func() {
			if s, err := OpenClient(t.Context(), url); assert.NoError(t, err) {
				assert.NoError(t, s.Close())
			}
		})
	}
	starts.Wait()
	assert.EqualValues(t, 6, headOf(t, openAt(t, url)))
	assert.Equal(t, []int64{0, 1, 2}, query[int64](t, outsider(t, url), `SELECT version_id FROM earshot_format ORDER BY id`))
}

func TestANewerFormatIsRefused(t *testing.T) {
	url := restore(t, "format1.sql", "client_format1.sql")
	runSQL(t, url, `INSERT INTO earshot_format (version_id, is_applied) VALUES (99, true)`)
	err := errorOf(Open(t.Context(), url))
	assert.ErrorIs(t, err, ErrNewerFormat)
	assert.ErrorContains(t, err, "format 99")
	openClientAt(t, url) // has a version of its own

	runSQL(t, url, `INSERT INTO earshot_client_format (version_id, is_applied) VALUES (99, true)`)
	assert.ErrorIs(t, errorOf(OpenClient(t.Context(), url)), ErrNewerFormat)
}

func TestAllThatIsMadeHasThePrefix(t *testing.T) {
	url := postgrestest.URL(t)
	openAt(t, url)
	openClientAt(t, url)
	for _, name := range query[string](t, outsider(t, url), `SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace`) {
		assert.Regexp(t, `^earshot_`, name)
	}
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for url, cause := range map[string]string{
		"":                                                       "must look like",
		"host=127.0.0.1 password=hunter2":                        "must look like",
		"mysql://u:hunter2@127.0.0.1/db":                         "must look like",
		"postgres://u:1/hunter2@127.0.0.1/db":                    "percent-encoded",
		"postgres://u:1?hunter2@127.0.0.1/db":                    "percent-encoded",
		"postgres://u:a@hunter2@127.0.0.1/db":                    "percent-encoded",
		"postgres://u:hunter2%zz@127.0.0.1/db":                   "percent-encode",
		"postgres://u:hunter2@127.0.0.1:x/db":                    "port",
		"postgres://127.0.0.1/db?password=hunter2&sslmode=wrong": "sslmode",
	} {
		_, err := parse(url)
		require.ErrorContains(t, err, cause, url)
		err = errorOf(Open(t.Context(), url))
		assert.ErrorIs(t, err, ErrRefused)
		assert.NotContains(t, err.Error()+Describe(url), password)
	}
}

func TestDescribeNamesThePlaceAlone(t *testing.T) {
	assert.Equal(t, "postgres://127.0.0.1:6432/db", Describe("postgresql://u:hunter2@127.0.0.1:6432/db?sslmode=disable"))
	assert.Equal(t, "postgres://[::1]:5432/db?search_path=s", Describe("postgres://[::1]:5432/db?password=hunter2&search_path=s"))
}

func TestOnlyWhatWaitingCannotMendIsRefused(t *testing.T) {
	t.Parallel()
	cluster := postgrestest.Start(t)
	runSQL(t, cluster.URL, `CREATE ROLE guest LOGIN PASSWORD 'hunter2'; REVOKE CREATE ON SCHEMA public FROM public;
		CREATE SCHEMA used; CREATE TABLE used.earshot_entries ()`)
	as := func(user string) string {
		u, err := url.Parse(cluster.URL)
		require.NoError(t, err)
		u.User = url.UserPassword(user, password)
		return u.String()
	}
	for cause, url := range map[string]string{
		"password authentication failed": as("earshot"),
		`"absent" does not exist`:        strings.Replace(as("guest"), "/postgres?", "/absent?", 1),
		"no schema of the search_path":   as("guest") + "&search_path=absent",
		"grant CREATE":                   as("guest"),
		`"misspelt"`:                     as("guest") + "&misspelt=1",
		"already exists":                 cluster.URL + "&search_path=used",
	} {
		err := errorOf(Open(t.Context(), url))
		require.ErrorIs(t, err, ErrRefused, cause)
		assert.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), password)
	}

	openAt(t, cluster.URL)
	assert.ErrorIs(t, errorOf(Open(t.Context(), as("guest"))), ErrRefused, "the tables are another user's")
	runSQL(t, cluster.URL, `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO guest`)
	assert.NoError(t, grow(t.Context(), openAt(t, as("guest")), 1), "a store that is made needs no CREATE")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, errorOf(Open(cancelled, cluster.URL)), context.Canceled)
	cluster.Stop()
	err := errorOf(Open(t.Context(), as("guest")))
	require.Error(t, err)
	assert.NotErrorIs(t, err, ErrRefused)
	assert.NotContains(t, err.Error(), password)
}

func TestAPreparedStatementThatAPoolerLostNamesTheCure(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t)+"&pool_max_conns=1")
	require.Zero(t, headOf(t, s))
	require.NoError(t, errorOf(s.db.pool.Exec(ctx, `DEALLOCATE ALL`)))
	assert.ErrorContains(t, errorOf(s.Bounds(ctx)), "default_query_exec_mode=exec")
}
