package journal

import (
	"database/sql"

	"github.com/earshot-mcp/earshot/core/client"
)

// Place is what a feed follows, and how far it has got.
type Place struct{ Name, Arguments, Cursor string }

// Add stores an event for good. A repeat changes nothing.
func (j *Journal) Add(e client.Event) error {
	defer j.wake()
	return j.write(j.durable, func(c *connection) error { return j.insert(c, e) })
}

// Advance stores the place of a feed in one commit with the update's event, if it has one.
func (j *Journal) Advance(p Place, update client.Update) error {
	// An event that is to be answered reaches the disk with the runner's first commit, so a turn need not wait for
	// the disk twice. A power cut before that takes the cursor back too, and the server sends the event again.
	// The same holds for a heartbeat, of which there is nothing to lose.
	through := j.durable
	if update.Kind == client.Advanced || update.Kind == client.Received && j.answer && update.Event.Cursor != "" {
		through = j.quick
	}
	if update.Kind == client.Received {
		defer j.wake()
	}
	return j.write(through, func(c *connection) error {
		err := c.exec(`REPLACE INTO listen_feeds VALUES (?, ?, ?)`, p.Name, p.Arguments, p.Cursor)
		if err == nil && update.Kind == client.Received {
			err = j.insert(c, update.Event)
		}
		return err
	})
}

func (j *Journal) insert(c *connection, e client.Event) error {
	return c.exec(`INSERT INTO listen_events (name, event_id, envelope, to_print, to_answer) VALUES (?, ?, ?, TRUE, ?)
		ON CONFLICT DO NOTHING`, e.Name, e.ID, string(e.Raw), j.answer)
}

func (j *Journal) wake() {
	for _, grown := range []chan struct{}{j.toPrint, j.toAnswer} {
		select {
		case grown <- struct{}{}:
		default:
		}
	}
}

// Places returns the feeds that the file follows.
func (j *Journal) Places() ([]Place, error) {
	return read(j, func(rows *sql.Rows) (p Place, err error) {
		err = rows.Scan(&p.Name, &p.Arguments, &p.Cursor)
		return p, err
	}, `SELECT name, arguments, cursor FROM listen_feeds ORDER BY name`)
}

// ForgetPlaces ends the feeds. Their events stay.
func (j *Journal) ForgetPlaces() error {
	return j.write(j.durable, func(c *connection) error { return c.exec(`DELETE FROM listen_feeds`) })
}
