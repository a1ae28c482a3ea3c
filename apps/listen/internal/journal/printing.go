package journal

import "database/sql"

// Line is an event that has yet to be printed.
type Line struct {
	Position int64
	Envelope []byte
}

// NextLine returns the oldest event that is not marked as printed.
func (j *Journal) NextLine() (Line, bool, error) {
	return first(read(j, func(rows *sql.Rows) (l Line, err error) {
		err = rows.Scan(&l.Position, &l.Envelope)
		return l, err
	}, `SELECT position, envelope FROM listen_events WHERE to_print ORDER BY position LIMIT 1`))
}

// MarkPrinted does not wait for the disk, since a turn would wait behind it. A power cut can repeat the last lines.
func (j *Journal) MarkPrinted(l Line) error {
	return j.write(j.quick, func(c *connection) error {
		return c.exec(`UPDATE listen_events SET to_print = FALSE WHERE position = ?`, l.Position)
	})
}

// MoreLines yields a value some time after each new event.
func (j *Journal) MoreLines() <-chan struct{} { return j.toPrint }
