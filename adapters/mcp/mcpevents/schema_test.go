package mcpevents_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
)

func fits[V any](t *testing.T, schema json.RawMessage, value V) error {
	document, err := protocol.Encode(value)
	require.NoError(t, err)
	return wiretest.Validate(t, schema, document)
}

func TestPayloadsFitTheirSchemas(t *testing.T) {
	created, mentioned := schema.Events()[0].PayloadSchema, schema.Events()[1].PayloadSchema
	payload := inbox.Payload{Message: 1, Channel: 2, Author: 3, Timestamp: protocol.Time{Time: time.Unix(1, 0)}}
	assert.NoError(t, fits(t, created, payload))
	assert.ErrorContains(t, fits(t, mentioned, payload), "guild_id")

	payload.Guild, payload.MentionedBot, payload.Reference = 4, 5, &message.Reference{Message: 6, Channel: 2}
	assert.NoError(t, fits(t, mentioned, payload))
}

func TestEachEventTakesOnlyItsOwnOptionalArgument(t *testing.T) {
	arguments := []json.RawMessage{[]byte(`{"author_id":"7"}`), []byte(`{"guild_id":"7"}`)}
	for i, definition := range schema.Events() {
		assert.NoError(t, fits(t, definition.InputSchema, struct{}{}))
		assert.NoError(t, fits(t, definition.InputSchema, arguments[i]))
		assert.Error(t, fits(t, definition.InputSchema, arguments[1-i]))
	}
}

func TestEnvelopesFitTheirSchemas(t *testing.T) {
	event := protocol.Envelope{EventID: "e", Name: "n", Timestamp: protocol.Time{Time: time.Unix(1, 0)}, Data: []byte("{}"), Cursor: "c"}
	assert.NoError(t, fits(t, schema.Envelope(), event))
	assert.Error(t, fits(t, schema.Control(), event))

	for _, control := range []protocol.Control{
		{Type: protocol.Verification, Challenge: "x"},
		{Type: protocol.Gap, Cursor: "c"},
		{Type: protocol.Terminated, Error: new(protocol.Forbidden.Errorf("revoked").In(protocol.SEP))},
	} {
		assert.NoError(t, fits(t, schema.Control(), control))
		assert.Error(t, fits(t, schema.Control(), protocol.Control{Type: control.Type}))
		assert.Error(t, fits(t, schema.Envelope(), control))
	}
}
