package sqlite

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// longLog is a store with n events, every fourth from a guest.
func longLog(n int) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		data := []byte(`{"text":"` + strings.Repeat("x", 300) + `"}`)
		for i, more := 1, yield(transfer.Item{Log: &transfer.Log{ID: 1}}, nil); more && i <= n; i++ {
			e := event.Entry{Point: event.Point{Position: event.Position(i)}, Recorded: time.Unix(int64(i), 0)}
			e.Event = event.Event{ID: fmt.Sprint("evt_", 1<<60+i), Name: "note", Time: e.Recorded, Data: data}
			if i%4 == 0 {
				e.Source = fmt.Sprint(i % 1000)
			}
			more = yield(transfer.Item{Entry: &e}, nil)
		}
	}
}

func TestAnImportLeavesNoSecondCopyInTheWriteAheadLog(t *testing.T) {
	path := newPath(t)
	require.NoError(t, openAt(t, path).Import(t.Context(), longLog(100)))
	assert.Empty(t, filesBeside(t, path)["earshot.sqlite-wal"])
}

func BenchmarkImportAMillion(b *testing.B) {
	for b.Loop() {
		require.NoError(b, openAt(b, newPath(b)).Import(b.Context(), longLog(1_000_000)))
	}
}

func BenchmarkCopyAMillion(b *testing.B) {
	source := openAt(b, newPath(b))
	require.NoError(b, source.Import(b.Context(), longLog(1_000_000)))
	for b.Loop() {
		_, err := transfer.Copy(b.Context(), source, openAt(b, newPath(b)), nil)
		require.NoError(b, err)
	}
}
