package mcpchannel

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMissingPortIsNamed(t *testing.T) {
	assert.PanicsWithValue(t, "mcpchannel.Config needs Events", func() { NewServer(nil, Config{}) })
}
