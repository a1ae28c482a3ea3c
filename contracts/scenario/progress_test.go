package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

func (p *parlour) progress(text string, want tool.Status) {
	p.Helper()
	receipt, err := p.ledger.Progress(p.Context(), reply.Draft{Question: p.question, Text: text})
	assert.NoError(p, err)
	assert.Equal(p, want, receipt.Status)
}

func (p *parlour) finish(want tool.Status) {
	p.Helper()
	receipt, err := p.ledger.Reply(p.Context(), p.question, "done")
	assert.NoError(p, err)
	assert.Equal(p, want, receipt.Status)
}

func TestProgressIsOneQuietMessageWithTheLatestText(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.progress("", tool.Pending)
		p.progress("begun", tool.Sent)
		p.shows()
		assert.True(p, p.posted[0].Quiet)
		assert.Zero(p, p.posted[0].Answers)
		calls, began := p.store.calls.Load(), time.Now()
		for i := range 100 {
			p.progress(fmt.Sprint("step ", i), tool.Sent)
			pass(100 * time.Millisecond)
		}
		assert.Equal(p, 10*time.Second, time.Since(began), "no call waits")
		pass(2 * time.Second)
		assert.Equal(p, []string{"step 99"}, p.shows())
		assert.Len(p, p.edits, 8)
		assert.Equal(p, calls, p.store.calls.Load(), "an edit is no commit")

		p.start(p.config("second"))
		p.progress(strings.Repeat("é", 3000)+"end", tool.Sent)
		assert.Equal(p, []string{"…" + strings.Repeat("é", 1996) + "end"}, p.shows())
		p.finish(tool.Sent)
		assert.Equal(p, []string{"done"}, p.shows())
		_, err := p.ledger.Progress(p.Context(), reply.Draft{Question: p.question, Text: "more"})
		require.ErrorIs(p, err, tool.AlreadyAnswered)
	})
}

func TestTwoEventsShareTheirConversationsEdits(t *testing.T) {
	runParlour(t, func(p *parlour) {
		for round := range 3 {
			for _, id := range []string{"a", "b"} {
				p.question.EventID = id
				p.progress(fmt.Sprint(id, round), tool.Sent)
				p.shows()
			}
		}
		pass(time.Minute)
		assert.Equal(p, []string{"a2", "b2"}, p.shows())
		require.Len(p, p.edits, 3)
		assert.Equal(p, 3*time.Second, p.edits[2].Sub(p.edits[0]))
	})
}

func TestProgressDuringItsCreationWins(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.onSend = func() {
			go p.progress("second", tool.Sent)
			time.Sleep(time.Second)
		}
		p.progress("first", tool.Sent)
		assert.Equal(p, []string{"second"}, p.shows())
	})
}

func TestProgressOutlastsDiscordsRefusalsWithoutALoop(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.progress("begun", tool.Sent)
		p.fail("edit", &message.Fault{Kind: message.RateLimited, Wait: time.Minute})
		p.progress("limited", tool.Sent)
		pass(59 * time.Second)
		assert.Equal(p, []string{"begun"}, p.shows())
		pass(time.Second)
		assert.Equal(p, []string{"limited"}, p.shows())

		p.fail("edit", &message.Fault{Kind: message.Refused, Status: 400, Code: 50083})
		p.progress("archived", tool.Sent)
		pass(time.Hour)
		assert.Equal(p, []string{"limited"}, p.shows())

		require.NoError(p, p.Delete(p.Context(), channelID, 1))
		p.progress("deleted", tool.Sent)
		pass(time.Hour)
		p.progress("again", tool.Failed)
		assert.Empty(p, p.shows())
		assert.Len(p, p.edits, 4)
	})
}

func TestAProgressMessageThatTheReplyHasOvertakenIsNotSent(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.fail("send", &message.Fault{Kind: message.RateLimited, Wait: time.Second})
		go p.progress("begun", tool.Pending)
		pass(500 * time.Millisecond)
		p.finish(tool.Sent)
		pass(time.Hour)
		assert.Equal(p, []string{"done"}, p.shows())
	})
}

func TestAProgressMessageGoesOnceTheReplyIsSent(t *testing.T) {
	uncertain := &message.Fault{Kind: message.Uncertain}
	for name, story := range map[string]func(p *parlour){
		"the reply overtakes its creation": func(p *parlour) {
			p.onSend = func() { p.finish(tool.Sent) }
			p.progress("begun", tool.Sent)
		},
		"the worker dies after the reply": func(p *parlour) {
			p.progress("begun", tool.Sent)
			dying := p.config("dying")
			dying.Editor = nil
			p.start(dying)
			p.finish(tool.Sent)
			require.Len(p, p.shows(), 2)
			p.start(p.config("next"))
		},
		"the operator confirms the reply": func(p *parlour) {
			p.progress("begun", tool.Sent)
			p.fail("send", uncertain)
			p.finish(tool.NeedsReview)
			require.Len(p, p.shows(), 2)
			_, err := reply.Confirm(p.Context(), p.store, "e")
			require.NoError(p, err)
			p.ledger.Wake()
		},
		"its own echo comes late": func(p *parlour) {
			p.fail("send", uncertain)
			p.progress("begun", tool.NeedsReview)
			p.progress("again", tool.NeedsReview)
			p.finish(tool.Sent)
			require.Equal(p, []string{"begun", "done"}, p.shows())
			p.ledger.Echo(p.Context(), message.Message{ID: 1, Channel: channelID, Author: message.Author{ID: botID}, Nonce: p.posted[0].Nonce})
		},
		"Discord is away at first": func(p *parlour) {
			p.progress("begun", tool.Sent)
			p.fail("delete", &message.Fault{Kind: message.Unreached}, &message.Fault{Kind: message.Unreached})
			p.finish(tool.Sent)
			pass(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runParlour(t, func(p *parlour) {
				story(p)
				assert.Equal(p, []string{"done"}, p.shows())
				due, err := p.store.DueEntries(p.Context(), 1)
				require.NoError(p, err)
				assert.Empty(p, due)
			})
		})
	}
}

func TestProgressKeepsTypingOnAndAMessageBringsItBack(t *testing.T) {
	runParlour(t, func(p *parlour) {
		var typing *inbox.Typing
		config := p.config("second")
		config.Settled = func(e reply.Entry) { typing.Said(e) }
		p.start(config)
		typing = inbox.NewTyping(inbox.TypingConfig{Typist: p, Ledger: p.ledger})
		defer typing.Close()
		pass(day)

		began := time.Now()
		typing.Prolong(p.question)
		pass(1100 * time.Millisecond)
		p.progress("begun", tool.Sent)
		pass(49 * time.Second)
		typing.Prolong(p.question)
		pass(time.Hour)
		p.shows()
		assert.Equal(p, 1250*time.Millisecond, p.typed[1].Sub(began))
		assert.Equal(p, 105250*time.Millisecond, p.typed[len(p.typed)-1].Sub(began))

		typed := len(p.typed)
		typing.Prolong(p.question)
		p.finish(tool.Sent)
		pass(time.Minute)
		assert.Len(p, p.typed, typed)
	})
}

func TestALineThatCleanupRemovesOnItsWayIsNotTakenForOtherContent(t *testing.T) {
	runParlour(t, func(p *parlour) {
		p.onSend = func() {
			removed, err := p.store.PruneReplies(p.Context(), p.question.Position, 10)
			assert.NoError(p, err)
			assert.Equal(p, 1, removed)
		}
		_, err := p.ledger.Progress(p.Context(), reply.Draft{Question: p.question, Text: "begun"})
		require.ErrorIs(p, err, tool.WorkerUnavailable)
	})
}
