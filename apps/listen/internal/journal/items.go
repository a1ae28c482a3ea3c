package journal

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
)

var _ runner.Journal = (*Journal)(nil)

const selectItems = `SELECT position, name, event_id, envelope, work FROM listen_events `

func scanItem(rows *sql.Rows) (item runner.Item, err error) {
	var raw, work sql.RawBytes
	if err := rows.Scan(&item.Position, &item.Name, &item.EventID, &raw, &work); err != nil {
		return item, err
	}
	var envelope struct {
		Data json.RawMessage `json:"data"`
	}
	_ = json.Unmarshal(raw, &envelope) // the runner refuses an item without data, and goes on
	item.Data = envelope.Data
	if err := json.Unmarshal(work, &item.Work); err != nil {
		return item, fmt.Errorf("row %d of listen_events is damaged: %w", item.Position, err)
	}
	return item, nil
}

// Pending implements runner.Journal.
func (j *Journal) Pending(after int64, limit int) ([]runner.Item, error) {
	// With a parameter alone as its limit, SQLite would compile the statement again for each call.
	return read(j, scanItem, selectItems+`WHERE to_answer AND position > ? ORDER BY position LIMIT ? + 0`, after, limit)
}

// Item implements runner.Journal.
func (j *Journal) Item(position int64) (runner.Item, bool, error) {
	return first(read(j, scanItem, selectItems+`WHERE position = ?`, position))
}

// Conversation implements runner.Journal.
func (j *Journal) Conversation(channel message.ID) (conversation runner.Conversation, err error) {
	const query = `SELECT state FROM listen_conversations WHERE channel = ?`
	state, found, err := first(read(j, column[[]byte], query, channel.String()))
	if found {
		err = json.Unmarshal(state, &conversation)
	}
	return conversation, err
}

// Commit implements runner.Journal.
func (j *Journal) Commit(change runner.Change) error {
	return j.write(j.durable, func(c *connection) error {
		for _, mark := range change.Marks {
			if err := c.mark(mark); err != nil {
				return err
			}
		}
		if change.Conversation == nil {
			return nil
		}
		state, err := json.Marshal(change.Conversation)
		if err != nil {
			return err
		}
		return c.exec(`INSERT INTO listen_conversations VALUES (?, ?)
			ON CONFLICT DO UPDATE SET state = excluded.state WHERE state <> excluded.state`,
			change.Channel.String(), string(state))
	})
}

func (c *connection) mark(mark runner.Mark) error {
	work, err := json.Marshal(mark.Work)
	if err != nil {
		return err
	}
	return c.exec(`UPDATE listen_events SET work = ?, to_answer = ? WHERE position = ?`,
		string(work), !mark.Closed, mark.Position)
}

// Grown implements runner.Journal.
func (j *Journal) Grown() <-chan struct{} { return j.toAnswer }
