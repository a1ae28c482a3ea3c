package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/reply"
)

// ErrDiffers says that the target, read back, is not what was written to it.
var ErrDiffers = errors.New("the copy differs from its source")

// ErrNotKeyed says that the source holds what only a reply.KeyedStore keeps, and the target is none.
var ErrNotKeyed = errors.New("the source holds posts, asks, notifications or files, and the target is no reply.KeyedStore")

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
	if progress == nil {
		progress = func(bool, Counts) {}
	}
	whole := false // a target that stops asking for items would agree with the tally of those it got
	err := to.Import(ctx, func(yield func(Item, error) bool) {
		for item, err := range from.Export(ctx) {
			if err == nil && item.Reply != nil {
				item.Reply, err = retell(*item.Reply, from, to)
			}
			if err == nil {
				written.add(item)
				progress(false, written.Counts)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
		whole = true
	})
	if err != nil {
		return Counts{}, err
	}
	for item, err := range to.Export(ctx) {
		if err != nil {
			return Counts{}, fmt.Errorf("read the copy back: %w", err)
		}
		read.add(item)
		progress(true, read.Counts)
	}
	if !whole || read.Counts != written.Counts || read.digest != written.digest {
		return Counts{}, ErrDiffers
	}
	return written.Counts, nil
}

// retell keeps a target that knows no keys from storing a post in place of the reply.
func retell(entry reply.Entry, from, to Store) (*reply.Entry, error) {
	_, fromKeyed := from.(reply.KeyedStore)
	_, toKeyed := to.(reply.KeyedStore)
	entry, ok := entry.Retold(fromKeyed, toKeyed)
	if !ok {
		return nil, ErrNotKeyed
	}
	return &entry, nil
}
