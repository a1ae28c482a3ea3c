package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	botID, authorID, strangerID, guildID message.ID = 10, 11, 12, 20
	dmID, strangerDMID                   message.ID = 30, 31
	friendID, bystanderID                message.ID = 13, 14 // a friend is trusted where the settings name them
	botRoleID, otherRoleID               message.ID = 21, 22

	owner = "owner"
	day   = 24 * time.Hour

	// sharedEvery picks the seeds that have two workers. The beats of the lease make those cost many times as much.
	sharedEvery = 25
)

// settings are drawn once for each history.
type settings struct {
	scope                            inbox.Scope
	lookBack, keep, retryWindow, ttl time.Duration
	dialect                          protocol.Dialect
	echoes, lossyGateway, typing     bool
	key                              string // seals the secrets
	refusesGaps                      bool   // as a receiver does that knows only events
	machines                         int    // with two, the store is shared
	notifies                         bool   // whether a shared store tells of writes
	content                          bool   // the portal's switch for Message Content
	hidesVenue                       bool   // the gateway does not say which channels are threads
}

// world is one history: everything around the worker, and the record of what happened.
type world struct {
	settings
	seed   uint64
	story  *rand.Rand // for the one goroutine that tells the story; all others use dice
	began  time.Time
	traced bool
	ctx    context.Context
	end    context.CancelFunc

	untilLastCall context.Context // ends a few seconds before the history does
	lastCall      context.CancelFunc
	tasks         sync.WaitGroup

	mu            sync.Mutex
	fullUntil     time.Time // the store refuses writes until then
	store, backup *memstore.Store
	processes     []*process // by machine; nil while it is down
	holder        *process   // the last to take the lease
	ending        bool       // no more faults begin
	calmAt        time.Time  // when the last fault that has begun will be over
	discord       *discord
	clocks        [2]machineClock
	subscribers   []*subscriber
	audience      audience
	speeches      []*speech
	model         model
	final         *node // the head of the log once all has settled

	tally  map[string]int
	trace  []string
	broken []string
}

func newWorld(seed uint64, traced bool) *world {
	r := rand.New(rand.NewPCG(seed, 0))
	w := &world{seed: seed, story: r, began: time.Now(), traced: traced, store: memstore.New(), tally: map[string]int{}}
	w.ctx, w.end = context.WithCancel(context.Background())
	w.untilLastCall, w.lastCall = context.WithCancel(w.ctx)
	w.settings = settings{
		scope:       inbox.Scope{Bot: botID, Author: authorID, Guild: guildID, MentionAuthors: pick(r, nil, []message.ID{authorID})},
		lookBack:    pick(r, 0, 8*time.Minute, 8*time.Minute, day, day),
		keep:        pick(r, 12*time.Minute, 7*day),
		retryWindow: pick(r, 2*time.Second, time.Minute),
		ttl:         pick(r, 6*time.Minute, 16*time.Minute),
		dialect:     pick(r, protocol.Draft, protocol.SEP),
		echoes:      pick(r, true, false),
		typing:      r.IntN(10) == 0,
		key:         pick(r, "", "", "", "a key"),
		refusesGaps: r.IntN(4) == 0,
		machines:    1,
		notifies:    r.IntN(4) > 0,
	}
	if seed%sharedEvery == 0 {
		w.machines = 2
	}
	w.processes = make([]*process, w.machines)
	// Without backfill nothing checks on the gateway.
	w.lossyGateway = w.lookBack > 0 && pick(r, true, false)
	w.discord, w.model = newDiscord(w), newModel(w.store)
	w.audience = audience{tried: map[*said]bool{}, blind: map[message.ID]time.Time{}}
	w.subscribers = []*subscriber{newSubscriber(w, tool.DMEvent), newSubscriber(w, tool.MentionEvent)}
	w.note("settings: look-back %s, retention %s, retry window %s, ttl %s, echoes %t, mentions by %v",
		w.lookBack, w.keep, w.retryWindow, w.ttl, w.echoes, w.scope.MentionAuthors)
	w.chooseFeatures()
	w.chooseSpeech()
	return w
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// dice depends only on the seed, the instant and a label, and so not on which goroutine runs first.
// Latencies drawn from it give each step an instant of its own, which orders the whole history.
func (w *world) dice(labels ...string) *rand.Rand {
	hash := w.seed
	for _, label := range labels {
		for i := range len(label) {
			hash = (hash ^ uint64(label[i])) * 0x100000001b3
		}
	}
	return rand.New(rand.NewPCG(hash, uint64(time.Now().UnixNano())*0x9e3779b97f4a7c15))
}

// upTo returns a duration between a tenth of d and d.
func upTo(r *rand.Rand, d time.Duration) time.Duration {
	return d/10 + time.Duration(r.Int64N(int64(d-d/10)))
}

// Read is core's source of randomness.
func (w *world) Read(b []byte) (int, error) {
	r := w.dice("random")
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return len(b), nil
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// pause lets fake time go by, and reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	return clock.Sleep(ctx, clock.System{}, d) == nil
}

// trouble returns the end of a fault that begins now. The history is not judged before then.
func (w *world) trouble(d time.Duration) time.Time {
	until := time.Now().Add(d)
	if until.After(w.calmAt) {
		w.calmAt = until
	}
	return until
}

func (w *world) note(format string, args ...any) {
	if w.traced {
		w.trace = append(w.trace, fmt.Sprintf("%15.9f  ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
	}
}

func (w *world) count(what string) {
	w.tally[what]++
	w.note("(%s)", what)
}

func (w *world) breach(format string, args ...any) {
	w.broken = append(w.broken, fmt.Sprintf(format, args...))
	w.note("BROKEN "+format, args...)
}

// traceText sorts the lines, since those of one instant come in any order.
func (w *world) traceText() string { return strings.Join(slices.Sorted(slices.Values(w.trace)), "\n") }
