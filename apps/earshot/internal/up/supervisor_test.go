//go:build unix

package up

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
)

// stage is a supervisor of pretended children, on the test's clock.
type stage struct {
	stop    func()
	result  chan error
	started map[string]chan *child
	signals chan string

	mu      sync.Mutex
	said    []string
	bearers []string // that each runner was given
	state   upstate.State
}

func supervising(t *testing.T, test func(*testing.T, *stage)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		s := &stage{stop: stop, result: make(chan error, 1), started: map[string]chan *child{}, signals: make(chan string, 9)}
		parts := []string{upstate.Worker, upstate.Server, upstate.Runner}
		for _, name := range parts {
			s.started[name] = make(chan *child, 1)
		}
		subject := supervisor{start: s.start, publish: s.publish, say: s.say, whenReady: []string{"ready"}}
		go func() {
			s.result <- subject.run(ctx, upstate.State{}, parts)
			close(s.result)
		}()
		test(t, s)
		stop()
		<-s.result
	})
}

func (s *stage) start(part, bearer string) (*child, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if part == upstate.Runner {
		s.bearers = append(s.bearers, bearer)
	}
	c := newChild(42, func(signal syscall.Signal) { s.signals <- part + " " + signal.String() })
	s.started[part] <- c
	return c, nil
}

func (s *stage) publish(state upstate.State) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
	return nil
}

func (s *stage) say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.said = append(s.said, text)
}

func (s *stage) ready(part, bearer string) *child {
	c := <-s.started[part]
	c.becomeReady(bearer)
	synctest.Wait()
	return c
}

func (s *stage) allReady() (worker, server, runner *child) {
	return s.ready(upstate.Worker, ""), s.ready(upstate.Server, "first"), s.ready(upstate.Runner, "")
}

func TestItIsReadyOnceAndTheRunnerGetsTheServersPresentSecret(t *testing.T) {
	supervising(t, func(t *testing.T, s *stage) {
		server := s.ready(upstate.Server, "first")
		assert.Empty(t, s.started[upstate.Runner])
		s.ready(upstate.Worker, "")
		assert.Empty(t, s.said)
		runner := s.ready(upstate.Runner, "")

		server.ended <- ending{status: "signal: killed"}
		s.ready(upstate.Server, "second")
		runner.ended <- ending{status: "exit status 1"}
		s.ready(upstate.Runner, "")
		assert.Equal(t, []string{"first", "second"}, s.bearers)
		assert.Equal(t, []string{
			"ready",
			"The server has ended (signal: killed). It starts again in 250ms.", "The server is back.",
			"The runner has ended (exit status 1). It starts again in 250ms.", "The runner is back.",
		}, s.said)
		assert.Equal(t, upstate.Part{Name: "server", PID: 42, Ready: true, Restarts: 1, LastExit: "signal: killed"}, s.state.Parts[1])
	})
}

func TestTheWaitDoublesUpToALimitAndResetsAfterASteadyRun(t *testing.T) {
	supervising(t, func(t *testing.T, s *stage) {
		worker := <-s.started[upstate.Worker]
		die := func() float64 {
			died := time.Now()
			worker.ended <- ending{status: "exit status 1"}
			worker = <-s.started[upstate.Worker]
			return time.Since(died).Seconds()
		}
		for _, seconds := range []float64{0.25, 0.5, 1, 2, 4, 8, 16, 30, 30} {
			assert.Equal(t, seconds, die())
		}
		time.Sleep(steady)
		assert.Equal(t, 0.25, die())
	})
}

func TestPartsStopOneAfterAnotherAndAStuckOneIsKilled(t *testing.T) {
	supervising(t, func(t *testing.T, s *stage) {
		worker, _, runner := s.allReady()
		s.stop()
		began := time.Now()
		require.Equal(t, "runner terminated", <-s.signals)
		synctest.Wait()
		require.Empty(t, s.signals)
		runner.ended <- ending{clean: true}
		for _, next := range []string{"server terminated", "server killed", "worker terminated"} {
			require.Equal(t, next, <-s.signals)
		}
		worker.ended <- ending{clean: true}
		assert.EqualError(t, <-s.result, "the server did not stop within 10s, and was killed")
		assert.Equal(t, tether.StopGrace+killGrace, time.Since(began))
	})
}

func TestALastingFailureStopsTheOthersAndIsOneLine(t *testing.T) {
	supervising(t, func(t *testing.T, s *stage) {
		worker, server, runner := s.allReady()
		server.ended <- ending{status: "exit status 78", lasting: "wrong settings:\n  A is \x1b[2Jwrong"}
		require.Equal(t, "runner terminated", <-s.signals)
		runner.ended <- ending{status: "exit status 1"}
		require.Equal(t, "worker terminated", <-s.signals)
		worker.ended <- ending{clean: true}
		err := <-s.result
		assert.EqualError(t, err, `the server cannot go on: wrong settings: A is \u001b[2Jwrong`)
		assert.True(t, program.IsLasting(err))
	})
}

func TestAPartThatCannotBeStartedIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		s := new(stage)
		subject := supervisor{publish: s.publish, say: s.say, start: func(string, string) (*child, error) {
			return nil, errors.New("no memory")
		}}
		require.NoError(t, subject.run(ctx, upstate.State{}, []string{upstate.Worker}))
		assert.Equal(t, "The worker has ended (no memory). It starts again in 1s.", s.said[2])
	})
}
