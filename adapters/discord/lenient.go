package discord

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// encoding/json skips a value of the wrong type and goes on, but it stops at any error from a type's own
// decoder. So the decoders here never fail, and one odd member costs a message nothing else.

// decodeSound fills in the members that can be read, and reports whether data was JSON.
func decodeSound[T any](data []byte, into *T) bool {
	err := json.Unmarshal(data, into)
	_, skipped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || skipped
}

func isNull(data []byte) bool { return string(data) == "null" }

// snowflake is an id, or zero if it cannot be read.
type snowflake message.ID

func (s *snowflake) UnmarshalJSON(data []byte) error {
	*s = 0
	if len(data) > 2 && data[0] == '"' {
		if n, err := strconv.ParseUint(string(data[1:len(data)-1]), 10, 64); err == nil {
			*s = snowflake(n)
		}
	}
	return nil
}

// claimedID tells an id that cannot be read from one that is not there.
type claimedID struct {
	id      snowflake
	claimed bool
}

func (c *claimedID) UnmarshalJSON(data []byte) error {
	c.claimed = !isNull(data)
	return c.id.UnmarshalJSON(data)
}

// restriction is a member that counts against a message. It holds unless it is plainly absent.
type restriction bool

func (r *restriction) UnmarshalJSON(data []byte) error {
	*r = restriction(!isNull(data) && string(data) != "false")
	return nil
}

// enum is one of Discord's numbered kinds. Zero is a kind too, so one that cannot be read is unknownKind.
type enum struct {
	value int32
	given bool
}

const unknownKind = -1

func (e *enum) UnmarshalJSON(data []byte) error {
	*e = enum{}
	if isNull(data) {
		return nil
	}
	n, err := strconv.ParseUint(string(data), 10, 31)
	*e = enum{value: int32(n), given: true}
	if err != nil {
		e.value = unknownKind
	}
	return nil
}

func (e enum) known() bool { return e.given && e.value != unknownKind }

// instant is a time, or zero if it cannot be read.
type instant time.Time

func (i *instant) UnmarshalJSON(data []byte) error {
	var t time.Time
	if t.UnmarshalJSON(data) == nil {
		*i = instant(t.UTC())
	}
	return nil
}

// rare is a list that is empty in nearly every message. An ordinary slice would allocate even then.
type rare[T any] struct{ items *[]T }

func (r *rare[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' && string(data) != "[]" {
		r.items = new([]T)
		decodeSound(data, r.items)
	}
	return nil
}

func (r rare[T]) all() []T {
	if r.items == nil {
		return nil
	}
	return *r.items
}

// wireNonce is a string or a number, as its sender chose.
type wireNonce string

func (n *wireNonce) UnmarshalJSON(data []byte) error {
	if data[0] == '"' && bytes.IndexByte(data, '\\') < 0 {
		*n = wireNonce(data[1 : len(data)-1]) // nearly every message has one, and a second decoder is slow to start
	} else if json.Unmarshal(data, (*string)(n)) != nil {
		*n = wireNonce(data)
	}
	return nil
}
