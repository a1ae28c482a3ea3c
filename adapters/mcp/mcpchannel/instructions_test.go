package mcpchannel

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/core/feature"
)

func TestTheInstructionsNameOnlyTheToolsThatAreOn(t *testing.T) {
	needs := map[string]feature.Set{
		"events_message_reply": 0, "events_message_attachment": feature.Media, "events_message_ask": feature.Ask,
		"events_message_post": feature.Updates, "events_message_progress": feature.Updates, "events_dm_notify": feature.Notify,
	}
	for features := range feature.All() + 1 {
		told := Config{Features: features}.instructions()
		for name, needed := range needs {
			assert.Equal(t, features.Has(needed), strings.Contains(told, name), "%s with %s", name, features)
		}
		assert.Less(t, len(told), 2000, "hosts cut longer instructions")
	}
	assert.NotContains(t, Config{Features: feature.All(), ToolsOff: true}.instructions(), "events_")
}
