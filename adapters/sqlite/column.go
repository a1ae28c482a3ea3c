package sqlite

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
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
