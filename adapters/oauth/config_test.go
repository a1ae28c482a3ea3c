package oauth

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMissingPortIsNamed(t *testing.T) {
	assert.PanicsWithValue(t, "oauth.Config needs Keeper", func() { New(Config{}) })
}
