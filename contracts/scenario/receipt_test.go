package scenario

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

const (
	aMoment   = 5 * time.Second
	aLongWait = 15 * time.Second
)

func TestReceiptsFollowAMessageFromWaitingToAnswered(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.start()
		poll := p.poller()
		a, b, c := p.dm("a"), p.dm("b"), p.dm("c")
		p.shows(9*time.Second, "- - -", a, b, c)
		p.shows(aMoment, "💤 💤 💤", a, b, c)
		d := p.dm("d")
		p.shows(aLongWait, "💤", d)
		p.costs(4, 1)
		assert.True(p, p.lines[0].Quiet)
		assert.Contains(p, p.lines[0].Text, "saved")

		poll(p.worker)
		p.shows(aLongWait, "👀 👀 👀 👀", a, b, c, d)
		p.reply(p.worker, c)
		p.shows(aMoment, "- - - 👀", a, b, c, d)
		p.restart()
		p.shows(aLongWait, "- - - 👀", a, b, c, d)
		p.costs(15, 1)

		p.shows(aLongWait, "👀 💤", d, p.dm("the agent has gone again"))
		p.costs(16, 2)
	})
}

func TestReceiptsCostNothingForAQuickAnswerAStrangerOrAnOldMessage(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.start()
		p.subscribe(tool.DMEvent)
		for range 20 {
			m := p.dm("quick")
			pass(900 * time.Millisecond)
			p.reply(p.worker, m)
		}
		p.say(channelID, strangerID, "a guest's mention")
		p.say(dmID, strangerID, "a stranger's DM")
		p.say(channelID, authorID, "chatter")
		pass(time.Minute)
		p.stop()
		old := p.dm("old")
		p.dm("")
		pass(61 * time.Minute)
		p.start()
		pass(time.Minute)
		taken, err := p.worker.Taken(p.Context(), dmEvent(old))
		require.NoError(p, err)
		assert.True(p, taken)
		p.costs(0, 0)
	})
}

func TestReceiptsAreNotSentInPreviewOrWithoutTheFeature(t *testing.T) {
	for _, change := range []func(*worker.Config){
		func(c *worker.Config) { c.Policy.Preview = true },
		func(c *worker.Config) { c.Scope.Features = 0 },
	} {
		runPhone(t, func(p *phone) {
			change(&p.config)
			p.start()
			p.dm("waits")
			p.dm("")
			pass(time.Minute)
			p.costs(0, 0)
		})
	}
}

func TestReceiptsWarnOfAGiveUpAFailureAndADoubt(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.start()
		p.subscribe(tool.DMEvent)
		failed, doubted := p.dm("failed"), p.dm("doubted")
		p.shows(aMoment, "👀 👀", failed, doubted)
		p.change(func() { p.replyFault = &message.Fault{Kind: message.Refused, Status: 400, Code: 200000} })
		p.reply(p.worker, failed)
		p.change(func() { p.replyFault = &message.Fault{Kind: message.Uncertain, Status: 502} })
		p.reply(p.worker, doubted)
		p.change(func() { p.replyFault = nil })
		p.shows(aMoment, "⚠️ ⚠️", failed, doubted)

		// The receiver is given an hour, so the give-up comes when the message is no longer fresh.
		lost := p.write(dmID, authorID, "lost")
		p.receiver.refuse(map[string]int{dmEvent(lost): 500})
		p.dispatch(lost)
		p.shows(aLongWait, "💤", lost)
		_, err := reply.Confirm(p.Context(), p.config.Store, dmEvent(doubted))
		require.NoError(p, err)
		p.shows(time.Minute, "⚠️ -", failed, doubted)
		p.shows(65*time.Minute, "⚠️", lost)

		p.reply(p.worker, p.dm("a later answer clears no warning"))
		p.restart()
		p.shows(time.Minute, "⚠️ ⚠️", failed, lost)
	})
}

func TestReceiptsOutlastRestartsAndKills(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.start()
		a, b := p.dm("a"), p.dm("b")
		p.shows(aLongWait, "💤 💤", a, b)
		for range 3 {
			p.restart()
			p.shows(aLongWait, "💤 💤", a, b)
		}
		p.costs(2, 1)
		p.stop()
		pass(3 * time.Hour)
		p.start()
		p.reply(p.worker, b)
		p.shows(aMoment, "💤 -", a, b)

		// A kill leaves a reply as it was being sent, and loses the trail of the last minute.
		p.subscribe(tool.DMEvent)
		cut, delivered := p.dm("cut"), p.dm("delivered")
		p.stop()
		require.NoError(p, p.config.Store.UpdateDocument(p.Context(), "trail of events", func([]byte) ([]byte, error) { return nil, nil }))
		require.NoError(p, p.config.Store.UpdateReply(p.Context(), dmEvent(cut), func(e *reply.Entry) error {
			e.Question = reply.Question{EventID: dmEvent(cut), Position: 3, Channel: dmID, Message: cut.ID}
			e.Parts = []reply.Part{{Text: "answer", State: reply.Sending, Worker: "killed", Deadline: time.Now().Add(time.Minute)}}
			return nil
		}))
		p.start()
		p.shows(aMoment, "⚠️ 👀", cut, delivered)
	})
}

func TestReceiptsFollowWhatAnotherWorkerDoes(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.config.Store = memstore.New()
		p.start()
		standby, _ := p.launch()
		poll := p.poller()
		a, b := p.dm("a"), p.dm("b")
		p.shows(aLongWait, "💤 💤", a, b)
		poll(standby)
		p.shows(aLongWait, "👀 👀", a, b)
		p.reply(standby, a)
		p.shows(aLongWait, "- 👀", a, b)

		// After the hour only the gateway tells.
		pass(2 * time.Hour)
		p.reply(standby, b)
		p.dispatch(message.Message{
			Channel: dmID, Author: message.Author{ID: botID}, Reference: &message.Reference{Message: b.ID}, Nonce: "n",
		})
		p.shows(aMoment, "-", b)

		c := p.dm("c")
		p.shows(aLongWait, "💤", c)
		p.stop()
		pass(time.Minute)
		p.reply(standby, c)
		p.shows(aMoment, "-", c)
		p.costs(10, 2)
	})
}

func TestReceiptsExplainARefusalOnceAnHour(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.start()
		p.dm("")
		pass(aMoment)
		p.costs(0, 1)
		assert.Contains(p, p.lines[0].Text, "it has no text")
		assert.True(p, p.lines[0].Quiet)

		pass(50 * time.Minute)
		unexplained := p.dm("")
		role := p.write(channelID, authorID, "chatter")
		role.Place, role.TagsBotRole = message.Place{Kind: message.InGuild, Guild: guildID}, true
		p.dispatch(role)
		pass(aMoment)
		p.costs(0, 2)
		assert.EqualValues(p, channelID, p.lines[1].Channel)

		pass(20 * time.Minute)
		p.restart()
		p.dispatch(unexplained)
		pass(time.Minute)
		p.costs(0, 2)
		p.dm("")
		pass(aMoment)
		p.costs(0, 3)
	})
}

func TestReceiptsRepeatOnlyWhatCannotHaveArrivedAndWasNotRefused(t *testing.T) {
	runPhone(t, func(p *phone) {
		p.reactFault = &message.Fault{Kind: message.RateLimited, Wait: 20 * time.Second}
		p.lineFault = &message.Fault{Kind: message.Unreached}
		p.start()
		a := p.dm("a")
		p.shows(aLongWait, "-", a)
		p.change(func() { p.lineFault = &message.Fault{Kind: message.Uncertain} })
		p.shows(aLongWait, "-", a)
		p.change(func() { p.reactFault = nil })
		p.shows(time.Minute, "💤", a)
		p.costs(2, 1)

		p.change(func() { p.reactFault = &message.Fault{Kind: message.Refused, Status: 400, Code: 50083} })
		p.dm("in an archived thread")
		pass(time.Minute)
		p.restart()
		pass(time.Minute)
		p.costs(3, 1)

		p.change(func() { p.reactFault = &message.Fault{Kind: message.Refused, Status: 403, Code: 50013} })
		for range 10 {
			p.dm("without the permission")
			pass(time.Minute)
			p.restart()
		}
		p.costs(4, 1)
		p.change(func() { p.reactFault = nil })
		pass(2 * time.Hour)
		p.shows(aLongWait, "💤", p.dm("with it"))
	})
}

// askedStore counts the reads that receipts make.
type askedStore struct {
	worker.Store
	reads atomic.Int32
}

func (s *askedStore) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	s.reads.Add(1)
	return s.Store.Reply(ctx, eventID)
}

func (s *askedStore) Document(ctx context.Context, name string) ([]byte, error) {
	s.reads.Add(1)
	return s.Store.Document(ctx, name)
}

func TestReceiptsShedABurstAndThenRest(t *testing.T) {
	runPhone(t, func(p *phone) {
		store := &askedStore{Store: memstore.New()}
		p.config.Store = store
		p.start()
		var last message.Message
		for range 5000 {
			last = p.dm("burst")
		}
		p.shows(aLongWait, "💤", last)
		pass(time.Minute)
		p.costs(24, 1)
		for i, at := range p.reactions[10:] {
			assert.GreaterOrEqual(p, at.Sub(p.reactions[i]), 4*time.Second)
		}
		reads := store.reads.Load()
		assert.Less(p, reads, int32(300))
		pass(30 * time.Minute)
		assert.Equal(p, reads, store.reads.Load())

		p.restart()
		pass(time.Minute)
		p.costs(24, 1)
	})
}
