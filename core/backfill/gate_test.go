package backfill

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
)

func TestAnOfferKeepsItsDeadlineWhileTheGateIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(Config{})
		defer g.lock()() // as another offer does while the inbox's queue is full
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		g.offer(ctx, inbox.Arrival{})
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("it waited %v", waited)
		}
	})
}
