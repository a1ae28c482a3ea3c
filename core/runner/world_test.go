package runner_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	author, friend, stranger, bot message.ID = 11, 12, 13, 99
	dm, guild                     message.ID = 1, 50 // every other channel is in the guild

	// private marks what people and agents write, and the names of their files. No log may hold it.
	private = "private"
)

type behavior func(context.Context, runner.Turn, runner.Watcher) (runner.Answer, error)

// world is all that outlasts a runner: Discord, the server, the journal and the disk.
type world struct {
	t       *testing.T
	config  runner.Config
	journal *memory
	process *process
	log     strings.Builder

	// The simulation sets these.
	latency    func() time.Duration
	loseAnswer func() error
	onReply    func(*post)
	onCommit   func(runner.Change)

	mu            sync.Mutex
	agent         behavior
	turns         []runner.Turn
	posts         []*post
	byEvent       map[string]*post
	questions     []*question
	attachments   map[string]string // by id
	off           map[string]bool   // what the server lacks
	outage        error
	reads         int
	secondReplies int
	disk          disk
}

// inWorld runs a test on a fake clock.
func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, journal: newMemory(), agent: echo, config: runner.Config{Chat: true, Authors: []message.ID{author, friend}},
			byEvent: map[string]*post{}, attachments: map[string]string{}, off: map[string]bool{},
			loseAnswer: func() error { return nil }, onReply: func(*post) {}, onCommit: func(runner.Change) {},
			disk: disk{saved: map[string]string{}},
		}
		defer func() {
			w.kill()
			assert.NotContains(t, w.log.String(), private)
		}()
		test(t, w)
	})
}

// chat is inWorld with a runner that has started.
func chat(t *testing.T, test func(*testing.T, *world)) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start()
		test(t, w)
	})
}

func echo(_ context.Context, turn runner.Turn, _ runner.Watcher) (runner.Answer, error) {
	return runner.Answer{Text: "re: " + turn.Prompt}, nil
}

// slow echoes after a minute.
func slow(ctx context.Context, turn runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
	if !sleep(ctx, time.Minute) {
		return runner.Answer{}, ctx.Err()
	}
	return echo(ctx, turn, watcher)
}

func answering(answer runner.Answer, err error) behavior {
	return func(context.Context, runner.Turn, runner.Watcher) (runner.Answer, error) { return answer, err }
}

func sleep(ctx context.Context, d time.Duration) bool {
	return clock.Sleep(ctx, clock.System{}, d) == nil
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// pass moves the fake clock, and lets the runner do all that it can.
func (w *world) pass(d time.Duration) {
	w.locked(func() {}) // the race detector takes the lock, but not the clock, for a sign that the test's reads came first
	time.Sleep(d)
	synctest.Wait()
}

// compose writes a message in Discord. The journal does not have it yet.
func (w *world) compose(channel message.ID, text string, changes ...func(*post)) *post {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := message.ID(1000 + len(w.posts))
	m := &post{name: tool.DMEvent, eventID: fmt.Sprint("event-", id), Payload: inbox.Payload{
		Message: id, Channel: channel, Author: author, AuthorName: "ann", Text: text, Timestamp: protocol.Time{Time: time.Now()},
	}}
	if channel != dm {
		m.name, m.Guild, m.MentionedBot, m.Text = tool.MentionEvent, guild, bot, "<@99> "+text
	}
	for _, change := range changes {
		change(m)
	}
	w.posts, w.byEvent[m.eventID] = append(w.posts, m), m
	return m
}

func (w *world) deliver(m *post) { w.journal.add(m.name, m.eventID, encode(m.Payload)) }

func (w *world) write(channel message.ID, text string, changes ...func(*post)) *post {
	m := w.compose(channel, text, changes...)
	w.deliver(m)
	synctest.Wait()
	return m
}

// tell writes a DM, and returns the reply that it gets at once.
func (w *world) tell(text string) string { return w.write(dm, text).replied() }

func (m *post) replied() string {
	if m.reply == nil {
		return ""
	}
	return m.reply.Content
}

func from(who message.ID) func(*post) { return func(m *post) { m.Author = who } }

func carrying(extras message.Extras) func(*post) { return func(m *post) { m.Extras = &extras } }

func (w *world) attach(name, content string) message.Attachment {
	id := message.ID(500 + len(w.attachments))
	w.attachments[id.String()] = content
	return message.Attachment{ID: id, Filename: name, Size: int64(len(content))}
}

func (w *world) prompts() (prompts []string) {
	for _, turn := range w.turns {
		prompts = append(prompts, turn.Prompt)
	}
	return prompts
}

func (w *world) click(choice string) {
	require.NotEmpty(w.t, w.questions)
	w.questions[len(w.questions)-1].end(tool.Answered, choice)
	synctest.Wait()
}

// process is one run of the runner, and its ports. Once it is dead, nothing that it does has an effect.
type process struct {
	*world
	started time.Time
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
	dead    bool
	fuse    int // if above zero, it dies after this many steps
}

var errDead = errors.New("the process is dead")

func (w *world) launch(fuse int) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{world: w, started: time.Now(), cancel: cancel, done: make(chan struct{}), fuse: fuse}
	config := w.config
	config.Journal, config.Tools, config.Agent, config.Workspace = mortalJournal{w.journal, p}, p, p, &w.disk
	config.Log = log.New(&w.log, "", 0)
	w.process = p
	go func() {
		defer close(p.done)
		p.err = runner.Run(ctx, config)
	}()
}

func (w *world) start() {
	w.launch(0)
	synctest.Wait()
}

func (w *world) kill() {
	if p := w.process; p != nil {
		w.locked(func() { p.dead = true })
		w.shutDown()
	}
}

func (w *world) shutDown() {
	w.process.cancel()
	<-w.process.done
}

// restart kills the runner, and lets the next one work off its backlog.
func (w *world) restart() {
	w.kill()
	w.pass(time.Second)
	w.start()
	w.pass(time.Second)
}

// step is a point at which the process can die. The caller holds mu.
func (p *process) step() error {
	p.fuse--
	if p.fuse == 0 {
		p.dead = true
		p.cancel()
	}
	if p.dead {
		return errDead
	}
	return nil
}

func (p *process) Describe() string { return "A scripted agent." }

func (p *process) Run(ctx context.Context, turn runner.Turn, watcher runner.Watcher) (runner.Answer, error) {
	p.mu.Lock()
	err, agent := cmp.Or(p.step(), ctx.Err()), p.agent
	if err == nil {
		p.turns = append(p.turns, turn)
	}
	p.mu.Unlock()
	if err != nil {
		return runner.Answer{}, err
	}
	answer, err := agent(ctx, turn, watcher)
	p.mu.Lock()
	defer p.mu.Unlock()
	return answer, cmp.Or(p.step(), err)
}

type mortalJournal struct {
	*memory
	p *process
}

func (j mortalJournal) Commit(change runner.Change) error {
	j.p.mu.Lock()
	defer j.p.mu.Unlock()
	if err := j.p.step(); err != nil {
		return err
	}
	err := j.memory.Commit(change)
	j.p.onCommit(change)
	return cmp.Or(err, j.p.step())
}

// disk is a Workspace.
type disk struct {
	mu     sync.Mutex
	saved  map[string]string // by path
	outbox []message.File
	swept  time.Time
	broken error
}

func (d *disk) Prepare(name string) (runner.Folders, error) {
	return runner.Folders{Files: "/in/" + name, Outbox: "/out/" + name}, d.broken
}

func (d *disk) Save(folders runner.Folders, name string, content io.Reader) (string, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return "", err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saved[folders.Files+"/"+name] = string(data)
	return folders.Files + "/" + name, nil
}

func (d *disk) Collect(_ runner.Folders, maxFiles int, _ int64) ([]message.File, int, error) {
	n := min(maxFiles, len(d.outbox))
	return d.outbox[:n], len(d.outbox) - n, nil
}

func (d *disk) Sweep(before time.Time) error {
	d.swept = before
	return nil
}
