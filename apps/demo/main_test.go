package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPipedLinesAreEachRecordedDeliveredAndAnswered(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), strings.NewReader("hello\r\n\n\x1b[2Jlast"), &out))

	assert.Contains(t, out.String(), "SIMULATED")
	assert.Regexp(t, `(?s)recorded.*signature verified.*"You said: hello" \(status: sent\).*Not sent.*recorded.*verified.*last" \(status: sent\).*Bye`, out.String())
	assert.NotContains(t, out.String(), "\x1b")
}
