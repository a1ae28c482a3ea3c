package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const usualHistories = 1000

var (
	oneSeed   = flag.Uint64("seed", 0, "replay this history alone, with a trace")
	from      = flag.Uint64("from", 1, "the first seed")
	histories = flag.Uint64("histories", usualHistories, "how many seeds to run")
)

// expected is what must happen somewhere in a run, or the histories have become too tame to prove anything.
var expected = []string{
	"crash before a call", "crash after a call", "restore", "prune", "archive", "deleted question",
	"clean stop", "write refused", "freeze", "takeover", "takeover from a frozen worker", "typing",
	"duplicate", "drop", "resume", "new session", "hold timed out", "429", "send failed after its effect",
	"event delivered", "event repeated", "event recovered", "lost acknowledgement", "refresh", "resubscribe", "gap heard", "truncated heard",
	"answer to a subscribe lost", "request of a frozen worker arrives late",
	"edge block", "clock set forward", "clock set back", "history withheld", "channel hidden", "channel deleted",
	"access given back", "loss by closed history",
	"loss by give-up", "loss by cleanup", "loss by outage",
	"reply sent", "reply failed", "reply needs_review", "reply in parts", "other text refused",
	"evidence", "evidence from an echo", "forgotten reply found",
	"event by stream", "event by poll", "event by channel", "notice lost", "reader overtaken by cleanup",
	"stream told of a loss", "poll told of a loss", "channel told of a loss", "channel told of older events",
	"event marked missed", "restore under a channel", "channel spared a forgotten answer",
	"event without text", "trigger reply", "trigger role", "trigger thread", "talk recovered",
	"reply to a deleted message", "reply known by a lookup", "reply without Message Content",
	"tag edited in", "edited tag recovered", "partial update", "stale update", "recorded message edited", "loss by a failed lookup", "loss by a late edit",
	"post sent", "post failed", "post needs_review", "post after the reply", "notify sent", "notify needs_review",
	"files sent", "reply with files", "files refused without media", "equal text under two keys", "other content refused",
	"repeat answered from record", "settled by its nonce", "forgotten post held back",
	"progress sent", "progress edited", "progress deleted", "progress after the reply refused",
	"ask pending", "ask answered", "ask ran out", "ask withdrawn", "ask needs_review", "ask in doubt answered", "choice shown",
	"forgotten ask asked again", "click on a forgotten ask", "click while away", "click too old", "click of a stranger turned away",
	"change failed after its effect",
	"reaction: taken", "reaction: waiting", "reaction: trouble", "reaction removed", "notice of the worker",
}

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		*histories = min(*histories, usualHistories/10)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(1600) // a history is all garbage, and the heap is tiny
	}
	os.Exit(m.Run())
}

func play(t *testing.T, seed uint64, traced bool) (w *world) {
	synctest.Test(t, func(*testing.T) {
		time.Sleep(26 * 365 * day) // the fake clock starts before the first Discord id
		w = newWorld(seed, traced)
		w.play()
		w.judge()
	})
	return w
}

func TestHistoriesKeepTheFourPromises(t *testing.T) {
	if *oneSeed != 0 {
		w := play(t, *oneSeed, true)
		fmt.Println(w.traceText())
		require.Empty(t, w.broken)
		return
	}

	var (
		next   atomic.Uint64
		mu     sync.Mutex
		failed int
		tally  = map[string]int{}
	)
	t.Run("share", func(t *testing.T) {
		for range 4 {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for n := next.Add(1); n <= *histories; n = next.Add(1) {
					seed := *from + n - 1
					w := play(t, seed, false)
					mu.Lock()
					for what, n := range w.tally {
						tally[what] += n
					}
					if len(w.broken) > 0 {
						failed++
						t.Errorf("-seed %d: %s", seed, w.broken[0])
					}
					mu.Unlock()
				}
			})
		}
	})
	assert.Zero(t, failed, "histories that broke a promise, of %d", *histories)
	var counts []string
	for _, what := range expected {
		counts = append(counts, fmt.Sprintf("%7d %s", tally[what], what))
		if *histories >= usualHistories {
			assert.Positive(t, tally[what], "no history had this: %s", what)
		}
	}
	t.Log("\n" + strings.Join(counts, "\n"))
}

// Each of these broke a check in a long run. A change to the worker's calls can make a seed play another history, so
// each fault of the worker also has a scenario.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{
		105281, 107823, 108114, 109971, 110988, 111075, 115169, 115344, 115842, 116299, 116834, 117337, 117398, 119330, 119992,
		120513, 122215, 124387, 126116, 127677, 204081, 205426, 207569, 207675, 208250, 218549, 219464, 244225,
		267225, 292000, 302226, 7010245, 7029710, 7056353, 7058098, 7066050, 7074942, 7115268,
	} {
		assert.Empty(t, play(t, seed, false).broken, "-seed %d", seed)
	}
}

// Where two workers share a store, their senders can meet at one instant, and the scheduler then picks one. About one
// such history in fifty differs from run to run, so those are left out here.
func TestASeedRepeatsItsHistory(t *testing.T) {
	for _, seed := range []uint64{1, 2, 3, 4, 5, 6, 7, 8} {
		first, second := strings.Split(play(t, seed, true).traceText(), "\n"), strings.Split(play(t, seed, true).traceText(), "\n")
		for i := range min(len(first), len(second)) {
			require.Equal(t, first[i], second[i], "-seed %d", seed)
		}
		require.Equal(t, len(first), len(second), "-seed %d", seed)
	}
}
