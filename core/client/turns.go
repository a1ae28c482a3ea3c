package client

import (
	"context"
	"sync"
)

// turns keeps the requests for one subscription from overlapping, so that their results land in the
// order in which the server made them. Deliveries never wait for a turn.
type turns struct{ taken sync.Map }

func (t *turns) take(ctx context.Context, key string) (release func(), err error) {
	for mine := make(chan struct{}); ; {
		theirs, taken := t.taken.LoadOrStore(key, mine)
		if !taken {
			return func() {
				t.taken.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
