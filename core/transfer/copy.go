package transfer

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
)

// ErrDiffers says that the target, read back, is not what was written to it.
var ErrDiffers = errors.New("the copy differs from its source")

// Counts says how much was copied.
type Counts struct {
	Entries       int `json:"entries"`
	Subscriptions int `json:"subscriptions"`
	Replies       int `json:"replies"`
	Marks         int `json:"marks"`
	All           int `json:"all"`
}

// Copy writes a snapshot of from into an empty store, and reads that back to compare. It calls
// progress, which may be nil, after each item of both passes.
func Copy(ctx context.Context, from, to Store, progress func(verifying bool, done Counts)) (Counts, error) {
	var written, read tally
	tell := func(verifying bool, t tally) {
		if progress != nil {
			progress(verifying, t.Counts)
		}
	}
	err := to.Import(ctx, func(yield func(Item, error) bool) {
		for item, err := range from.Export(ctx) {
			if err == nil {
				written.add(item)
				tell(false, written)
			}
			if !yield(item, err) {
				return
			}
		}
	})
	if err != nil {
		return Counts{}, err
	}
	for item, err := range to.Export(ctx) {
		if err != nil {
			return Counts{}, fmt.Errorf("read the copy back: %w", err)
		}
		read.add(item)
		tell(true, read)
	}
	if read != written {
		return Counts{}, ErrDiffers
	}
	return written.Counts, nil
}

// tally does not depend on the order of items, since stores sort text differently.
type tally struct {
	Counts
	digest [sha256.Size]byte
}

func (t *tally) add(item Item) {
	// JSON would mend invalid UTF-8, and so hide a difference. %v of a time in UTC is exact.
	var text []byte
	switch t.All++; {
	case item.Entry != nil:
		t.Entries++
		e := item.Entry
		text = append(fmt.Appendf(nil, "entry %v %q %q %q %d %d ", e.Point, e.ID, e.Name, e.Source, e.Time.UnixMilli(), e.Recorded.UnixMilli()), e.Data...)
	case item.Subscription != nil:
		t.Subscriptions++
		text = fmt.Appendf(nil, "%v %q %q", item.Subscription, string(item.Subscription.Secret), string(item.Subscription.OldSecret))
	case item.Reply != nil:
		t.Replies++
		text = fmt.Append(nil, item.Reply)
	case item.Mark != nil:
		t.Marks++
		fallthrough
	default:
		text = fmt.Append(nil, item.Log, item.Identity, item.GiveUp, item.Mark, item.Document)
	}
	sum := sha256.Sum256(text)
	subtle.XORBytes(t.digest[:], t.digest[:], sum[:])
}
