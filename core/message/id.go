package message

import (
	"errors"
	"strconv"
	"time"
)

// discordEpoch is the time of id 0, in Unix milliseconds.
const discordEpoch = 1420070400000

// ID is a Discord id. Ids order by time, and are written as decimal strings. Zero means none.
type ID uint64

// ParseID reads an id.
func ParseID(text string) (ID, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("a Discord id is a number of up to 20 digits")
	}
	return ID(n), nil
}

// IDBefore returns the id that is just below all ids made at t or later.
func IDBefore(t time.Time) ID { return ID(max(t.UnixMilli()-discordEpoch, 1))<<22 - 1 }

// Time returns when the id was made, on Discord's clock.
func (id ID) Time() time.Time { return time.UnixMilli(int64(id>>22) + discordEpoch) }

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}
