package storetest

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

type items = []transfer.Item

// Everything returns the contents of a store in the order of an export. The first item of each kind has
// every field set, with NUL and invalid UTF-8 in its text; the later ones have little set, or nothing.
// The fields that only a reply.KeyedStore keeps are left to [Keyed].
func Everything() []transfer.Item {
	full, other := entry(3, "id"+awkwardText), entry(5, "other")
	full.Name, full.Source, full.Data = "name"+awkwardText, "source"+awkwardText, []byte(`{ "text":"`+awkwardText+`" }`)
	other.Source = "guest"
	return items{
		{Log: &transfer.Log{ID: math.MinInt64, Floor: point(2), AgeFloor: at(2)}},
		{Identity: &inbox.Identity{Bot: hugeID, Owner: "owner" + awkwardText}},
		{Entry: &full},
		{Entry: new(entry(4, ""))},
		{Entry: &other},
		{Entry: &event.Entry{Point: event.Point{Position: 6}, Event: event.Event{ID: "bare"}}},
		{Subscription: new(sub("sub" + awkwardText))},
		{Subscription: &subscription.Subscription{ID: "bare"}},
		{GiveUp: new(giveUp(3, "sub"+awkwardText))},
		{GiveUp: &subscription.GiveUp{Position: 5}},
		{Mark: &transfer.Mark{Scope: "scope" + awkwardText, Mark: mark(hugeID, hugeID-1)}},
		{Mark: &transfer.Mark{}},
		{Reply: new(answer(full.ID, 3, reply.Sent, reply.Uncertain, reply.Pending))},
		{Reply: &reply.Entry{Question: reply.Question{EventID: "bare"}, Parts: []reply.Part{{}}}},
		{Document: &transfer.Document{Name: "name" + awkwardText, Content: []byte(awkwardText)}},
		{Document: &transfer.Document{Name: "bare", Content: []byte{0}}},
	}
}

// kindOf returns the place of the item's one field among those of Item, and what it points to.
func kindOf(item transfer.Item) (kind int, value reflect.Value) {
	for v := reflect.ValueOf(item); ; kind++ {
		if !v.Field(kind).IsNil() {
			return kind, v.Field(kind).Elem()
		}
	}
}

// unset names the fields within a value that are zero.
func unset(v reflect.Value) (names []string) {
	if v.Kind() == reflect.Slice {
		return unset(v.Index(0))
	}
	if v.Kind() != reflect.Struct || v.Type() == reflect.TypeFor[time.Time]() {
		return nil
	}
	for field, value := range v.Fields() {
		if value.IsZero() {
			names = append(names, field.Name)
		} else {
			names = append(names, unset(value)...)
		}
	}
	return names
}

func copyOf(item transfer.Item) (c transfer.Item) {
	kind, value := kindOf(item)
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	reflect.ValueOf(&c).Elem().Field(kind).Set(pointer)
	switch {
	case c.Entry != nil:
		c.Entry.Data = slices.Clone(c.Entry.Data)
	case c.Subscription != nil:
		c.Subscription.Arguments = slices.Clone(c.Subscription.Arguments)
	case c.Reply != nil:
		c.Reply.Parts, c.Reply.Files = slices.Clone(c.Reply.Parts), slices.Clone(c.Reply.Files)
		c.Reply.Ask.Choices = slices.Clone(c.Reply.Ask.Choices)
	case c.Document != nil:
		c.Document.Content = slices.Clone(c.Document.Content)
	}
	return c
}

// wipe clears an item and the memory that it points to.
func wipe(item transfer.Item) {
	if item.Reply != nil {
		clear(item.Reply.Ask.Choices)
	}
	_, v := kindOf(item)
	for _, field := range v.Fields() {
		if field.Kind() == reflect.Slice {
			field.Clear()
		}
	}
	v.SetZero()
}

// stream wipes each item once the next is asked for, as a source that reuses its memory would. At the
// end it calls last, if there is one, and passes on its error.
func stream(all items, last func() error) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		for _, item := range all {
			lent := copyOf(item)
			if !yield(lent, nil) {
				return
			}
			wipe(lent)
		}
		if last != nil {
			if err := last(); err != nil {
				yield(transfer.Item{}, err)
			}
		}
	}
}

// exported collects an export, and checks its order.
func exported(t *testing.T, from transfer.Items) (all items) {
	t.Helper()
	var latest int
	var head event.Position
	for item, err := range from {
		require.NoError(t, err)
		kind, _ := kindOf(item)
		require.Equal(t, len(all) == 0, item.Log != nil, "the one Log comes first")
		require.GreaterOrEqual(t, kind, latest, "kinds come in the order of Item's fields")
		if item.Log != nil {
			head = item.Log.Floor.Position
		} else if item.Entry != nil {
			head++
			require.Equal(t, head, item.Entry.Position)
		}
		all, latest = append(all, copyOf(item)), kind
	}
	return all
}

func holds(t *testing.T, s transfer.Store, want items) {
	t.Helper()
	assert.ElementsMatch(t, want, exported(t, s.Export(t.Context())))
}

// additions has a write for each kind of item. Each call with a new n, from 100 up, adds one.
var additions = map[string]func(ctx context.Context, s Store, n int) error{
	"Claim": func(ctx context.Context, s Store, _ int) error { return errorOf(s.Claim(ctx, inbox.Identity{})) },
	"Append": func(ctx context.Context, s Store, n int) error {
		return s.Append(ctx, nil, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
			return []event.Entry{entry(bounds.Head.Position+1, fmt.Sprint(n))}
		})
	},
	"ChangeSubscriptions": func(ctx context.Context, s Store, n int) error {
		return s.ChangeSubscriptions(ctx, func(subs) (subscription.Change, error) {
			return subscription.Change{Save: subs{{ID: fmt.Sprint(n)}}}, nil
		})
	},
	"ChangeSubscriptions with a give-up": func(ctx context.Context, s Store, n int) error {
		return s.ChangeSubscriptions(ctx, func(subs) (subscription.Change, error) {
			return subscription.Change{GiveUps: giveUps{giveUp(event.Position(n), "a")}}, nil
		})
	},
	"SaveMarks": func(ctx context.Context, s Store, n int) error {
		return s.SaveMarks(ctx, "dm", marks{mark(message.ID(n), 1)}, nil)
	},
	"UpdateReply": func(ctx context.Context, s Store, n int) error {
		return s.UpdateReply(ctx, fmt.Sprint(n), func(e *reply.Entry) error {
			*e = answer(fmt.Sprint(n), event.Position(n), reply.Sent)
			return nil
		})
	},
	"UpdateDocument": func(ctx context.Context, s Store, n int) error { return file(ctx, s, fmt.Sprint(n), "content") },
}

// removals has the other writes. Each removes something from a store that holds [Everything].
var removals = map[string]func(ctx context.Context, s Store) error{
	"Prune":        func(ctx context.Context, s Store) error { return s.Prune(ctx, point(4), at(4)) },
	"PruneGiveUps": func(ctx context.Context, s Store) error { return errorOf(s.PruneGiveUps(ctx, 10, 10)) },
	"PruneReplies": func(ctx context.Context, s Store) error { return errorOf(s.PruneReplies(ctx, 10, 10)) },
}

// everyWrite tries all writes, and returns their errors by name.
func everyWrite(ctx context.Context, s Store, n int) map[string]error {
	errs := map[string]error{}
	for name, add := range additions {
		errs[name] = add(ctx, s, n)
	}
	for name, remove := range removals {
		errs[name] = remove(ctx, s)
	}
	return errs
}
