package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
)

// session is a channel. Each of its calls meets a worker that has just started.
type session struct {
	*intake
	bookmark inbox.Bookmark
	// forgetful hands back the cursor alone, as the first release's server does.
	forgetful bool
}

func (in *intake) session() *session {
	return &session{intake: in, bookmark: inbox.Bookmark{Began: time.Now()}}
}

// listen returns what the agent is told within two minutes, or the first most of that.
func (s *session) listen(most int, meanwhile ...func()) (told []string) {
	ledger := reply.NewLedger(reply.Config{Store: s.store, History: s.guild, Clock: clock.System{}, Bot: botID})
	defer ledger.Close()
	stream := inbox.Trusted{
		Desk: inbox.Desk{Scope: scope, Log: s.log, Ledger: ledger, Clock: clock.System{}},
		Feed: feed.NewService(feed.Config{Log: s.log, Clock: clock.System{}}),
	}
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	for _, f := range meanwhile {
		time.AfterFunc(time.Second, f)
	}
	params := s.bookmark.Params(time.Now())
	if s.forgetful {
		params = protocol.StreamParams{Position: params.Position}
	}
	err := stream.Stream(ctx, protocol.Caller{}, params, func(n protocol.Notice) error {
		if len(told) == most {
			return context.DeadlineExceeded
		}
		var payload inbox.Payload
		switch {
		case n.Event != nil:
			require.NoError(s, json.Unmarshal(n.Event.Data, &payload))
			told = append(told, map[bool]string{true: "missed "}[n.Missed]+payload.Text)
		case n.Truncated:
			told = append(told, "gap")
		case n.Left > 0:
			told = append(told, fmt.Sprint(map[bool]string{true: "at least "}[n.MoreLeft], n.Left, " left"))
		}
		s.bookmark.Pass(n)
		return nil
	})
	require.ErrorIs(s, err, context.DeadlineExceeded)
	return told
}

const everything = -1

// answerInDiscord replies to the latest message where only history shows it.
func (in *intake) answerInDiscord() {
	pass(time.Millisecond)
	in.change(func() {
		question := in.messages[len(in.messages)-1]
		in.messages = append(in.messages, message.Message{
			ID: message.IDBefore(time.Now()) + 1, Channel: dmID, Time: time.Now(), Author: message.Author{ID: botID},
			Reference: &message.Reference{Message: question.ID, Channel: dmID},
		})
	})
}

func TestAnOldMessageThatIsRecoveredWhileAChannelWaitsIsOffered(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		var s *session
		in.outage(func() {
			in.write(dmID, authorID, "old")
			pass(2 * time.Hour)
			s = in.session()
			pass(time.Minute)
		})
		assert.Equal(in, []string{"missed old"}, s.listen(everything))
		assert.Equal(in, []string{"1 left"}, in.session().listen(everything), "a later channel did not wait for it")
	})
}

func TestANewChannelCountsTheUnansweredEventsThatItLeaves(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		in.say(dmID, authorID, "answered")
		require.NoError(in, in.store.UpdateReply(in.Context(), inbox.EventIDs(in.messages[0].ID)[0], func(e *reply.Entry) error {
			e.Parts = []reply.Part{{State: reply.Sent}}
			return nil
		}))
		in.say(channelID, 99, "of a guest")
		in.say(dmID, authorID, "old")
		pass(65 * time.Minute)
		in.say(dmID, authorID, "recent")
		s := in.session()
		assert.Equal(in, []string{"1 left", "missed recent"}, s.listen(everything))
		assert.Empty(in, s.listen(everything), "the count is told once")
	})
}

// meteredLog counts the entries that are read.
type meteredLog struct {
	event.Store
	read atomic.Int64
}

func (m *meteredLog) Read(ctx context.Context, after event.Position, limit int) (event.Point, []event.Entry, error) {
	floor, entries, err := m.Store.Read(ctx, after, limit)
	m.read.Add(int64(len(entries)))
	return floor, entries, err
}

func TestCountingWhatIsLeftReadsLittleOfALongLog(t *testing.T) {
	runIntake(t, func(in *intake) {
		metered := &meteredLog{Store: in.store}
		in.logStore = metered
		in.start()
		in.say(dmID, authorID, "old")
		first, err := in.log.Find(in.Context(), inbox.EventIDs(in.messages[0].ID)[0])
		require.NoError(in, err)
		copies := slices.Repeat([]event.Event{first.Event}, 9000)
		for i := range copies {
			copies[i].ID = fmt.Sprint(i)
		}
		_, err = in.log.AppendAll(in.Context(), copies)
		require.NoError(in, err)
		pass(65 * time.Minute)
		metered.read.Store(0)
		assert.Equal(in, []string{"at least 100 left"}, in.session().listen(everything))
		assert.Less(in, metered.read.Load(), int64(1500))
	})
}

func TestAfterARestoreAChannelGetsItsOwnHourAgainWithoutWhatIsAnswered(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		runIntake(t, func(in *intake) {
			in.start()
			in.say(dmID, authorID, "old, in the backup")
			backup := in.store.Clone()
			in.say(dmID, authorID, "old, recovered")
			pass(3 * time.Hour)
			s := in.session()
			s.forgetful = forgetful
			in.say(dmID, authorID, "answered")
			in.answerInDiscord()
			in.say(dmID, authorID, "open")
			s.listen(everything)
			if !forgetful {
				pass(2 * time.Hour)
			}

			in.outage(func() { in.store, in.logStore = backup, backup })
			live := func() { in.say(dmID, authorID, "live") }
			assert.Equal(in, []string{"gap", "missed open", "live"}, s.listen(everything, live))
		})
	}
}

func TestAChannelWaitsAMinuteForHistoryAndThenOffersTheEvent(t *testing.T) {
	for lasts, want := range map[time.Duration][]string{20 * time.Second: nil, 90 * time.Second: {"missed answered"}} {
		runIntake(t, func(in *intake) {
			in.start()
			in.say(dmID, authorID, "answered")
			in.answerInDiscord()
			in.change(func() { in.faults[dmID] = badGateway })
			time.AfterFunc(lasts, func() { in.change(func() { clear(in.faults) }) })
			assert.Equal(in, want, in.session().listen(everything))
		})
	}
}

func TestMissedEventsStayMissedWhenTheWorkerRestartsAmongThem(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		for range 300 {
			in.say(dmID, authorID, "early")
		}
		s := in.session()
		told := s.listen(120)
		in.outage(func() { in.write(dmID, authorID, "later") })
		told = append(told, s.listen(everything)...)
		assert.Equal(in, append(slices.Repeat([]string{"missed early"}, 300), "later"), told)
	})
}

// swappedLog is a database that becomes another while its worker runs.
type swappedLog struct{ event.Store }

func TestAStreamReportsALossWhenItsStoreBecomesAnOlderCopy(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		replica := in.store.Clone()
		in.say(dmID, authorID, "lost with the primary")
		database := &swappedLog{in.store}
		log, err := event.Open(in.Context(), event.Config{Store: database, Clock: clock.System{}})
		require.NoError(in, err)
		catalog := event.Catalog{{Definition: protocol.Definition{Name: "message.created"}}}
		relay := feed.Relay(feed.NewService(feed.Config{Log: log, Catalog: catalog, Clock: clock.System{}}), clock.System{})

		ctx, cancel := context.WithTimeout(in.Context(), time.Hour)
		defer cancel()
		heard := errors.New("heard of the loss")
		params := protocol.StreamParams{Position: protocol.Position{Name: "message.created"}}
		assert.Equal(in, heard, relay.Stream(ctx, protocol.Caller{}, params, func(n protocol.Notice) error {
			database.Store = replica
			if n.Truncated {
				return heard
			}
			return nil
		}))
	})
}
