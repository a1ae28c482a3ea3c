package mcpstdio_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpstdio"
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

func TestWithUploadsALineMayBe16MiBAndTwoSuchAreServedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var input, out strings.Builder
		for id, size := range []int{16*mib + 1, 16 * mib, mib + 1, mib + 1, 1000} {
			call := client.Frame(id, "tools/call", `"name":"wait"`)
			input.WriteString("{" + strings.Repeat(" ", size-len(call)) + call[1:] + "\n")
		}
		release := make(chan struct{})
		time.AfterFunc(time.Minute, func() { close(release) })
		require.NoError(t, mcpstdio.ServeWith(t.Context(), newServer(release), strings.NewReader(input.String()), &out, mcpstdio.Config{Uploads: true}))
		lines := strings.Split(out.String(), "\n")
		assert.Contains(t, lines[0], "larger than 16 MiB")
		assert.Regexp(t, `"id":3,.*too many requests`, lines[1])
		assert.Equal(t, 3, strings.Count(out.String(), "released"))
	})
}
