package lease

import "context"

// Notifier is a shared store that tells a worker what the others have written. Without it a worker
// looks every second.
type Notifier interface {
	// Watch calls the watcher until ctx ends, and outlasts a store that is away. It may be late, but it
	// misses nothing: after any doubt it calls all of the watcher's functions.
	Watch(ctx context.Context, w Watcher)
}

// Watcher is told what other workers on the same store have done. Its functions must not block. They
// may be nil, may be called at the same time, and may be called when nothing has happened.
type Watcher struct {
	Appended func() // the log has new entries
	Changed  func() // a document has changed, or a subscription in more than its progress
	Freed    func() // the lease was released
	// Connected is called each time that the server may be another than before.
	Connected func()
}
