package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// sharedWorld is a world on Postgres. It starts no program.
func sharedWorld(t *testing.T) *world {
	onlyOn(t, postgres)
	w := newWorld(t, "MCP_EVENTS_METRICS_ADDR=127.0.0.1:0", "MCP_EVENTS_MAX_RECORDS=1000000")
	w.discord.SetNonceWindow(0) // Discord must not hide a double
	return w
}

// addPair starts a worker and a server as on another machine. It waits for the server alone.
func (w *world) addPair(name string, settings ...string) *world {
	pair := *w
	pair.stateDir = w.stateDir + "-" + name
	pair.settings = slices.Concat(w.settings, []string{"MCP_EVENTS_STATE_DIR=" + pair.stateDir}, settings)
	pair.worker = pair.spawn(pair.command("worker", nil))
	pair.startServer()
	return &pair
}

// threePairs starts them together on the empty database. The one that listens comes first.
func (w *world) threePairs() []*world {
	pairs := []*world{w.addPair("a"), w.addPair("b"), w.addPair("c")}
	holder := w.firstToLog(pairs, "gateway up")
	holder.awaitBackfill(1)
	standbys := without(pairs, holder)
	for _, standby := range standbys {
		standby.await("standing by")
	}
	return append([]*world{holder}, standbys...)
}

func without(pairs []*world, pair *world) []*world {
	return slices.DeleteFunc(slices.Clone(pairs), func(p *world) bool { return p == pair })
}

func (w *world) firstToLog(pairs []*world, parts ...string) *world {
	w.Helper()
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	first := make(chan *world, len(pairs))
	for _, pair := range pairs {
		go func() {
			if _, err := pair.worker.Await(ctx, parts...); err == nil {
				first <- pair
			}
		}()
	}
	select {
	case pair := <-first:
		return pair
	case <-ctx.Done():
		require.FailNow(w, "no worker logged it", "%q", parts)
		return nil
	}
}

// freeze returns once every thread of the worker has stopped.
func (w *world) freeze() {
	require.NoError(w, w.worker.Signal(syscall.SIGSTOP))
	must(syscall.Wait4(w.worker.Pid, nil, syscall.WUNTRACED, nil))(w)
}

// chatter writes DMs until the function that it returns is called. That gives their event ids.
func (w *world) chatter() (stop func() []string) {
	ctx, cancel := context.WithCancel(w.ctx)
	var written []string
	var writer sync.WaitGroup
	writer.Go(func() {
		for pause(ctx, 40*time.Millisecond) {
			written = append(written, w.write(w.discord.DMChannelID, 2)...)
		}
	})
	stop = func() []string {
		cancel()
		writer.Wait()
		return written
	}
	w.Cleanup(func() { stop() })
	return stop
}

// health returns the status and the body of the worker's /healthz.
func (w *world) health() string {
	_, address, _ := strings.Cut(w.await("monitoring ready"), "url=")
	status, body := w.do(must(http.NewRequestWithContext(w.ctx, http.MethodGet, address+"/healthz", nil))(w))
	return fmt.Sprint(status, " ", strings.TrimSpace(string(body)))
}

func TestThreePairsUnderLoadShareOneSessionAndAnswerEachEventOnce(t *testing.T) {
	w := sharedWorld(t)
	pairs := w.threePairs()
	agent := pairs[1].subscriber(dms)
	stop := w.chatter()

	answered := agent.distinct(20)
	for _, id := range answered {
		var receipts [3]toolResult
		var calls sync.WaitGroup
		for i, pair := range pairs {
			calls.Go(func() { receipts[i] = pair.reply(id, "PRIVATE answer") })
		}
		calls.Wait()
		require.Equal(t, "sent", receipts[0].Status)
		require.Equal(t, [3]toolResult{receipts[0], receipts[0], receipts[0]}, receipts)
	}
	assert.Equal(t, "REPLY_CHANGED", pairs[2].reply(answered[0], "another answer").Code)
	assert.Equal(t, len(answered), w.discord.RequestCount(discordtest.CreateMessage))

	written := stop()
	assert.Equal(t, written[:len(answered)], answered)
	agent.expect(written[len(answered):]...)
	assert.Equal(t, 1, w.discord.Stats().Dials)
	assert.Equal(t, `200 {"healthy":true,"store":"ok","gateway":"up"}`, pairs[0].health())
	assert.Equal(t, `200 {"healthy":true,"store":"ok","gateway":"standby"}`, pairs[1].health())
}

func TestAStartingWorkerLeavesAnothersReplyInFlightAlone(t *testing.T) {
	w := sharedWorld(t)
	w.startServer()
	w.startWorker()
	id, other := w.dm("question"), w.dm("another")
	slow := make(chan struct{})
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Hold: slow})
	receipts := make(chan toolResult, 2)
	go func() { receipts <- w.reply(id, "answer") }()
	w.awaitRequests(discordtest.CreateMessage, 1)

	newcomer := w.addPair("new")
	newcomer.await("standing by")
	go func() { receipts <- newcomer.reply(id, "answer") }()
	require.Equal(t, "sent", newcomer.reply(other, "meanwhile").Status)
	close(slow)

	for range 2 {
		receipt := <-receipts
		assert.Equal(t, "sent", receipt.Status)
		assert.False(t, receipt.Reconciled)
	}
	assert.Equal(t, 2, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestAReplyWhoseWorkerDiedIsNeverSentByAnother(t *testing.T) {
	w := sharedWorld(t)
	w.startWorker()
	doomed, survivor := w.addPair("doomed"), w.addPair("survivor")
	doomed.await("standing by")
	survivor.await("standing by")
	id := w.dm("question")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Hold: make(chan struct{})})
	interrupted := make(chan toolResult, 1)
	go func() { interrupted <- doomed.reply(id, "answer") }()
	w.awaitRequests(discordtest.CreateMessage, 1)
	w.kill(doomed.worker)
	<-interrupted

	assert.Equal(t, "needs_review", survivor.reply(id, "answer").Status)
	assert.Equal(t, 1, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestDeliveriesGoOnInOrderAfterTheListenerIsLost(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"SIGKILL": func(holder *world) { holder.kill(holder.worker) },
		"SIGSTOP": (*world).freeze,
		"SIGTERM": func(holder *world) { holder.stop(holder.worker) },
	} {
		t.Run(name, func(t *testing.T) {
			w := sharedWorld(t)
			pairs := w.threePairs()
			agent := pairs[0].subscriber(dms)
			stop := w.chatter()
			must(pairs[0].worker.AwaitNth(w.ctx, 20, "event delivered"))(t)

			lose(pairs[0])
			successor := w.firstToLog(pairs[1:], "lease taken")
			successor.awaitBackfill(1)
			written := stop()

			assert.Equal(t, written, agent.distinct(len(written)))
			assert.Equal(t, 2, w.discord.Stats().Identifies)
		})
	}
}

func TestAFrozenHolderThatWakesCommitsNothingStartsNothingAndDropsItsLink(t *testing.T) {
	w := sharedWorld(t)
	d := w.discord
	w.startServer()
	w.startWorker()
	w.awaitBackfill(1)
	successor := w.addPair("successor")
	successor.await("standing by")

	// The holder freezes with one request in flight and two more events in hand.
	agent := w.receiver(dms)
	cursor := agent.subscribe(nil).Cursor
	agent.unsubscribe()
	inHand := []string{w.dm("one"), w.dm("two"), w.dm("three")}
	arrived, frozen := make(chan struct{}), make(chan struct{})
	agent.answerWith(func(webhook) int {
		agent.answerWith(always(204))
		close(arrived)
		<-frozen
		return 204
	})
	agent.subscribe(object{"cursor": cursor})
	<-arrived
	d.RefuseConnections(true)
	w.freeze()
	close(frozen)
	agent.expect(inHand[0])

	// Only the frozen holder can ever learn of this message.
	unseen := d.DM("PRIVATE-UNSEEN")
	d.DeleteMessage(unseen.ID)
	d.RefuseConnections(false)
	agent.expect(inHand...)
	successor.awaitBackfill(1)

	require.NoError(t, w.worker.Signal(syscall.SIGCONT))
	w.await("lease given up")
	require.NoError(t, d.Wait(w.ctx, func() bool { return d.Stats().Open == 1 }))
	w.await("standing by")
	last := agent.expect(successor.dm("after it woke")).EventID
	assert.NotContains(t, w.stored(), "PRIVATE-UNSEEN")
	assert.Equal(t, 2, d.Stats().Identifies)

	// It is a standby like any other, and the position that it finds is the successor's.
	assert.Equal(t, "sent", w.reply(last, "answer").Status)
	w.stop(successor.worker)
	agent.expect(w.dm("after it took over again"))
}

func TestAStandbysServerSubscribesAndUnsubscribes(t *testing.T) {
	w := sharedWorld(t)
	pairs := w.threePairs()
	holder := pairs[0]
	agent := pairs[1].receiver(dms)
	id := agent.subscribe(nil).ID
	hook := agent.expect(holder.dm("one"))
	assert.Len(t, pairs[2].tool("events_dm_context", object{"event_id": hook.EventID}).Messages, 1)

	rotated := object{"delivery": object{"mode": "webhook", "url": agent.url, "secret": secretB}}
	assert.Equal(t, id, result[subscribed](pairs[2], "events/subscribe", agent.params(rotated)).ID)
	assert.Equal(t, -32013, pairs[2].call("events/subscribe", pairs[2].receiver(dms).params(nil)).Error.Code)

	agent.unsubscribe()
	holder.dm("for nobody")
	pairs[2].subscriber(dms).expect(holder.dm("for the next"))
	w.stop(holder.worker)
	assert.Empty(t, agent.got)
}
