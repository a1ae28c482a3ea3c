package simulation

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// machineClock is a machine's clock, which can be set. Discord, the store and the subscribers have the true time.
type machineClock struct{ ahead atomic.Int64 }

// now is time.Now on that machine: setting the clock moves the wall reading, and not the monotonic one.
func (c *machineClock) now(booted time.Time) time.Time {
	return reading(time.Now().Add(time.Duration(c.ahead.Load())), time.Since(booted))
}

// reading returns a time whose two readings are given apart. Package time has no way to make one, so this
// writes its fields; the test below fails if their layout changes.
func reading(wall time.Time, monotonic time.Duration) time.Time {
	const hasMonotonic, secondsFrom1885To1970 = 1 << 63, 2682288000
	fields := (*struct {
		wall uint64
		ext  int64
	})(unsafe.Pointer(&wall))
	fields.wall = hasMonotonic | uint64(wall.Unix()+secondsFrom1885To1970)<<30 | uint64(wall.Nanosecond())
	fields.ext = int64(monotonic)
	return wall
}

// setClock steps one machine's clock to a wrong time, or back to the right one.
func (w *world) setClock(r *rand.Rand) {
	machine := r.IntN(w.machines)
	ahead := pick[time.Duration](r, -1, 0, 1) * upTo(r, pick(r, 30*time.Second, 30*time.Second, 5*time.Minute, time.Hour))
	w.audience.worstClock = max(w.audience.worstClock, ahead.Abs())
	w.note("the clock of %c is set to %s ahead", 'A'+machine, ahead)
	switch was := time.Duration(w.clocks[machine].ahead.Swap(int64(ahead))); {
	case ahead > was:
		w.count("clock set forward")
	case ahead < was:
		w.count("clock set back")
	}
}

// clockError is how far apart two readings of a worker's clock may be for one instant. Discord tells whole seconds.
func (w *world) clockError() time.Duration { return 2*w.audience.worstClock + 5*time.Second }

// alignClocks ends the fault of two machines that disagree. While they differ by more than a subscription
// lasts, one takes for expired what the other has just granted, and the events wait.
func (w *world) alignClocks() {
	for machine := 1; machine < w.machines; machine++ {
		w.clocks[machine].ahead.Store(w.clocks[0].ahead.Load())
	}
}

// Now implements message.Clock, as the real adapter does.
func (k api) Now() time.Time { return k.skew.At(k.process.Now()) }

// greet waits for a first answer, as the stock program does when it asks Discord who the bot is.
func (k api) greet(ctx context.Context) {
	for {
		if _, err := request(ctx, k, "Me", func(*discord) bool { return true }); err == nil || !pause(ctx, 5*time.Second) {
			return
		}
	}
}

func TestDiscordsTimeIgnoresAStepBackAndBelievesASleep(t *testing.T) {
	date := time.Unix(1_800_000_000, 0)
	answered, setBack := reading(date, time.Second), reading(date.Add(-time.Hour), 3*time.Second)
	require.Equal(t, date, answered.Round(0))
	require.Equal(t, 2*time.Second, setBack.Sub(answered))

	var skew message.Skew
	skew.Observe(date, answered, answered)
	require.Equal(t, date.Add(2*time.Second), skew.At(setBack))
	require.Equal(t, date.Add(time.Hour), skew.At(reading(date.Add(time.Hour), 3*time.Second)))
}

func TestAnAnswerThatWaitedOutAFreezeHidesNoStepBack(t *testing.T) {
	const freeze = 3 * time.Minute
	date := time.Unix(1_800_000_000, 0)
	for _, step := range []time.Duration{time.Minute, time.Hour} { // shorter and longer than the freeze
		asked, thawed := reading(date, time.Second), reading(date.Add(freeze-step), time.Second+freeze)
		var skew message.Skew
		skew.Observe(date, asked, asked)
		skew.Observe(date, asked, thawed)
		require.Equal(t, date.Add(freeze), skew.At(thawed), "set back by %s", step)
	}
}

// steppedClock is a machine's clock for a ledger alone.
type steppedClock struct {
	clock.System
	machineClock
	booted time.Time
}

func (c *steppedClock) Now() time.Time { return c.now(c.booted) }

// failingOnce is a Discord that fails the first deletion.
type failingOnce struct {
	message.Editor
	deletions atomic.Int32
}

func (d *failingOnce) Delete(context.Context, message.ID, message.ID) error {
	if d.deletions.Add(1) == 1 {
		return &message.Fault{Kind: message.Uncertain, Status: 502}
	}
	return nil
}

// This is no scenario, since only here can a clock be set while its monotonic reading goes on.
func TestAClockSetBackPutsOffNoTidying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, machine, editor := memstore.New(), &steppedClock{booted: time.Now()}, &failingOnce{}
		sent := []reply.Part{{State: reply.Sent, Message: 1}}
		question := reply.Question{EventID: "e"}
		for _, entry := range []reply.Entry{
			{Question: question, Parts: sent},
			{Question: question, Parts: sent, Key: "line", Kind: tool.Progress, Due: time.Now()},
		} {
			require.NoError(t, store.UpdateEntry(t.Context(), entry.Ref(), reply.Quota{}, func(e *reply.Entry) error {
				*e = entry
				return nil
			}))
		}
		go reply.NewLedger(reply.Config{Store: store, Editor: editor, Clock: machine}).Tend(t.Context())
		synctest.Wait()
		require.EqualValues(t, 1, editor.deletions.Load())
		machine.ahead.Store(int64(-time.Hour))
		time.Sleep(time.Minute)
		require.EqualValues(t, 2, editor.deletions.Load())
	})
}
