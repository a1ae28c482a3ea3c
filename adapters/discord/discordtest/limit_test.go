package discordtest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTenThousandInvalidAnswersGetTheAddressBanned(t *testing.T) {
	s, err := New(Options{})
	require.NoError(t, err)
	defer s.Close()
	for range banThreshold - 1 {
		s.countInvalid(http.StatusUnauthorized)
	}
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests} {
		answer := httptest.NewRecorder()
		s.http.Handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v10/gateway", nil))
		require.Equal(t, status, answer.Code)
	}
}
