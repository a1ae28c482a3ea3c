package storetest

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/document"
)

func file(ctx context.Context, s document.Store, name, content string) error {
	return s.UpdateDocument(ctx, name, func([]byte) ([]byte, error) { return []byte(content), nil })
}

// Documents checks a document.Store.
func Documents(t *testing.T, open func(*testing.T) document.Store) {
	content := func(t *testing.T, s document.Store, name string) string {
		t.Helper()
		return string(got(s.Document(t.Context(), name))(t))
	}
	filled := func(t *testing.T) document.Store {
		s := open(t)
		require.NoError(t, file(t.Context(), s, "a", "first"))
		return s
	}
	t.Run("a missing document is empty", func(t *testing.T) {
		assert.Empty(t, content(t, filled(t), "A"))
	})
	t.Run("content comes back byte for byte", func(t *testing.T) {
		s := open(t)
		for _, want := range []string{awkwardText, "\x00", `{ "b":1.0, "b":2 }`, strings.Repeat("x", 1<<20)} {
			require.NoError(t, file(t.Context(), s, "a", want))
			assert.Equal(t, want, content(t, s, "a"))
		}
	})
	t.Run("names are told apart by every byte", func(t *testing.T) {
		s := open(t)
		for _, name := range lookalikes {
			require.NoError(t, file(t.Context(), s, name, name))
		}
		for _, name := range lookalikes {
			assert.Equal(t, name, content(t, s, name))
		}
	})
	t.Run("update is called once with the content, and may change it in place", func(t *testing.T) {
		s := filled(t)
		var seen []string
		for _, name := range []string{"a", "b"} {
			require.NoError(t, s.UpdateDocument(t.Context(), name, func(content []byte) ([]byte, error) {
				seen = append(seen, string(content))
				copy(content, "wo")
				return content, nil
			}))
		}
		assert.Equal(t, []string{"first", ""}, seen)
		assert.Equal(t, "worst", content(t, s, "a"))
	})
	t.Run("empty content deletes that document alone", func(t *testing.T) {
		s := filled(t)
		for _, empty := range [][]byte{nil, {}} {
			require.NoError(t, file(t.Context(), s, "b", "second"))
			require.NoError(t, s.UpdateDocument(t.Context(), "b", func([]byte) ([]byte, error) { return empty, nil }))
			assert.Empty(t, content(t, s, "b"))
		}
		assert.Equal(t, "first", content(t, s, "a"))
	})
	t.Run("an update that fails or panics changes nothing", func(t *testing.T) {
		s := filled(t)
		assert.PanicsWithValue(t, errPlan, func() {
			_ = s.UpdateDocument(t.Context(), "a", func(content []byte) ([]byte, error) { clear(content); panic(errPlan) })
		})
		assert.ErrorIs(t, s.UpdateDocument(t.Context(), "a", func(content []byte) ([]byte, error) { clear(content); return content, errPlan }), errPlan)
		assert.Equal(t, "first", content(t, s, "a"))
	})
	t.Run("callers share no memory with the store", func(t *testing.T) {
		s, given := open(t), []byte("first")
		require.NoError(t, s.UpdateDocument(t.Context(), "a", func([]byte) ([]byte, error) { return given, nil }))
		clear(given)
		clear(got(s.Document(t.Context(), "a"))(t))
		assert.Equal(t, "first", content(t, s, "a"))
	})
	t.Run("concurrent updates lose nothing, from before the document exists", func(t *testing.T) {
		s := open(t)
		together(func(_, round int) {
			assert.NoError(t, s.UpdateDocument(t.Context(), fmt.Sprint(round), func(content []byte) ([]byte, error) {
				runtime.Gosched()
				return append(content, 'x'), nil
			}))
		})
		for round := range rounds {
			assert.Len(t, content(t, s, fmt.Sprint(round)), workers)
		}
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := filled(t), cancelled(t)
		assert.ErrorIs(t, errorOf(s.Document(ctx, "a")), context.Canceled)
		assert.ErrorIs(t, file(ctx, s, "a", "second"), context.Canceled)
		assert.Equal(t, "first", content(t, s, "a"))
	})
}
