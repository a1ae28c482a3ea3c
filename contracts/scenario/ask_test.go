package scenario

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	choseYes = "Deploy?\n\n✅ Yes"
	ranOut   = "Deploy?\n\n⌛ No longer open."
)

func (p *parlour) tryAsk(text string, terms reply.Terms) (tool.Receipt, error) {
	if terms.Choices == nil {
		terms.Choices = []string{"Yes", "No"}
	}
	return p.ledger.Ask(p.Context(), reply.Draft{Question: p.question, Key: "k", Text: text}, terms)
}

func (p *parlour) ask(wait, lifetime time.Duration, want tool.Status) tool.Receipt {
	p.Helper()
	receipt, err := p.tryAsk("Deploy?", reply.Terms{Wait: wait, Lifetime: lifetime})
	require.NoError(p, err)
	require.Equal(p, want, receipt.Status)
	return receipt
}

func TestTheFirstClickWinsAndWakesTheCallAtOnce(t *testing.T) {
	runParlour(t, func(p *parlour) {
		time.AfterFunc(time.Second, func() {
			p.store.delay.Store(int64(200 * time.Millisecond)) // the second click would overtake
			p.ledger.Click(p.press(clickerID, 0))
			p.ledger.Click(p.press(clickerID, 1))
		})
		began := time.Now()
		assert.Equal(p, "Yes", p.ask(45*time.Second, time.Hour, tool.Answered).Choice)
		assert.Equal(p, 1200*time.Millisecond, time.Since(began))
		assert.Equal(p, []message.ClickAnswer{{Revised: choseYes}, {Revised: choseYes}}, p.answered())

		pass(time.Minute)
		calls := p.store.calls.Load()
		pass(2 * day)
		assert.Equal(p, calls, p.store.calls.Load(), "an idle worker leaves the store alone")
		assert.Empty(p, p.edits)
		assert.True(p, p.ask(0, 0, tool.Answered).Repeated, "a withdrawal comes too late")
	})
}

func TestStrangersCostNoReadAndCannotCrowdOutTheAuthor(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.ask(0, time.Hour, tool.Pending)
		p.shows()
		calls, stranger, author := p.store.calls.Load(), p.press(strangerID, 1), p.press(clickerID, 0)
		p.ledger.Click(stranger)
		assert.Contains(p, p.answered()[0].Private, "Only the person who was asked")
		assert.Equal(p, calls, p.store.calls.Load())

		p.mu.Lock() // Discord answers nobody
		for range 1000 {
			p.ledger.Click(stranger)
		}
		p.ledger.Click(author)
		p.mu.Unlock()
		assert.Equal(p, []string{choseYes}, p.shows())
		assert.LessOrEqual(p, len(p.answered()), 10)
	})
}

func TestClicksThatCountForNothing(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.ask(0, time.Hour, tool.Pending)
		old := p.press(clickerID, 0)
		pass(message.ClickWindow)
		p.ledger.Click(old)
		assert.Empty(p, p.answered())

		token := strings.TrimSuffix(old.Button, ":0")
		for _, button := range []string{"", ":0", "other:0", token, token + ":2", token + ":-1"} {
			click := p.press(clickerID, 0)
			click.Button = button
			p.ledger.Click(click)
		}
		elsewhere := p.press(clickerID, 0)
		elsewhere.Message++
		p.ledger.Click(elsewhere)
		require.Len(p, p.answered(), 7)
		for _, answer := range p.answered() {
			assert.Contains(p, answer.Private, "no longer open")
		}
		p.ask(time.Second, time.Hour, tool.Pending)
	})
}

func TestAChoiceIsShownWhateverHappensToItsAcknowledgement(t *testing.T) {
	t.Run("the store is slow", func(t *testing.T) {
		runParlour(t, func(p *parlour) {
			p.ask(0, time.Hour, tool.Pending)
			p.store.delay.Store(int64(8 * time.Second))
			p.ledger.Click(p.press(clickerID, 0))
			pass(2 * time.Second)
			assert.Equal(p, []message.ClickAnswer{{}}, p.answered())
			assert.Equal(p, []string{"Deploy?"}, p.shows(), "nothing is shown before it is committed")
			pass(6 * time.Second)
			assert.Equal(p, []string{choseYes}, p.shows())
		})
	})
	t.Run("Discord fails, and the worker restarts", func(t *testing.T) {
		runParlour(t, func(p *parlour) {
			p.ask(0, time.Hour, tool.Pending)
			p.fail("answer", &message.Fault{Kind: message.Refused, Status: 404, Code: 10062})
			p.fail("edit", &message.Fault{Kind: message.RateLimited, Wait: time.Minute})
			p.ledger.Click(p.press(clickerID, 0))
			p.shows()
			p.start(p.config("second"))
			pass(59 * time.Second)
			assert.Equal(p, []string{"Deploy?"}, p.shows())
			pass(time.Second)
			assert.Equal(p, []string{choseYes}, p.shows())
		})
	})
}

func TestAClickSettlesAnUncertainAsk(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.fail("send", &message.Fault{Kind: message.Uncertain})
		p.ask(0, time.Hour, tool.NeedsReview)
		p.ledger.Click(p.press(clickerID, 1))
		p.shows()
		receipt := p.ask(0, time.Hour, tool.Answered)
		assert.Equal(p, "No", receipt.Choice)
		assert.Equal(p, []message.ID{1}, receipt.MessageIDs)
		assert.Len(p, p.posted, 1)
	})
}

func TestAnAskEndsOnTime(t *testing.T) {
	t.Run("while a call waits", func(t *testing.T) {
		runParlour(t, func(p *parlour) {
			began := time.Now()
			p.ask(4*time.Second, 10*time.Second, tool.Pending)
			p.ask(45*time.Second, time.Hour, tool.Expired)
			assert.Equal(p, 10*time.Second, time.Since(began), "it counts from the first call")
			assert.Equal(p, []string{ranOut}, p.shows())
		})
	})
	t.Run("unasked, after a restart", func(t *testing.T) {
		runParlour(t, func(p *parlour) {
			p.ask(0, time.Hour, tool.Pending)
			p.start(p.config("second"))
			pass(time.Hour)
			assert.Equal(p, []string{ranOut}, p.shows())
			p.ledger.Click(p.press(clickerID, 0))
			assert.Equal(p, []message.ClickAnswer{{Revised: ranOut}}, p.answered())
			p.ask(0, time.Hour, tool.Expired)
		})
	})
	t.Run("before it could be sent", func(t *testing.T) {
		runParlour(t, func(p *parlour) {
			p.fail("send", &message.Fault{Kind: message.RateLimited, Wait: time.Minute})
			_, err := p.tryAsk("Deploy?", reply.Terms{Lifetime: time.Second})
			require.ErrorIs(p, err, tool.RateLimited)
			pass(time.Minute)
			p.ask(0, time.Hour, tool.Expired)
			assert.Empty(p, p.shows())
		})
	})
}

func TestAWithdrawal(t *testing.T) {
	runParlour(t, func(p *parlour) {
		assert.Nil(p, p.ask(0, 0, tool.Expired).MessageID)
		assert.Empty(p, p.shows())
		p.ask(0, time.Hour, tool.Pending)
		_, err := p.tryAsk("Another?", reply.Terms{})
		require.ErrorIs(p, err, tool.ReplyChanged)
		p.ask(0, 0, tool.Expired)
		assert.Equal(p, []string{ranOut}, p.shows())
	})
}

func TestAFullAskHasRoomForALabelThatStaysText(t *testing.T) {
	runParlour(t, func(p *parlour) {
		label := "<@1>" + strings.Repeat("*", tool.MaxLabel-4)
		_, err := p.tryAsk(strings.Repeat("x", 2000), reply.Terms{Choices: []string{label, "No"}, Lifetime: time.Hour})
		require.NoError(p, err)
		p.ledger.Click(p.press(clickerID, 0))
		shown := p.shows()
		for _, text := range shown {
			assert.LessOrEqual(p, utf8.RuneCountInString(text), 2000)
		}
		assert.Contains(p, shown[len(shown)-1], `✅ \<\@1>`+strings.Repeat(`\*`, tool.MaxLabel-4))
	})
}

func TestAWaitingCallSeesAClickThatAnotherWorkerTook(t *testing.T) {
	runParlour(t, func(p *parlour) {
		holder, config := reply.NewLedger(p.config("holder")), p.config("standby")
		defer holder.Close()
		config.Alive = func(string) bool { return true }
		p.start(config)
		time.AfterFunc(3100*time.Millisecond, func() { holder.Click(p.press(clickerID, 0)) })
		began := time.Now()
		p.ask(45*time.Second, time.Hour, tool.Answered)
		assert.Equal(p, 3250*time.Millisecond, time.Since(began))
	})
}

func TestAWaitEndsWithTheWorkerAndBeforeTheCallerGivesUp(t *testing.T) {
	runParlour(t, func(p *parlour) {
		began := time.Now()
		p.fail("send", &message.Fault{Kind: message.RateLimited, Wait: 20 * time.Second})
		p.ask(45*time.Second, time.Hour, tool.Pending)
		assert.Equal(p, 48*time.Second, time.Since(began))
		time.AfterFunc(time.Second, p.stop)
		p.ask(45*time.Second, time.Hour, tool.Pending)
		assert.Equal(p, 49*time.Second, time.Since(began))
	})
}

// aheadClock runs an hour ahead.
type aheadClock struct{ clock.System }

func (aheadClock) Now() time.Time { return time.Now().Add(time.Hour) }

func TestAChoiceIsShownThoughItsRetryWasPlannedByAClockThatWasAhead(t *testing.T) {
	runParlour(t, func(p *parlour) {
		config := p.config("ahead")
		config.Clock, config.DiscordClock = aheadClock{}, clock.System{}
		p.start(config)
		p.ask(0, time.Hour, tool.Pending)
		unreached := &message.Fault{Kind: message.Unreached}
		p.fail("answer", unreached)
		p.fail("edit", unreached)
		p.ledger.Click(p.press(clickerID, 0))
		assert.Equal(p, []string{"Deploy?"}, p.shows())
		p.start(p.config("corrected"))
		assert.Equal(p, []string{choseYes}, p.shows())
	})
}
