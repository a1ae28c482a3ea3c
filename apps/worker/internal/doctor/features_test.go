//go:build unix

package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/reply"
)

func TestAStoreWithoutKeysIsNotedOnlyIfAFeatureNeedsThem(t *testing.T) {
	var r Report
	r.keyedLedger(feature.All(), struct{ reply.KeyedStore }{})
	r.keyedLedger(feature.Receipts|feature.Tables|feature.Followups, struct{ reply.Store }{})
	require.Empty(t, r.Findings)

	r.keyedLedger(feature.Receipts|feature.Ask, struct{ reply.Store }{})
	require.Len(t, r.Findings, 1)
	assert.Contains(t, r.Findings[0].Detail, "all else that ask would send")
	assert.Zero(t, r.Failures)
}
