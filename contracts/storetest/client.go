package storetest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Client checks a subscriber's store.
func Client(t *testing.T, open func(*testing.T) client.Store) {
	for _, check := range []struct {
		name string
		run  func(*testing.T, client.Store)
	}{
		{"every field comes back as it was set or updated", clientKeepsFields},
		{"times are kept to the millisecond", clientRoundsTimes},
		{"keys and ids match exactly and list in byte order", clientFinds},
		{"records share no memory with callers", clientCopies},
		{"Update sees the current record and saves under the same key", clientUpdates},
		{"a change that fails or panics saves nothing", clientRollsBack},
		{"concurrent updates lose nothing", clientUpdatesInTurn},
		{"a deleted record stays deleted", clientNeverRevives},
		{"an ended context changes nothing", clientHeedsContext},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(t, open(t)) })
	}
}

// clientRecord has every field set, and JSON that a store would alter by parsing it.
func clientRecord(key string) client.Record {
	return client.Record{
		Subscription: client.Subscription{
			Key: key, ID: "id " + key, Name: "note" + awkwardText, URL: "https://agent.example/hook?a=%20&b" + awkwardText,
			Arguments: []byte(`{"z": 9007199254740993, "a":1.0e400,"a":"\u0000<\u00e9é` + awkwardText + `"}`),
			Status:    client.Active, RefreshBefore: at(2), Cursor: awkwardText, Truncated: true,
		},
		Definition: protocol.Definition{
			Name: "entry" + awkwardText, Description: "<a> & é" + awkwardText,
			// The modes are only ever decoded from JSON, so they are valid UTF-8.
			Delivery:    []string{"webhook", `p,"{oll}`, "nul\x00", strconv.Quote(key)},
			InputSchema: []byte("{ \"type\" :\n\"" + awkwardText + "\" }"), PayloadSchema: []byte(`{"title":"<&>` + awkwardText + `", "maximum":1.50}`),
		},
		Secret: "whsec_secret" + awkwardText, Lifetime: time.Hour + 1, MaxAge: new(time.Minute + 1),
		Refreshed: at(1), Renewing: true, Moves: math.MaxInt32 + 1,
	}
}

func setRecords(t *testing.T, s client.Store, records ...client.Record) {
	t.Helper()
	for _, r := range records {
		require.NoError(t, s.Set(t.Context(), r))
	}
}

func becoming(want client.Record) func(*client.Record) error {
	return func(r *client.Record) error {
		*r = want
		return nil
	}
}

func clientKeepsFields(t *testing.T, s client.Store) {
	for name, vary := range map[string]func(*client.Record){
		"all set": func(*client.Record) {},
		"none set": func(r *client.Record) {
			*r = client.Record{Subscription: client.Subscription{Key: r.Key, Status: client.Pending}}
		},
		"indefinite":   func(r *client.Record) { r.Lifetime, r.RefreshBefore = client.Indefinite, time.Time{} },
		"no max age":   func(r *client.Record) { r.MaxAge = nil },
		"zero max age": func(r *client.Record) { r.MaxAge = new(time.Duration(0)) },
		"null schema":  func(r *client.Record) { r.Definition.InputSchema, r.Definition.PayloadSchema = []byte("null"), nil },
		"far times": func(r *client.Record) {
			r.Refreshed, r.RefreshBefore = time.Unix(0, 0).UTC(), at(0).AddDate(7000, 0, 0)
		},
		"one flag":    func(r *client.Record) { r.Renewing = false },
		"long cursor": func(r *client.Record) { r.Cursor = strings.Repeat("c", protocol.MaxBody) },
	} {
		want := clientRecord("k")
		vary(&want)
		setRecords(t, s, clientRecord("k"), want)
		assert.Equal(t, want, got(s.Get(t.Context(), "k"))(t), name)

		setRecords(t, s, clientRecord("k"))
		assert.Equal(t, want, got(s.Update(t.Context(), "k", becoming(want)))(t), name)
		assert.Equal(t, []client.Record{want}, got(s.List(t.Context()))(t), name)
	}
}

func clientRoundsTimes(t *testing.T, s client.Store) {
	r := clientRecord("k")
	r.Refreshed, r.RefreshBefore = fine(1), fine(2)
	setRecords(t, s, r)
	assert.Equal(t, clientRecord("k"), got(s.Get(t.Context(), "k"))(t))
	got(s.Update(t.Context(), "k", becoming(r)))(t)
	assert.Equal(t, clientRecord("k"), got(s.Get(t.Context(), "k"))(t))
}

func clientFinds(t *testing.T, s client.Store) {
	ctx := t.Context()
	assert.Empty(t, got(s.List(ctx))(t))
	var all []client.Record
	for _, key := range []string{"%", "'; --", "01", "1", "B", "_", "a", "a\x00", "a\x00b", "a ", "a\xfe", "a\xff", "é"} {
		all = append(all, clientRecord(key))
	}
	all[0].ID, all[1].ID = "", "" // any number may be waiting for theirs
	for i := range all {
		setRecords(t, s, all[i*5%len(all)])
	}
	assert.Equal(t, all, got(s.List(ctx))(t))
	for _, r := range all[2:] {
		assert.Equal(t, r, got(s.Get(ctx, r.Key))(t))
		assert.Equal(t, r, got(s.GetByID(ctx, r.ID))(t))
	}
	for _, unknown := range []string{"", "A", "id A", "id %"} {
		assert.ErrorIs(t, errorOf(s.Get(ctx, unknown)), client.ErrNotFound)
		assert.ErrorIs(t, errorOf(s.GetByID(ctx, unknown)), client.ErrNotFound)
	}
	assert.ErrorIs(t, errorOf(s.Get(ctx, "id a")), client.ErrNotFound)
	assert.ErrorIs(t, errorOf(s.GetByID(ctx, "a")), client.ErrNotFound)
}

func scribble(r client.Record) {
	r.Arguments[0], r.Definition.InputSchema[0], r.Definition.PayloadSchema[0] = 0, 0, 0
	r.Definition.Delivery[0], *r.MaxAge = "", 0
}

func clientCopies(t *testing.T, s client.Store) {
	ctx, given := t.Context(), clientRecord("k")
	setRecords(t, s, given)
	scribble(given)
	assert.Equal(t, clientRecord("k"), got(s.Get(ctx, "k"))(t))

	given = clientRecord("k")
	scribble(got(s.Update(ctx, "k", becoming(given)))(t))
	scribble(given)
	scribble(got(s.Get(ctx, "k"))(t))
	scribble(got(s.GetByID(ctx, "id k"))(t))
	scribble(got(s.List(ctx))(t)[0])
	assert.Equal(t, clientRecord("k"), got(s.Get(ctx, "k"))(t))
}

func clientUpdates(t *testing.T, s client.Store) {
	ctx, want := t.Context(), clientRecord("a")
	setRecords(t, s, want, clientRecord("b"))
	var seen []client.Record
	updated := got(s.Update(ctx, "a", func(r *client.Record) error {
		seen = append(seen, *r)
		r.Key, r.ID = "b", "new"
		return nil
	}))(t)
	assert.Equal(t, []client.Record{want}, seen)
	want.ID = "new"
	assert.Equal(t, want, updated)
	assert.Equal(t, []client.Record{want, clientRecord("b")}, got(s.List(ctx))(t))
	assert.Equal(t, want, got(s.GetByID(ctx, "new"))(t))
	assert.ErrorIs(t, errorOf(s.GetByID(ctx, "id a")), client.ErrNotFound)
}

func clientRollsBack(t *testing.T, s client.Store) {
	setRecords(t, s, clientRecord("k"))
	spoil := func(r *client.Record) error {
		scribble(*r)
		r.Cursor = "spoilt"
		return errPlan
	}
	assert.ErrorIs(t, errorOf(s.Update(t.Context(), "k", spoil)), errPlan)
	assert.Panics(t, func() { _, _ = s.Update(t.Context(), "k", func(r *client.Record) error { panic(spoil(r)) }) })
	assert.Equal(t, clientRecord("k"), got(s.Update(t.Context(), "k", client.Patch{}.Apply))(t))
}

func clientUpdatesInTurn(t *testing.T, s client.Store) {
	setRecords(t, s, clientRecord("k"))
	var calls atomic.Int64
	together(func(int, int) {
		assert.NoError(t, errorOf(s.Update(t.Context(), "k", func(r *client.Record) error {
			calls.Add(1)
			r.Moves++
			return nil
		})))
	})
	assert.EqualValues(t, workers*rounds, calls.Load())
	assert.Equal(t, clientRecord("k").Moves+workers*rounds, got(s.Get(t.Context(), "k"))(t).Moves)
}

func clientNeverRevives(t *testing.T, s client.Store) {
	ctx := t.Context()
	setRecords(t, s, clientRecord("other"))
	for round := range rounds {
		key, deleted := fmt.Sprint(round), make(chan error, 1)
		setRecords(t, s, clientRecord(key))
		got(s.Update(ctx, key, func(r *client.Record) error {
			go func() { deleted <- s.Delete(ctx, key) }()
			time.Sleep(time.Millisecond) // room for a store without a lock to go wrong; a right one passes either way
			r.Moves++
			return nil
		}))(t)
		require.NoError(t, <-deleted)

		assert.ErrorIs(t, errorOf(s.Update(ctx, key, func(*client.Record) error { return errPlan })), client.ErrNotFound)
		assert.ErrorIs(t, errorOf(s.GetByID(ctx, "id "+key)), client.ErrNotFound)
		assert.NoError(t, s.Delete(ctx, key))
	}
	assert.Equal(t, []client.Record{clientRecord("other")}, got(s.List(ctx))(t))
}

func clientHeedsContext(t *testing.T, s client.Store) {
	setRecords(t, s, clientRecord("k"))
	ctx := cancelled(t)
	for _, err := range []error{
		s.Set(ctx, clientRecord("new")), errorOf(s.Update(ctx, "k", client.Patch{Cursor: new("")}.Apply)), s.Delete(ctx, "k"),
		errorOf(s.Get(ctx, "k")), errorOf(s.GetByID(ctx, "id k")), errorOf(s.List(ctx)),
	} {
		assert.ErrorIs(t, err, ctx.Err())
	}
	assert.Equal(t, []client.Record{clientRecord("k")}, got(s.List(t.Context()))(t))
}
