package mcpstdio_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClientThatReadsNoAnswerIsNotReadEitherAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 500
		serverIn, in := io.Pipe()
		out, serverOut := io.Pipe()
		done := start(t.Context(), newServer(nil), serverIn, serverOut)
		taken := make(chan struct{}, calls)
		go func() {
			defer in.Close()
			for id := range calls {
				_, _ = io.WriteString(in, client.Frame(id, "tools/list", "")+"\n")
				taken <- struct{}{}
			}
		}()
		synctest.Wait()
		assert.Len(t, taken, 64+1)

		go func() { _ = serverOut.CloseWithError(<-done) }()
		all, err := io.ReadAll(out)
		require.NoError(t, err)
		assert.Equal(t, calls, strings.Count(string(all), `"result"`))
	})
}
