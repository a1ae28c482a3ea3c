//go:build unix

package acceptance

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	postgresstore "github.com/earshot-mcp/earshot/adapters/postgres"
	sqlitestore "github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// openLedger opens the world's store beside its worker.
func (w *world) openLedger() reply.KeyedStore {
	if w.database != "" {
		s := must(postgresstore.Open(w.ctx, w.database))(w)
		w.Cleanup(func() { _ = s.Close() })
		return s
	}
	s := must(sqlitestore.Open(w.ctx, w.sqliteFile()))(w)
	w.Cleanup(func() { _ = s.Close() })
	return s
}

func TestCommandsNameAndSettleEntriesOfEveryKey(t *testing.T) {
	const awkward, shown = "a b\x00\x1b[2J\u200b", `a b\x00\x1b[2J\u200b`
	w := running(t)
	id, ledger := w.dm("question"), w.openLedger()
	enter := func(eventID, key string, kind tool.Kind, state reply.State) {
		require.NoError(t, ledger.UpdateEntry(w.ctx, reply.Ref{EventID: eventID, Key: key}, reply.Quota{}, func(e *reply.Entry) error {
			e.Channel, e.Kind, e.Created, e.Parts = 7, kind, time.Now(), []reply.Part{{State: state}}
			e.Files = []reply.Digest{{Name: "PRIVATE\x1b.txt"}}
			return nil
		}))
	}
	enter("", "built", tool.Notify, reply.Uncertain)
	enter(id, awkward, tool.Post, reply.Uncertain)
	enter(id, "refused", tool.Post, reply.Failed)
	enter(id, "line", tool.Progress, reply.Uncertain)

	type item struct{ EventID, Kind, Key string }
	want := []item{{"", "notify", "built"}, {id, "post", awkward}}
	assert.ElementsMatch(t, want, printed[[]item](w, "review", "list"))
	status := printed[struct {
		Review []item
		Failed struct{ Count int } `json:"failed_replies"`
	}](w, "status")
	assert.ElementsMatch(t, want, status.Review)
	assert.Zero(t, status.Failed.Count)
	assert.Regexp(t, `\(no event\) +notification "built" .*/@me/7\n`, w.operate(0, "review", "list"))
	assert.Contains(t, w.doctorsWord(), "may or may not be in Discord: 2")

	story := w.operate(0, "events", "show", id)
	assert.Contains(t, story, `Post "`+shown+`"`)
	assert.Contains(t, story, "review release "+id+" --key=KEY")
	assert.Contains(t, story, "None is on record")
	assert.NotContains(t, story, "PRIVATE")
	assert.Contains(t, w.operate(0, "events", "show", id, "--text"), `"PRIVATE\x1b.txt"`)
	assert.Contains(t, w.operate(0, "backup", filepath.Join(w.home, "backup")), "replies: 4")

	assert.Contains(t, w.operate(1, "review", "sent", id), "needs its --key")
	assert.Contains(t, w.operate(1, "review", "sent", "--key", "refused"), "needs its event's ID")
	assert.Contains(t, w.operate(1, "review", "sent", id, "--key", "refused"), "refused by Discord")
	assert.Contains(t, w.operate(0, "review", "sent", messageOf(id), "--key", shown), "counts as sent")
	assert.Contains(t, w.operate(0, "review", "release", "--key", "built"), "may use that key again")
	assert.True(t, must(ledger.Entry(w.ctx, reply.Ref{Key: "built"}))(t).Parts[0].Released)
	assert.Empty(t, printed[[]item](w, "review", "list"))
}
