package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
)

// link keeps a session with the server, and makes another when a call finds it broken.
type link struct {
	dialer    sdk.Dialer
	transport func() mcp.Transport
	logger    *slog.Logger

	life context.Context // ends when the client is closed
	end  context.CancelFunc
	busy sync.WaitGroup // dials, and the closing of replaced sessions

	mu      sync.Mutex
	current *sdk.Session
	dialing *dial
}

// dial is one attempt to connect, whose outcome all who waited for it share.
type dial struct {
	done      chan struct{}
	session   *sdk.Session
	err       error
	abandoned bool // its caller gave up, which says nothing about the server
}

// bind returns a context that also ends, with the cause ErrClosed, when the client is closed.
func (l *link) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.life, func() { cancel(ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (l *link) session(ctx context.Context) (*sdk.Session, error) {
	for ctx.Err() == nil {
		session, attempt, err := l.currentOrDial(ctx)
		if attempt == nil {
			return session, err
		}
		select {
		case <-attempt.done:
			if !attempt.abandoned {
				return attempt.session, attempt.err
			}
		case <-ctx.Done():
		}
	}
	return nil, ended(ctx)
}

// ended is why a context from bind has ended.
func ended(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), ErrClosed) {
		return ErrClosed
	}
	return ctx.Err()
}

func (l *link) currentOrDial(ctx context.Context) (*sdk.Session, *dial, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch old := l.current; {
	case l.life.Err() != nil:
		return nil, nil, ErrClosed
	case old != nil && old.Usable():
		return old, nil, nil
	case old != nil:
		l.logger.InfoContext(ctx, "reconnecting to the MCP server")
		l.current = nil
		l.busy.Go(func() {
			defer context.AfterFunc(l.life, old.Abort)()
			_ = old.Close() // waits for the calls that may yet be answered
		})
	}
	if l.dialing == nil {
		attempt := &dial{done: make(chan struct{})}
		l.dialing = attempt
		l.busy.Go(func() { l.connect(ctx, attempt) })
	}
	return nil, l.dialing, nil
}

func (l *link) connect(ctx context.Context, attempt *dial) {
	defer close(attempt.done)
	ctx, release := l.bind(ctx)
	defer release()
	session, err := l.dialer.Dial(ctx, l.transport())
	if err != nil {
		err, _ = explain(err)
		attempt.err, attempt.abandoned = fmt.Errorf("connect to the MCP server: %w", err), ctx.Err() != nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	attempt.session, l.current, l.dialing = session, session, nil
}

func (l *link) close() error {
	l.mu.Lock()
	l.end() // under the lock, so that no dial begins afterwards
	l.mu.Unlock()
	l.busy.Wait()

	l.mu.Lock()
	defer l.mu.Unlock()
	session := l.current
	if l.current = nil; session == nil {
		return nil
	}
	broken := !session.Usable()
	session.Abort()
	if err := session.Close(); err != nil && !broken {
		err, _ = explain(err)
		return fmt.Errorf("close the MCP session: %w", err)
	}
	return nil
}
