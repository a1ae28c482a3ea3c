package transfer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// list is the simplest transfer.Store. The stores of adapters/sqlite and adapters/postgres are others.
type list struct{ items []transfer.Item }

func (l *list) Empty(context.Context) (bool, error) { return len(l.items) == 0, nil }

func (l *list) Export(context.Context) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		for _, item := range l.items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (l *list) Import(_ context.Context, items transfer.Items) error {
	if len(l.items) > 0 {
		return transfer.ErrNotEmpty
	}
	var all []transfer.Item
	for item, err := range items {
		if err != nil {
			return err
		}
		all = append(all, item) // a real store copies it, since the source may reuse its memory
	}
	l.items = all
	return nil
}

// A copy goes only into an empty store.
func ExampleCopy() {
	ctx := context.Background()
	from, to := &list{items: []transfer.Item{
		{Log: &transfer.Log{ID: 7}},
		{Entry: &event.Entry{Point: event.Point{Position: 1}, Event: event.Event{ID: "note-1", Name: "note.created"}}},
	}}, &list{}

	counts, err := transfer.Copy(ctx, from, to, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("entries copied:", counts.Entries)

	_, err = transfer.Copy(ctx, from, to, nil)
	fmt.Println(err)
	// Output:
	// entries copied: 1
	// the target already holds data
}
