package acceptance

import (
	"database/sql"
	"flag"
	"fmt"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"
)

var storedEvents = flag.Int("stored-events", 2000, "the size of the log on which the events commands are timed")

func TestEventsCommandsOnALargeLog(t *testing.T) {
	w := newWorldFor(t, 10*time.Minute)
	w.startServer()
	w.startWorker()
	w.subscriber(dms).expect(w.dm("question"))
	w.stop(w.worker)

	driver, source, table, id := "sqlite", w.sqliteFile(), "entries", "'discord_dm_' || n"
	if w.database != "" {
		driver, source, table, id = "pgx", w.database, "earshot_entries", "('discord_dm_' || n)::bytea"
	}
	db := must(sql.Open(driver, source))(t)
	must(db.ExecContext(w.ctx, fmt.Sprintf(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
		INSERT INTO %[2]s SELECT position + n, n, %[3]s, name, time, source, data, recorded
		FROM (SELECT * FROM %[2]s ORDER BY position DESC LIMIT 1) AS latest, numbers`, *storedEvents, table, id)))(t)
	require.NoError(t, db.Close())

	for want, args := range map[string][]string{
		fmt.Sprint("discord_dm_", *storedEvents):     {"events", "list"},
		fmt.Sprint("discord_dm_", *storedEvents-999): {"events", "list", "--limit", "1000"},
		fmt.Sprint("discord_dm_", *storedEvents/2):   {"events", "show", fmt.Sprint(*storedEvents / 2)},
		fmt.Sprintf("%d of ", *storedEvents+1):       {"status"},
	} {
		began := time.Now()
		assert.Contains(t, w.operate(0, args...), want)
		t.Log(args, time.Since(began))
	}
}
