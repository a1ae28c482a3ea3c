package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/signature"
)

func testLane(t *testing.T) *lane {
	l, err := newLane()
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func post(t *testing.T, l *lane, secret signature.Secret, number int) error {
	body := fmt.Appendf(nil, `{"data":{"text":"#%d hello"}}`, number)
	signed, err := signature.Sign("id", time.Now(), body, secret)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, l.url(), bytes.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Webhook-Id": {signed.ID}, "Webhook-Timestamp": {signed.Timestamp}, "Webhook-Signature": {signed.Signature}}
	_, err = fetch(request)
	return err
}

func TestALaneAccountsForEveryEvent(t *testing.T) {
	l := testLane(t)
	for _, number := range []int{0, 2, 1, 2, 4} {
		require.NoError(t, post(t, l, l.secret, number))
	}
	counted, err := l.account()
	require.NoError(t, err)
	assert.Equal(t, tally{received: 4, repeated: 1, reordered: 1}, counted)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = l.await(over, 5)
	assert.ErrorContains(t, err, "1 of 5 events did not arrive")
}

func TestABadSignatureFailsTheRun(t *testing.T) {
	l := testLane(t)
	assert.Error(t, post(t, l, testLane(t).secret, 0))
	_, err := l.await(t.Context(), 1)
	assert.Error(t, err)
	counted, err := l.account()
	assert.Error(t, err)
	assert.Zero(t, counted)
}

func TestASampleShowsItsMedianAndRange(t *testing.T) {
	assert.Equal(t, "2.50 (1–1200)", sample{1200, 1, 3, 2}.String())
	assert.InDelta(t, 9.5, sample{10, 0}.quantile(0.95), 1e-9)
}

func TestATargetSaysWhenItIsMissed(t *testing.T) {
	var out strings.Builder
	r := &report{out: &out}
	r.expect("low", 1.5, atLeast, 2)
	r.expect("high", 1.5, atMost, 2)
	r.expect("unmeasured", sample{}.median(), atMost, 2)
	r.conclude(nil)
	assert.Contains(t, out.String(), "| low | 1.50 | at least 2 | **missed** |\n| high | 1.50 | at most 2 | met |\n| unmeasured |  | at most 2 | **missed** |\n")
}

func TestAMeasureRunsOnTheRealBinaries(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark runs on Linux only")
	}
	var out strings.Builder
	require.NoError(t, run(t.Context(), options{measures: []string{"noise"}, earshot: onSQLite, rounds: 1, paced: 3}, &report{out: &out}))
	assert.Contains(t, out.String(), "| Earshot, SQLite | 7 | 0 | 0 |")
}
