package postgres

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/earshot-mcp/earshot/core/message"
)

// text is a string as bytea. Passed as a plain string, its backslashes would be read as escapes.
type text string

func (t text) Value() (driver.Value, error) { return []byte(t), nil }

func (t *text) ScanBytes(value []byte) error {
	*t = text(value)
	return nil
}

// blob is bytes, and nil as NULL.
type blob []byte

func (b blob) Value() (driver.Value, error) {
	if b == nil {
		return nil, nil
	}
	return []byte(b), nil
}

func (b *blob) ScanBytes(value []byte) error {
	*b = bytes.Clone(value)
	return nil
}

// millis is a time as Unix milliseconds, and the zero time as NULL.
type millis time.Time

func (m millis) column() pgtype.Int8 {
	return pgtype.Int8{Int64: time.Time(m).UnixMilli(), Valid: !time.Time(m).IsZero()}
}

func (m millis) Value() (driver.Value, error) { return m.column().Value() }

func (m *millis) ScanInt64(value pgtype.Int8) error {
	if *m = (millis{}); value.Valid {
		*m = millis(time.UnixMilli(value.Int64).UTC())
	}
	return nil
}

// snowflake is a Discord id as the signed integer with the same bits.
type snowflake message.ID

func (s snowflake) Value() (driver.Value, error) { return int64(s), nil }

func (s *snowflake) ScanInt64(value pgtype.Int8) error {
	*s = snowflake(value.Int64)
	return nil
}

// optionalDuration is a duration as nanoseconds, and nil as NULL.
type optionalDuration struct{ field **time.Duration }

func (o optionalDuration) Value() (driver.Value, error) {
	if *o.field == nil {
		return nil, nil
	}
	return int64(**o.field), nil
}

func (o optionalDuration) ScanInt64(value pgtype.Int8) error {
	if *o.field = nil; value.Valid {
		*o.field = new(time.Duration(value.Int64))
	}
	return nil
}

// words is a list of strings as a JSON array.
type words []string

func (w words) Value() (driver.Value, error) { return json.Marshal([]string(w)) }

func (w *words) ScanBytes(value []byte) error {
	*w = nil // or the decoder would reuse the previous row's array
	return json.Unmarshal(value, (*[]string)(w))
}
