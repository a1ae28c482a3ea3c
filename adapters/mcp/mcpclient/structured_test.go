package mcpclient_test

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
)

func TestStructuredContentIsReadExactlyOrRefused(t *testing.T) {
	type count struct{ N int64 }
	got, err := mcpclient.Structured[count](&mcp.CallToolResult{StructuredContent: map[string]json.Number{"n": "9007199254740993"}})
	require.NoError(t, err)
	assert.Equal(t, count{9007199254740993}, got)

	for _, result := range []*mcp.CallToolResult{{}, {StructuredContent: "text"}} {
		_, err := mcpclient.Structured[count](result)
		assert.ErrorIs(t, err, client.ErrBadAnswer)
	}
}
