package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEventWhoseCommandFailedIsKnownToHaveReachedAStream(t *testing.T) {
	w := running(t)
	l := w.listenByPush("--exec", "exit 3")
	id := w.dm("question")
	l.says(id, "exit status 3")

	check := func() {
		page := w.printed("worker", "status")
		assert.Contains(t, page, id+"  a stream had it")
		assert.NotContains(t, page, "Never delivered")
		assert.Contains(t, w.operate(0, "events", "show", id), "a stream had it")
	}
	check()
	w.stop(l.Process)
	w.stop(w.worker)
	check()
}
