package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/tool"
)

// turn takes a batch from the head of a queue to its stored reply. It is the agent's Watcher.
type turn struct {
	*lane
	ctx     context.Context // ends at /stop, with the runner, and when the agent is done
	cancel  context.CancelFunc
	over    chan struct{} // closed when nothing of the turn runs any more
	batch   []entry
	helpers sync.WaitGroup // the progress message and the open asks
	seats   chan struct{}  // one for each open ask
	shown   wake.Signal

	// These are set when the turn begins.
	lead  entry // gets the reply
	inDM  bool
	link  string // to the lead, if that is in a guild
	began time.Time

	work     Work
	settled  bool // its outcome is decided, so nothing more of it is stored
	activity atomic.Pointer[Activity]
	denial   string // why a permission was last refused
}

func (t *turn) begun() bool { return !t.began.IsZero() }

func (l *lane) startTurn() {
	n := l.batchSize()
	t := &turn{lane: l, over: make(chan struct{}), batch: slices.Clone(l.queue[:n]), seats: make(chan struct{}, maxAsks)}
	t.ctx, t.cancel = context.WithCancel(l.ctx)
	var later []entry
	if l.Chat {
		later = slices.Clone(l.queue[n:min(len(l.queue), n+maxBatch)])
	}
	l.turn = t
	l.running++
	l.tasks.Go(func() {
		defer t.leave()
		t.play(later)
	})
}

func (t *turn) leave() {
	t.quiet()
	close(t.over)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turn = nil
	t.running--
	t.changed.Fire()
}

// quiet ends the progress message's updates and the asks.
func (t *turn) quiet() {
	t.mu.Lock()
	t.cancel() // under the lock, so that Permit adds no helper from here on
	t.mu.Unlock()
	t.helpers.Wait()
}

func (t *turn) play(later []entry) {
	batch, err := t.readAll(t.ctx, t.batch)
	if err != nil || t.Chat && t.requeue(batch) {
		return
	}
	messages, err := t.sift(t.ctx, batch, later)
	switch {
	case err != nil:
	case len(messages) == 0:
		t.dequeue(func() {
			t.settled = true
			t.store(closing(positions(t.batch)...))
		})
	case !t.Chat:
		t.answerPlainly(messages[0])
	case messages[0].kind == retryCommand:
		t.retry(messages[0])
	default:
		t.converse(messages[len(messages)-1], messages)
	}
}

// requeue reports whether an edit has changed what kind of message one of the batch is. The queue is then judged anew.
func (t *turn) requeue(batch []reading) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settled {
		return true
	}
	for i, m := range batch {
		if now := classify(m.Payload); !m.gone && !m.answered && now != m.kind {
			t.queue[i].kind, t.settled = now, true
		}
	}
	if t.settled {
		queue := t.queue
		t.queue = nil
		for _, e := range queue {
			t.accept(e)
		}
	}
	return t.settled
}

// dequeue takes the batch off the queue and calls then, under the lock. It reports false if the turn has been ended.
func (t *turn) dequeue(then func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.queue = t.queue[len(t.batch):]
	then()
	return t.ctx.Err() == nil
}

// converse runs messages as one turn, whose reply goes to lead.
func (t *turn) converse(lead reading, messages []reading) {
	turn := Turn{EventID: lead.eventID, Author: lead.Author, Conversation: lead.Channel}
	if !t.dequeue(func() { turn.Session = t.begin(lead, messages) }) {
		return
	}
	t.helpers.Go(t.showProgress)
	ctx, cancel := clock.WithTimeout(t.ctx, t.Clock, t.Timeout)
	defer cancel()

	var answer Answer
	err := t.compose(ctx, &turn, lead, messages)
	if err == nil {
		answer, err = t.Agent.Run(ctx, turn, t)
	}
	if err != nil || answer.End == Cancelled {
		if t.ctx.Err() != nil {
			return // /stop has replied, or the next start will
		}
		if ctx.Err() != nil {
			err = errTimeout
		}
	}
	t.quiet()
	t.conclude(turn, t.report(turn.Folders, answer, err))
}

// begin commits that the turn has started. From here on it never starts again by itself.
func (t *turn) begin(lead reading, messages []reading) Session {
	t.lead, t.inDM, t.began = lead.entry, lead.name == tool.DMEvent, t.Clock.Now()
	if !t.inDM {
		t.link = fmt.Sprintf("https://discord.com/channels/%v/%v/%v", lead.Guild, lead.Channel, lead.Message)
	}
	for _, m := range messages {
		t.work.Messages = append(t.work.Messages, m.position)
	}
	session := &t.conversation.Session
	if session.ID == "" {
		id := random.Text(t.Random)
		session.ID = fmt.Sprintf("%s-%s-4%s-a%s-%s", id[:8], id[8:12], id[13:16], id[17:20], id[20:]) // a UUID of version 4
	}
	session.Turn++
	if lead.kind == retryCommand {
		t.conversation.Retry = nil
	}
	others := slices.DeleteFunc(positions(t.batch), func(position int64) bool { return position == lead.position })
	t.store(append(closing(others...), t.mark()))
	return *session
}

func (t *turn) mark() Mark { return Mark{Position: t.lead.position, Work: t.work} }

// Began implements Watcher.
func (t *turn) Began(handle string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settled || !t.Chat {
		return
	}
	session := &t.conversation.Session
	t.work.Forgot = t.work.Forgot || session.Handle != ""
	session.Handle, session.Briefed = handle, false
	t.store([]Mark{t.mark()})
}

func (t *turn) conclude(turn Turn, reply Reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.settled {
		return
	}
	t.settled, t.work.Reply = true, &reply
	if !reply.Answer {
		t.conversation.Retry = &Retry{Messages: t.work.Messages}
	} else if turn.Command == "" {
		t.conversation.Session.Briefed = true
	}
	t.store(nil, outgoing{entry: t.lead, work: t.work})
}
