package postgres

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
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

func (t *texts) ScanBytes(value []byte) error {
	if *t = nil; value == nil {
		return nil
	}
	var raw [][]byte
	err := json.Unmarshal(value, &raw)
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

func (d *digests) ScanBytes(value []byte) error {
	var flat texts
	err := flat.ScanBytes(value)
	for *d = nil; len(flat) >= 2; flat = flat[2:] {
		*d = append(*d, reply.Digest{Name: flat[0], SHA256: flat[1]})
	}
	return err
}
