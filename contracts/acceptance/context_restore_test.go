package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestContextKnowsOfAReplyThatARestoreHasForgotten(t *testing.T) {
	w := running(t)
	answered, open := w.dm("answered after the backup"), w.dm("never answered")
	var restore func()
	w.outage(func() { restore = w.backUp() })
	assert.Equal(t, "sent", w.reply(answered, "done").Status)
	w.outage(restore)

	for id, want := range map[string]string{answered: `"answered":true`, open: `"answered":false`} {
		_, raw := w.contextOf(id)
		assert.Contains(t, raw, want)
	}
}
