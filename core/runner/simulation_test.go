package runner_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

const usualHistories = 200

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the simulation's first history")
	histories = flag.Uint64("histories", usualHistories, "how many histories the simulation runs")
)

// A seed fixes what people do and which faults come. Go's scheduler still orders what happens in one instant, so a
// history that fails may need -count to fail again.
func TestSimulation(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*histories && !t.Failed(); seed++ {
		inWorld(t, func(_ *testing.T, w *world) { newHistory(w, seed, seen).play() })
	}
	t.Log(seen)
	for _, what := range []string{
		"turn", "merged turn", "retried turn", "four at once", "crash", "restore", "edited message", "allowed permission",
		"reply that says interrupted", "reply that says stopped", "ask withdrawn",
	} {
		if seen[what] == 0 && *histories >= usualHistories && !t.Failed() {
			t.Errorf("no history had this: %s", what)
		}
	}
}

// history is one run of the simulation. world.mu guards it.
type history struct {
	*world
	*referee
	script, chance *rand.Rand // for what people do, and for what the ports do
	channels       int
	faulty         bool // the runner crashes, and answers get lost
	backup         *contents
}

func newHistory(w *world, seed uint64, seen map[string]int) *history {
	h := &history{
		world: w, referee: newReferee(w, seed, seen),
		script: rand.New(rand.NewPCG(seed, 1)), chance: rand.New(rand.NewPCG(seed, 2)),
	}
	h.channels, h.faulty = 1+h.script.IntN(7), h.script.IntN(5) > 0
	w.off["media"], w.off["ask"] = h.script.IntN(5) == 0, h.script.IntN(10) == 0
	if h.script.IntN(3) == 0 {
		w.disk.outbox = []message.File{{Name: private + ".txt", Data: []byte(private)}}
	}
	w.config.Timeout = 2 * time.Minute
	w.agent, w.onReply, w.onCommit = h.act, h.judgeReply, h.noteCommit
	w.latency = func() time.Duration { return h.upTo(200 * time.Millisecond) }
	w.loseAnswer = func() error {
		if h.faulty && h.chance.IntN(20) == 0 {
			return errOutage
		}
		return nil
	}
	return h
}

func (h *history) upTo(d time.Duration) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Duration(h.chance.Int64N(int64(d)))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (h *history) play() {
	h.revive()
	for range 20 + h.script.IntN(40) {
		h.move()
		if pause := pick(h.script, 0, 0, 50*time.Millisecond, time.Second, 3*time.Second, 20*time.Second); pause > 0 {
			h.pass(pause)
		}
		if dead := h.isDead(); h.script.IntN(2) == 0 && dead {
			h.revive()
		}
	}
	h.locked(func() { h.faulty, h.outage, h.process.fuse = false, nil, 0 })
	if h.isDead() {
		h.revive()
	}
	for deadline := time.Now().Add(3 * time.Hour); h.pending() > 0 && time.Now().Before(deadline); {
		h.pass(10 * time.Second)
	}
	h.locked(h.judgeEnd)
	if h.t.Failed() {
		h.kill()
		for _, m := range h.posts {
			h.t.Logf("%s %s in %v: %q, edit %q, reply %q",
				m.Timestamp.Format(time.TimeOnly), m.eventID, m.Channel, m.Text, m.edit, m.replied())
		}
		h.t.Log(h.log.String())
	}
}

func (h *history) isDead() (dead bool) {
	h.locked(func() { dead = h.process.dead })
	return dead
}

func (h *history) revive() {
	h.kill()
	fuse := 1 + h.script.IntN(150)
	h.locked(func() {
		if h.process != nil {
			h.seen["crash"]++
		}
		if !h.faulty {
			fuse = 0
		}
		h.launch(fuse)
	})
}

// move is one thing that a person does, or that happens to the machines.
func (h *history) move() {
	channel, target := message.ID(1+h.script.IntN(h.channels)), h.script.IntN(4)
	word := fmt.Sprintf("%s-%d", private, len(h.posts))
	switch n := h.script.IntN(100); {
	case n < 42:
		h.send(channel, word)
	case n < 46:
		h.send(channel, "", func(m *post) { m.Extras = &message.Extras{Files: []message.Attachment{h.attach(word, "some bytes")}} })
	case n < 49:
		h.send(channel, "/compact "+word)
	case n < 54:
		h.send(max(channel, dm+1), pick(h.script, word, "/stop", "/retry"), from(stranger))
	case n < 72:
		h.send(channel, pick(h.script, "/stop", "/stop", "/new", "stop", "/retry", "/retry", "/retry", "/status"))
	case n < 80:
		edit := pick(h.script, "", "edited", "edited", "/status")
		h.locked(func() { h.change(target, edit) })
	case n < 89:
		choice := pick(h.script, "Allow", "Deny")
		h.locked(func() {
			if i := slices.IndexFunc(h.questions, (*question).open); i >= 0 {
				h.questions[i].end(tool.Answered, choice)
			}
		})
	case n < 95:
		outage := pick(h.script, errOutage, nil, nil)
		h.locked(func() { h.outage = outage })
	case n < 97:
		h.shutDown()
		h.kill()
	case n < 98 || h.backup == nil:
		h.backup = new(h.journal.backup())
	default:
		h.restore(pick(h.script, time.Second, 11*time.Minute))
	}
}

func (h *history) send(channel message.ID, text string, changes ...func(*post)) {
	m := h.compose(channel, text, changes...)
	h.locked(func() { h.note(m).text = text })
	h.deliver(m)
}

// change edits one of the latest messages, or deletes it.
func (h *history) change(back int, edit string) {
	if back >= len(h.posts) {
		return
	}
	m := h.posts[len(h.posts)-1-back]
	if n := h.note(m); strings.HasPrefix(n.text, private) && n.changed.IsZero() {
		if edit == "edited" {
			edit = n.text + " edited"
		}
		m.edit, m.deleted, n.changed = edit, edit == "", time.Now()
	}
}

// restore puts an older journal back. The server then delivers the later events again, one by one.
func (h *history) restore(downtime time.Duration) {
	h.kill()
	h.pass(downtime)
	h.journal.restore(*h.backup)
	h.locked(h.noteRestore)
	h.revive()
	for _, m := range h.posts[len(h.backup.rows):] {
		h.pass(time.Millisecond)
		h.deliver(m)
	}
}

// act is the agent. It works for a while, may ask, may fail, and is slow to end.
func (h *history) act(ctx context.Context, turn runner.Turn, watcher runner.Watcher) (answer runner.Answer, err error) {
	var steps []string
	var outcome string
	h.locked(func() {
		h.judgeStart(ctx, turn)
		for range h.chance.IntN(4) {
			steps = append(steps, pick(h.chance, "work", "work", "work", "ask", "session"))
		}
		outcome = pick(h.chance, "answer", "answer", "answer", "answer", "fail", "nothing")
	})
	defer h.locked(func() { h.noteEnd(turn) })
	for i, step := range steps {
		switch step {
		case "work":
			watcher.Show(runner.Activity{Tool: private, Text: private})
			sleep(ctx, h.upTo(15*time.Second))
		case "ask":
			input := fmt.Sprintf("%s of %s, step %d", private, turn.EventID, i)
			verdict := watcher.Permit(ctx, tool.Permission{Input: input})
			h.locked(func() { h.judgeVerdict(input, verdict) })
		case "session":
			watcher.Began(turn.EventID)
		}
		h.locked(func() { h.judgeRunning(ctx, turn) })
		if ctx.Err() != nil {
			time.Sleep(h.upTo(2 * time.Second))
			return answer, ctx.Err()
		}
	}
	switch outcome {
	case "answer":
		answer.Text = private + " answer to " + turn.EventID
	case "fail":
		err = &runner.Failure{Detail: "exit status 1", Said: private}
	}
	return answer, cmp.Or(ctx.Err(), err)
}
