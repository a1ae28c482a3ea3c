package transfer

import (
	"crypto/sha256"
	"encoding/binary"
	"reflect"
	"time"
)

// tally sums the hashes of items, so it does not depend on their order: stores sort text differently.
type tally struct {
	Counts
	digest [sha256.Size / 8]uint64
	buffer []byte
}

func (t *tally) add(item Item) {
	switch t.All++; {
	case item.Entry != nil:
		t.Entries++
	case item.Subscription != nil:
		t.Subscriptions++
	case item.Reply != nil:
		t.Replies++
	case item.Mark != nil:
		t.Marks++
	}
	t.buffer = encode(t.buffer[:0], reflect.ValueOf(item))
	sum := sha256.Sum256(t.buffer)
	for i := range t.digest {
		t.digest[i] += binary.LittleEndian.Uint64(sum[8*i:])
	}
}

// encode appends what a store promises to keep of a value: not a time's zone or its parts of a
// millisecond, nor whether an empty slice is nil. JSON would mend invalid UTF-8, and fmt would redact
// secrets and let text slip from one field into the next; either would hide a difference.
func encode(b []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendVarint(b, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(b, v.Uint())
	case kind == reflect.String:
		return append(binary.AppendUvarint(b, uint64(v.Len())), v.String()...)
	case kind == reflect.Slice:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return append(b, v.Bytes()...)
		}
		for i := range v.Len() {
			b = encode(b, v.Index(i))
		}
		return b
	case v.Type() == reflect.TypeFor[time.Time]():
		at, _ := reflect.TypeAssert[time.Time](v)
		return binary.AppendVarint(b, at.UnixMilli())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			b = encode(b, v.Field(i))
		}
		return b
	case v.IsZero():
		return append(b, 0)
	case kind == reflect.Bool:
		return append(b, 1)
	default:
		return encode(append(b, 1), v.Elem())
	}
}
