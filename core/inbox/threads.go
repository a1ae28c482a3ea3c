package inbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	threadWindow = 24 * time.Hour // how long after a trusted person's event talk in its thread counts
	threadsName  = "threads"      // of the document
	maxSpans     = 500            // beyond it the one that ended first is forgotten
	maxVenues    = 4096
)

// span is a run of trusted people's events in one thread, each within threadWindow of the one before. History
// is judged long after it was written, so the latest event alone would not tell what counted at the time.
type span struct {
	Thread message.ID `json:"thread"` // or a conversation that was not known to be none
	First  message.ID `json:"first"`
	Last   message.ID `json:"last"`
}

// reaches reports whether the window after the span's last event is still open at an id.
func (s span) reaches(id message.ID) bool { return id.Time().Sub(s.Last.Time()) <= threadWindow }

// spans are ordered by their last events.
type spans []span

// with returns the spans after an event, which may join two of them.
func (all spans) with(thread, at message.ID) (next spans) {
	joined := span{Thread: thread, First: at, Last: at}
	for _, s := range all {
		if s.Thread == thread && s.reaches(at) && (span{Last: at}).reaches(s.First) {
			joined.First, joined.Last = min(joined.First, s.First), max(joined.Last, s.Last)
		} else {
			next = append(next, s)
		}
	}
	next = append(next, joined)
	slices.SortFunc(next, func(a, b span) int { return cmp.Compare(a.Last, b.Last) })
	return next[max(len(next)-maxSpans, 0):]
}

// threads is what the inbox knows of the threads in which talk counts.
type threads struct {
	spans   spans       // the store's; used with the turn held
	current atomic.Bool // spans has been read since this worker began to listen

	mu     sync.Mutex
	venues map[message.ID]message.Venue // what Discord was asked; it never changes
}

func (t *threads) venue(channel message.ID) message.Venue {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.venues[channel]
}

func (t *threads) learn(channel message.ID, venue message.Venue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.venues == nil || len(t.venues) >= maxVenues {
		t.venues = map[message.ID]message.Venue{}
	}
	t.venues[channel] = venue
}

// loadSpans reads the store's spans unless they are known. The caller has the turn.
func (in *Inbox) loadSpans(ctx context.Context) (err error) {
	if !in.threads.current.Load() {
		in.threads.spans, err = document.Read[spans](ctx, in.config.Documents, threadsName)
		in.threads.current.Store(err == nil)
	}
	return err
}

// withinSpan reports whether a trusted person had an event in a conversation in the day before a message,
// in a span that began before some id.
func (in *Inbox) withinSpan(ctx context.Context, channel, id, begunBefore message.ID) (bool, error) {
	if err := wake.Take(ctx, in.turn); err != nil {
		return false, err
	}
	defer func() { <-in.turn }()
	err := in.loadSpans(ctx)
	precedes := func(s span) bool { return s.Thread == channel && s.First < begunBefore && s.reaches(id) }
	return slices.ContainsFunc(in.threads.spans, precedes), err
}

// DependsOnEdits reports whether a message may be talk in a thread that only an edit among some arrivals has opened.
func (in *Inbox) DependsOnEdits(ctx context.Context, m message.Message, arrivals []Arrival) (bool, error) {
	scope, first := in.config.Scope, m.ID
	if scope.Judge(m) != Undecided {
		return false, nil
	}
	for _, a := range arrivals {
		if !a.Edit || !scope.opensThread(candidate{Arrival: a}) {
			continue
		}
		if reason := scope.JudgeArrival(a); reason == "" || reason.Unsettled() {
			first = min(first, a.moment())
		}
	}
	if first == m.ID {
		return false, nil
	}
	open, err := in.withinSpan(ctx, m.Channel, m.ID, first)
	return !open, err
}

// noteThreads stores the spans that some events begin or extend. It comes before their append, so that no crash
// leaves an event whose follow-ups are refused. The caller has the turn.
func (in *Inbox) noteThreads(ctx context.Context, candidates []candidate) error {
	var news []candidate
	for _, c := range candidates {
		isNew, err := in.changesSpans(ctx, c)
		if err != nil {
			return err
		}
		if isNew {
			news = append(news, c)
		}
	}
	if len(news) == 0 {
		return nil
	}
	var saved spans
	err := document.Update(ctx, in.config.Documents, threadsName, func(stored *spans) error {
		for _, c := range news {
			*stored = stored.with(c.Channel, c.moment())
		}
		saved = *stored
		return nil
	})
	if err != nil {
		return fmt.Errorf("note an event in a thread: %w", err)
	}
	in.threads.spans = saved
	return nil
}

func (in *Inbox) changesSpans(ctx context.Context, c candidate) (bool, error) {
	if !in.config.Scope.opensThread(c) || in.threads.venue(c.Channel) == message.InChannel {
		return false, nil
	}
	if err := in.loadSpans(ctx); err != nil {
		return false, err
	}
	at := c.moment()
	if slices.ContainsFunc(in.threads.spans, func(s span) bool { return s.Thread == c.Channel && s.First <= at && at <= s.Last }) {
		return false, nil
	}
	if c.Edited.IsZero() {
		return true, nil
	}
	// History shows a tag that was edited in as if it had always been there. Its span began at the edit, and stays so.
	held, err := in.holds(ctx, c.event.ID)
	return !held, err
}
