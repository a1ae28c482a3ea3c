package webhook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
)

func TestOnlyAFewLargeBodiesAreReadAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := NewHandler(client.Receiver{Store: memstore.NewClient()})
		post := func(size int, rest io.Reader) int {
			request := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader(strings.Repeat(" ", size)), rest))
			request.Header.Set("Content-Type", "application/json")
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, request)
			return response.Code
		}
		unsigned := post(10, http.NoBody)
		assert.NotEqual(t, http.StatusServiceUnavailable, unsigned)

		stalled, end := io.Pipe()
		var senders sync.WaitGroup
		for range 32 {
			senders.Go(func() { post(200_000, stalled) })
		}
		synctest.Wait()
		assert.Equal(t, http.StatusServiceUnavailable, post(200_000, http.NoBody))
		assert.Equal(t, unsigned, post(10, http.NoBody))

		assert.NoError(t, end.Close())
		senders.Wait()
		assert.Equal(t, unsigned, post(200_000, http.NoBody))
	})
}
