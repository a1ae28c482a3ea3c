package sqlite

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

// limitClause takes a limit as its parameter. SQLite would read a negative one as none, and would
// compile the statement anew for each value of a bare parameter.
const limitClause = ` LIMIT max(?, 0)`

// millis is a time as Unix milliseconds, and the zero time as NULL.
type millis time.Time

func (m millis) Value() (driver.Value, error) {
	if time.Time(m).IsZero() {
		return nil, nil
	}
	return time.Time(m).UnixMilli(), nil
}

func (m *millis) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*m = millis{}
	case int64:
		*m = millis(time.UnixMilli(value).UTC())
	default:
		return fmt.Errorf("a time is stored as %T", value)
	}
	return nil
}

// decimal is a Discord id as text, since it may not fit SQLite's signed integers. database/sql
// parses it on the way back.
type decimal message.ID

func (d decimal) Value() (driver.Value, error) { return message.ID(d).String(), nil }

// words is a list of strings as a JSON array.
type words []string

func (w words) Value() (driver.Value, error) {
	text, err := json.Marshal([]string(w))
	return string(text), err
}

func (w *words) Scan(value any) error {
	text, _ := value.(string) // anything else fails to decode
	*w = nil                  // or the decoder would reuse the previous row's array
	return json.Unmarshal([]byte(text), w)
}

// texts is a list of strings as a JSON array of their base64, which keeps every byte, and an empty one as NULL.
type texts []string

func (t texts) Value() (driver.Value, error) {
	if len(t) == 0 {
		return nil, nil
	}
	raw := make([][]byte, len(t))
	for i, s := range t {
		raw[i] = []byte(s)
	}
	return json.Marshal(raw)
}

func (t *texts) Scan(value any) error {
	if *t = nil; value == nil {
		return nil
	}
	encoded, _ := value.([]byte) // anything else fails to decode
	var raw [][]byte
	err := json.Unmarshal(encoded, &raw)
	for _, s := range raw {
		*t = append(*t, string(s))
	}
	return err
}

// digests is texts in which each file's name is followed by its hash.
type digests []reply.Digest

func (d digests) Value() (driver.Value, error) {
	var flat texts
	for _, file := range d {
		flat = append(flat, file.Name, file.SHA256)
	}
	return flat.Value()
}

func (d *digests) Scan(value any) error {
	var flat texts
	err := flat.Scan(value)
	for *d = nil; len(flat) >= 2; flat = flat[2:] {
		*d = append(*d, reply.Digest{Name: flat[0], SHA256: flat[1]})
	}
	return err
}
