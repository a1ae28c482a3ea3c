package acceptance

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

var (
	kills = flag.Int("kills", 10, "how often the chaos test kills the worker")
	seed  = flag.Uint64("seed", 0, "seeds the choices of the chaos test, though not how they interleave; 0 picks one")
)

func TestChaosLosesReordersAndDoublesNothing(t *testing.T) {
	w := newWorldFor(t, 2*patient+time.Duration(*kills)*5*time.Second,
		"MCP_EVENTS_MAX_RECORDS=10000000", "MCP_EVENTS_MAX_RECIPIENTS=2", "MCP_EVENTS_FEATURES=all")
	c := &chaos{world: w, seed: cmp.Or(*seed, rand.Uint64()), clicks: map[string][]string{}}
	t.Logf("seed %d", c.seed)
	t.Cleanup(c.agents.Wait)
	w.discord.SetNonceWindow(0) // Discord must not hide a double
	w.startServer()
	began := time.Now()
	w.startWorker()
	startUp := time.Since(began)
	feeds := []*feed{c.follow(dms, w.discord.DMChannelID), c.follow(mentions, w.discord.ChannelID)}

	storm, calm := context.WithCancel(w.ctx)
	var actors sync.WaitGroup
	defer actors.Wait()
	defer calm()
	w.discord.OnRequest(restFaults(c.dice()))
	talk, weather, fingers := c.dice(), c.dice(), c.dice()
	actors.Go(func() { c.click(storm, fingers) })
	actors.Go(func() { c.talk(storm, talk) })
	actors.Go(func() { c.shakeGateway(storm, weather) })
	c.killAgainAndAgain(c.dice(), startUp)
	calm()
	actors.Wait()

	w.discord.ClearFaults()
	w.startWorker()
	w.awaitBackfill(1)
	c.account(feeds)
}

// chaos is a world in which everything goes wrong.
type chaos struct {
	*world
	seed, streams uint64
	written       []discordtest.Message // by talk alone
	clicks        map[string][]string   // by click alone: the labels that may count, by message

	agents     sync.WaitGroup
	mu         sync.Mutex
	answers    []*answered
	utterances []*utterance
}

// dice is one actor's choices. It is safe for concurrent use.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func (c *chaos) dice() *dice {
	c.streams++
	return &dice{rand: rand.New(rand.NewPCG(c.seed, c.streams))}
}

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(n)
}

func (d *dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.below(int(limit))) }

func pick[T any](d *dice, choices ...T) T { return choices[d.below(len(choices))] }

// pause spaces out what an actor does, and reports whether it may go on. No result depends on it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// killAgainAndAgain leaves the worker dead.
func (c *chaos) killAgainAndAgain(d *dice, startUp time.Duration) {
	life := d.upTo(time.Second)
	for left := *kills; ; {
		pause(c.ctx, life)
		c.kill(c.worker)
		if code := c.worker.Exit(c.ctx); code != -1 {
			c.Fatalf("the worker ended by itself with code %d", code)
		}
		if left--; left <= 0 {
			return
		}
		pause(c.ctx, d.upTo(150*time.Millisecond))
		c.discord.SetSessionStarts(1000, 24*time.Hour)
		c.worker = c.spawn(c.command("worker", nil))
		roll := d.below(100)
		if life = d.upTo(startUp); roll < 25 {
			continue
		}
		c.await("worker ready")
		if life = d.upTo(1200 * time.Millisecond); roll >= 97 {
			life += 6 * time.Second // long enough for a second identify
		}
	}
}

// talk writes DMs and mentions, and opens and archives threads, whether or not a worker runs.
func (c *chaos) talk(ctx context.Context, d *dice) {
	discord := c.discord
	channels := []string{discord.ChannelID, discord.AddChannel(discordtest.Channel{})}
	newThread := func() string {
		return discord.AddThread(discordtest.Thread{ParentID: pick(d, channels...), Private: d.below(3) == 0})
	}
	threads := []string{newThread(), newThread()}
	for pause(ctx, d.upTo(120*time.Millisecond)) {
		if i := d.below(len(threads)); d.below(60) == 0 {
			discord.ArchiveThread(threads[i])
			threads[i] = newThread()
		}
		where := pick(d, discord.DMChannelID, pick(d, channels...), pick(d, threads...))
		for range pick(d, 1, 1, 1, 1, 4) {
			c.written = append(c.written, discord.Mention(where, "PRIVATE question"))
		}
	}
}

func (c *chaos) shakeGateway(ctx context.Context, d *dice) {
	for pause(ctx, d.upTo(2*time.Second)) {
		c.discord.SuppressEcho(d.below(2) == 0)
		if d.below(2) == 0 {
			c.discord.Inject(pick(d, discordtest.Cut, discordtest.Cut, discordtest.Reconnect, discordtest.InvalidSession, discordtest.InvalidSessionResumable))
		}
	}
}

// restFaults fails one send in five and one other request in twenty-five.
func restFaults(d *dice) func(discordtest.Request) discordtest.Fault {
	return func(request discordtest.Request) (fault discordtest.Fault) {
		odds := 25
		if request.Route == discordtest.CreateMessage {
			odds = 5
			// A slow send gives kills a chance to land inside it.
			slow := make(chan struct{})
			time.AfterFunc(d.upTo(80*time.Millisecond), func() { close(slow) })
			fault.Hold = slow
		}
		fault.AfterEffect = d.below(2) == 0
		if d.below(odds) > 0 {
			return fault
		}
		switch d.below(3) {
		case 0:
			fault.Status = pick(d, 500, 502, 503)
		case 1:
			fault.Drop = true
		default:
			return discordtest.RateLimited(time.Millisecond+d.upTo(200*time.Millisecond), d.below(4) == 0)
		}
		return fault
	}
}

// feed is one subscription, as its flaky receiver saw it.
type feed struct {
	name, start string // of the event, and the first cursor
	channelID   string // where the last message goes
	done        chan struct{}
	// These may be read once done is closed.
	first    []string // event ids, by first acknowledged delivery
	attempts int
	controls int
}

const lastWords = "that is all"

// follow subscribes an agent that answers some of its events, until lastWords arrive.
func (c *chaos) follow(name, channelID string) *feed {
	r, faults, choices := c.receiver(name), c.dice(), c.dice()
	f := &feed{name: name, start: r.subscribe(object{"ttlMs": 24 * 3_600_000}).Cursor, channelID: channelID, done: make(chan struct{})}
	r.answerWith(func(webhook) int {
		if faults.below(40) == 0 {
			return pick(faults, hangUp, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests)
		}
		return http.StatusNoContent
	})
	c.agents.Go(func() {
		defer close(f.done)
		for seen := map[string]bool{}; ; {
			hook := r.next()
			f.attempts++
			switch {
			case hook.Type != "":
				f.controls++
			case hook.status != http.StatusNoContent || seen[hook.EventID]:
			case hook.Data["text"] == "<@"+c.discord.BotID+"> "+lastWords:
				return
			default:
				seen[hook.EventID], f.first = true, append(f.first, hook.EventID)
				if choices.below(8) == 0 {
					c.agents.Go(func() {
						c.work(hook.EventID, choices, progressTool, postTool, askTool, askTool)
						c.answer(hook, choices)
						c.work(hook.EventID, choices, postTool, notifyTool)
					})
				}
			}
		}
	})
	return f
}

// answered is one reply, and all that the agent was told about it.
type answered struct {
	eventID, messageID, text string
	parts                    []string
	receipts                 []toolResult
}

// answer makes the identical call twice at once. Each is repeated until it gets a record.
func (c *chaos) answer(hook webhook, d *dice) {
	a := &answered{eventID: hook.EventID, messageID: hook.Data["message_id"].(string)}
	a.text, a.parts = paragraphs(pick(d, 1, 1, 2, 3))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers = append(c.answers, a)
	for _, delay := range []time.Duration{0, pick(d, 0, d.upTo(3*time.Second))} {
		c.agents.Go(func() {
			for wait := delay; pause(c.ctx, wait); wait = 150 * time.Millisecond {
				if receipt := c.reply(a.eventID, a.text); !receipt.Retriable {
					c.mu.Lock()
					a.receipts = append(a.receipts, receipt)
					c.mu.Unlock()
					return
				}
			}
		})
	}
}
