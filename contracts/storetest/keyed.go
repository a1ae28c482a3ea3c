package storetest

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Keyed checks what a reply.KeyedStore adds to a reply.Store. If the store is a transfer.Store, it also checks
// that a transfer carries all of that.
func Keyed(t *testing.T, open func(*testing.T) reply.KeyedStore) {
	keyedFields(t, open)
	keyedSearches(t, open)
	keyedQuotas(t, open)
	keyedPruning(t, open)
}

type ledger = []reply.Entry

// fullEntry has every field set.
func fullEntry() reply.Entry {
	e := answer("event"+awkwardText, 3, reply.Pending, reply.Uncertain)
	e.Key, e.Kind, e.Due, e.Parts[0].Released = "key"+awkwardText, tool.Ask, at(4), true
	e.Files = []reply.Digest{{Name: "name" + awkwardText, SHA256: "00ff"}, {}}
	e.Ask = reply.Ask{Choices: []string{awkwardText, "no"}, Token: "token" + awkwardText, Expires: at(3), Outcome: reply.Chosen, Choice: 1}
	return e
}

// said returns an entry of one part.
func said(id, key string, kind tool.Kind, p event.Position, created int, state reply.State) reply.Entry {
	return reply.Entry{
		Question: reply.Question{EventID: id, Position: p}, Key: key, Kind: kind, Created: at(created), Parts: []reply.Part{{State: state}},
	}
}

func dueAt(ms int, e reply.Entry) reply.Entry {
	e.Due = at(ms)
	return e
}

func enter(ctx context.Context, s reply.KeyedStore, quota reply.Quota, entry reply.Entry) error {
	return s.UpdateEntry(ctx, entry.Ref(), quota, func(e *reply.Entry) error {
		runtime.Gosched()
		*e = entry
		return nil
	})
}

func entered(t *testing.T, s reply.KeyedStore, entries ...reply.Entry) reply.KeyedStore {
	t.Helper()
	for _, entry := range entries {
		require.NoError(t, enter(t.Context(), s, reply.Quota{}, entry))
	}
	return s
}

func keyedFields(t *testing.T, open func(*testing.T) reply.KeyedStore) {
	t.Run("every field comes back, and each change of one is saved", func(t *testing.T) {
		given, want := fullEntry(), fullEntry()
		given.Due, given.Ask.Expires = fine(4), fine(3)
		s := entered(t, open(t), given)
		clear(given.Files)
		clear(given.Ask.Choices)
		for _, change := range []func(*reply.Entry){
			func(*reply.Entry) {},
			func(e *reply.Entry) { e.Kind = tool.Post },
			func(e *reply.Entry) { e.Files[1].Name = "other" },
			func(e *reply.Entry) { e.Ask.Choices[1] = "other" },
			func(e *reply.Entry) { e.Ask.Outcome = reply.Lapsed },
			func(e *reply.Entry) { e.Due = at(9) },
			func(e *reply.Entry) { e.Parts[0].Released = false },
			func(e *reply.Entry) { e.Files, e.Ask = nil, reply.Ask{} },
		} {
			change(&want)
			require.NoError(t, s.UpdateEntry(t.Context(), want.Ref(), reply.Quota{}, func(e *reply.Entry) error { change(e); return nil }))
			assert.Equal(t, want, got(s.Entry(t.Context(), want.Ref()))(t))
		}
	})
	t.Run("keys are told apart by every byte, and none is the reply", func(t *testing.T) {
		var want ledger
		for _, key := range lookalikes {
			want = append(want, said("a", key, tool.Post, 1, 1, reply.Sending))
		}
		ctx, s := t.Context(), entered(t, open(t), want...)
		assert.ErrorIs(t, errorOf(s.Reply(ctx, "a")), reply.ErrNotFound)
		assert.Empty(t, got(s.UnsettledReplies(ctx))(t))
		record(t, s, answer("a", 1, reply.Sent))
		assert.Equal(t, answer("a", 1, reply.Sent), got(s.Entry(ctx, reply.Ref{EventID: "a"}))(t))
		record(t, s, answer("a", 1))
		assert.Equal(t, want, got(s.EntriesOf(ctx, "a"))(t))
	})
	t.Run("a transfer carries every field", func(t *testing.T) {
		s := open(t)
		whole, ok := s.(transfer.Store)
		if !ok {
			t.Skip("the store is no transfer.Store")
		}
		full := fullEntry()
		all := append(Everything()[:1], items{
			{Reply: &full}, {Reply: new(answer(full.EventID, 3, reply.Sent))}, {Reply: new(said("", "k", tool.Notify, 0, 1, reply.Sent))},
		}...)
		holds(t, holding(t, whole, all), all)
		assert.Equal(t, ledger{full}, got(s.DueEntries(t.Context(), 9))(t))
		assert.Equal(t, 1, got(s.PruneReplies(t.Context(), 9, 9))(t))
	})
}

func keyedSearches(t *testing.T, open func(*testing.T) reply.KeyedStore) {
	t.Run("an entry is found whole by a message or a token, while it has that", func(t *testing.T) {
		ctx, want := t.Context(), fullEntry()
		want.Parts[1].Message = 7
		s := entered(t, open(t), said(want.EventID, "other", tool.Post, 3, 1, reply.Pending), want)
		assert.Equal(t, want, got(s.EntryOfMessage(ctx, 7))(t))
		assert.Equal(t, want, got(s.EntryOfMessage(ctx, want.Parts[0].Message))(t))
		assert.Equal(t, want, got(s.EntryOfToken(ctx, want.Ask.Token))(t))
		entered(t, s, said(want.EventID, want.Key, tool.Ask, 3, 1, reply.Pending))
		assert.ErrorIs(t, errorOf(s.EntryOfMessage(ctx, 7)), reply.ErrNotFound)
		assert.ErrorIs(t, errorOf(s.EntryOfToken(ctx, want.Ask.Token)), reply.ErrNotFound)
	})
	t.Run("lists hold what they should, in order", func(t *testing.T) {
		ctx, e := t.Context(), ledger{
			dueAt(30, said("", "n", tool.Ask, 0, 9, reply.Uncertain)),
			said("z", "z", tool.Post, 1, 1, reply.Sending),
			dueAt(10, said("z", "", "", 1, 2, reply.Uncertain)),
			said("z", "a", tool.Progress, 1, 2, reply.Sending),
			said("a", "a", tool.Post, 2, 0, reply.Sending),
			dueAt(20, said("z", "b", tool.Ask, 1, 3, reply.Sent)),
		}
		s := entered(t, open(t), e[5], e[3], e[4], e[2], e[0], e[1])
		assert.Equal(t, e[:5], got(s.UnsettledEntries(ctx))(t))
		assert.Equal(t, e[2:3], got(s.UnsettledReplies(ctx))(t))
		assert.Equal(t, ledger{e[1], e[2], e[3], e[5]}, got(s.EntriesOf(ctx, "z"))(t))
		assert.Equal(t, ledger{e[2], e[5], e[0]}, got(s.DueEntries(ctx, 9))(t))
		assert.Equal(t, ledger{e[2], e[5]}, got(s.DueEntries(ctx, 2))(t))
		assert.Empty(t, got(s.DueEntries(ctx, 0))(t))
	})
	t.Run("a cancelled context fails every call", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		for _, err := range []error{
			errorOf(s.Entry(ctx, reply.Ref{})), errorOf(s.EntriesOf(ctx, "a")), errorOf(s.EntryOfMessage(ctx, 1)),
			errorOf(s.EntryOfToken(ctx, "a")), errorOf(s.UnsettledEntries(ctx)), errorOf(s.DueEntries(ctx, 1)),
			errorOf(s.PruneUnprompted(ctx, at(1), 1)), enter(ctx, s, reply.Quota{}, fullEntry()),
		} {
			assert.ErrorIs(t, err, context.Canceled)
		}
	})
}

func keyedQuotas(t *testing.T, open func(*testing.T) reply.KeyedStore) {
	t.Run("a quota counts one kind, of the event or since a time, and stops only new entries", func(t *testing.T) {
		ctx, s := t.Context(), entered(t, open(t),
			said("a", "1", tool.Post, 1, 1, reply.Sent), said("b", "1", tool.Post, 2, 2, reply.Sent), said("a", "2", tool.Ask, 1, 3, reply.Sent))
		fresh := said("a", "new", tool.Post, 1, 0, reply.Pending)
		for _, quota := range []reply.Quota{{Max: 1, Kind: tool.Post}, {Max: 2, Kind: tool.Post, Since: at(1)}, {Max: 1, Kind: tool.Post, Since: at(2)}} {
			assert.ErrorIs(t, enter(ctx, s, quota, fresh), reply.ErrQuota)
			assert.ErrorIs(t, errorOf(s.Entry(ctx, fresh.Ref())), reply.ErrNotFound)
			assert.NoError(t, enter(ctx, s, quota, said("a", "1", tool.Post, 1, 1, reply.Failed)))
			assert.NoError(t, s.UpdateEntry(ctx, fresh.Ref(), quota, func(*reply.Entry) error { return nil }))
			quota.Max++
			assert.NoError(t, enter(ctx, s, quota, fresh))
			entered(t, s, reply.Entry{Question: fresh.Question, Key: fresh.Key})
		}
	})
	t.Run("no two updates take the last place", func(t *testing.T) {
		s := open(t)
		for _, quota := range []reply.Quota{{Max: 2, Kind: tool.Post}, {Max: 9, Kind: tool.Ask, Since: at(1)}} {
			var taken atomic.Int64
			together(func(worker, round int) {
				id := "a"
				if !quota.Since.IsZero() {
					id = fmt.Sprint(worker)
				}
				if err := enter(t.Context(), s, quota, said(id, fmt.Sprint(worker, round), quota.Kind, 1, 1, reply.Sent)); err == nil {
					taken.Add(1)
				} else {
					assert.ErrorIs(t, err, reply.ErrQuota)
				}
			})
			assert.EqualValues(t, quota.Max, taken.Load())
		}
	})
	t.Run("updates with and without a quota exclude each other", func(t *testing.T) {
		s, ref := open(t), reply.Ref{Key: "k"}
		together(func(worker, _ int) {
			assert.NoError(t, s.UpdateEntry(t.Context(), ref, reply.Quota{Max: worker % 2, Kind: tool.Ask}, func(e *reply.Entry) error {
				runtime.Gosched()
				e.Key, e.Kind, e.Parts = ref.Key, tool.Ask, append(e.Parts, reply.Part{})
				return nil
			}))
		})
		assert.Len(t, got(s.Entry(t.Context(), ref))(t).Parts, workers*rounds)
	})
}

func keyedPruning(t *testing.T, open func(*testing.T) reply.KeyedStore) {
	of := func(id string) ledger {
		return ledger{
			said(id, "sent", tool.Post, 1, 0, reply.Sent), said(id, "failed", tool.Ask, 1, 0, reply.Failed),
			dueAt(1, said(id, "line", tool.Progress, 1, 0, reply.Uncertain)),
			// These stay.
			said(id, "doubt", tool.Post, 1, 1, reply.Uncertain), dueAt(1, said(id, "open", tool.Ask, 1, 2, reply.Sent)),
			said(id, "young", tool.Post, 2, 5, reply.Sent),
		}
	}
	for id, other := range map[string]string{"a": "", "": "a"} {
		t.Run(fmt.Sprintf("pruning the entries of %q leaves the young, the kept and those of %q", id, other), func(t *testing.T) {
			ctx, s := t.Context(), entered(t, open(t), append(of(id), of(other)...)...)
			for _, step := range []struct{ limit, want int }{{0, 0}, {2, 2}, {2, 1}, {2, 0}} {
				if id == "" {
					assert.Equal(t, step.want, got(s.PruneUnprompted(ctx, at(5), step.limit))(t))
				} else {
					assert.Equal(t, step.want, got(s.PruneReplies(ctx, 1, step.limit))(t))
				}
			}
			assert.Equal(t, of(id)[3:], got(s.EntriesOf(ctx, id))(t))
			assert.ElementsMatch(t, of(other), got(s.EntriesOf(ctx, other))(t))
		})
	}
}
